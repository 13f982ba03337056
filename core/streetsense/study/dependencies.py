"""Holding a stored result to what it declares: reading anything else while it is worked out is a bug."""

from collections.abc import Iterator, Set
from contextlib import contextmanager
from contextvars import ContextVar

# The name of the result that is being worked out on this thread, and all that its key follows.
_WORKING_OUT: ContextVar[tuple[str, Set[str]] | None] = ContextVar("working_out", default=None)


class UndeclaredDependencyError(RuntimeError):
    """A stored result would go stale unnoticed, since it read something that its key does not follow."""


@contextmanager
def working_out(result: str, declared: Set[str]) -> Iterator[None]:
    """Within the block, `note_reading` accepts only the `declared` names."""
    token = _WORKING_OUT.set((result, declared))
    try:
        yield
    finally:
        _WORKING_OUT.reset(token)


def note_reading(name: str) -> None:
    """Call on every use of a stored result, or of a part of a study that its fingerprint leaves out."""
    if current := _WORKING_OUT.get():
        result, declared = current
        if name not in declared:
            raise UndeclaredDependencyError(f"{result} reads {name}: add that to its `depends_on`.")
