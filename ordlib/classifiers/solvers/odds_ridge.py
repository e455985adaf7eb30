"""Solvers for the proportional-odds model with a ridge penalty, or with none.

`columns` has a row per feature. `parameters` holds the thresholds, then the coefficients. The
objective is ``-loglik + ridge / 2 * |coefficients|^2``, summed over samples.
"""

import numpy as np

from ordlib._plumbing.compiled import compiled, compiled_sum
from ordlib.classifiers.solvers.odds_likelihood import (
    add,
    cross_hessian,
    descends,
    dot,
    loss,
    threshold_hessian,
)

# Bounds on the squared Newton decrement, which is twice the distance to the optimal objective.
# Newton's method takes one more step once it is met, which about squares it.
NEWTON_TOLERANCE = 1e-10
PATH_TOLERANCE = 1e-14
# A path that skips sizes only compares them, and far fewer digits settle nearly all its calls.
SKIPPING_TOLERANCE = 1e-6
MAX_ITERATIONS = 200
REFRESH_EVERY = 30


@compiled
def _objective(
    columns: np.ndarray, codes: np.ndarray, ridge: float, parameters: np.ndarray,
    terms: np.ndarray, gradient: np.ndarray,
) -> float:  # fmt: skip
    """The objective; fills `terms` and `gradient`."""
    first = len(parameters) - len(columns)
    scores = np.zeros(len(codes))
    for j in range(len(columns)):
        add(scores, parameters[first + j], columns[j])
    value = loss(scores, codes, parameters[:first], terms, gradient)
    for j in range(len(columns)):
        gradient[first + j] = dot(columns[j], terms[0]) + ridge * parameters[first + j]
    return value + 0.5 * ridge * dot(parameters[first:], parameters[first:])


@compiled
def _hessian(
    columns: np.ndarray, codes: np.ndarray, ridge: float, parameters: np.ndarray, terms: np.ndarray
) -> np.ndarray:
    size = len(parameters)
    first = size - len(columns)
    weighted = np.empty_like(columns)
    for j in range(len(columns)):
        for i in range(len(codes)):
            weighted[j, i] = columns[j, i] * (terms[1, i] + terms[2, i])
    coefficients = weighted @ columns.T
    thresholds = threshold_hessian(codes, parameters[:first], terms)
    hessian = np.empty((size, size))
    for j in range(size):
        if j >= first:
            cross_hessian(columns[j - first], codes, terms, hessian[j, :first])
        for k in range(j + 1):
            if j < first:
                hessian[j, k] = thresholds[j, k]
            elif k >= first:
                hessian[j, k] = coefficients[j - first, k - first]
            hessian[k, j] = hessian[j, k]
        # The trace of damping keeps the matrix regular where separated classes flatten the loss.
        hessian[j, j] += 1e-14 * (1.0 + hessian[j, j]) + (ridge if j >= first else 0.0)
    return hessian


@compiled
def _descend(
    columns: np.ndarray, codes: np.ndarray, ridge: float, parameters: np.ndarray,
    terms: np.ndarray, gradient: np.ndarray, value: float, step: np.ndarray,
) -> float:  # fmt: skip
    """Halve `step` until subtracting it pays, subtract it, and return the new objective."""
    promised = dot(gradient, step)
    start = parameters.copy()
    for _ in range(200):
        for j in range(len(step)):
            parameters[j] = start[j] - step[j]
        new = _objective(columns, codes, ridge, parameters, terms, gradient)
        if descends(new, value, promised):
            break
        step *= 0.5
        promised *= 0.5
    return new


@compiled
def newton(
    columns: np.ndarray, codes: np.ndarray, ridge: float, parameters: np.ndarray
) -> tuple[bool, float]:
    """Minimise in place. Returns whether it converged, and the length of the last step.

    A long last step, which gained nothing, means that the minimum is at infinity.
    """
    terms, gradient = np.empty((3, len(codes))), np.empty(len(parameters))
    value = _objective(columns, codes, ridge, parameters, terms, gradient)
    for _ in range(MAX_ITERATIONS):
        step = np.linalg.solve(_hessian(columns, codes, ridge, parameters, terms), gradient)
        decrement, length = dot(gradient, step), np.sqrt(dot(step, step))
        value = _descend(columns, codes, ridge, parameters, terms, gradient, value, step)
        if decrement < NEWTON_TOLERANCE:
            return True, length
    return False, length


