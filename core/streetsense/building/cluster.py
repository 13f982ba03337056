"""Reading a build's photos on a Dask cluster. The shards, and so the study, are those of one machine."""

import io
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from streetsense.building.reading import Mapper, PhotoResult, Shard, ShardReader
from streetsense.errors import InputError, ServiceError
from streetsense.imagery.metadata import context_of

_CONNECT_S = 20
_SHARDS_A_THREAD = 2


def cluster_mapper(address: str, *, patience_s: float = 300) -> Mapper:
    """A mapper that runs shards on the workers of the scheduler at `address`.

    Workers may join or die at any time. The build stops, ready to resume, after `patience_s` without any.
    """
    try:
        import distributed
    except ImportError as error:
        raise InputError(
            "A cluster needs Dask: install it with `pip install 'streetsense[cluster]'`."
        ) from error

    def mapper(reader: ShardReader, shards: Iterable[Shard]) -> Iterator[list[PhotoResult]]:
        try:
            client = distributed.Client(address, timeout=_CONNECT_S)
        except (OSError, ValueError) as error:
            raise ServiceError(
                f"No Dask scheduler answers at {address}: start one, or check the address."
            ) from error
        with client:
            try:
                yield from _results(client, reader, iter(shards), patience_s)
            except distributed.KilledWorker as error:
                raise ServiceError(
                    "Workers keep dying on the same photos: give each more memory, then run the build again."
                ) from error
            except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
                raise ServiceError(
                    "The Dask scheduler went away. Run the build again: it will carry on."
                ) from error
            except ModuleNotFoundError as error:
                raise ServiceError(
                    f"A worker lacks {error.name}: install StreetSense on every machine."
                ) from error

    return mapper


def _results(
    client: Any, reader: ShardReader, shards: Iterator[Shard], patience_s: float
) -> Iterator[list[PhotoResult]]:
    import distributed

    running: dict[Any, Shard] = {}
    release = version("streetsense")
    sends_files = False
    last_staffed = time.monotonic()

    def submit(shard: Shard) -> None:
        sent = _with_paths_as(str, _with_contents(shard) if sends_files else shard)
        stamps = None if sends_files else _stamps(shard)
        running[client.submit(_read_on_worker, reader, sent, stamps, release, pure=False)] = shard

    while True:
        threads = sum(client.nthreads().values())
        # Only a few shards are out at a time, so memory is flat however many photos there are.
        for shard in islice(shards, max(0, _SHARDS_A_THREAD * max(threads, 1) - len(running))):
            submit(shard)
        if not running:
            return
        if threads:
            last_staffed = time.monotonic()
        elif time.monotonic() - last_staffed > patience_s:
            raise ServiceError(
                "The Dask cluster has no workers. Start some and run the build again: it will carry on."
            )
        with suppress(TimeoutError):
            distributed.wait(list(running), timeout=1, return_when="FIRST_COMPLETED")
        for future in [future for future in running if future.done()]:
            try:
                results = future.result(timeout=10)
            except TimeoutError:  # Its worker died with the result, and another is working it out again.
                continue
            shard = running.pop(future)
            if results is None:
                sends_files = True
                submit(shard)
            else:
                yield results


def _read_on_worker(
    reader: ShardReader, shard: Shard, stamps: list[tuple[int, int] | None] | None, release: str
) -> list[PhotoResult] | None:
    """The shard's results, or None if this machine does not see the same files at those paths."""
    if version("streetsense") != release:
        raise ServiceError(
            f"A worker has another version of StreetSense: install {release} on every machine."
        )
    shard = _with_paths_as(Path, shard)
    return reader(shard) if stamps is None or stamps == _stamps(shard) else None


def _with_paths_as(kind: Callable[[Any], Any], shard: Shard) -> Shard:
    """Paths travel as text, since one made on Windows cannot be unpickled on Linux, nor the reverse."""
    files = [
        replace(file, source=kind(file.source)) if isinstance(file.source, str | Path) else file
        for file in shard.files
    ]
    return replace(shard, files=files)


def _stamps(shard: Shard) -> list[tuple[int, int] | None]:
    stamps: list[tuple[int, int] | None] = []
    for file in shard.files:
        try:
            status = Path(str(file.source)).stat()
            stamps.append((status.st_size, int(status.st_mtime)))
        except (OSError, ValueError):
            stamps.append(None)
    return stamps


def _with_contents(shard: Shard) -> Shard:
    files = list(shard.files)
    for number, file in enumerate(files):
        # An unreadable file keeps its path, and the reader then gives the reason.
        with suppress(OSError, ValueError):
            path = Path(str(file.source))
            files[number] = replace(file, source=io.BytesIO(path.read_bytes()), context=context_of(path))
    return replace(shard, files=files)
