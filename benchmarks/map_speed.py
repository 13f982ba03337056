"""What a user of the Map page waits for, in a real browser: `python -m benchmarks.map_speed`.

With `--beside`, another checkout of StreetSense shows the same city in the same run.
"""

import argparse
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser
from playwright.sync_api import TimeoutError as TimedOut

from benchmarks.measuring import print_rows
from streetsense.network.estimates import street_estimates
from streetsense.study.store import open_study
from tests.support.browser import Visit, chromium, serving
from tests.support.street_cities import street_city

_MEASURES = ("Safe", "Beautiful", "Lively", "Depressing")
_MENU, _BUTTONS = "Change of measure, by the menu", "Change of measure, by the map's buttons"
_FIRST_VISITS = 2
# Notes when the last key or button went down, when WebGL last finished a frame with new data in it, and when
# the panel last changed. It knows nothing of how a map is made, so that it judges any version alike.
_WATCH = """
const gl = WebGL2RenderingContext.prototype;
let hasNewData = false;
for (const name of ["keydown", "pointerdown"]) {
    addEventListener(name, () => (window.acted = performance.now()), true);
}
for (const name of ["bufferData", "bufferSubData"]) {
    const upload = gl[name];
    gl[name] = function (...given) {
        hasNewData ||= given.some((argument) => argument?.byteLength > 20000);
        return upload.apply(this, given);
    };
}
for (const name of ["drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced"]) {
    const draw = gl[name];
    gl[name] = function (...given) {
        draw.apply(this, given);
        if (!hasNewData) return;
        hasNewData = false;
        // Once the frame's other layers are sent too, reading a pixel waits until all are really drawn.
        queueMicrotask(() => {
            this.readPixels(0, 0, 1, 1, this.RGBA, this.UNSIGNED_BYTE, new Uint8Array(4));
            window.drawn = performance.now();
        });
    };
}
new MutationObserver(() => {
    const heading = document.querySelector("h3")?.closest("[data-testid=stVerticalBlock]").textContent;
    if (heading && heading !== window.heading) window.answered = performance.now();
    window.heading = heading;
}).observe(document, {subtree: true, childList: true, characterData: true});"""


def make_city(folder: Path, sites: int) -> None:
    """A grid with three segments for every seven sites."""
    across, rng = round((sites * 3 / 14) ** 0.5), np.random.default_rng(0)
    city = street_city(across=across, drives=sites // 100, blocks_a_drive=50, frames_a_block=2)
    scores = {name.lower(): np.clip(city.seen(city.patchy(rng), rng)[0], 0, 10) for name in _MEASURES}
    city.study(folder, **scores)


def prepare(homes: dict[str, Path], sites: int, beside: Path | None) -> None:
    """The other version writes the city, since it may be the older. Each estimates it, as its build would."""
    ours = homes["This"] / "studies" / "city"
    if beside and not (theirs := homes["Other"] / "studies" / "city").exists():
        script = f"from benchmarks.map_speed import *; make_city(Path({str(theirs)!r}), {sites})"
        subprocess.run([_python_of(beside), "-B", "-c", script], cwd=beside, check=True)
    if beside and not ours.exists():
        shutil.copytree(theirs, ours)
    elif not ours.exists():
        make_city(ours, sites)
    study = open_study(ours)
    for name in _MEASURES:
        segments = len(street_estimates(study, name.lower()).rows)
    print(f"{len(study.sites):,} sites on {segments:,} segments.", flush=True)


class TimedVisit(Visit):
    def seconds_until(self, moment: str) -> float:
        """From the user's last act, or from asking for the page."""
        since = f"window.{moment} - (window.acted ?? 0)"
        self.page.wait_for_function(f"{since} > 0", polling=100)
        self.settle()
        return float(self.page.evaluate(since)) / 1000

    def first_map(self, style: str) -> float:
        self.page.add_init_script(_WATCH)
        self.page.goto(f"{self.url}/map?study=city&show={style}")
        return self.seconds_until("drawn")

    def change_by_menu(self, measure: str) -> float:
        self.choose("Measure", measure)
        return self.seconds_until("drawn")

    def change_by_button(self, measure: str) -> float:
        self.page.locator(".ss-choices").get_by_role("button", name=measure).click()
        return self.seconds_until("drawn")

    def click_near(self, spot: int) -> float:
        # Along a row, until a tooltip shows that the mouse is on something.
        for across in range(spot, spot + 200, 7):
            self.page.mouse.move(across, spot)
            with suppress(TimedOut):
                self.page.locator(".deck-tooltip, .ss-tooltip").filter(visible=True).wait_for(timeout=4000)
                break
        self.page.wait_for_timeout(1500)  # or a click may queue behind the pointer's own drawing
        self.page.mouse.click(across, spot, delay=80)
        return self.seconds_until("answered")


def waits(browser: Browser, url: str, styles: list[str]) -> Iterator[tuple[tuple[str, str], float]]:
    """Every visit has an empty browser cache. Changes and clicks are medians of three."""
    with TimedVisit(browser, url, width=1280, height=800) as visit:
        yield (styles[0], "First map, from a server just started"), visit.first_map(styles[0])
    for style in styles:
        firsts = []
        for number in range(_FIRST_VISITS):
            with TimedVisit(browser, url, width=1280, height=800) as visit:
                firsts.append(visit.first_map(style))
                if number < _FIRST_VISITS - 1:
                    continue
                yield (style, "First map"), statistics.mean(firsts)
                round_trip = (*_MEASURES[1:3], _MEASURES[0])
                yield (style, _MENU), statistics.median(map(visit.change_by_menu, round_trip))
                if visit.page.locator(".ss-choices").count():
                    yield (style, _BUTTONS), statistics.median(map(visit.change_by_button, round_trip))
                clicks = map(visit.click_near, (500, 430, 560))
                yield (style, "Click, until the panel names the place"), statistics.median(clicks)


def timed_version(python: Path, home: Path, styles: list[str]) -> dict[tuple[str, str], float]:
    command = (str(python), "-m", "streetsense", "dashboard", "--no-browser", "--port")
    environment = {"STREETSENSE_BASEMAP": "none"}
    with chromium() as browser, serving(home, command=command, environment=environment) as server:
        found = {}
        for wait, seconds in waits(browser, server.url, styles):
            print(f"{home.name}, {', '.join(wait)}: {seconds:.2f} s", file=sys.stderr)
            found[wait] = seconds
        return found


def _python_of(checkout: Path) -> Path:
    return checkout.absolute() / ".venv" / "bin" / "python"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=70_000)
    parser.add_argument("--show", nargs="+", default=["streets", "points"], choices=["streets", "points"])
    parser.add_argument("--beside", type=Path, help="another checkout, installed in its own .venv")
    parser.add_argument("--home", type=Path, help="a folder in which to keep the city for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        homes = {name: (arguments.home or Path(scratch)).absolute() / name for name in ("This", "Other")}
        prepare(homes, arguments.sites, arguments.beside)
        ours = timed_version(Path(sys.executable), homes["This"], arguments.show)
        header, rows = ["Shown as", "Wait", "Seconds"], [[*wait, seconds] for wait, seconds in ours.items()]
        if arguments.beside:
            theirs = timed_version(_python_of(arguments.beside), homes["Other"], arguments.show)
            header += ["The other's", "Times as fast"]
            for row, ((style, wait), seconds) in zip(rows, ours.items(), strict=True):
                other = theirs.get((style, wait), theirs[style, _MENU])
                row += [other, other / seconds]
    print_rows(f"The map, drawn in software on {platform.machine()}", header, rows)


if __name__ == "__main__":
    main()
