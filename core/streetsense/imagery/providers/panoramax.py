"""Panoramax, the open federation of street photos. It needs no key."""

from typing import Any

from streetsense.errors import ServiceError
from streetsense.imagery.providers.provider import (
    Box,
    Found,
    Period,
    Provider,
    dig,
    moment,
    number,
    text,
    usable,
)
from streetsense.study.cameras import camera_name

# The default is 10 and the most 10,000. There is no next page: a full answer is a disc round the centre.
LIMIT = 2_000


class Panoramax(Provider):
    label = "Panoramax"
    address = "https://api.panoramax.xyz/api"

    def search(self, box: Box, period: Period) -> Found:
        parameters: dict[str, str | int] = {"bbox": box.as_text(), "limit": LIMIT}
        if period.since or period.until:
            since = f"{period.since}T00:00:00Z" if period.since else ".."
            until = f"{period.until}T23:59:59Z" if period.until else ".."
            parameters["datetime"] = f"{since}/{until}"
        items = self.web.ask("/search", parameters).json().get("features")
        if not isinstance(items, list):
            raise ServiceError("Panoramax sent something other than a list of photos")
        return Found(usable(map(_offer, items)), is_full=len(items) >= LIMIT)


def _offer(item: Any) -> dict[str, Any]:
    facts = dig(item, "properties")
    picture = text(dig(item, "assets", "sd", "href"), dig(item, "assets", "hd", "href"))
    producer = text(dig(facts, "geovisio:producer"), dig(item, "providers", 0, "name"))
    optics = dig(facts, "pers:interior_orientation")
    make = text(dig(optics, "camera_manufacturer"))
    model = text(dig(optics, "camera_model"))
    return {
        "id": text(dig(item, "id")),
        "lon": number(dig(item, "geometry", "coordinates", 0)),
        "lat": number(dig(item, "geometry", "coordinates", 1)),
        "download": picture,
        "url": picture,
        "heading": number(dig(facts, "view:azimuth")),
        "taken": moment(dig(facts, "datetime")),
        "is_panorama": number(dig(optics, "field_of_view")) == 360,
        "sequence": text(dig(item, "collection")),
        "camera": camera_name(make, model, owner=producer),
        "credit": f"{producer or 'A contributor'} on Panoramax",
        "licence": text(dig(facts, "license"), "licence not stated"),
    }
