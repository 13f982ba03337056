"""Fetching the few linked photos that a report shows, when its owner asks for that."""

import io
import time
from collections.abc import Iterable
from contextlib import suppress

import httpx2
from PIL import Image

from streetsense.imagery.finding import photo_link, photo_path
from streetsense.imagery.photos import UnreadablePhotoError, open_photo
from streetsense.imagery.providers import web
from streetsense.study.store import Study

_WAIT_S = 5
_LONGEST_PHOTO_S = 15
_MOST_FAILURES = 2


def are_only_linked(study: Study, rows: Iterable[int]) -> bool:
    """Whether any photo in these rows is not on this computer, and could be fetched. -1 stands for none."""
    photos = (study.photo_facts.iloc[row].dropna() for row in rows if row >= 0)
    return any(photo_link(one) and not photo_path(study, one) for one in photos)


class LinkedPhotos:
    """One try for each photo. After two that get no answer it stops, so that being offline costs seconds."""

    def __init__(self) -> None:
        self._failures = 0

    def fetch(self, address: str, turn: float | None, *, shortest_side: int) -> Image.Image | None:
        """The photo, or with a `turn` that view of its panorama; None if it cannot be had."""
        from streetsense.imagery.panorama import cut_view

        if self._failures >= _MOST_FAILURES:
            return None
        try:
            file = _download(address)
        except httpx2.TransportError:
            self._failures += 1
            return None
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError):
            return None
        with suppress(UnreadablePhotoError):
            photo = open_photo(file, shortest_side=shortest_side)
            return photo.image if turn is None else cut_view(photo, int(turn))
        return None


def _download(address: str) -> io.BytesIO:
    file = io.BytesIO()
    deadline = time.monotonic() + _LONGEST_PHOTO_S
    with (
        httpx2.Client(
            timeout=_WAIT_S,
            follow_redirects=True,
            max_redirects=3,
            headers={"User-Agent": web.USER_AGENT},
            event_hooks={"request": [_require_public]},
        ) as client,
        client.stream("GET", address) as response,
    ):
        for chunk in response.raise_for_status().iter_bytes():
            file.write(chunk)
            if file.tell() > web.MAX_ANSWER_BYTES or time.monotonic() > deadline:
                raise httpx2.ReadTimeout("too large or too slow")
    file.seek(0)
    return file


def _require_public(request: httpx2.Request) -> None:
    """Studies are passed around, so their links may not lead into the reader's own network."""
    if not web.is_public(request.url):
        raise httpx2.InvalidURL("not a public https:// address")
