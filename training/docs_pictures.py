"""Retake the pictures of the README and the guide: `python -m training.docs_pictures [NAME...]`.

The dashboard runs on the demos, with an empty home and cache and no internet, so no picture holds a photo.
"""

import argparse
import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PIL import Image

from tests.support.browser import Visit, chromium, serving

DOCS = Path(__file__).parent.parent / "docs"
WIDTH, HEIGHT = 1280, 800
# The papers' pictures, in reading order. Each loses the menu, which is this high.
PAPERS_PAGES, MENU_PX = ("clusters", "local_effects", "look_alikes", "compare"), 50
GUTTER_PX, GUTTER_COLOUR = 6, "#c9cfcd"
# K-means stops when fewer pixels than this change colour.
SETTLED_PIXELS = 2000


def screenshot(visit: Visit) -> Image.Image:
    # The pointer would leave a tooltip or a toolbar showing.
    visit.page.mouse.move(0, 0)
    visit.settle()
    return Image.open(io.BytesIO(visit.page.screenshot())).convert("RGB")


def page(address: str, visit: Visit) -> Image.Image:
    """A page as it first opens."""
    visit.open(address)
    return screenshot(visit)


def worst_street(visit: Visit) -> Image.Image:
    visit.open("map")
    visit.page.locator("dt:text('Worst streets') + dd a").first.click()
    visit.page.get_by_role("tab", name="Summary").wait_for()
    return screenshot(visit)


def papers(visit: Visit) -> Image.Image:
    """Four pages on one sheet, two by two."""
    across, down = WIDTH + GUTTER_PX, HEIGHT - MENU_PX + GUTTER_PX
    sheet = Image.new("RGB", (2 * across - GUTTER_PX, 2 * down - GUTTER_PX), GUTTER_COLOUR)
    for number, address in enumerate(PAPERS_PAGES):
        row, column = divmod(number, 2)
        sheet.paste(page(address, visit).crop((0, MENU_PX, WIDTH, HEIGHT)), (column * across, row * down))
    return sheet


PICTURES: dict[str, Callable[[Visit], Image.Image]] = {
    "dashboard": partial(page, "map"),
    "street": worst_street,
    "plan": partial(page, "plan?study=london&scheme=1"),
    "residents": partial(page, "residents"),
    "change": partial(page, "change"),
    "papers": papers,
}


def save_compressed(image: Image.Image, path: Path) -> None:
    """With 256 colours. Maximum coverage keeps a legend's rare colours, and k-means the common ones true."""
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=SETTLED_PIXELS).save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(PICTURES)}")
    parser.add_argument("--out", type=Path, default=DOCS, help="the folder to write to (default: docs)")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(PICTURES):
        parser.error(f"there is no picture called {min(unknown)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving(Path(scratch, "home"), environment={"STREETSENSE_CACHE": f"{scratch}/cache"}) as server,
        chromium() as browser,
        Visit(browser, server.url, width=WIDTH, height=HEIGHT) as visit,
    ):
        for name in arguments.names or PICTURES:
            path = arguments.out / f"{name}.png"
            save_compressed(PICTURES[name](visit), path)
            print(f"{path}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