@compiled_sum
def _multiply(inverse: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Product of the leading block of `inverse` with `vector`."""
    result = np.empty(len(vector))
    for j in range(len(vector)):
        result[j] = dot(vector, inverse[j])
    return result


@compiled
def _border(
    inverse: np.ndarray, columns: np.ndarray, codes: np.ndarray, ridge: float,
    thresholds: np.ndarray, terms: np.ndarray,
) -> None:  # fmt: skip
    """Extend the inverse Hessian by a row and a column for the last feature of `columns`."""
    first, old = len(thresholds), len(columns) - 1
    weights = terms[1] + terms[2]
    weighted = weights * columns[old]
    cross = np.empty(first + old)
    cross_hessian(columns[old], codes, terms, cross[:first])
    for j in range(old):
        cross[first + j] = dot(columns[j], weighted)
    # How the other parameters give way when the new coefficient rises by one.
    direction = np.ones(first + old + 1)
    for j in range(first + old):
        direction[j] = -dot(cross, inverse[j])
    # The true curvature along it is positive, which a Schur complement of a stale inverse is not.
    scores = np.zeros(len(codes))
    for j in range(old + 1):
        add(scores, direction[first + j], columns[j])
    mixed = np.empty(first)
    cross_hessian(scores, codes, terms, mixed)
    curvature = dot(scores * weights, scores) + ridge * dot(direction[first:], direction[first:])
    curvature += 2 * dot(mixed, direction)
    curvature += dot(
        _multiply(threshold_hessian(codes, thresholds, terms), direction[:first]), direction
    )
    for j in range(len(direction)):
        add(inverse[j, : len(direction)], direction[j] / curvature, direction)


@compiled_sum
def _learn(
    inverse: np.ndarray, step: np.ndarray, change: np.ndarray, gradient: np.ndarray,
    proposed: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """BFGS update of `inverse` after `step` lowered the gradient by `change`; the next step.

    `proposed` is the inverse times the former gradient, so one matrix product serves both.
    """
    following = _multiply(inverse, gradient)
    curvature = dot(step, change)
    if curvature > 0:
        image = proposed - following
        partner = (0.5 * (1 + dot(change, image) / curvature) * step - image) / curvature
        for j in range(len(step)):
            row, along, across = inverse[j], step[j], partner[j]
            for k in range(len(step)):
                row[k] += along * partner[k] + across * step[k]
        add(following, dot(partner, gradient), step)
        add(following, dot(step, gradient), partner)
    return following


@compiled
def feature_path(
    columns: np.ndarray, codes: np.ndarray, ridge: float, thresholds: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The parameters (a row each) on the first `sizes` features, and whether all converged.

    Each size starts from the last one's solution and inverse Hessian, so that a step costs O(n p)
    instead of Newton's O(n p^2). `ridge` must be positive; `thresholds` are the null model's.
    """
    first, n_features = len(thresholds), len(columns)
    path = np.zeros((len(sizes), first + n_features))
    inverse = np.zeros((first + n_features, first + n_features))
    terms = np.empty((3, len(codes)))
    loss(np.zeros(len(codes)), codes, thresholds, terms, np.empty(first))
    _invert(threshold_hessian(codes, thresholds, terms), inverse)
    previous, converged = thresholds, True
    for index, size in enumerate(sizes):
        used = columns[:size]
        parameters = path[index, : first + size]
        add(parameters[: len(previous)], 1.0, previous)
        gradient = np.empty(first + size)
        value = _objective(used, codes, ridge, parameters, terms, gradient)
        if first + size == len(previous) + 1:
            tolerance = PATH_TOLERANCE
            _border(inverse, used, codes, ridge, parameters[:first], terms)
        else:
            tolerance = SKIPPING_TOLERANCE
            _invert(_hessian(used, codes, ridge, parameters, terms), inverse)
        proposed = _multiply(inverse, gradient)
        for iteration in range(1, MAX_ITERATIONS):
            if abs(dot(gradient, proposed)) < tolerance:
                break
            step, change = proposed.copy(), gradient.copy()
            value = _descend(used, codes, ridge, parameters, terms, gradient, value, step)
            change -= gradient
            proposed = _learn(inverse, step, change, gradient, proposed)
            if iteration % REFRESH_EVERY == 0:
                _invert(_hessian(used, codes, ridge, parameters, terms), inverse)
                proposed = _multiply(inverse, gradient)
        else:
            converged = False
        previous = parameters
    return path, converged


@compiled
def _invert(hessian: np.ndarray, inverse: np.ndarray) -> None:
    """Write the inverse of `hessian` into the leading block of `inverse`."""
    block = np.linalg.inv(hessian)
    for j in range(len(block)):
        for k in range(len(block)):
            inverse[j, k] = 0.5 * (block[j, k] + block[k, j])
