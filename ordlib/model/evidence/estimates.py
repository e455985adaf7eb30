"""Estimates with 95% intervals, each as (value, low, high), and NaN where there is none.

statsmodels is slow to import, so each function imports what it needs of it.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri, stdtrit

from ordlib.study.patients import NOTHING, Interval

_Z = ndtri(0.975)
_SCALES = {"linear": (np.array, np.array), "log": (np.log, np.exp), "logit": (logit, expit)}
#: A probability is kept this far from 0 and 1, so that its log odds are finite.
_EDGE = 1e-9
#: A standard error of a log hazard ratio above this means that the likelihood has no maximum.
_DIVERGED = 10


def concordance_difference(
    truth: np.ndarray, first: np.ndarray, second: np.ndarray, patients: np.ndarray
) -> Interval:
    """Return the first score's concordance minus the second's, on the same samples.

    The variance is the infinitesimal jackknife's over patients, as in R's `survival::concordance`.
    For two grades it is close to DeLong's.
    """
    if len(np.unique(truth)) < 2 or len(np.unique(patients)) < 3:
        return NOTHING
    first_value, first_influence = _influence(truth, first)
    second_value, second_influence = _influence(truth, second)
    influence = pd.Series(first_influence - second_influence).groupby(patients).sum()
    n = len(influence)
    # Scores that agree on every pair here may still differ on the next patient.
    error = max(influence.std() * np.sqrt(n), 0.25 / n)
    return _around(first_value - second_value, stdtrit(n - 1, 0.975) * error)


def calibration_slope(
    truth: np.ndarray, probabilities: np.ndarray, patients: np.ndarray
) -> Interval:
    """Return the slope of the true log odds on the stated ones: under 1, the model is too sure.

    This is one logistic regression over all cuts "this grade or higher", with an intercept for
    each. Its errors are robust to the several rows of a patient.
    """
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    cuts = np.unique(truth)[1:]
    at_least = probabilities[:, ::-1].cumsum(axis=1)[:, ::-1]
    stated = logit(at_least[:, cuts].T.clip(_EDGE, 1 - _EDGE))
    observed = truth >= cuts[:, None]
    sides = [(row[above], row[~above]) for row, above in zip(stated, observed, strict=True)]
    rises = any(above.max() > below.min() + _EDGE for above, below in sides)
    falls = any(above.min() < below.max() - _EDGE for above, below in sides)
    n_patients = len(np.unique(patients))
    if not (rises and falls) or n_patients < 3:  # With separated grades, the slope is infinite.
        return NOTHING
    intercepts = np.eye(len(cuts)).repeat(len(truth), axis=0)
    design = np.column_stack([stated.ravel(), intercepts])
    clusters = {"groups": np.tile(pd.factorize(patients)[0], len(cuts))}
    regression = GLM(observed.ravel().astype(float), design, Binomial())
    fit = regression.fit(cov_type="cluster", cov_kwds=clusters)
    return _around(fit.params[0], stdtrit(n_patients - 1, 0.975) * fit.bse[0])


def hazard_ratio(
    time: pd.Series, event: pd.Series, score: pd.Series, strata: pd.Series | None = None
) -> Interval:
    """Return Cox's hazard ratio per standard deviation of a score, with Efron's ties."""
    from statsmodels.duration.hazard_regression import PHReg

    if not score.std() > _EDGE * score.abs().max():
        return NOTHING
    standard = ((score - score.mean()) / score.std()).to_numpy()
    codes = None if strata is None else pd.factorize(strata)[0]
    order = time.rank(method="dense").to_numpy()  # Only the order counts, and a time may be 0.
    regression = PHReg(order, standard[:, None], event.to_numpy(float), strata=codes, ties="efron")
    try:
        with warnings.catch_warnings(action="ignore"):  # Divergence is told by the error, below.
            fit = regression.fit()
            error = fit.bse[0]
    except np.linalg.LinAlgError:
        return NOTHING
    return tuple(np.exp(_around(fit.params[0], _Z * error))) if error < _DIVERGED else NOTHING


def combine(estimates: np.ndarray, scale: str = "linear") -> Interval:
    """Return the random-effects mean of some cohorts' estimates, given as rows.

    Each standard error is read off its interval, on a scale that is "linear", "log" or "logit".
    The variance between cohorts is Paule and Mandel's. The interval is Hartung and Knapp's or,
    where cohorts agree so well by chance that it would be the narrower, the normal one.
    """
    from statsmodels.stats.meta_analysis import combine_effects

    estimates = estimates[~np.isnan(estimates).any(axis=1)]
    if len(estimates) < 2:
        return tuple(estimates[0]) if len(estimates) else NOTHING
    if scale == "logit":
        # A share of 0 or 1 has no logit, so it moves in by a small part of its interval.
        margin = (estimates[:, [2]] - estimates[:, [1]]) / 40
        estimates = estimates.clip(margin, 1 - margin)
    forward, backward = _SCALES[scale]
    values, lows, highs = forward(estimates).T
    variances = np.maximum((highs - lows) / (2 * _Z), _EDGE) ** 2
    with np.errstate(divide="ignore"):  # Its I-squared, which we do not use, for equal values.
        fit = combine_effects(values, variances, method_re="pm", maxiter=200)
    knapp = stdtrit(len(values) - 1, 0.975) * np.sqrt(fit.var_hksj_re)
    return tuple(backward(_around(fit.mean_effect_re, max(knapp, _Z * fit.sd_eff_w_re))))


def _influence(truth: np.ndarray, score: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the concordance, and its derivative by the weight of each sample."""
    score = score.round(9)  # Ties as in `patients.concordance`.
    in_order, pairs = np.zeros(len(truth)), np.zeros(len(truth))
    for code in np.unique(truth):
        own = np.sort(score[truth == code])
        below = (own.searchsorted(score, "left") + own.searchsorted(score, "right")) / 2
        in_order += np.select([truth > code, truth < code], [below, len(own) - below])
        pairs += np.where(truth == code, 0, len(own))
    value = in_order.sum() / pairs.sum()
    return value, 2 * (in_order - value * pairs) / pairs.sum()


def _around(value: float, margin: float) -> Interval:
    return float(value), float(value - margin), float(value + margin)
