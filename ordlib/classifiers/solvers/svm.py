"""Dual solvers for the two SVMs, which start from whatever coefficients they are given.

The first rows of every kernel here are the training samples; any further rows are new samples.
"""

from typing import Any

import numpy as np

from ordlib._plumbing.compiled import compiled, compiled_fused, compiled_sum
from ordlib.classifiers.solvers.kernel import add_features, gaussian, unfold, width

_MOST_STEPS = 20_000_000
_SLACK = 1e-11  # A coefficient this near its bound is at it.
_INDEX_BITS = 2**20 - 1
_FIRST_TOLERANCE = 0.02


@compiled_sum
def products(dual: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return ``dual @ rows.T``, which is too thin for BLAS to be quick."""
    result = np.empty((len(dual), len(rows)))
    for row in range(len(rows)):
        for index in range(len(dual)):
            total = 0.0
            for column in range(dual.shape[1]):
                total += dual[index, column] * rows[row, column]
            result[index, row] = total
    return result


@compiled_fused
def crammer_singer(
    kernel: np.ndarray, upper: np.ndarray, dual: np.ndarray, gradient: np.ndarray, tolerance: float
) -> bool:
    """Minimise the Crammer-Singer dual in place; return whether it converged.

    `dual` (classes x samples) sums to 0 over classes and stays below `upper`. A step moves weight
    between the most violating pair of classes of any sample, and between the same classes of the
    partner that adds most gain. Single samples would crawl where the kernel is nearly singular.
    """
    n_classes, n_samples = dual.shape
    own = kernel[0, 0] + 1e-12  # The whole diagonal is alike.
    full = np.where(dual < upper - _SLACK, 0.0, 1e100)  # Hides a coefficient that cannot rise.
    highest, lowest = np.full(n_samples, -1e100), np.full(n_samples, 1e100)
    for _ in range(_MOST_STEPS):
        # The search itself reads three classes, a fixed number so that it vectorises.
        for index in range(3, n_classes):
            for sample in range(n_samples):
                high, low = gradient[index, sample], gradient[index, sample] + full[index, sample]
                highest[sample] = high if index == 3 else max(highest[sample], high)
                lowest[sample] = low if index == 3 else min(lowest[sample], low)
        worst = 0
        for sample in range(n_samples):
            high, low = highest[sample], lowest[sample]
            for slot in range(3):
                index = min(slot, n_classes - 1)
                high = max(high, gradient[index, sample])
                low = min(low, gradient[index, sample] + full[index, sample])
            worst = max(worst, _keyed(high - low, sample))
        first, giver, taker, low = worst & _INDEX_BITS, 0, 0, np.inf
        for index in range(n_classes):
            giver = index if gradient[index, first] > gradient[giver, first] else giver
            if gradient[index, first] + full[index, first] < low:
                taker, low = index, gradient[index, first] + full[index, first]
        gap = gradient[giver, first] - low
        if gap <= tolerance:
            return True

        best = first
        for other in range(n_samples):
            near = kernel[first, other]
            rest = own * (gradient[giver, other] - gradient[taker, other]) - near * gap
            blocked = max(rest * full[taker, other], -rest * full[giver, other])
            best = max(best, _keyed(rest * rest / (own * own - near * near) - blocked, other))
        second = best & _INDEX_BITS

        # The exact minimum over both moves, within their bounds.
        near, its_gap = kernel[first, second], gradient[giver, second] - gradient[taker, second]
        least, most = _room(upper, dual, giver, taker, second) if second != first else (0.0, 0.0)
        ideal = 0.5 * (own * its_gap - near * gap) / (own * own - near * near)
        its_step = min(max(ideal, least), most)
        back, forth = _room(upper, dual, giver, taker, first)
        step = min(max((0.5 * gap - near * its_step) / own, back), forth)
        its_step = min(max((0.5 * its_gap - near * step) / own, least), most)
        for sample, moved in ((first, step), (second, its_step)):
            for index, change in ((taker, moved), (giver, -moved)):
                dual[index, sample] += change
                free = dual[index, sample] < upper[index, sample] - _SLACK
                dual[index, sample] = dual[index, sample] if free else upper[index, sample]
                full[index, sample] = 0.0 if free else 1e100
        rising, falling = gradient[taker], gradient[giver]
        for other in range(n_samples):
            change = step * kernel[first, other] + its_step * kernel[second, other]
            rising[other] += change
            falling[other] -= change
    return False


@compiled
def _room(
    upper: np.ndarray, dual: np.ndarray, giver: int, taker: int, sample: int
) -> tuple[float, float]:
    """Return the least and the most weight that a sample can move from one class to another."""
    return dual[giver, sample] - upper[giver, sample], upper[taker, sample] - dual[taker, sample]


@compiled
def _keyed(value: float, index: int) -> Any:
    """Pack a positive value and its index into one integer, so that an argmax vectorises."""
    return (np.float64(value).view(np.int64) & ~_INDEX_BITS) | index


@compiled_fused
def replicated(
    kernel: np.ndarray,
    coupling: np.ndarray,
    bounds: np.ndarray,
    dual: np.ndarray,
    residual: np.ndarray,
    tolerance: float,
) -> tuple[bool, float]:
    """Solve a binary SVM on replicas in place; return whether it converged, and its bias.

    The kernel between replicas is `kernel` times `coupling`, and is never stored. `dual`
    (replicas x samples) is signed, lies between 0 and `bounds`, and sums to 0. `residual` is the
    label minus the decision value without bias. Pairs are chosen by their second-order gain
    (Fan, Chen and Lin, 2005).
    """
    n_replicas, n_samples = dual.shape
    weights, limits, errors = dual.reshape(-1), bounds.reshape(-1), residual.reshape(-1)
    size = len(weights)
    # Added to a residual, these hide a coefficient that cannot rise, or cannot fall.
    no_rise, no_fall, first_row = np.empty(size), np.empty(size), np.empty(size)
    lift = 100.0  # Makes every residual positive, as keys need.
    for index in range(size):
        lift = max(lift, 100 + abs(errors[index]))
        no_rise[index], no_fall[index] = _barriers(weights[index], limits[index])
    for _ in range(_MOST_STEPS):
        top, bottom = 0, 0
        for index in range(size):
            top = max(top, _keyed(lift + errors[index] + no_rise[index], index))
            bottom = max(bottom, _keyed(lift - errors[index] + no_fall[index], index))
        riser = top & _INDEX_BITS
        highest, lowest = errors[riser], errors[bottom & _INDEX_BITS]
        if highest - lowest <= tolerance:
            return True, 0.5 * (highest + lowest)

        own, sample = divmod(riser, n_samples)
        for replica in range(n_replicas):
            factor, part = coupling[own, replica], first_row[replica * n_samples :]
            for other in range(n_samples):
                part[other] = factor * kernel[sample, other]
        best = 0
        for index in range(size):
            gap = highest - errors[index] + no_fall[index]
            gain = gap * abs(gap) / (1.0 + 1e-12 - first_row[index])
            best = max(best, _keyed(gain, index))
        faller = best & _INDEX_BITS

        step = min(
            0.5 * (highest - errors[faller]) / (1.0 + 1e-12 - first_row[faller]),
            max(limits[riser], 0.0) - weights[riser],
            weights[faller] - min(limits[faller], 0.0),
        )
        weights[riser] += step
        weights[faller] -= step
        no_rise[riser], no_fall[riser] = _barriers(weights[riser], limits[riser])
        no_rise[faller], no_fall[faller] = _barriers(weights[faller], limits[faller])
        own, sample = divmod(faller, n_samples)
        for replica in range(n_replicas):
            factor, part = coupling[own, replica], first_row[replica * n_samples :]
            for other in range(n_samples):
                residual[replica, other] -= step * (part[other] - factor * kernel[sample, other])
    return False, 0.5 * (highest + lowest)


@compiled
def _barriers(weight: float, limit: float) -> tuple[float, float]:
    rises, falls = weight < max(limit, 0.0) - _SLACK, weight > min(limit, 0.0) + _SLACK
    return (0.0 if rises else -1e100), (0.0 if falls else -1e100)


@compiled
def couple(n_replicas: int, gamma: float, h: float) -> np.ndarray:
    """Return the kernel between the replicas' marks (Eq. 6). The first replica has no mark."""
    coupling = np.empty((n_replicas, n_replicas))
    for row, column in np.ndindex(coupling.shape):
        coupling[row, column] = np.exp(-gamma * h * h * (row != column) * (2 - (row * column == 0)))
    return coupling


@compiled
def path(
    columns: np.ndarray, sizes: np.ndarray, bounds: np.ndarray, gamma: float, h: float,
    ridge: float, tolerance: float, tie: float, ordinal: bool,
) -> tuple[np.ndarray, bool]:  # fmt: skip
    """Return the class indices of new samples, shaped (sizes, samples), and whether all converged.

    `columns` has a row for each feature, with the training samples first. `gamma` is 0 to take
    the width from the data. Each size starts from the last one's solution and is solved roughly,
    then further, down to `tolerance`, for as long as the remaining error could change a call.
    """
    n_training, n_all = bounds.shape[1], columns.shape[1]
    n_pairs = n_training * (n_training - 1) // 2
    distances = np.zeros(n_pairs + (n_all - n_training) * n_training)
    packed, kernel = np.empty(len(distances)), np.empty((n_all, n_training))
    known, new = kernel[:n_training], kernel[n_training:]
    dual, quantiles, converged = np.zeros(bounds.shape), np.ones(2), True
    calls = np.empty((len(sizes), n_all - n_training), np.intp)
    for step, size in enumerate(sizes):
        last_size = sizes[step - 1] if step else 0
        add_features(columns[last_size:size], n_training, distances)
        quantiles *= size / max(last_size, 1)
        current = gamma if gamma > 0 else width(distances[:n_pairs], quantiles)
        gaussian(distances, current, packed)
        unfold(packed, 1 + ridge, kernel)
        coupling = couple(len(bounds), current, h)
        slope = products(coupling, products(known, dual)) if ordinal else products(dual, known)
        for index, sample in np.ndindex(slope.shape):
            bound, value = bounds[index, sample], slope[index, sample]
            slope[index, sample] = np.sign(bound) - value if ordinal else value + (bound == 0)
        reached = max(_FIRST_TOLERANCE, tolerance)
        while True:
            if ordinal:
                solved, bias = replicated(kernel, coupling, bounds, dual, slope, reached)
                decisions = products(coupling, products(new, dual))
                closest = _count_positive(decisions, bias - tie, calls[step])
            else:
                solved = crammer_singer(kernel, bounds, dual, slope, reached)
                closest = _take_largest(products(dual, new), tie, calls[step])
            converged &= solved
            if closest > 3 * reached or reached <= tolerance or not solved:
                break
            reached = max(min(reached / 2, closest / 4), reached / 10, tolerance)
    return calls, converged


@compiled
def _count_positive(decisions: np.ndarray, bias: float, calls: np.ndarray) -> float:
    """Fill in OSVM's calls; return how near the nearest came to being another."""
    closest = np.inf
    for sample in range(len(calls)):
        calls[sample] = 0
        for value in decisions[:, sample]:
            calls[sample] += value + bias > 0
            closest = min(closest, abs(value + bias))
    return closest


@compiled
def _take_largest(decisions: np.ndarray, tie: float, calls: np.ndarray) -> float:
    """Fill in the SVM's calls; return how near the nearest came to being another."""
    closest = np.inf
    for sample in range(len(calls)):
        best, second = -np.inf, -np.inf
        for value in decisions[:, sample]:
            best, second = max(best, value), max(second, min(best, value))
        calls[sample] = 0
        while decisions[calls[sample], sample] < best - tie:
            calls[sample] += 1
        closest = min(closest, best - second - tie)
    return closest
