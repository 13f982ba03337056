"""A real dashboard in headless Chromium, for the browser tests and the page timings."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from playwright.sync_api import Browser, sync_playwright
from playwright.sync_api import TimeoutError as TimedOut

from streetsense.system.folders import cache

_DASHBOARD = (sys.executable, "-m", "streetsense", "dashboard", "--no-browser", "--port")
_PATIENCE_S = 180
# Every name but this machine's fails to resolve, so pages are seen as they are offline.
_CHROMIUM_FLAGS = (
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# A page counts as settled once it has been idle for this long.
QUIET_S = 0.4
_SETTLED = """(quietMs) => {
    const state = document.querySelector('[data-testid=stApp]')?.dataset.testScriptState;
    const waiting = '[data-testid=stSkeleton], [class*=st-key-working]';
    const drawing = [...document.querySelectorAll(".ss-map[aria-busy=true]")].some((map) => map.offsetWidth);
    const busy = state !== 'notRunning' || document.querySelector(waiting) || drawing;
    const now = performance.now();
    if (busy || !window.quietSince) window.quietSince = now;
    return now - window.quietSince > quietMs;
}"""


@dataclass(frozen=True)
class Server:
    url: str
    home: Path
    process: subprocess.Popen[bytes]


# The file that signs the owner in, by the address of each running server.
LAUNCH_FILES: dict[str, Path] = {}


def owner_token(url: str) -> str:
    """The token of the server at `url`, or nothing if it has none."""
    file = LAUNCH_FILES.get(url)
    return re.findall(r"#([\w-]+)", file.read_text())[0] if file and file.exists() else ""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(
    home: Path,
    *,
    command: Sequence[str] = _DASHBOARD,
    environment: Mapping[str, str] | None = None,
    port: int = 0,
) -> Iterator[Server]:
    """Run `command` with `port`, or a free one, as its last argument. It logs to `server.log` in `home`."""
    port = port or free_port()
    url = f"http://127.0.0.1:{port}"
    home.mkdir(parents=True, exist_ok=True)
    variables = os.environ | {"STREETSENSE_HOME": str(home)} | dict(environment or {})
    LAUNCH_FILES[url] = Path(variables.get("STREETSENSE_CACHE") or cache()) / "launch" / f"{port}.html"
    log = home / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*command, str(port)], cwd=home, env=variables, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + _PATIENCE_S
        while not is_answering(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The dashboard did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield Server(url, home, process)
    finally:
        process.kill()
        process.wait()
        LAUNCH_FILES.pop(url).unlink(missing_ok=True)


def is_answering(port: int) -> bool:
    with closing(HTTPConnection("127.0.0.1", port, timeout=_PATIENCE_S)) as connection:
        try:
            connection.request("HEAD", "/")
            connection.getresponse()
        except OSError:
            return False
    return True


@contextmanager
def chromium() -> Iterator[Browser]:
    """The Chromium on PATH, or the one that the CHROMIUM variable names."""
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if program is None:
        raise RuntimeError("Install Chromium, or set CHROMIUM to the path of Chrome or Chromium.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=list(_CHROMIUM_FLAGS))


class Visit:
    """One tab, signed in with the server's token unless `owner` is false. `errors` gathers script errors."""

    def __init__(
        self,
        browser: Browser,
        url: str,
        *,
        width: int = 1400,
        height: int = 1000,
        dark: bool = False,
        owner: bool = True,
    ) -> None:
        self.url = url
        self.errors: list[str] = []
        self.context = browser.new_context(
            viewport={"width": width, "height": height}, color_scheme="dark" if dark else "light"
        )
        if owner and (token := owner_token(url)):
            name = f"streetsense-owner-{urlsplit(url).port}"
            self.context.add_cookies([{"name": name, "value": token, "url": url}])
        self.page = self.context.new_page()
        self.context.set_default_timeout(_PATIENCE_S * 1000)
        self.page.on("pageerror", lambda error: self.errors.append(error.message))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.context.close()

    def open(self, address: str = "") -> None:
        """Load a page such as `map?study=linz` and wait for it."""
        self.page.goto(f"{self.url}/{address}")
        self.page.locator("h1, [data-testid=stException]").first.wait_for()
        self.settle()

    def settle(self) -> None:
        """Wait until the page has stopped running, and fail if it shows an exception."""
        self.page.evaluate("window.quietSince = 0")
        self.page.wait_for_function(_SETTLED, arg=QUIET_S * 1000, polling=50)
        if shown := self.page.get_by_test_id("stException").all_inner_texts():
            raise AssertionError(f"The page shows an exception (see server.log): {shown[0]}")

    def follow(self, *links: str) -> None:
        """Follow links by keyboard, such as a menu entry and then a tab."""
        for name in links:
            self.page.get_by_role("link", name=name, exact=True).first.press("Enter")
            self.page.wait_for_timeout(300)
            self.settle()

    def choose(self, label: str, option: str) -> None:
        """Pick an option of a select box."""
        box = self.page.get_by_test_id("stSelectbox").filter(has=self.page.get_by_text(label, exact=True))
        # Any scrolling closes the list, as when the fold that holds the box is still opening.
        for patience_ms in (3000, 10_000, None):
            box.get_by_role("combobox").first.click()
            box.get_by_role("combobox").first.fill(option)
            with suppress(TimedOut) if patience_ms else nullcontext():
                self.page.get_by_role("option", name=option).first.click(timeout=patience_ms)
                break
        self.settle()

    def click_map(self, *, x: float = 0.5, y: float = 0.5, number: int = 0) -> None:
        """Click a map at fractions of its width and height."""
        chart = self.page.locator(".ss-map").nth(number)
        chart.scroll_into_view_if_needed()
        box = chart.bounding_box()
        assert box is not None
        spot = (box["x"] + x * box["width"], box["y"] + y * box["height"])
        self.settle()
        self.page.mouse.click(*spot, delay=80)
        self.page.wait_for_timeout(500)
        self.settle()

    @property
    def text(self) -> str:
        """Everything the main part of the page says."""
        return self.page.get_by_test_id("stMain").inner_text()
