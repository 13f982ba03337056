"""Keeping what a compiled library prints out of our own results."""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STDOUT = 1
_C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
# The descriptor is the whole process's, so two threads must not swap it at once.
_swapping = threading.Lock()


@contextmanager
def native_output_discarded() -> Iterator[None]:
    """Discard whatever is written to standard output in the block, by any thread and in any language."""
    with _swapping, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        sys.stdout.flush()
        original = os.dup(_STDOUT)
        try:
            os.dup2(nowhere.fileno(), _STDOUT)
            yield
        finally:
            # Or C's own buffer would be written out at exit, after our results.
            _C_LIBRARY.fflush(None)
            os.dup2(original, _STDOUT)
            os.close(original)
