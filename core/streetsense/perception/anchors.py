"""Rating sets: photos' embeddings, the scores people gave them, and the scorers fitted to those.

A set is one safetensors file: plain arrays and a JSON header, with nothing in it that can run.
"""

import functools
import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from streetsense.errors import InputError
from streetsense.measures import DIMENSIONS
from streetsense.perception.basis import Basis
from streetsense.perception.neighbours import unit_rows
from streetsense.system.atomic import replacing
from streetsense.system.folders import BUNDLED, checked_name, home
from streetsense.vision.model.identity import ENCODER

FORMAT_VERSION = 1
SUFFIX = ".anchors"
DEFAULT_NAME = "default"
ANCHOR_DATA = BUNDLED / "anchors"
# Version 2 was steadied on revisits. Stored studies know version 1 by its content, so the default's file
# never changes, and today's weights are laid over it.
SCORER_VERSION = 2
DEFAULT_KERNEL_FILE = ANCHOR_DATA / f"kernel-{SCORER_VERSION}.safetensors"

# One scorer's arrays by name. The last axis of each runs over the set's `rated` dimensions.
Fitted = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class AnchorSet:
    """`scores` has a row an embedding and a column for each of `rated`: 0 to 10, or NaN if not rated."""

    name: str
    rated: tuple[str, ...]
    embeddings: np.ndarray
    scores: np.ndarray
    basis: Basis
    fitted: Mapping[str, Fitted]
    # `description` is a sentence on whose judgement this is; the rest is the record of how it was made.
    about: Mapping[str, Any] = field(default_factory=dict)
    encoder: str = ENCODER
    path: Path | None = None

    @property
    def is_elsewhere(self) -> bool:
        """Whether it was given by a path, and so cannot be found by its name."""
        folders = (ANCHOR_DATA.resolve(), (home() / "anchors").resolve())
        return self.path is not None and not (self.path.parent in folders and self.path.suffix == SUFFIX)

    @property
    def reference(self) -> str:
        """What `load_anchors` needs to find it again: its name, or its path if it is kept elsewhere."""
        return str(self.path) if self.is_elsewhere else self.name

    @property
    def cautions(self) -> list[str]:
        """What anyone who reads its scores should know."""
        return list(self.about.get("cautions", ()))

    @property
    def dimensions(self) -> tuple[str, ...]:
        """What a photo gets scores for. Those that are not `rated` here come from the default set."""
        return DIMENSIONS

    @property
    def description(self) -> str:
        return str(self.about.get("description", ""))

    @property
    def version(self) -> int:
        """The version of the scorer that it was made with, which also gives the dimensions that it lacks."""
        return int(self.about.get("scorer_version", 1))

    @functools.cached_property
    def identity(self) -> str:
        """Equal for two sets only if they give the same scores, whatever they are called."""
        digest = hashlib.sha256(json.dumps([self.encoder, self.rated]).encode())
        if self.version > 1:
            digest.update(bytes([self.version]))
        for name, array in sorted(self.arrays().items()):
            digest.update(name.encode())
            digest.update(array.data)
        return digest.hexdigest()[:16]

    @functools.cached_property
    def unit_embeddings(self) -> np.ndarray:
        return unit_rows(self.embeddings)

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything numeric, as it is stored."""
        halves = {"embeddings": self.embeddings, "basis/landmarks": self.basis.landmarks}
        singles = {"scores": self.scores, "basis/mean": self.basis.mean, "basis/spread": self.basis.spread}
        for scorer, parts in self.fitted.items():
            singles |= {f"fitted/{scorer}/{part}": array for part, array in parts.items()}
        return {name: np.ascontiguousarray(array, np.float16) for name, array in halves.items()} | {
            name: np.ascontiguousarray(array, np.float32) for name, array in singles.items()
        }


def list_anchors() -> list[str]:
    """The default set's name, then the user's own."""
    own = sorted(path.stem for path in (home() / "anchors").glob(f"[!.]*{SUFFIX}"))
    return [DEFAULT_NAME, *(name for name in own if name != DEFAULT_NAME)]


def anchors_path(name_or_path: str | Path) -> Path:
    """A bare name stands for a file among the user's sets; anything else is a path."""
    text = str(name_or_path)
    if isinstance(name_or_path, Path) or Path(text).name != text or text.endswith(SUFFIX):
        return Path(text).expanduser()
    if text.casefold() == DEFAULT_NAME:
        return ANCHOR_DATA / f"{DEFAULT_NAME}{SUFFIX}"
    return home() / "anchors" / f"{checked_name(text)}{SUFFIX}"


def load_anchors(name_or_path: str | Path = DEFAULT_NAME) -> AnchorSet:
    """Open a set by its name or its file. It is read once for as long as the file stays the same."""
    path = anchors_path(name_or_path)
    if not path.is_file():
        raise InputError(
            f"There is no rating set {str(name_or_path)!r}: choose one of {', '.join(list_anchors())}, "
            "or give the path of its file."
        )
    if path.resolve() == anchors_path(DEFAULT_NAME).resolve():
        return default_anchors()
    status = path.stat()
    anchors = _read(path.resolve(), (status.st_ino, status.st_mtime_ns, status.st_size))
    if anchors.is_elsewhere and _last_seen(anchors.identity) != anchors.path:
        # A study is shared, so it holds no path. Where the file lies is noted on this computer alone.
        with suppress(OSError), replacing(_whereabouts(anchors.identity)) as draft:
            draft.write_text(json.dumps(str(anchors.path)))
    return anchors


