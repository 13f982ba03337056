"""Results that take long enough to need a progress bar, and are large enough to keep in memory."""

from collections.abc import Callable
from typing import Any, TypeVar

from streetsense.pages.widgets.frame import progress_bar
from streetsense.pages.widgets.loaders import cached
from streetsense.progress import Progress

Result = TypeVar("Result")


def remembered(compute: Callable[[Progress], Result], *key: object) -> Result:
    """What `compute` gave for this key, or else what it gives now, under a progress bar.

    `cached` alone cannot do this, because a cached function may not draw.
    """
    slot = _slot(repr(key))
    if not slot:
        with progress_bar() as progress:
            slot.append(compute(progress))
    result: Result = slot[0]
    return result


@cached
def _slot(key: str) -> list[Any]:
    return []
