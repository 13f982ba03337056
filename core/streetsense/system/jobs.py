"""Long work in a process of its own, so that it outlives a tab or the dashboard, and leaves pages quick.

A job is a folder in the user's home. It calls one module-level function with JSON arguments and `progress`.
"""

import hashlib
import importlib
import json
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, Literal

import psutil
from filelock import FileLock

from streetsense.errors import InputError, StreetSenseError
from streetsense.system import folders
from streetsense.system.atomic import replacing
from streetsense.system.progress import Progress

State = Literal["running", "done", "failed", "cancelled", "interrupted"]
# A function, or its name as "package.module:function" where importing it would slow a page.
Work = Callable[..., Any] | str

_REQUEST = "job.json"
_PROCESS = "process.json"
_PROGRESS = "progress.json"
_OUTCOME = "outcome.json"
_LOG = "log.txt"
# A job stores only the name of a function that is in one of these, so that modules may move.
_WORK_MODULES = ("streetsense.tasks.studies", "streetsense.tasks.anchors")
_REPORT_EVERY_S = 0.3
_GRACE_S = 3


@dataclass(frozen=True)
class Job:
    """A job as it stood when it was read. `message` is the current step, or why it failed."""

    folder: Path
    work: str
    title: str
    arguments: dict[str, Any]
    secret_names: list[str]
    started: float
    state: State
    fraction: float = 0.0
    message: str = ""
    seconds_left: float | None = None
    # What the function returned.
    result: Any = None

    @property
    def id(self) -> str:
        return self.folder.name


def start_job(
    work: Work, *, title: str, arguments: Mapping[str, Any], secrets: Mapping[str, str] | None = None
) -> Job:
    """Run `work(**arguments, **secrets, progress=...)`, unless the same call is running already.

    Secrets reach the process through a pipe and are never stored. Jobs of one function take turns.
    """
    folder = earlier.folder if (earlier := find_job(work, arguments)) else _folder_for(work, arguments)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / "starting.lock"):
        if (job := read_job(folder.name)) and job.state == "running":
            return job
        for name in (_OUTCOME, _PROGRESS):
            (folder / name).unlink(missing_ok=True)
        with (folder / _LOG).open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "streetsense.system.jobs", str(folder)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # DETACHED_PROCESS would open a console for a virtual environment's Python.
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        assert process.stdin is not None
        # The process waits for the pipe to close, so it finds both files complete.
        with process.stdin:
            _write(folder / _PROCESS, pid=process.pid, born=psutil.Process(process.pid).create_time())
            request = {"work": _name(work), "title": title, "arguments": dict(arguments)}
            _write(folder / _REQUEST, **request, secret_names=list(secrets or {}), started=time.time())
            process.stdin.write(json.dumps(dict(secrets or {})).encode())
        threading.Thread(target=process.wait, daemon=True).start()
    job = read_job(folder.name)
    assert job is not None
    return job


def find_job(work: Work, arguments: Mapping[str, Any]) -> Job | None:
    """The job that was started with this call, in whatever state."""
    as_stored = json.loads(json.dumps(dict(arguments)))
    return next((job for job in list_jobs(work) if job.arguments == as_stored), None)


def list_jobs(*works: Work) -> list[Job]:
    """The jobs of these functions, or all jobs, newest first."""
    names = {_name(work) for work in works}
    jobs = [job for request in _root().glob(f"*/{_REQUEST}") if (job := read_job(request.parent.name))]
    return sorted((job for job in jobs if not names or job.work in names), key=lambda job: -job.started)


def read_job(job_id: str) -> Job | None:
    """The job as it stands now, or None if it has been forgotten."""
    folder = _root() / folders.checked_name(job_id)
    # Asked first: a process that ends in between has written its outcome by the time that is read.
    alive = _process(folder) is not None
    if not (request := _read(folder / _REQUEST)):
        return None
    request["work"] = _name(request["work"])
    status: dict[str, Any] = {"state": "running" if alive else "interrupted", "message": "Starting"}
    return Job(folder, **(request | status | _read(folder / _PROGRESS) | _read(folder / _OUTCOME)))


def cancel_job(job: Job) -> None:
    """Stop the job. Work that it has saved stays saved."""
    if process := _process(job.folder):
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            process.terminate()
            psutil.wait_procs([process], timeout=_GRACE_S)
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        if not (job.folder / _OUTCOME).exists():
            _write(job.folder / _OUTCOME, state="cancelled")


