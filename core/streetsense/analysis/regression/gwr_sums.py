"""Kernel-weighted sums around every site, without visiting every pair of sites.

Where the kernel is smooth over a node of the tree, polynomial interpolation replaces the node's sites by a
small Chebyshev grid of proxy points that give the same weighted sum, as in a barycentric Lagrange treecode.
Inside its radius the bisquare kernel is itself a polynomial, so there the replacement is exact. What is left
is small matrix products.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streetsense.analysis.regression.gwr_tree import GROUP, SiteTree, in_batches
from streetsense.system.compiling import Floats, compiled

# Sources are summed this many at a time. A power of two would make the rows compete for the same cache lines.
_DEPTH = 328
# A node gets proxies only if it has this many times as many sites, or they would save no work.
_LEAST_SAVING = 1.25


class Rule(NamedTuple):
    """How closely the kernel is followed. Lengths are in bandwidths."""

    gaussian: bool
    order: int  # proxies along each side of a node
    cutoff: float  # beyond this, weights are zero
    smooth: float  # a node up to twice this wide is replaced wherever it lies


# The squared bisquare weight, which standard errors need, has degree 8. The Gaussian rule is good to 1e-9.
EXACT = {"bisquare": Rule(False, 9, 1.0, 0.0), "gaussian": Rule(True, 12, 7.5, 0.7)}
EXACT_UNSQUARED = EXACT | {"bisquare": Rule(False, 5, 1.0, 0.0)}
# For comparing bandwidths only: these move AICc by hundredths.
QUICK = {"bisquare": Rule(False, 5, 1.0, 0.22), "gaussian": Rule(True, 5, 4.6, 0.9)}


class Sources(NamedTuple):
    """The sites in tree order, then the proxies, each with the values to be summed."""

    x: Floats
    y: Floats
    values: Floats
    proxies: NDArray[np.int64]  # each node's first proxy, or -1 if it has none


def build_sources(tree: SiteTree, values: Floats, rule: Rule, *, widest: float = np.inf) -> Sources:
    """Prepare `values` (a row a site, in tree order) for bandwidths of up to `widest` metres."""
    sites = len(values)
    each = rule.order**2
    worthwhile = (tree.stop - tree.start > _LEAST_SAVING * each) & (tree.box[:, 2:].max(axis=1) <= widest)
    proxies = np.where(worthwhile, sites + each * (np.cumsum(worthwhile) - 1), -1)
    grid = np.cos(np.pi * (np.arange(rule.order) + 0.5) / rule.order)
    box = tree.box[worthwhile]
    x = np.append(tree.x, box[:, [0]] + box[:, [2]] * np.repeat(grid, rule.order))
    y = np.append(tree.y, box[:, [1]] + box[:, [3]] * np.tile(grid, rule.order))
    sources = Sources(x, y, np.zeros((len(x), values.shape[1])), proxies)
    sources.values[:sites] = values
    _fill_proxies(tree, sources, np.ascontiguousarray(np.linalg.inv(np.vander(grid)).T))
    return sources


def sums_around(tree: SiteTree, values: Floats, rule: Rule, radii: Floats, *, powers: int = 1) -> Floats:
    """`weighted_sums` of `values` around every site, on every core."""
    sources = build_sources(tree, values, rule, widest=radii.max())
    sums = np.empty((powers, *values.shape))

    def work(first: int, last: int) -> None:
        sums[:, first:last] = weighted_sums(tree, sources, rule, radii, first, last, powers)

    in_batches(len(values), work)
    return sums


@compiled
def _fill_proxies(tree: SiteTree, sources: Sources, lagrange: Floats) -> None:
    """Share each node's values among its proxies, children first, reusing the children's proxies."""
    order = len(lagrange)
    values = sources.values
    across = np.empty(order)
    along = np.empty(order)
    for node in range(len(tree.start) - 1, -1, -1):
        if sources.proxies[node] < 0:
            continue
        for child in (node + 1, tree.after[node + 1]):
            first, last = tree.start[child], tree.stop[child]
            if sources.proxies[child] >= 0:
                first, last = sources.proxies[child], sources.proxies[child] + order**2
            for row in range(first, last):
                u = (sources.x[row] - tree.box[node, 0]) / max(tree.box[node, 2], 1e-6)
                v = (sources.y[row] - tree.box[node, 1]) / max(tree.box[node, 3], 1e-6)
                for point in range(order):
                    across[point] = along[point] = 0.0
                    for power in range(order):
                        across[point] = across[point] * u + lagrange[point, power]
                        along[point] = along[point] * v + lagrange[point, power]
                _add_to_grid(values[row], across, along, values[sources.proxies[node] :])


@compiled
def _add_to_grid(value: Floats, across: Floats, along: Floats, grid: Floats) -> None:
    for i in range(len(across)):
        for j in range(len(along)):
            share = across[i] * along[j]
            target = grid[i * len(along) + j]
            for column in range(len(value)):
                target[column] += share * value[column]


@compiled
def fill_weights(
    source_x: Floats, source_y: Floats, x: Floats, y: Floats, radii: Floats, gaussian: bool, weights: Floats
) -> None:
    """Write each source's weight as seen from each (x, y): a row a target, a column a source."""
    for target in range(len(x)):
        here_x = x[target]
        here_y = y[target]
        scale = 1 / radii[target] ** 2
        row = weights[target]
        if gaussian:
            for source in range(len(source_x)):
                square = ((source_x[source] - here_x) ** 2 + (source_y[source] - here_y) ** 2) * scale
                # exp(-square / 2) as a short series raised to the 64th power: unlike exp(), it vectorises.
                t = (square if square < 100.0 else 100.0) * (-1 / 128)
                tail = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040 + t * (1 / 40320))))
                root = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * tail)))
                root *= root
                root *= root
                root *= root
                root *= root
                root *= root
                row[source] = root * root
        else:
            for source in range(len(source_x)):
                rest = 1 - ((source_x[source] - here_x) ** 2 + (source_y[source] - here_y) ** 2) * scale
                row[source] = rest * rest if rest > 0.0 else 0.0


