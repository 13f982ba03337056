"""The Studies page's background jobs. Each takes and returns JSON values, and can be run again to resume."""

import shutil
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO

import pandas as pd

from streetsense.errors import InputError
from streetsense.grammar import counted
from streetsense.study.formats.zips import unpack
from streetsense.study.locations import CLAIM, downloads_of, folder_meant
from streetsense.study.store import Study, StudyChangedError, open_study
from streetsense.system import folders
from streetsense.system.atomic import replacing
from streetsense.system.jobs import Job, forget_job, start_job
from streetsense.system.progress import Progress, part_of, silent

Outcome = dict[str, Any]


def job_target(study: Study) -> dict[str, str]:
    """The arguments by which a job knows its study, however much later it runs."""
    return {"study": study.folder.name, "created": study.info.created}


def job_title(arguments: Mapping[str, Any]) -> str:
    """The title of a build or a collection with these arguments."""
    doing = "Collecting" if "request" in arguments else "Adding photos to" if arguments["add"] else "Building"
    return f"{doing} {arguments['study']}"


def keep_uploads(files: Iterable[BinaryIO], folder: Path) -> list[Path]:
    """Save uploaded files under their own names. None can leave `folder` or replace another."""
    saved = []
    for number, file in enumerate(files):
        name = _upload_name(file)
        path = folder / str(number) / name if (folder / name).exists() else folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        file.seek(0)
        with path.open("wb") as target:
            shutil.copyfileobj(file, target)
        saved.append(path)
    return saved


def replace_uploads(files: Iterable[BinaryIO], folder: Path) -> None:
    """Add files to a job's uploads. Each takes the place of the one file of its name, even within a zip."""
    for file in files:
        name = _upload_name(file)
        namesakes = [path for path in folder.rglob("*") if path.name == name and path.is_file()]
        with replacing(namesakes[0] if len(namesakes) == 1 else folder / name) as draft:
            draft.write_bytes(file.read())


def _upload_name(file: BinaryIO) -> str:
    return PureWindowsPath(file.name.replace("\0", "")).name.lstrip(".")[-150:] or "upload"


def new_upload_folder() -> Path:
    """Where uploads wait for their job. It is removed when the job succeeds or is dismissed."""
    return folders.home().absolute() / "uploads" / uuid.uuid4().hex


def forget_task(job: Job) -> None:
    """Dismiss a job, and remove the uploads and downloads that were waiting for it."""
    forget_job(job)
    if "request" in job.arguments:
        from streetsense.tasks.gathering import release_downloads

        release_downloads(folders.checked_name(study_of(job)), _owner(job.arguments.get("uploads")))
    _remove_uploads(job.arguments.get("uploads"))


def restart_task(job: Job, changes: Mapping[str, Any], *, secrets: Mapping[str, str] | None = None) -> Job:
    """Start a build or a collection again with some other arguments. Its uploads and downloads stay."""
    arguments = job.arguments | dict(changes)
    if "request" in arguments:
        from streetsense.tasks.gathering import hand_over_downloads

        hand_over_downloads(study_of(job), arguments["study"], _owner(arguments.get("uploads")))
    again = start_job(job.work, title=job_title(arguments), arguments=arguments, secrets=secrets)
    if again.id != job.id:
        forget_job(job)
    return again


def study_of(job: Job) -> str:
    """The name that the study of a collection has now, or else the name that the job was given."""
    return _renamed(job.arguments["study"], job.arguments.get("uploads"))


def _renamed(study: str, uploads: str | None) -> str:
    """A collection's downloads go with its study when that is renamed, and say whose they are."""
    claims = downloads_of(study).parent.glob(f"*/{CLAIM}{_owner(uploads)}") if uploads else iter(())
    return next((claim.parent.name for claim in claims), study)


def build_task(
    *,
    study: str,
    add: bool,
    created: str | None = None,
    source: str | None = None,
    uploads: str | None = None,
    time_zone: str | None = None,
    offset_s: float = 0,
    per_file: dict[str, dict[str, Any]] | None = None,
    skip_unanswered: bool = False,
    fetch_streets: bool = False,
    progress: Progress,
) -> Outcome:
    """Build a study from, or add to one, the photos at `source` or in an upload folder."""
    from streetsense.building.listing import list_photos
    from streetsense.pipeline import adding_photos, build_study

    unpacking = part_of(progress, 0, 0.03)
    reading = part_of(progress, 0.03, 1)
    photos = uploaded_photos(Path(uploads), progress=unpacking) if uploads else list_photos(str(source))
    cameras: dict[str, Any] = {"time_zone": time_zone, "clock_offset_s": offset_s, "per_file": per_file}
    if not skip_unanswered:
        _refuse_unanswered(photos, cameras)
    options: dict[str, Any] = cameras | {"keep_copies": bool(uploads), "analyse": False, "progress": reading}
    if add:
        addition = adding_photos(open_study(folder_meant(study, created)), photos, **options)
        built = addition.study
        remark = addition.summary
    else:
        built = build_study(photos, study, **options)
        remark = f"{counted(len(built.skipped), 'file')} could not be used." if len(built.skipped) else ""
    _remove_uploads(uploads)
    follow_up(built, fetch_streets=fetch_streets)
    contents = f"{counted(len(built.photos), 'photo')} at {counted(len(built.sites), 'site')}."
    return _outcome(built, f"{remark} It now has {contents}" if add else f"{contents} {remark}".strip())


