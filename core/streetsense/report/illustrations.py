"""A report's photos, embedded so that it opens without a network, each with its credit."""

from dataclasses import replace

from streetsense.errors import ModelUnavailableError
from streetsense.imagery.encoding import data_uri, jpeg_bytes, png_pixels
from streetsense.imagery.finding import photo_link
from streetsense.measures.elements import CAMERA_CAR_COLOUR, ELEMENT_COLOURS, ELEMENTS
from streetsense.report.document import Picture
from streetsense.report.linked_photos import LinkedPhotos, are_only_linked
from streetsense.report.maps.legends import dot_legend, drawing
from streetsense.study.blurred_photos import is_blurred
from streetsense.study.store import Study
from streetsense.vision.privacy.sharing import NOT_BLURRED, PublicPhoto, blurred_image, public_photo

_SIZE = (800, 600)
_CLASS_MAP_SIZE = (360, 240)
_CLASSES_NAMED = 8
_CLASSES = (
    *((label, ELEMENT_COLOURS[name]) for name, label in ELEMENTS.items()),
    ("Camera car", CAMERA_CAR_COLOUR),
)


def illustration(
    study: Study, row: int, caption: str, *, linked: LinkedPhotos | None = None
) -> Picture | None:
    """The photo in this row with its passers-by blurred, failing that its class map, and else None.

    With `linked`, a photo that is not on this computer is fetched.
    """
    photo = study.photo_facts.iloc[row].dropna()
    public = public_photo(study, row, shortest_side=_SIZE[1])
    address = "" if public.withheld else photo_link(photo)
    if linked and address and are_only_linked(study, [row]):
        public = _fetched(study, row, linked)
    if image := public.image:
        picture = Picture(
            jpeg_bytes(image, longest_side=_SIZE[0]), "jpeg", image.width / image.height, caption
        )
    elif png := study.pictures(row).get("class_map"):
        why = public.withheld or "The photo was not at hand"
        picture = _class_map(png, f"{caption.rstrip('.')}. {why}, so these colours stand for what it shows.")
    else:
        return None
    return replace(picture, credit=str(photo.get("credit", "")) or study.info.credits, address=address)


def _fetched(study: Study, row: int, linked: LinkedPhotos) -> PublicPhoto:
    photo = study.photo_facts.iloc[row].dropna()
    image = linked.fetch(photo_link(photo), photo.get("turn"), shortest_side=_SIZE[1])
    if image is None or is_blurred(study.photo_facts, row):
        return PublicPhoto(image)
    try:
        return PublicPhoto(blurred_image(image))
    except ModelUnavailableError:
        return PublicPhoto(None, NOT_BLURRED)


def _class_map(png: bytes, caption: str) -> Picture:
    from streetsense.vision.pictures import class_picture

    classes = png_pixels(png)
    (width, height) = _CLASS_MAP_SIZE
    image = class_picture(classes, size=(2 * width, 2 * height))
    shares = {entry: (classes == value).mean() for value, entry in enumerate(_CLASSES)}
    largest = sorted(shares, key=shares.__getitem__, reverse=True)[:_CLASSES_NAMED]
    legend = dot_legend(dict(entry for entry in largest if shares[entry] > 0.005))
    source = data_uri(jpeg_bytes(image, longest_side=2 * width))
    body = f'<image width="{width}" height="{height}" href="{source}"/>'
    return drawing(body, width, height, caption, legend)
