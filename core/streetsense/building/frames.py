"""Cutting a survey's frames into files, from which a build carries on as from any photos."""

from pathlib import Path

import numpy as np
import pandas as pd

from streetsense.building.clips import Clip
from streetsense.building.listing import completed, file_key
from streetsense.building.surveying import Survey
from streetsense.errors import InputError
from streetsense.imagery.surveys.tracks import SPACING_M, Floats
from streetsense.study.bare_photos import WHOLE_SPHERE_XMP
from streetsense.system.atomic import replacing
from streetsense.system.progress import Progress, part_of, silent
from streetsense.system.threads import CORES, in_threads

# A frame's neighbours lie this near to it, both in the video and on the ground.
_REACH_S = 0.2
_REACH_M = 1.5
_MOST_DECODERS = 8
_LONGEST_RUN = 16


def with_frames(
    survey: Survey, folder: Path, *, stride: int = 1, progress: Progress = silent
) -> pd.DataFrame:
    """The survey's listing with a row for each frame. Those already in `folder` are not cut again.

    With a `stride`, only one in so many of the frames, and of the listing's own rows, is taken.
    """
    parts = [survey.listing[::stride]]
    count = len(survey.clips)
    for number, clip in enumerate(survey.clips):
        stops = clip.stops()
        own = folder / file_key(clip.video.path, f"{clip.video.stream} {stops.round(3).tobytes().hex()}")
        try:
            problem = _cut(clip, stops, stride, own, part_of(progress, number / count, (number + 1) / count))
        except OSError as error:
            raise InputError(
                f"The frames cannot be saved in {folder.parent} ({error.strerror}): free some space or check "
                "the folder's permissions, then run it again."
            ) from error
        # In a slow video, two stops can have the same nearest frame.
        files = {int(path.stem.partition("-")[2]) / 1e6: str(path) for path in _saved(own)}
        frames = clip.frames_at(np.array(list(files)))
        frames["path"] = pd.Series([files[played] for played in frames.pop("played")], frames.index, object)
        parts.append(completed(frames.assign(recording=clip.footage.recording)))
        if problem or frames.empty:
            problem = problem or "none of its frames lies on the track: check the clock offset"
            row = {"file": clip.file, "path": clip.video.path, "problem": problem}
            parts.append(completed(pd.DataFrame([row])))
    return pd.concat(parts, ignore_index=True) if survey.clips else survey.listing.reset_index(drop=True)


def files_in(survey: Survey) -> int:
    """About how many photos and frames a build of the survey will read."""
    return int((survey.listing["problem"] == "").sum()) + sum(len(clip.stops()) for clip in survey.clips)


def _saved(folder: Path) -> list[Path]:
    """Each is named for its stop, and for the microsecond of the frame that was chosen."""
    return sorted(folder.glob("[0-9]*-*.jpg"))


def _cut(clip: Clip, stops: Floats, stride: int, folder: Path, progress: Progress) -> str:
    """Save the frames that are missing. Returns why some could not be, or ""."""
    from streetsense.imagery.surveys.videos import sharpest_frames

    waits = np.diff(stops, prepend=-np.inf, append=np.inf)
    reaches = np.minimum(_REACH_S, np.minimum(waits[:-1], waits[1:]) * _REACH_M / SPACING_M)
    wanted = range(0, len(stops), stride)
    missing = np.setdiff1d(wanted, [int(path.stem.partition("-")[0]) for path in _saved(folder)])

    def cut_run(run: np.ndarray) -> tuple[int, str]:
        count = 0
        try:
            for played, image in sharpest_frames(clip.video, stops[run].tolist(), reaches[run].tolist()):
                with replacing(folder / f"{run[count]:07}-{round(played * 1e6)}.jpg") as draft:
                    image.save(draft, quality=90, xmp=WHOLE_SPHERE_XMP if clip.video.is_sphere else b"")
                count += 1
        except InputError as error:
            return count, str(error)
        return count, ""

    # A decoder for each run of stops fills the processors better than one with many threads.
    workers = min(CORES, _MOST_DECODERS)
    size = int(np.clip(len(missing) // (4 * workers), 1, _LONGEST_RUN))
    runs = (missing[start : start + size] for start in range(0, len(missing), size))
    done = len(wanted) - len(missing)
    problem = ""
    for count, error in in_threads(cut_run, runs, workers=workers):
        done += count
        problem = problem or error
        progress(done / len(wanted), f"Taking frames from {clip.file}, {done:,} of {len(wanted):,}")
    if problem and done:
        return f"only {done:,} of its {len(wanted):,} frames are used, as {problem}"
    return problem