@compiled
def weighted_sums(
    tree: SiteTree, sources: Sources, rule: Rule, radii: Floats, first: int, last: int, powers: int
) -> Floats:
    """Sums of weight times values, and with `powers` 2 of squared weight too: (powers, sites, columns)."""
    columns = sources.values.shape[1]
    padded = (columns + 2) // 3 * 3
    sums = np.zeros((powers, last - first + GROUP, padded))
    rows = np.empty(len(sources.x), dtype=np.int64)
    chunk_x = np.empty(_DEPTH)
    chunk_y = np.empty(_DEPTH)
    values = sources.values
    chunk = _aligned_rows(padded)
    weights = _aligned_rows(GROUP)
    for group in range(first, last, GROUP):
        end = min(group + GROUP, last)
        x = tree.x[group:end]
        y = tree.y[group:end]
        radius = radii[group:end]
        count = _rows_to_sum(tree, sources, rule, x, y, radius, rows)
        for done in range(0, count, _DEPTH):
            size = min(_DEPTH, count - done)
            # Zeros round the last chunk up to whole vectors.
            depth = (size + 7) // 8 * 8
            for place in range(size):
                row = rows[done + place]
                chunk_x[place], chunk_y[place] = sources.x[row], sources.y[row]
            # Four sources at a time, so that each visit to a column's cache line does more. Unsigned
            # indices spare the check for counting from the end.
            for place in range(0, size, 4):
                a = np.uint64(rows[done + place])
                b = np.uint64(rows[done + min(place + 1, size - 1)])
                c = np.uint64(rows[done + min(place + 2, size - 1)])
                d = np.uint64(rows[done + min(place + 3, size - 1)])
                for column in range(columns):
                    chunk[column, place] = values[a, column]
                    chunk[column, place + 1] = values[b, column]
                    chunk[column, place + 2] = values[c, column]
                    chunk[column, place + 3] = values[d, column]
            weights[:, size:depth] = 0.0
            fill_weights(chunk_x[:size], chunk_y[:size], x, y, radius, rule.gaussian, weights)
            for power in range(powers):
                if power:
                    flat = weights.reshape(-1)
                    for place in range(len(flat)):
                        flat[place] *= flat[place]
                _add_products(weights, chunk, depth, sums[power, group - first :])
    return sums[:, : last - first, :columns].copy()


