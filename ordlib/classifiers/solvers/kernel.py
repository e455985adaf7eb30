"""The Gaussian kernel and its width, grown feature by feature."""

import numpy as np

from ordlib._plumbing.compiled import compiled, compiled_fused

_LOG2_E = 1.4426950408889634
_LOG_2 = 0.6931471805599453
_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to a whole number, left in the low bits.


@compiled_fused
def add_features(columns: np.ndarray, n_training: int, distances: np.ndarray) -> None:
    """Add features (rows) to the squared distances from each sample to the training ones before it.

    The training samples come first, so `distances` starts with each pair of those once.
    """
    start = 0
    for row in range(columns.shape[1]):
        line = distances[start : start + min(row, n_training)]
        for feature in range(len(columns)):
            values = columns[feature]
            own = values[row]
            for column in range(len(line)):
                line[column] += (own - values[column]) * (own - values[column])
        start += len(line)


@compiled
def unfold(packed: np.ndarray, diagonal: float, kernel: np.ndarray) -> None:
    """Spread values laid out as by `add_features` over a matrix of all samples x training ones."""
    n_training, start = kernel.shape[1], 0
    for row in range(len(kernel)):
        line = packed[start : start + min(row, n_training)]
        for column in range(len(line)):
            kernel[row, column] = line[column]
        if row < n_training:
            kernel[row, row] = diagonal
            for column in range(row):
                kernel[column, row] = line[column]
        start += len(line)


@compiled
def width(pairs: np.ndarray, quantiles: np.ndarray) -> float:
    """Return the mean of 1/q10 and 1/q90 of the non-zero squared distances.

    `quantiles` holds a guess at the two, which only saves time, and receives their values.
    """
    n_zero = _count_up_to(pairs, 0.0)
    if n_zero == len(pairs):
        return 1.0
    for index, share in enumerate((0.1, 0.9)):
        rank = n_zero + share * (len(pairs) - n_zero - 1)
        quantiles[index] = _value_at(pairs, rank, quantiles[index])
    return 0.5 * (1 / quantiles[0] + 1 / quantiles[1])


@compiled
def _count_up_to(values: np.ndarray, limit: float) -> int:
    count = 0
    for index in range(len(values)):
        count += values[index] <= limit
    return count


@compiled
def _value_at(values: np.ndarray, rank: float, guess: float) -> float:
    """Interpolate between order statistics. Counting vectorises, so it beats partitioning."""
    first, second = int(rank), min(int(rank) + 1, len(values) - 1)
    low, high, step = guess, guess, 1.01
    below = above = _count_up_to(values, guess)
    while below > first:
        if below > second:
            high, above = low, below
        low, step = low / step, min(step * step, 1e6)
        below = _count_up_to(values, low)
    while above <= second:
        if above <= first:
            low, below = high, above
        high, step = high * step, min(step * step, 1e6)
        above = _count_up_to(values, high)
    # The values in (low, high] include both order statistics. Cut until a cut falls between them.
    for attempt in range(200):
        share = (first + 1 - below) / (above - below)
        cut = low + (high - low) * (share if attempt < 8 and first < second else 0.5)
        count = _count_up_to(values, cut)
        if not low < cut < high:
            break
        if count <= first:
            low, below = cut, count
        elif count > second or first == second:
            high, above = cut, count
        else:
            lower, upper = _neighbours(values, cut)
            return lower + (rank - first) * (upper - lower)
    return high


@compiled
def _neighbours(values: np.ndarray, cut: float) -> tuple[float, float]:
    """Return the nearest value on each side of a cut. Non-negative floats sort as their bits."""
    bits, limit = values.view(np.int64), np.float64(cut).view(np.int64)
    lower, upper = 0, 2**63 - 1
    for index in range(len(bits)):
        lower = max(lower, bits[index] if bits[index] <= limit else 0)
        upper = min(upper, bits[index] if bits[index] > limit else 2**63 - 1)
    return np.int64(lower).view(np.float64), np.int64(upper).view(np.float64)


@compiled_fused
def gaussian(distances: np.ndarray, gamma: float, kernel: np.ndarray) -> None:
    """Fill `kernel` with ``exp(-gamma * distances)`` to 1e-12, in a loop that vectorises."""
    for index in range(len(distances)):
        exponent = max(-gamma * distances[index], -200.0)  # Far from subnormals, which are slow.
        rounded = exponent * _LOG2_E + _ROUNDER
        rest = exponent - (rounded - _ROUNDER) * _LOG_2
        series = 1 / 362880 + rest * (1 / 3628800)
        series = 1 / 720 + rest * (1 / 5040 + rest * (1 / 40320 + rest * series))
        series = 1 / 6 + rest * (1 / 24 + rest * (1 / 120 + rest * series))
        series = 1 + rest * (1 + rest * (1 / 2 + rest * series))
        power = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
        kernel[index] = series * power
