"""Cutting frames from 1080p video, as time and memory: python -m benchmarks.video_speed.

The video is a moving, grainy street at 30 frames a second, at a GoPro's bit rate and a phone's. One
second is encoded and then repeated, which costs the decoder the same.
"""

import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import psutil
from PIL import Image

from benchmarks.measuring import print_rows, timed
from streetsense.building.frames import with_frames
from streetsense.building.listing import list_photos
from streetsense.building.surveying import plan_survey
from tests.support.video_files import northward, write_gpx

STREET = Path(__file__).parents[2] / "shared" / "data" / "cities" / "linz" / "images" / "img12.jpg"
RATE = 30
# Seconds, the way of travel, its metres a second, and megabits a second.
CASES = ((15, "Driving", 11, 45), (60, "Driving", 11, 45), (60, "Driving", 11, 17), (60, "Walking", 1.4, 45))


def write_second(path: Path, megabits: int) -> None:
    scene, rng = np.asarray(Image.open(STREET).resize((2200, 1300))), np.random.default_rng(0)
    limits = {"maxrate": f"{megabits}M", "bufsize": f"{megabits * 200}k"}
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "superfast", **limits})
        stream.width, stream.height, stream.bit_rate = 1920, 1080, megabits * 10**6
        for step in range(0, 7 * RATE, 7):
            pixels = scene[step : step + 1080, step : step + 1920] ^ rng.integers(
                0, 16, (1080, 1920, 1), np.uint8
            )
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())


def repeat(second: Path, path: Path, seconds: int) -> None:
    with av.open(str(path), "w") as target:
        with av.open(str(second)) as source:
            stream = target.add_stream_from_template(source.streams.video[0])
        for number in range(seconds):
            with av.open(str(second)) as source:
                for packet in source.demux():
                    if packet.pts is not None and packet.dts is not None and packet.time_base:
                        shift = round(number / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        target.mux(packet)


def cut(video: Path) -> None:
    started = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        frames = with_frames(plan_survey(list_photos(video)), Path(folder))
    print(len(frames), f"{time.process_time() - started:.1f}")


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        second, video = Path(name, "second.mp4"), Path(name, "ride.mp4")
        for seconds, way, speed, rate in CASES:
            write_second(second, rate)
            repeat(second, video, seconds)
            write_gpx(video.with_suffix(".gpx"), northward(range(seconds + 1), speed))
            run = timed(sys.executable, "-m", "benchmarks.video_speed", video)
            megabits = round(8e-6 * video.stat().st_size / seconds)
            rows.append(
                (f"{way}, {seconds} s", megabits, *run.output.split(), run.seconds, round(run.peak_mb))
            )
    header = ("Video", "Mbit/s", "Frames", "CPU s", "Seconds, with start-up", "Peak MB")
    print_rows(f"Cutting frames, on {psutil.cpu_count()} cores", header, rows)


if __name__ == "__main__":
    cut(Path(sys.argv[1])) if sys.argv[1:] else main()