@compiled
def _aligned_rows(count: int) -> Floats:
    """Rows of zeros that each start on a cache line, so that no vector straddles two."""
    room = np.zeros(count * _DEPTH + 8)
    start = (64 - np.int64(room.ctypes.data) % 64) // 8
    return room[start : start + count * _DEPTH].reshape(count, _DEPTH)


@compiled
def _add_products(weights: Floats, values: Floats, depth: int, sums: Floats) -> None:
    """`sums += weights @ values.T` over the first `depth` sources.

    Twelve running sums stay in vector registers. At these small sizes that beats BLAS, and needs no threads.
    """
    for row in range(0, len(weights), 4):
        w0 = weights[row]
        w1 = weights[row + 1]
        w2 = weights[row + 2]
        w3 = weights[row + 3]
        for column in range(0, len(values), 3):
            first = values[column]
            second = values[column + 1]
            third = values[column + 2]
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = 0.0
            for k in range(depth):
                a = first[k]
                b = second[k]
                c = third[k]
                a0 = a0 + w0[k] * a
                b0 = b0 + w0[k] * b
                c0 = c0 + w0[k] * c
                a1 = a1 + w1[k] * a
                b1 = b1 + w1[k] * b
                c1 = c1 + w1[k] * c
                a2 = a2 + w2[k] * a
                b2 = b2 + w2[k] * b
                c2 = c2 + w2[k] * c
                a3 = a3 + w3[k] * a
                b3 = b3 + w3[k] * b
                c3 = c3 + w3[k] * c
            totals = (a0, b0, c0, a1, b1, c1, a2, b2, c2, a3, b3, c3)
            for place in range(12):
                sums[row + place // 3, column + place % 3] += totals[place]


@compiled
def _rows_to_sum(
    tree: SiteTree, sources: Sources, rule: Rule, x: Floats, y: Floats, radii: Floats, rows: NDArray[np.int64]
) -> int:
    """List the sites and proxies that a group of targets has to sum over, and return their count."""
    node = count = 0
    while node < len(tree.start):
        centre_x, centre_y = tree.box[node, 0], tree.box[node, 1]
        half_x, half_y = tree.box[node, 2], tree.box[node, 3]
        half = max(half_x, half_y)
        in_range = rough = 0
        for target in range(len(x)):
            across = abs(centre_x - x[target])
            along = abs(centre_y - y[target])
            radius = radii[target]
            gap_x = across - half_x if across > half_x else 0.0
            gap_y = along - half_y if along > half_y else 0.0
            is_in_range = gap_x**2 + gap_y**2 < (rule.cutoff * radius) ** 2
            crosses = (across + half_x) ** 2 + (along + half_y) ** 2 >= radius**2
            in_range += is_in_range
            rough += is_in_range & (half > rule.smooth * radius) & (crosses | rule.gaussian)
        first, last = tree.start[node], tree.stop[node]
        if not in_range:
            last = first
        elif not rough and sources.proxies[node] >= 0:
            first, last = sources.proxies[node], sources.proxies[node] + rule.order**2
        elif tree.after[node] > node + 1:
            node += 1
            continue
        for row in range(first, last):
            rows[count] = row
            count += 1
        node = tree.after[node]
    return count
