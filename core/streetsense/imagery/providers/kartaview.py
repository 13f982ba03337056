"""KartaView, which is searched one small circle at a time. It needs no key."""

import math
from typing import Any

from streetsense.errors import ServiceError
from streetsense.geo.projection import METRES_A_DEGREE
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
from streetsense.imagery.providers.web import Answer, TooMuchAskedError
from streetsense.study.cameras import camera_name

PAGE_SIZE = 150
_MOST_PAGES = 10
_WIDEST_METRES = 50
_NARROWEST_METRES = 10
_EMPTY = 601


class KartaView(Provider):
    label = "KartaView"
    blurs = True
    address = "https://api.openstreetcam.org/2.0"
    searches_boxes = False

    def search(self, box: Box, period: Period) -> Found:
        radius = min(_WIDEST_METRES, math.ceil((box.north - box.south) / 2 * METRES_A_DEGREE))
        while True:
            try:
                return Found(usable(map(_offer, self._items(box, radius))))
            except TooMuchAskedError:  # Dense places time out.
                if radius <= _NARROWEST_METRES:
                    raise
                radius = max(_NARROWEST_METRES, radius // 2)

    def _items(self, box: Box, radius: int) -> list[Any]:
        lon, lat = box.centre
        items: list[Any] = []
        for page in range(1, _MOST_PAGES + 1):
            circle = {"lat": f"{lat:.7f}", "lng": f"{lon:.7f}", "radius": str(radius), "join": "sequence"}
            parameters = {**circle, "itemsPerPage": str(PAGE_SIZE), "page": str(page)}
            answer = self.web.ask("/photo/", parameters, status_of=_status).json()
            if number(dig(answer, "status", "apiCode")) == _EMPTY:
                break
            if not isinstance(data := dig(answer, "result", "data"), list):
                raise ServiceError("KartaView sent something other than a list of photos")
            items += data
            if not data or not dig(answer, "result", "hasMoreData"):
                break
        return items


def _status(answer: Answer) -> int:
    code = number(dig(answer.json(), "status", "apiCode"))
    if answer.status == 429 or code is None:
        return answer.status
    return 200 if code in (600, _EMPTY) else int(code)


def _offer(item: Any) -> dict[str, Any]:
    # The storage hosts often fail where the image service does not.
    stored = text(dig(item, "fileurlProc"))
    picture = text(dig(item, "imageProcUrl"), stored)
    author = text(dig(item, "username"), dig(item, "sequence", "username"))
    return {
        "id": text(dig(item, "id")),
        "lon": number(dig(item, "lng")),
        "lat": number(dig(item, "lat")),
        "download": picture,
        "url": picture,
        "mirror": stored if stored != picture else "",
        "heading": number(dig(item, "heading")),
        "taken": moment(dig(item, "shotDate")),
        "is_panorama": number(dig(item, "fieldOfView")) == 360 or dig(item, "projection") == "SPHERE",
        "sequence": text(dig(item, "sequence", "id"), dig(item, "sequenceId"), dig(item, "sequence")),
        "camera": camera_name(model=text(dig(item, "sequence", "deviceName")), owner=author),
        "credit": f"{author or 'A contributor'} on KartaView",
        "licence": "CC BY-SA 4.0",
    }
