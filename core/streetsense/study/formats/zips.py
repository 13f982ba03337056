"""Unpacking a zip that someone else made."""

import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from streetsense.errors import InputError
from streetsense.study.formats.limits import MAX_ZIP_BYTES, MAX_ZIP_ENTRIES, check_size
from streetsense.system.progress import Progress, silent

_ENCRYPTED = 0x1
_UTF8_NAMES = 0x800


def unpack(
    archive: Path, folder: Path, *, max_bytes: int = MAX_ZIP_BYTES, progress: Progress = silent
) -> list[Path]:
    """Unpack `archive` into `folder` and list the files. Nothing is written unless every entry is safe.

    A link becomes a small plain file, and zipfile never reads past an entry's declared size, so the
    checks on names and sizes bound what reaches the disk.
    """
    try:
        with zipfile.ZipFile(archive) as opened:
            entries = _checked_entries(opened, archive.name)
            size = sum(entry.file_size for entry in entries.values())
            check_size(f"{archive.name}, unpacked,", size, limit=max_bytes)
            folder.mkdir(parents=True, exist_ok=True)
            if size > shutil.disk_usage(folder).free:
                raise InputError(
                    f"{archive.name} unpacks to {size / 1e6:,.1f} MB, more than is free. Make room."
                )
            for done, (name, entry) in enumerate(entries.items()):
                progress(done / len(entries), "Unpacking")
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with opened.open(entry) as source, (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
        raise InputError(f"{archive.name} is not a complete zip file. Download or zip it again.") from error
    except NotImplementedError as error:
        raise InputError(
            f"{archive.name} uses a rare kind of compression. Unzip it and give the folder."
        ) from error
    return [folder / name for name in entries]


def is_content(name: str) -> bool:
    """Whether an entry is a file, and not one that an operating system added."""
    path = PurePosixPath(name.replace("\\", "/"))
    is_folder = name.endswith(("/", "\\")) or not path.parts
    return not (is_folder or "__MACOSX" in path.parts or path.name.startswith("."))


def _checked_entries(opened: zipfile.ZipFile, name: str) -> dict[PurePosixPath, zipfile.ZipInfo]:
    if len(opened.infolist()) > MAX_ZIP_ENTRIES:
        raise InputError(
            f"{name} has {len(opened.infolist()):,} entries, above the limit of {MAX_ZIP_ENTRIES:,}. "
            "Unzip it and give the folder."
        )
    entries = {}
    for entry in opened.infolist():
        spelling = _entry_name(entry).replace("\\", "/")
        path = PurePosixPath(spelling)
        if path.is_absolute() or any(part == ".." or part[1:2] == ":" for part in path.parts):
            raise InputError(
                f"{name} has an entry that points outside the zip: {spelling!r}. Zip the folder again."
            )
        if entry.flag_bits & _ENCRYPTED:
            raise InputError(f"{name} needs a password. Unzip it and give the folder.")
        if not is_content(spelling):
            continue
        if path in entries:
            raise InputError(
                f"{name} holds two files called {spelling!r}. Rename one and zip the folder again."
            )
        entries[path] = entry
    return entries


def _entry_name(entry: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 names without the flag that says so, and zipfile then assumes CP437."""
    if entry.flag_bits & _UTF8_NAMES:
        return entry.filename
    try:
        return entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename
