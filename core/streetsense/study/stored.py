"""Results kept on disk, keyed by the study's data, the settings, a version and what they depend on."""

import dataclasses
import functools
import hashlib
import inspect
import io
import json
import sys
import zipfile
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from streetsense.errors import InputError
from streetsense.study.checklist import digest_of
from streetsense.study.dependencies import note_reading, working_out
from streetsense.study.locations import current_info, lock_for, planner_file
from streetsense.study.schema import ANALYSES, PARTS
from streetsense.study.store import Study
from streetsense.system import folders
from streetsense.system.atomic import replacing
from streetsense.system.digests import current_digest

Settings = ParamSpec("Settings")
Result = TypeVar("Result")

# Beyond this many results of one analysis in one folder, the oldest go.
_MOST_KEPT = 40
_WAIT_S = 5
_CONTENTS = "result.json"


class _EditedError(Exception):
    """No key names a study whose tables were changed in memory."""


class StoredAnalysis(Generic[Settings, Result]):
    """A function of a study whose results are computed once. `stored` makes one."""

    def __init__(
        self,
        compute: Callable[Concatenate[Study, Settings], Result],
        version: int,
        depends_on: "Iterable[Dependency]",
        ignores_scores: bool,
    ) -> None:
        functools.update_wrapper(self, compute)
        self.compute = compute
        self.name: str = compute.__name__
        self.version = version
        self.ignores_scores = ignores_scores
        # These four hold what it depends on, directly or through other results.
        self.results: set[StoredAnalysis[..., Any]] = set()
        self.parts: set[str] = set()
        self.files: set[Path] = set()
        self.digests: set[Callable[[Study], str]] = set()
        for dependency in depends_on:
            if isinstance(dependency, StoredAnalysis):
                self.results |= {dependency, *dependency.results}
                self.parts |= dependency.parts
                self.files |= dependency.files
                self.digests |= dependency.digests
            elif isinstance(dependency, Path):
                self.files.add(dependency)
            elif callable(dependency):
                self.digests.add(dependency)
            else:
                self.parts.add(dependency)

    def __call__(self, study: Study, /, *args: Settings.args, **kwargs: Settings.kwargs) -> Result:
        note_reading(self.name)
        study = self._subject(study)
        paths = self._paths(study, args, kwargs)
        for path in paths:
            # A stored result is only a cache: one that cannot be read is computed again.
            with suppress(Exception):
                result: Result = _load(path)
                return result
        with working_out(self.name, {self.name, *self.parts, *(other.name for other in self.results)}):
            result = self.compute(study, *args, **kwargs)
        with suppress(OSError, InputError):
            # The planner may have marked a place meanwhile, and then neither key names this result.
            if paths and (not self.parts or self._paths(study, args, kwargs) == paths):
                self._keep(result, study, paths[-1])
        return result

    def is_stored(self, study: Study, /, *args: Settings.args, **kwargs: Settings.kwargs) -> bool:
        """Whether the same call would be answered from disk."""
        return any(path.is_file() for path in self._paths(self._subject(study), args, kwargs))

    def _subject(self, study: Study) -> Study:
        return (study.view_of or study) if self.ignores_scores else study

    def _keep(self, result: Result, study: Study, path: Path) -> None:
        # Under the lock, or a study that is being renamed or deleted would get its folder back.
        with nullcontext() if study.is_demo else lock_for(study.folder).acquire(timeout=_WAIT_S):
            now = current_info(study.folder)
            if now and now.data_revision == study.info.data_revision:
                _save(result, path)
                _prune(path.parent, self.name)

    def _paths(self, study: Study, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Path]:
        """Where to look; the last is also where to write. Nowhere, for a study that was edited in memory."""
        call = inspect.signature(self.compute).bind(study, *args, **kwargs)
        call.apply_defaults()
        settings = {name: value for name, value in call.arguments.items() if name != "progress"}
        versions = {other.name: other.version for other in self.results}
        files = sorted(current_digest(file) for file in self.files)
        ingredients = [self.version, settings, *filter(None, [versions, files])]
        try:
            key = json.dumps(ingredients, default=self._as_key, sort_keys=True)
        except _EditedError:
            return []
        # A setting may name the column of an item, which changes as the item is taught.
        if "audit_" in key:
            studies = [value for value in settings.values() if isinstance(value, Study)]
            named = json.dumps(json.loads(key), ensure_ascii=False)
            key += digest_of(i for each in studies for i in each.checklist.values() if i.column in named)
        name = f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:20]}.zip"
        own = study.folder / ANALYSES / name
        return [own, folders.cache() / ANALYSES / name] if study.is_demo else [own]

    def _as_key(self, value: Any) -> Any:
        if isinstance(value, Study):
            return self._study_key(value)
        if isinstance(value, np.generic):
            return value.item()
        return dataclasses.asdict(value)

    def _study_key(self, study: Study) -> str:
        if study.is_edited:
            raise _EditedError
        paths = {part: planner_file(study.folder, PARTS[part]) for part in sorted(self.parts)}
        parts = [f"{part}={digest}" for part, path in paths.items() if (digest := current_digest(path))]
        parts += sorted(filter(None, (digest(study) for digest in self.digests)))
        if self.parts:
            study.refuse_if_changed()  # or the files just read would be another revision's
        # Which end of a user's column is better is no part of the data, yet turns many answers round.
        better = {} if self.ignores_scores else study.info.settings.get("better", {})
        return " ".join([study.fingerprint, *parts, *(f"{name}:{better[name]}" for name in sorted(better))])


