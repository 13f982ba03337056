"""Cut a study into compact blocks, the units of validation folds and of the block bootstrap."""

import numpy as np
from numpy.typing import NDArray


def spatial_blocks(xy: NDArray[np.float64], *, count: int) -> NDArray[np.intp]:
    """Label each site 0, 1, ... with one of `count` compact blocks that hold about equally many sites.

    The longer side is cut again and again, as in a k-d tree, so blocks follow the sites and none is empty.
    Sites at one spot stay together, which can leave fewer blocks than were asked for. There is nothing random
    in it.
    """
    labels = np.zeros(len(xy), dtype=np.intp)
    pending = [(np.arange(len(xy)), count)] if len(xy) else []
    finished = 0
    while pending:
        rows, parts = pending.pop()
        extent = np.ptp(xy[rows], axis=0)
        if parts <= 1 or not extent.any():
            labels[rows] = finished
            finished += 1
            continue
        along = xy[rows, extent.argmax()]
        position = len(rows) * (parts // 2) // parts
        cut = np.partition(along, position)[position]
        before = along < cut if cut > along.min() else along <= cut
        pending += [(rows[~before], parts - parts // 2), (rows[before], parts // 2)]
    return labels