@functools.cache
def default_anchors(version: int = SCORER_VERSION) -> AnchorSet:
    """The default set as it scores in this version. The anchors, and so K-NN, are the same in all."""
    if version == 1:
        return _read(anchors_path(DEFAULT_NAME).resolve(), (0, 0, 0))
    first = default_anchors(1)
    return replace(
        first,
        fitted={**first.fitted, "kernel": load_file(DEFAULT_KERNEL_FILE)},
        about={**first.about, "scorer_version": SCORER_VERSION},
    )


def find_anchors(identity: str, name: str = "") -> AnchorSet | None:
    """The set that gives exactly these scores, whatever it is called now. `name` is where to look first."""
    for place in filter(None, [name, _last_seen(identity), *list_anchors()]) if identity else ():
        with suppress(InputError):
            if (anchors := load_anchors(place)).identity == identity:
                return anchors
    earlier = map(default_anchors, range(1, SCORER_VERSION))
    return next((anchors for anchors in earlier if anchors.identity == identity), None)


def _whereabouts(identity: str) -> Path:
    return home() / "anchors" / ".elsewhere" / f"{identity}.json"


def _last_seen(identity: str) -> Path | None:
    with suppress(OSError, ValueError):
        return Path(json.loads(_whereabouts(identity).read_text())) if identity.isalnum() else None
    return None


def delete_anchors(name: str) -> None:
    """Delete one of the user's sets, even a damaged one. Studies keep the scores that it gave them."""
    own = list_anchors()[1:]
    if name not in own:
        choices = f"choose one of {', '.join(own)}" if own else "you have made none"
        raise InputError(f"{name!r} is not a rating set of your own: {choices}.")
    (home() / "anchors" / f"{name}{SUFFIX}").unlink(missing_ok=True)


def check_destination(name_or_path: str | Path, *, overwrite: bool = False) -> Path:
    """The file that a new set would take. Call it before long work, to refuse early."""
    path = anchors_path(name_or_path)
    if path.resolve().parent == ANCHOR_DATA.resolve():
        raise InputError("The default rating set cannot be replaced: choose another name.")
    if path.is_dir():
        raise InputError(f"{path.name} is a folder, and a rating set is one file: give a name or a new file.")
    if path.exists() and not overwrite:
        raise InputError(
            f"The rating set {path.stem} exists: choose another name, or ask to replace it.",
            option="overwrite",
        )
    return path


def save_anchors(anchors: AnchorSet, name_or_path: str | Path, *, overwrite: bool = False) -> AnchorSet:
    """Write a set under a name or to a file, and return it under that name."""
    path = check_destination(name_or_path, overwrite=overwrite)
    (home() / "anchors").mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(home() / "anchors" / ".lock"):
        write_anchors(anchors, check_destination(path, overwrite=overwrite))
    return load_anchors(path)


def write_anchors(anchors: AnchorSet, path: Path) -> None:
    header = {"format_version": FORMAT_VERSION, "encoder": anchors.encoder, "rated": anchors.rated}
    content = save(anchors.arrays(), {"streetsense": json.dumps(header | {"about": dict(anchors.about)})})
    try:
        with replacing(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise InputError(
            f"{path.name} could not be saved ({error.strerror}): choose another place."
        ) from error


def _name_of(path: Path) -> str:
    return path.name.removesuffix(SUFFIX)


@functools.lru_cache(maxsize=8)
def _read(path: Path, stamp: tuple[int, int, int]) -> AnchorSet:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["streetsense"])
            _check_header(header, path)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        fitted: dict[str, dict[str, np.ndarray]] = {}
        for name, array in arrays.items():
            if name.startswith("fitted/"):
                _, scorer, part = name.split("/")
                fitted.setdefault(scorer, {})[part] = array
        basis = Basis(arrays["basis/mean"], arrays["basis/spread"], arrays["basis/landmarks"])
        rated = tuple(header["rated"])
        return AnchorSet(
            _name_of(path),
            rated,
            arrays["embeddings"],
            arrays["scores"],
            basis,
            fitted,
            header["about"],
            path=path,
        )
    except (SafetensorError, OSError, KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(
            f"{path.name} is not a rating set, or is damaged: delete it, or make it again."
        ) from error


def _check_header(header: Mapping[str, Any], path: Path) -> None:
    is_newer = header["format_version"] > FORMAT_VERSION
    if is_newer or dict(header.get("about", {})).get("scorer_version", 1) > SCORER_VERSION:
        raise InputError(f"{path.name} was made by a newer StreetSense: upgrade to open it.")
    if header["encoder"] != ENCODER:
        raise InputError(
            f"{path.name} was made with the encoder {header['encoder']}, not {ENCODER}: "
            "make it again from its votes."
        )