def resume_job(job: Job, *, secrets: Mapping[str, str] | None = None) -> Job:
    """Make the same call again. A build or a collection carries on from what it had saved."""
    if not all((secrets or {}).get(name) for name in job.secret_names):
        raise InputError("Keys are never stored: enter the key again to resume.")
    return start_job(job.work, title=job.title, arguments=job.arguments, secrets=secrets)


def forget_job(job: Job) -> None:
    """Stop the job if need be, and take it off the list."""
    cancel_job(job)
    shutil.rmtree(job.folder, ignore_errors=True)


def _root() -> Path:
    return folders.home().absolute() / "jobs"


def _name(work: Work) -> str:
    """Ours go by the function alone, even where an earlier release stored its module too."""
    name = work if isinstance(work, str) else f"{work.__module__}:{work.__qualname__}"
    return name.rpartition(":")[2] if name.startswith("streetsense.") else name


def _function(name: str) -> Any:
    if ":" in name:
        return pkgutil.resolve_name(name)
    for module in map(importlib.import_module, _WORK_MODULES):
        if getattr(found := getattr(module, name, None), "__module__", None) == module.__name__:
            return found
    raise InputError(f"This version of StreetSense has no job called {name}: dismiss it and start again.")


def _folder_for(work: Work, arguments: Mapping[str, Any]) -> Path:
    call = json.dumps([_name(work), dict(arguments)], sort_keys=True)
    return _root() / hashlib.sha256(call.encode()).hexdigest()[:16]


def _read(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # A damaged job must not hide the others.
        return {}


def _write(path: Path, **fields: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(fields))


def _process(folder: Path) -> psutil.Process | None:
    """The job's process. Its start time tells it from a later one with the same number."""
    if known := _read(folder / _PROCESS):
        with suppress(psutil.Error):
            process = psutil.Process(known["pid"])
            if abs(process.create_time() - known["born"]) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
    return None


def _reporter(path: Path) -> Progress:
    began = time.monotonic()
    written = 0.0
    last_verb = ""

    def report(fraction: float, step: str) -> None:
        nonlocal written, last_verb
        now = time.monotonic()
        verb = step.partition(" ")[0]
        # A new kind of step is written at once, since it may be the last report for a while.
        if now - written > _REPORT_EVERY_S or (verb != last_verb and verb.isalpha()):
            written = now
            last_verb = verb
            left = (now - began) * (1 - fraction) / fraction if fraction > 0.02 and now - began > 5 else None
            with suppress(PermissionError):  # On Windows, while a page reads the file.
                _write(path, fraction=min(max(float(fraction), 0.0), 1.0), message=step, seconds_left=left)

    return report


def _run(folder: Path) -> None:
    secrets = json.load(sys.stdin)
    request = _read(folder / _REQUEST)

    def fail(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, StreetSenseError):
            message = str(error)
        elif isinstance(error, OSError):
            message = f"{error.strerror or 'A file could not be used'}. Check the free space and permissions."
        elif isinstance(error, MemoryError):
            message = "The computer ran out of memory. Close other programs, or use less data."
        else:
            message = f"Something unexpected went wrong. The details are in jobs/{folder.name}/{_LOG}."
        details = "".join(traceback.format_exception(kind, error, trace))
        for secret in filter(None, secrets.values()):
            message = message.replace(secret, "…")
            details = details.replace(secret, "…")
        _write(folder / _OUTCOME, state="failed", message=message)
        print(details, file=sys.stderr)

    sys.excepthook = fail
    # Leaving by an exception lets drafts and locks be tidied away.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    if hasattr(os, "nice"):
        os.nice(10)
    else:
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    _write(folder / _PROGRESS, message="Waiting for an earlier job")
    with FileLock(folder.parent / f"{request['work'].replace(':', '.')}.lock"):
        progress = _reporter(folder / _PROGRESS)
        progress(0, "Starting")
        result = _function(request["work"])(**request["arguments"], **secrets, progress=progress)
    _write(folder / _OUTCOME, state="done", fraction=1.0, message="", result=result)


if __name__ == "__main__":
    _run(Path(sys.argv[1]))
