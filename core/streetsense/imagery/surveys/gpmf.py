"""The GPS fixes in a GoPro's telemetry, by the GPMF specification (github.com/gopro/gpmf-parser)."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pandas as pd

# The specification calls a dilution of precision under 5 good, but GoPro's own samples track well above that,
# as cameras do between buildings. Over 10 is poor on the usual scale. A fix of 0 is no lock.
_WORST_DILUTION = 10
_LOCKED = 2
_GPS5_HERTZ = 18
_YEAR_2000 = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
_NUMBERS = dict(zip("bBsSlLjJfd", "bBhHiIqQfd", strict=True))
_HEADER = struct.Struct(">4scBH")
_COLUMNS = ["played", "seconds", "lat", "lon", "is_good"]

# A stream's entries by key: the letter of their type, and their bytes.
Entries = dict[bytes, tuple[str, bytes]]


def read_fixes(payloads: Iterable[tuple[float, float, bytes]]) -> pd.DataFrame:
    """A row a sample, from each payload's start and length in the video and its bytes.

    `played` is the time in the video and `seconds` the satellites' time, which runs faster in a TimeWarp.
    `is_good` says whether the receiver had a precise lock.
    """
    newer = []
    older = []
    for start, length, payload in payloads:
        # One garbled payload costs a second of track.
        with suppress(struct.error, ValueError, LookupError):
            for stream in _streams(payload):
                if b"GPS9" in stream:
                    newer.append(_gps9(stream, start, length))
                elif b"GPS5" in stream:
                    older.append(_gps5(stream, start, length))
    # A HERO11 writes both. GPS9 judges every sample, and GPS5 only every payload.
    return pd.DataFrame(np.vstack([np.empty((0, 5)), *(newer or _spread(older))]), columns=_COLUMNS).astype(
        {"is_good": bool}
    )


def device_name(payload: bytes) -> str:
    """What the camera calls itself, such as "HERO11 Black"."""
    devices = (value for key, _, value in _entries(payload) if key == b"DEVC")
    names = (value for device in devices for key, _, value in _entries(device) if key == b"DVNM")
    return next(names, b"").decode("latin-1").strip("\0 ")


def _entries(data: bytes) -> Iterator[tuple[bytes, str, bytes]]:
    at = 0
    while at + _HEADER.size <= len(data):
        key, kind, size, repeat = _HEADER.unpack_from(data, at)
        at += _HEADER.size
        yield key, kind.decode("latin-1"), data[at : at + size * repeat]
        at += -(-size * repeat // 4) * 4


def _streams(payload: bytes) -> Iterator[Entries]:
    for device in (value for key, _, value in _entries(payload) if key == b"DEVC"):
        for stream in (value for key, _, value in _entries(device) if key == b"STRM"):
            entries: Entries = {}
            for key, kind, value in _entries(stream):
                earlier = entries[key][1] if key in entries and key in (b"GPS5", b"GPS9") else b""
                entries[key] = kind, earlier + value
            yield entries


def _numbers(stream: Entries, key: bytes, *, absent: float = np.nan) -> np.ndarray:
    if key not in stream:
        return np.array([absent])
    kind, value = stream[key]
    letters = stream[b"TYPE"][1].rstrip(b"\0").decode() if kind == "?" else kind
    return np.array(
        [*struct.iter_unpack(">" + "".join(_NUMBERS[each] for each in letters), value)], float
    ).ravel()


def _samples(stream: Entries, key: bytes, width: int) -> np.ndarray:
    scale = _numbers(stream, b"SCAL", absent=1)
    return _numbers(stream, key).reshape(-1, width) / np.where(scale == 0, 1, scale)


def _gps9(stream: Entries, start: float, length: float) -> np.ndarray:
    lat, lon, _, _, _, days, seconds, dilution, fix = _samples(stream, b"GPS9", 9).T
    played = np.linspace(start, start + length, len(lat), endpoint=False)
    is_good = (fix >= _LOCKED) & (dilution <= _WORST_DILUTION)
    return np.column_stack([played, _YEAR_2000 + 86_400 * days + seconds, lat, lon, is_good])


def _gps5(stream: Entries, start: float, length: float) -> np.ndarray:
    """All of its samples have the time of the first, until they are `_spread`."""
    lat, lon = _samples(stream, b"GPS5", 5).T[:2]
    stamp = start
    if b"GPSU" in stream:
        stamp = datetime.strptime(f"20{stream[b'GPSU'][1][:16].decode()}Z", "%Y%m%d%H%M%S.%f%z").timestamp()
    fix = _numbers(stream, b"GPSF", absent=_LOCKED)[0]
    dilution = _numbers(stream, b"GPSP", absent=0)[0] / 100
    played = np.linspace(start, start + length, len(lat), endpoint=False)
    is_good = fix >= _LOCKED and dilution <= _WORST_DILUTION
    return np.column_stack(np.broadcast_arrays(played, stamp, lat, lon, is_good))


def _spread(payloads: list[np.ndarray]) -> list[np.ndarray]:
    """Share the time until the next payload among each one's samples."""
    payloads = [samples for samples in payloads if len(samples)]
    stamps = np.array([samples[0, 1] if samples[0, 4] else np.nan for samples in payloads])
    waits = np.diff(stamps, append=np.nan)
    for number, samples in enumerate(payloads):
        # Before a gap, and at the end, the pace is that of the payload before.
        known = [wait for wait in waits[max(number - 1, 0) : number + 1] if wait > 0]
        span = min(known[-1], 2 * known[0]) if known else len(samples) / _GPS5_HERTZ
        samples[:, 1] += np.linspace(0, span, len(samples), endpoint=False)
    return payloads
