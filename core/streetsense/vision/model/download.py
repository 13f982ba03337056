"""Fetching pretrained models into our own cache, so that a download that was cut off carries on."""

import hashlib
import re
from pathlib import Path

import httpx2
import tenacity
from filelock import FileLock
from huggingface_hub import get_hf_file_metadata, get_session, hf_hub_url, try_to_load_from_cache
from huggingface_hub.utils import build_hf_headers

from streetsense.errors import ModelUnavailableError
from streetsense.system.atomic import flush_to_disk, replacing
from streetsense.system.folders import cache
from streetsense.system.progress import Progress, silent
from streetsense.vision.model.identity import REPOSITORY, REVISION

ENCODER_FILES = ("open_clip_config.json", "tokenizer.json", "open_clip_model.safetensors")
_ATTEMPTS = 6
_BACKOFF = tenacity.wait_exponential(max=8)
_TIMEOUT_S = 30
_CHUNK_BYTES = 2**20


def hub_cache() -> Path:
    """Where downloads from the Hugging Face hub are kept."""
    return cache() / "hub"


def hub_file(
    repository: str, name: str, *, revision: str | None = None, what: str, progress: Progress
) -> Path:
    """One file of a model, which `what` names for the user. The network is asked only if it is missing."""
    found = try_to_load_from_cache(repository, name, cache_dir=hub_cache(), revision=revision)
    if isinstance(found, str):
        return Path(found)
    progress(0, f"Downloading {what}, once")
    try:
        return _download(repository, name, revision or "main", what, progress)
    except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ModelUnavailableError(
            f"Could not download {what} from huggingface.co ({type(error).__name__}). Check the connection, "
            "any proxy and the free disk space, and try again: it will carry on. "
            f"Or copy the folder {hub_cache()} from a computer that has it."
        ) from error


def _download(repository: str, name: str, revision: str, what: str, progress: Progress) -> Path:
    """Lays the file out as the hub's own client does, which starts from nothing at every run."""
    facts = get_hf_file_metadata(hf_hub_url(repository, name, revision=revision), timeout=_TIMEOUT_S)
    commit = facts.commit_hash or ""
    checksum = facts.etag or ""
    size = facts.size or 0
    if not (re.fullmatch(r"[0-9a-f]{40}", commit) and size):
        raise ConnectionError("What answered is not the hub.")
    folder = hub_cache() / f"models--{repository.replace('/', '--')}"
    target = folder / "snapshots" / commit / name
    part = target.with_name(f"{target.name}.part")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "download.lock"):
        if not target.exists():
            retrying = tenacity.Retrying(
                retry=tenacity.retry_if_exception(_may_pass),
                stop=tenacity.stop_after_attempt(_ATTEMPTS),
                wait=_BACKOFF,
                reraise=True,
            )
            retrying(_fetch_rest, hf_hub_url(repository, name, revision=revision), part, size, what, progress)
            if not _is_whole(part, size, checksum):
                part.unlink()
                raise ModelUnavailableError(f"The download of {what} arrived damaged. Try again.")
            flush_to_disk(part)
            part.replace(target)
        if revision != commit:
            with replacing(folder / "refs" / revision) as draft:
                draft.write_text(commit)
    return target


def _fetch_rest(url: str, part: Path, size: int, what: str, progress: Progress) -> None:
    with part.open("ab") as file:
        if (held := file.tell()) >= size:
            return
        headers = build_hf_headers() | {"Accept-Encoding": "identity"}
        headers |= {"Range": f"bytes={held}-"} if held else {}
        with get_session().stream("GET", url, headers=headers, timeout=_TIMEOUT_S) as response:
            if response.raise_for_status().status_code != 206:  # The server sends it all again.
                file.truncate(held := 0)
            for chunk in response.iter_bytes(_CHUNK_BYTES):
                held += file.write(chunk)
                if size > 1e7:
                    step = f"Downloading {what}, once: {held / 1e6:.0f} of {size / 1e6:.0f} MB"
                    progress(min(held / size, 1), step)
    if held < size:
        raise httpx2.ReadError("The answer ended early.")


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx2.HTTPStatusError):
        return error.response.status_code in (408, 429) or error.response.is_server_error
    return isinstance(error, httpx2.TransportError)


def _is_whole(part: Path, size: int, checksum: str) -> bool:
    """The hub names a large file by its SHA-256. Of a small one we check only the size."""
    with part.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return part.stat().st_size == size and (len(checksum) != len(digest) or checksum == digest)


def encoder_folder(*, progress: Progress = silent) -> Path:
    """The folder of the encoder's files, 600 MB in all."""
    files = [
        hub_file(REPOSITORY, name, revision=REVISION, what="the image model", progress=progress)
        for name in ENCODER_FILES
    ]
    return files[0].parent
