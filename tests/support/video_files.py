"""Videos, GPX tracks and GoPro telemetry made for tests, each from its format's specification."""

import struct
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import av
import numpy as np
from pyproj import Geod

NOON = datetime(2024, 6, 1, 12, tzinfo=UTC)
EARTH = Geod(ellps="WGS84")
START = 48.3, 14.28


def place(east=0.0, north=0.0):
    """Latitude and longitude, so many metres from the start."""
    lon, lat, _ = EARTH.fwd(START[1], START[0], np.degrees(np.arctan2(east, north)), np.hypot(east, north))
    return lat, lon


def metres_from_start(table):
    """Columns of east and north."""
    start = np.full((len(table), 2), START)
    bearing, _, metres = EARTH.inv(start[:, 1], start[:, 0], *table[["lon", "lat"]].to_numpy(float).T)
    return metres * np.sin(np.radians(bearing)), metres * np.cos(np.radians(bearing))


def northward(seconds, speed=5):
    return [(second, *place(north=speed * second)) for second in seconds]


def write_gpx(path, *segments, start=NOON):
    """Each segment is rows of seconds, latitude and longitude."""
    point = '<trkpt lat="{}" lon="{}"><time>{}</time></trkpt>'.format
    body = "".join(
        "<trkseg>"
        + "".join(point(lat, lon, (start + timedelta(seconds=float(s))).isoformat()) for s, lat, lon in rows)
        + "</trkseg>"
        for rows in segments
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk>{body}</trk></gpx>')
    return path


def write_video(
    path,
    frames,
    *,
    rate=10,
    tags=None,
    rotation=0,
    telemetry=(),
    keyframes=10,
    codec="libx264",
    options=None,
    second_lens=(),
):
    """A video from RGB arrays. `telemetry` is a GPMF payload for each second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options or {}) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate, {"g": str(keyframes), "preset": "veryfast", "crf": "16"})
        stream.height, stream.width = frames[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        if second_lens:
            second = container.add_stream(codec, rate, {"preset": "veryfast"})
            second.height, second.width = second_lens[0].shape[:2]
        if telemetry:
            data = container.add_data_stream("bin_data")
            data.time_base = Fraction(1, 1000)
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))))
        container.mux(stream.encode())
        for pixels in second_lens:
            container.mux(second.encode(av.VideoFrame.from_ndarray(pixels)))
        if second_lens:
            container.mux(second.encode())
        for second, payload in enumerate(telemetry):
            packet = av.Packet(payload)
            packet.stream, packet.time_base = data, Fraction(1, 1000)
            packet.pts, packet.dts, packet.duration = 1000 * second, 1000 * second, 1000
            container.mux(packet)
    return path


def declare_sphere(path):
    """Add Google's Spherical Video box to the first track of a file whose index comes last."""
    fields = {
        "Spherical": "true",
        "Stitched": "true",
        "StitchingSoftware": "x",
        "ProjectionType": "equirectangular",
    }
    xml = "".join(f"<GSpherical:{name}>{value}</GSpherical:{name}>" for name, value in fields.items())
    body = b"uuid" + bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + xml.encode()
    box, file = struct.pack(">I", len(body) + 4) + body, bytearray(path.read_bytes())
    movie = file.rindex(b"moov") - 4
    track = file.index(b"trak", movie) - 4
    end = track + int.from_bytes(file[track : track + 4])
    for at in (movie, track):
        file[at : at + 4] = (int.from_bytes(file[at : at + 4]) + len(box)).to_bytes(4)
    path.write_bytes(file[:end] + box + file[end:])


def counting_frames(count, size=(96, 64)):
    """Frames whose grey level is twice their number."""
    return [np.full((*size[::-1], 3), 2 * number, np.uint8) for number in range(count)]


def _entry(key, kind, size, data):
    return key + kind + struct.pack(">BH", size, len(data) // size) + data + bytes(-len(data) % 4)


def gpmf(*streams, device=b"Camera"):
    nested = b"".join(_entry(b"STRM", b"\0", 4, stream) for stream in streams)
    return _entry(b"DEVC", b"\0", 4, _entry(b"DVNM", b"c", 1, device) + nested)


def gps5(rows, *, fix=3, dilution=1.5):
    stamp = NOON + timedelta(seconds=float(rows[0][0]))
    samples = b"".join(
        struct.pack(">5i", round(lat * 1e7), round(lon * 1e7), 0, 0, 0) for _, lat, lon in rows
    )
    return (
        _entry(b"GPSF", b"L", 4, struct.pack(">I", fix))
        + _entry(b"GPSU", b"U", 16, f"{stamp:%y%m%d%H%M%S.%f}"[:16].encode())
        + _entry(b"GPSP", b"S", 2, struct.pack(">H", round(100 * dilution)))
        + _entry(b"SCAL", b"l", 4, struct.pack(">5i", 10**7, 10**7, 1000, 1000, 100))
        + _entry(b"GPS5", b"l", 20, samples)
    )


def gps9(rows, *, fix=3, dilution=1.5):
    days, quality = (NOON - datetime(2000, 1, 1, tzinfo=UTC)).days, (round(100 * dilution), fix)
    samples = b"".join(
        struct.pack(
            ">7i2H", round(lat * 1e7), round(lon * 1e7), 0, 0, 0, days, round(1e3 * (43_200 + s)), *quality
        )
        for s, lat, lon in rows
    )
    return (
        _entry(b"SCAL", b"l", 4, struct.pack(">9i", 10**7, 10**7, 1000, 1000, 100, 1, 1000, 100, 1))
        + _entry(b"TYPE", b"c", 1, b"lllllllSS")
        + _entry(b"GPS9", b"?", 32, samples)
    )


def write_hdr_video(path, srgb, transfer):
    """An sRGB picture as 10-bit BT.2100 video, with its white at 203 cd/m2. `transfer` is 16 or 18."""
    signal = srgb / 255
    light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    to_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits, weights = (203 * light @ to_2020.T).clip(1e-6), np.array([0.2627, 0.6780, 0.0593])
    if transfer == 16:
        power = (nits / 10_000) ** (2610 / 16_384)
        signal = ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    else:
        scene = nits / 1000 * (nits @ weights / 1000)[..., None] ** (1 / 1.2 - 1)
        curve = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-6)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), curve)
    luma = signal @ weights
    blue, red = (signal[..., 2] - luma) / 1.8814, (signal[..., 0] - luma) / 1.4746
    planes = np.stack([64 + 876 * luma, 512 + 896 * blue, 512 + 896 * red]).round().astype(np.uint16)
    frame = av.VideoFrame(*srgb.shape[1::-1], "yuv444p10le")
    for plane, values in zip(frame.planes, planes, strict=True):
        plane.update(np.pad(values, ((0, 0), (0, plane.line_size // 2 - values.shape[1]))))
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx265", 10, {"x265-params": "lossless=1:bframes=0:log-level=none"})
        stream.width, stream.height, stream.pix_fmt = frame.width, frame.height, "yuv444p10le"
        for tagged in (stream.codec_context, frame):
            tagged.colorspace, tagged.color_primaries, tagged.color_trc = 9, 9, transfer
        container.mux([*stream.encode(frame), *stream.encode()])
    return path
