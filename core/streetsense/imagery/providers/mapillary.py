"""Mapillary, through its Graph API, version 4."""

from datetime import UTC, datetime
from typing import Any

from streetsense.errors import ServiceError
from streetsense.imagery.providers.provider import Box, Found, Period, Provider, dig, number, text, usable
from streetsense.imagery.providers.web import Answer
from streetsense.study.cameras import camera_name

# The most is 2,000, which often fails. Box searches have no next page.
LIMIT = 1_000

_FIELDS = (
    "id,geometry,computed_geometry,compass_angle,computed_compass_angle,captured_at,camera_type,is_pano,"
    "sequence,quality_score,creator,make,model,thumb_1024_url,thumb_2048_url"
)
# The Graph API's error codes for throttling and for a bad token, whatever the HTTP status.
_STATUS_OF_CODE = {4.0: 429, 190.0: 401}


class Mapillary(Provider):
    label = "Mapillary"
    blurs = True
    address = "https://graph.mapillary.com"
    key_variable = "MAPILLARY_TOKEN"

    def search(self, box: Box, period: Period) -> Found:
        parameters: dict[str, str | int] = {"bbox": box.as_text(), "fields": _FIELDS, "limit": LIMIT}
        if period.since:
            parameters["start_captured_at"] = f"{period.since}T00:00:00Z"
        if period.until:
            parameters["end_captured_at"] = f"{period.until}T23:59:59Z"
        headers = {"Authorization": f"OAuth {self._key}"}
        answer = self.web.ask("/images", parameters, headers=headers, status_of=_status, has_key=True)
        items = answer.json().get("data")
        if not isinstance(items, list):
            raise ServiceError("Mapillary sent something other than a list of photos")
        return Found(usable(map(_offer, items)), is_full=len(items) >= LIMIT)


def _status(answer: Answer) -> int:
    return _STATUS_OF_CODE.get(number(dig(answer.json(), "error", "code")) or 0, answer.status)


def _offer(item: Any) -> dict[str, Any]:
    position = dig(item, "computed_geometry", "coordinates") or dig(item, "geometry", "coordinates")
    is_panorama = dig(item, "is_pano") is True or dig(item, "camera_type") in ("spherical", "equirectangular")
    small = dig(item, "thumb_1024_url")
    large = dig(item, "thumb_2048_url")
    seconds = (number(dig(item, "captured_at")) or 0) / 1000
    creator = text(dig(item, "creator", "username"))
    return {
        "id": text(dig(item, "id")),
        "lon": number(dig(position, 0)),
        "lat": number(dig(position, 1)),
        # These addresses expire, so none is kept as the photo's link.
        "download": text(large, small) if is_panorama else text(small, large),
        "heading": number(dig(item, "computed_compass_angle"), dig(item, "compass_angle")),
        "taken": f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}" if 0 < seconds < 5e9 else "",
        "is_panorama": is_panorama,
        "sequence": text(dig(item, "sequence")),
        "camera": camera_name(text(dig(item, "make")), text(dig(item, "model")), owner=creator),
        "quality": number(dig(item, "quality_score")),
        "credit": f"{creator or 'A contributor'} on Mapillary",
        "licence": "CC BY-SA",
    }
