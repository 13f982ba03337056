"""The GPS fixes in the subtitles that DJI's cameras save beside a video."""

import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

# An hour of a fix a frame takes about 40 MB.
_LARGEST_BYTES = 200_000_000
_CUE = re.compile(r"(\d+):(\d\d):(\d\d)[,.](\d+) *-->")
_DATE = re.compile(r"(20\d\d)[-.](\d\d?)[-.](\d\d?) (\d\d:\d\d:\d\d)(?:[.,](\d{1,3}))?")
# Some models spell it "longtitude". Older ones write GPS(a, b) in either order, which is not read.
_POSITION = re.compile(r"latitude *: *(-?\d+\.\d+).{0,20}?longt?itude *: *(-?\d+\.\d+)", re.IGNORECASE)


def subtitles_of(video: Path) -> Path | None:
    return next(filter(Path.is_file, map(video.with_suffix, (".SRT", ".srt"))), None)


def read_subtitles(path: Path) -> pd.DataFrame:
    """A row a fix: `played`, `lat`, `lon`, and `shown`, the time on the camera's clock if it is given."""
    text = ""
    with suppress(OSError), path.open("rb") as file:
        # Editors save it again as UTF-16, whose zeros are all that differs in these characters.
        text = file.read(_LARGEST_BYTES).replace(b"\0", b"").decode("latin-1")
    rows = []
    cues = list(_CUE.finditer(text))
    for cue, end in zip(cues, [*(each.start() for each in cues[1:]), len(text)], strict=False):
        if position := _POSITION.search(text, cue.end(), end):
            played = 3600 * int(cue[1]) + 60 * int(cue[2]) + float(f"{cue[3]}.{cue[4]}")
            date = _DATE.search(text, cue.end(), end)
            shown = "{}-{}-{} {}.{}".format(*date.groups("0")) if date else None
            rows.append((played, float(position[1]), float(position[2]), shown))
    fixes = pd.DataFrame(rows, columns=["played", "lat", "lon", "shown"])
    fixes["shown"] = pd.to_datetime(fixes["shown"], format="%Y-%m-%d %H:%M:%S.%f", errors="coerce")
    # Every frame repeats the latest fix.
    return fixes[(fixes[["lat", "lon"]].diff() != 0).any(axis="columns")]