def _refuse_unanswered(photos: pd.DataFrame, cameras: dict[str, Any]) -> None:
    """A folder can be sent without a preview, and its question must still be seen."""
    from streetsense.building.surveying import plan_survey
    from streetsense.imagery.finding import A_TRACK

    if (photos["problem"] == A_TRACK).any() and (questions := plan_survey(photos, **cameras).questions):
        raise InputError(f"{questions[0].subject}: {questions[0].cause}. Choose “Correct it” to see each.")


def collect_task(
    *, study: str, request: dict[str, Any], uploads: str | None = None, key: str = "", progress: Progress
) -> Outcome:
    """Collect an area's photos and build a study of them."""
    from streetsense.imagery.providers.collecting import FAILED
    from streetsense.tasks.gathering import Request, collect_study

    built, collection = collect_study(
        Request(**request),
        _renamed(study, uploads),
        key=key,
        owner=_owner(uploads),
        analyse=False,
        progress=progress,
    )
    if not collection.count(FAILED):
        _remove_uploads(uploads)
    prepare_analyses(built)
    return _outcome(built, collection.summary) | {"can_retry": collection.count(FAILED) > 0}


def streets_task(*, study: str, created: str | None = None, progress: Progress) -> Outcome:
    """Give a study the streets of OpenStreetMap."""
    from streetsense.network.fetching import fetch_streets

    changed, message = fetch_streets(open_study(folder_meant(study, created)), progress=progress)
    prepare_analyses(changed)
    return _outcome(changed, message)


def start_fetching_streets(study: Study) -> None:
    """Fetch streets in a job of their own, which can fail or be tried again without harm to the study."""
    start_job(streets_task, title=f"Getting the streets of {study.name}", arguments=job_target(study))


def follow_up(study: Study, *, fetch_streets: bool) -> None:
    """Start what comes after a study is made. Streets come before the analyses, which they change."""
    if fetch_streets:
        start_fetching_streets(study)
    else:
        prepare_analyses(study)


def prepare_analyses(study: Study) -> None:
    """Store the pages' first analyses in a job of their own, while the study can already be explored."""
    arguments = {"study": study.folder.name, "revision": study.info.data_revision}
    start_job(analyse_task, title=f"Preparing the analyses of {study.name}", arguments=arguments)


def analyse_task(*, study: str, revision: str, progress: Progress) -> None:
    """Store the analyses of this revision of the data. A later revision has a job of its own."""
    from streetsense.building.defaults import store_default_analyses

    with suppress(StudyChangedError):
        if (opened := open_study(study)).info.data_revision == revision:
            store_default_analyses(opened, progress=progress)


def _outcome(study: Study, summary: str) -> Outcome:
    return {"study": study.folder.name, "summary": summary}


def _owner(uploads: str | None) -> str:
    """Each job has an upload folder of its own, whose name tells it from others for the same study."""
    return Path(uploads or "").name


def _remove_uploads(folder: str | None) -> None:
    if folder and Path(folder).parent == new_upload_folder().parent:
        shutil.rmtree(folder, ignore_errors=True)


def uploaded_photos(folder: Path, *, progress: Progress = silent) -> pd.DataFrame:
    """A row for everything that was uploaded, once the zips are unpacked."""
    from streetsense.building.listing import list_uploads
    from streetsense.study.archives import is_archive

    # Only what was uploaded is unpacked, never a zip inside a zip. Each is removed once it is whole.
    uploaded = [*folder.iterdir(), *(path for path in folder.glob("*/*") if path.parent.name.isdigit())]
    problems = {}
    for archive in uploaded:
        if archive.suffix.lower() == ".zip" and archive.is_file() and not is_archive(archive):
            target = archive.with_name(archive.name[:-4] + " (zip)")
            try:
                unpack(archive, target, progress=progress)
                archive.unlink()
            except InputError as error:
                shutil.rmtree(target, ignore_errors=True)
                problems[archive] = str(error).removesuffix(".")
    return list_uploads(folder, problems)