Dependency = StoredAnalysis[..., Any] | str | Path | Callable[[Study], str]


def stored(
    *, version: int, depends_on: Iterable[Dependency] = (), ignores_scores: bool = False
) -> Callable[[Callable[Concatenate[Study, Settings], Result]], StoredAnalysis[Settings, Result]]:
    """Keep a function's results in the study's `analyses/`. Raise `version` when its own code changes them.

    The key follows the study's sites, photos and scorer, the settings but `progress`, and `depends_on`: other
    stored functions (with their versions, and all that they depend on), the study's layers and marks by their
    names in `schema.PARTS`, files of weights, and functions that give a digest of anything else that it reads
    of a study, such as items of its checklist. Using an undeclared result, layer or mark raises
    `UndeclaredDependencyError`. With `ignores_scores`, one result serves every scorer and rating set.

    Settings may be JSON values, dataclasses or other studies. Results may nest our dataclasses, DataFrames,
    Series, arrays and JSON values.
    """
    return lambda compute: StoredAnalysis(compute, version, depends_on, ignores_scores)


def _prune(folder: Path, analysis: str) -> None:
    for path in sorted(folder.glob(f"{analysis}-*.zip"), key=lambda p: p.stat().st_mtime)[:-_MOST_KEPT]:
        path.unlink()


def _save(result: Any, path: Path) -> None:
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(_CONTENTS, json.dumps(_pack(result, archive)), zipfile.ZIP_DEFLATED)


def _load(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        return _unpack(json.loads(archive.read(_CONTENTS)), archive)


def _pack(value: Any, archive: zipfile.ZipFile) -> Any:
    """A JSON value, in which a list is a [kind, content] pair; tables and arrays go into the archive."""
    if isinstance(value, pd.Series):
        return ["series", [value.name, _pack(value.to_frame("values"), archive)]]
    if isinstance(value, pd.DataFrame | np.ndarray | bytes):
        buffer = io.BytesIO()
        if isinstance(value, pd.DataFrame):
            kind = "parquet"
            value.to_parquet(buffer)
        elif isinstance(value, np.ndarray):
            kind = "npy"
            np.save(buffer, value, allow_pickle=False)
        else:
            kind = "bytes"
            buffer.write(value)
        name = f"{len(archive.filelist)}.{kind}"
        archive.writestr(name, buffer.getvalue())
        return [kind, name]
    if dataclasses.is_dataclass(value):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
        return ["class", [type(value).__name__, _pack(fields, archive)]]
    if isinstance(value, dict):
        return ["dict", [[_pack(key, archive), _pack(item, archive)] for key, item in value.items()]]
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", [_pack(item, archive) for item in value]]
    return value.item() if isinstance(value, np.generic) else value


def _unpack(packed: Any, archive: zipfile.ZipFile) -> Any:
    match packed:
        case ["series", [name, frame]]:
            return _unpack(frame, archive)["values"].rename(name)
        case ["parquet", name]:
            # On this thread only: an Arrow thread that still holds Python's bytes at exit aborts the process.
            file = pq.ParquetFile(pa.BufferReader(archive.read(name)), pre_buffer=False)
            return file.read(use_threads=False).to_pandas(use_threads=False)
        case ["npy", name]:
            return np.load(io.BytesIO(archive.read(name)))
        case ["bytes", name]:
            return archive.read(name)
        case ["class", [*_, name, fields]]:
            values = _unpack(fields, archive)
            return _result_class(name, set(values))(**values)
        case ["dict", items]:
            return {_unpack(key, archive): _unpack(item, archive) for key, item in items}
        case ["list", items]:
            return [_unpack(item, archive) for item in items]
        case ["tuple", items]:
            return tuple(_unpack(item, archive) for item in items)
    return packed


def _result_class(name: str, fields: set[str]) -> type:
    """A result is known by its name and fields, not by its module, which may move.

    Studies are passed around, so a file may name only one of our dataclasses that is already loaded.
    """
    for module_name, module in list(sys.modules.items()):
        kind = vars(module).get(name) if module_name.startswith("streetsense.") else None
        if isinstance(kind, type) and set(getattr(kind, "__dataclass_fields__", [None])) == fields:
            return kind
    raise TypeError(f"{name} is not a result")
