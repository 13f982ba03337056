"""Baidu's static panorama service. It has no catalogue: it is asked for four views at each point."""

import re

from streetsense.errors import ServiceError
from streetsense.imagery.providers.provider import (
    Box,
    Candidate,
    Found,
    Period,
    Picture,
    Provider,
    number,
    text,
)
from streetsense.imagery.providers.web import Answer

_HEADINGS = (0, 90, 180, 270)
# Baidu does not document this service's errors. Only a message that says so counts as "no imagery".
_NO_PANORAMA = re.compile(
    r"(no|not|无|没有|未).{0,30}(pano|全景)|(pano|全景).{0,30}(not|不存在)", re.IGNORECASE
)


class Baidu(Provider):
    label = "Baidu"
    blurs = True
    address = "https://api.map.baidu.com"
    key_variable = "BAIDU_AK"
    searches_boxes = False
    has_dates = False

    def search(self, box: Box, period: Period) -> Found:
        lon, lat = box.centre
        place = f"{lon:.7f},{lat:.7f}"
        return Found([Candidate(id=place, lon=lon, lat=lat, credit="Baidu Maps", licence="© Baidu")])

    def pictures(self, candidate: Candidate) -> list[Picture]:
        pictures = []
        for heading in _HEADINGS:
            # Baidu's own datum is the default, and would put every photo about a kilometre away.
            view = {"location": candidate.id, "coordtype": "wgs84ll", "heading": str(heading), "fov": "90"}
            parameters = {**view, "width": "682", "height": "512", "ak": self._key}
            answer = self.web.ask(
                "/panorama/v2", parameters, status_of=_status, can_split=False, has_key=True
            )
            if problem := answer.json():
                if _NO_PANORAMA.search(text(problem.get("message"))):
                    return []
                raise ServiceError(f"Baidu answered with status {number(problem.get('status')) or 0:.0f}")
            pictures.append(Picture(answer.body, heading))
        return pictures


def _status(answer: Answer) -> int:
    """Across Baidu's web services, 101 to 399 concern the key or its quota, and 401 the rate."""
    problem = answer.json()
    code = number(problem.get("status")) or 0
    if _NO_PANORAMA.search(text(problem.get("message"))) and not 100 < code < 400:
        return 200
    return 403 if 100 < code < 400 else 429 if code == 401 else answer.status
