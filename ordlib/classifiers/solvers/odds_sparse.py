"""Proximal Newton solver for the proportional-odds model with an elastic-net penalty.

The objective is ``-loglik + lasso * |b|_1 + ridge / 2 * |b|^2``, summed over samples. `columns`
has a row per feature of the working set.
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

MAX_ITERATIONS = 200
MAX_SWEEPS = 2000


@compiled_sum
def correlations(
    X: np.ndarray, rows: np.ndarray, means: np.ndarray, residuals: np.ndarray
) -> np.ndarray:
    """``residuals @ (X[rows] - means)``, without a copy of the matrix."""
    result = np.zeros(X.shape[1])
    whole = len(rows) - len(rows) % 4
    for i in range(0, whole, 4):  # Four rows at once: the loop is bound by memory traffic.
        first, second, third, fourth = X[rows[i]], X[rows[i + 1]], X[rows[i + 2]], X[rows[i + 3]]
        a, b, c, d = residuals[i], residuals[i + 1], residuals[i + 2], residuals[i + 3]
        for j in range(len(result)):
            mean = means[j]
            result[j] += (
                a * (first[j] - mean)
                + b * (second[j] - mean)
                + c * (third[j] - mean)
                + d * (fourth[j] - mean)
            )
    for i in range(whole, len(rows)):
        values, residual = X[rows[i]], residuals[i]
        for j in range(len(result)):
            result[j] += residual * (values[j] - means[j])
    return result


@compiled
def gather(
    X: np.ndarray, rows: np.ndarray, features: np.ndarray, means: np.ndarray, factors: np.ndarray
) -> np.ndarray:
    """The chosen features, centred and multiplied by `factors`, a row each."""
    columns = np.empty((len(features), len(rows)))
    for start in range(0, len(rows), 16):  # In strips, which stay in the cache.
        for j, feature in enumerate(features):
            for i in range(start, min(start + 16, len(rows))):
                columns[j, i] = (X[rows[i], feature] - means[feature]) * factors[feature]
    return columns


@compiled
def _violation(gradient: float, coefficient: float, lasso: float) -> float:
    """Distance from the optimality condition of one coefficient."""
    if coefficient == 0:
        return max(abs(gradient) - lasso, 0.0)
    return abs(gradient + np.sign(coefficient) * lasso)


@compiled_sum
def _coordinate_descent(
    design: np.ndarray, weights: np.ndarray, slopes: np.ndarray, coefficients: np.ndarray,
    lasso: float, ridge: float, units: np.ndarray, tolerance: float,
) -> None:  # fmt: skip
    """Solve a weighted least-squares elastic net in place; `slopes` are its weighted residuals."""
    curvatures = np.empty(len(design))
    for j in range(len(design)):
        row, total = design[j], ridge + 1e-14
        for i in range(len(row)):
            total += weights[i] * row[i] * row[i]
        curvatures[j] = total
    everything = True
    for _ in range(MAX_SWEEPS):
        worst = 0.0
        for j in range(len(design)):
            old = coefficients[j]
            if old == 0 and not everything:
                continue
            row = design[j]
            pull = curvatures[j] * old - dot(row, slopes) - ridge * old
            new = np.sign(pull) * max(abs(pull) - lasso, 0.0) / curvatures[j]
            if new != old:
                coefficients[j] = new
                for i in range(len(row)):
                    slopes[i] += (new - old) * weights[i] * row[i]
                worst = max(worst, abs(new - old) * curvatures[j] / units[j])
        if everything and worst <= tolerance:
            return
        everything = worst <= tolerance


@compiled
def _newton_step(
    columns: np.ndarray, codes: np.ndarray, thresholds: np.ndarray, coefficients: np.ndarray,
    terms: np.ndarray, threshold_gradient: np.ndarray, lasso: float, ridge: float,
    units: np.ndarray, tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """The changes of thresholds and coefficients that minimise the penalised quadratic model.

    The thresholds are eliminated exactly. Their Schur complement acts as one more sample per
    threshold, of weight -1, which leaves an ordinary weighted elastic net.
    """
    n, last = len(codes), len(thresholds)
    hessian = threshold_hessian(codes, thresholds, terms)
    diagonal, below = np.empty(last), np.zeros(last + 1)  # Its bidiagonal Cholesky factor.
    for k in range(last):
        if k > 0:
            below[k] = hessian[k, k - 1] / diagonal[k - 1]
        diagonal[k] = np.sqrt(hessian[k, k] * (1 + 1e-14) + 1e-14 - below[k] ** 2)

    design = np.zeros((len(columns), n + last))
    for j in range(len(columns)):
        add(design[j, :n], 1.0, columns[j])
        cross_hessian(columns[j], codes, terms, design[j, n:])
        _forward(diagonal, below, design[j, n:])
    slopes = np.concatenate((terms[0], -threshold_gradient))
    _forward(diagonal, below, slopes[n:])
    weights = np.concatenate((terms[1] + terms[2], -np.ones(last)))
    target = coefficients.copy()
    _coordinate_descent(design, weights, slopes, target, lasso, ridge, units, tolerance)

    shift = np.zeros(last + 1)
    for k in range(last - 1, -1, -1):
        shift[k] = (slopes[n + k] - below[k + 1] * shift[k + 1]) / diagonal[k]
    return shift[:last], target - coefficients


@compiled
def _forward(diagonal: np.ndarray, below: np.ndarray, vector: np.ndarray) -> None:
    """Solve a lower bidiagonal system in place."""
    previous = 0.0
    for k in range(len(vector)):
        previous = vector[k] = (vector[k] - below[k] * previous) / diagonal[k]


@compiled
def _objective(
    columns: np.ndarray, codes: np.ndarray, thresholds: np.ndarray, coefficients: np.ndarray,
    terms: np.ndarray, threshold_gradient: np.ndarray, lasso: float, ridge: float,
) -> float:  # fmt: skip
    scores, penalty = np.zeros(len(codes)), 0.0
    for j, coefficient in enumerate(coefficients):
        if coefficient != 0:
            add(scores, coefficient, columns[j])
            penalty += lasso * abs(coefficient) + 0.5 * ridge * coefficient**2
    return loss(scores, codes, thresholds, terms, threshold_gradient) + penalty


@compiled
def solve(
    columns: np.ndarray, codes: np.ndarray, thresholds: np.ndarray, coefficients: np.ndarray,
    lasso: float, ridge: float, tolerance: float,
) -> tuple[np.ndarray, bool]:  # fmt: skip
    """Minimise in place. Returns the loss's derivative by each score, and whether it converged.

    `tolerance` bounds each optimality condition, per sample and for a feature of unit variance.
    """
    n = len(codes)
    terms, gradient = np.empty((3, n)), np.empty(len(thresholds))
    units = np.empty(len(columns))
    for j in range(len(columns)):
        units[j] = np.sqrt(n * dot(columns[j], columns[j]))
    value = _objective(columns, codes, thresholds, coefficients, terms, gradient, lasso, ridge)
    for _ in range(MAX_ITERATIONS):
        worst = np.sqrt(dot(gradient, gradient)) / n
        for j, coefficient in enumerate(coefficients):
            slope = dot(columns[j], terms[0]) + ridge * coefficient
            worst = max(worst, _violation(slope, coefficient, lasso) / units[j])
        if worst <= tolerance:
            return terms[0], True
        # Far from the optimum the quadratic model is too rough to be worth solving exactly.
        shift, change = _newton_step(
            columns, codes, thresholds, coefficients, terms, gradient, lasso, ridge, units,
            max(0.02 * worst, 0.2 * tolerance),
        )  # fmt: skip
        length, promised = 1.0, ridge * dot(change, change)
        for _ in range(60):
            new = _objective(
                columns, codes, thresholds + length * shift, coefficients + length * change,
                terms, gradient, lasso, ridge,
            )  # fmt: skip
            if descends(new, value, length * promised):
                break
            length *= 0.5
        add(thresholds, length, shift)
        add(coefficients, length, change)
        value = new
    return terms[0], False
