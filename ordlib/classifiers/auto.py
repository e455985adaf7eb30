"""The recommended classifier: a calibrated blend of ridge regressions, with nothing to tune."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from ordlib import measures
from ordlib.classifiers._base import plain
from ordlib.classifiers.enet import draw_folds
from ordlib.classifiers.polr import CumulativeLogit, fit_ridge
from ordlib.classifiers.solvers.auto_ridge import CLIP, Split, Splitter, fit_members
from ordlib.classifiers.solvers.odds_likelihood import log_probabilities, null_thresholds

INNER_FOLDS = 5
# The power of the held-out likelihood that weighs a member. At 1, the luckiest would take all.
TEMPER = 0.25
# The part of each probability that comes from the cuts' own models.
CUT_SHARE = 1 / 3
# The scale of the Cauchy prior on a calibration slope, in logits per standard deviation.
SLOPE_SCALE = 1.25
# A signature has at most this many genes, each with at least this share of the largest effect.
SIGNATURE_SIZE, SIGNATURE_SHARE = 50, 0.2


class CalibratedRidge(CumulativeLogit):
    """What AUTO and PANEL share: inner folds, clipped values and the call of least cost."""

    selects_features = True
    learns = (
        *CumulativeLogit.learns,
        "bounds_",
        "class_prior_",
        "costs_",
        "support_",
        "signature_",
    )

    costs: measures.Costs
    balanced: bool
    random_state: int | None
    bounds_: np.ndarray

    def _prepare(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Set what the call needs; return the features, the codes and each sample's inner fold."""
        features, codes = self._check_training(X, y)
        self.costs_ = self._costs(self.costs)
        self.class_prior_ = np.bincount(codes) / len(codes)
        return plain(features), codes, draw_folds(codes, INNER_FOLDS, self.random_state, groups)

    def _keep(self, whole: Split, effects: np.ndarray) -> np.ndarray:
        """Set the support and its bounds; return the effects of z-scores as coefficients."""
        used = np.atleast_2d(effects).any(0)
        self.support_ = np.flatnonzero(used)
        self.bounds_ = (whole.centre + np.outer([-CLIP, CLIP], whole.spread)) * used
        return effects / np.where(used, whole.spread, 1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class of least expected cost."""
        weights = self.predict_proba(X) / (self.class_prior_ if self.balanced else 1)
        return self.classes_[measures.least_cost(weights, self.costs_)]


@dataclass(eq=False, repr=False)
class Auto(CalibratedRidge):
    """A blend of dense and sparse ridge regressions with calibrated probabilities (AUTO).

    One score predicts the grade, and one more predicts each cut "above class k". Each is a blend
    of ridge regressions that range from all features to a few, weighted by how well they do on
    inner folds. The same held-out scores calibrate them: proportional odds for the grade, which
    gives two thirds of each probability, and a logistic curve for each cut, which give the rest.

    The call is the class of least expected cost when all classes count equally, so it need not
    be the most probable one.

    Parameters
    ----------
    costs : str or array-like, optional
        As for `ordlib.measures.cost_matrix`. Linear by default, which aims at the least AMAE.
    balanced : bool
        False lets every sample count equally in the call, which aims at the least MAE.
    random_state : int, optional
        The seed of the inner folds; 0 by default.

    Attributes
    ----------
    bounds_ : numpy.ndarray of shape (2, n_features)
        Values are clipped to these, the training mean and three standard deviations either way.
    coef_, thresholds_ : numpy.ndarray
        The grade's model, ``logit P(y <= classes_[k]) = thresholds_[k] - x . coef_``.
    cut_coef_, cut_thresholds_ : numpy.ndarray
        The cuts' models, in the same form with a row of coefficients for each k.
    cut_share_ : float
        The part of each probability that the cuts' models give.
    class_prior_, costs_ : numpy.ndarray
        The training shares of the classes, and the costs between them.
    support_, signature_ : numpy.ndarray
        The features that are read; and up to 50 of them, by falling effect per standard deviation.

    Notes
    -----
    Each regression weights the genes by a power (0 to 8) of their correlation with the grade, at
    one of four penalties. Most also damp genes that hardly vary, by s / (s + m), where s is the
    gene's standard deviation and m the median of those.

    For speed, a regression drops genes with under 2% of its largest weight, and takes those under
    5% to be uncorrelated between samples. The large matrix products are in single precision, so
    probabilities can differ between processors in the fifth decimal. Which genes take part is
    decided in double precision.

    Examples
    --------
    >>> y = np.repeat([0, 1, 2], 20)
    >>> X = np.random.default_rng(0).normal(size=(60, 500))
    >>> X[:, 7] += 3 * y
    >>> model = Auto().fit(X[::2], y[::2])
    >>> int(model.signature_[0]), model.score(X[1::2], y[1::2]) > 0.8
    (7, True)
    """

    has_formula = False
    learns = (*CalibratedRidge.learns, "cut_coef_", "cut_thresholds_", "cut_share_")

    costs: measures.Costs = None
    balanced: bool = True
    random_state: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Blend, calibrate and fit. Samples with the same value in `groups` share an inner fold."""
        features, codes, folds = self._prepare(X, y, groups)
        n_patients = len(codes if groups is None else np.unique(np.asarray(groups)))
        above = (codes > np.arange(codes.max())[:, None]).astype(np.intp)
        targets = np.vstack([np.diff(self.positions_) @ above, above]).astype(float)
        splitter = Splitter(features, targets)
        parts = []
        for fold in np.unique(folds):
            split = splitter.split(folds == fold)
            parts.append([split.held_out.T @ members.T for members in fit_members(split)])
        places = np.argsort(np.argsort(folds, kind="stable"))
        whole = splitter.split(np.zeros(len(codes), bool))

        effects = np.empty((len(targets), features.shape[1]))
        thresholds = []
        for row, members in enumerate(fit_members(whole)):
            scores = np.vstack([part[row] for part in parts], dtype=float)[places]
            weights = blend(scores, targets[row], n_patients)
            cuts, slope = calibrate(scores @ weights, above[row - 1] if row else codes)
            effects[row] = (slope * weights).astype(members.dtype) @ members
            thresholds.append(cuts)
        coefficients = self._keep(whole, effects)
        self.coef_ = coefficients[0]
        self.cut_coef_ = coefficients[1:]
        self.cut_share_ = CUT_SHARE
        self.thresholds_ = thresholds[0] + self.coef_ @ whole.origin
        self.cut_thresholds_ = np.concatenate(thresholds[1:]) + self.cut_coef_ @ whole.origin

        overall = abs((1 - CUT_SHARE) * effects[0] + CUT_SHARE * effects[1:].mean(0))
        strong = np.flatnonzero(overall > SIGNATURE_SHARE * overall.max())
        self.signature_ = strong[np.argsort(-overall[strong], kind="stable")[:SIGNATURE_SIZE]]
        return self

    def log_posterior(self, X: ArrayLike) -> np.ndarray:
        """Return log probabilities, exact even where the probabilities round to 0 and 1."""
        values = self._check_new(X).clip(*self.bounds_)
        by_grade = log_probabilities(values @ self.coef_, self.thresholds_)
        # Separate models can cross; sorting makes their cumulative probabilities rise again.
        logits = np.sort(self.cut_thresholds_ - values @ self.cut_coef_.T)
        with np.errstate(divide="ignore"):  # Equal logits leave the class between them nothing.
            by_cuts = np.log(self.cut_share_) + log_probabilities(np.zeros(len(values)), logits)
        return np.logaddexp(np.log1p(-self.cut_share_) + by_grade, by_cuts)


def blend(scores: np.ndarray, target: np.ndarray, n_patients: int) -> np.ndarray:
    """Return a weight for each column of held-out scores.

    A column that explains a share r^2 of the target has the Gaussian likelihood
    ``(1 - r^2)^(-n/2)``. So few samples or a weak signal give an even average, and only clear
    evidence singles members out.
    """
    spread = scores.std(0)
    factors = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    correlation = (target - target.mean()) @ scores * factors / (len(target) * target.std())
    unexplained = 1 - correlation.clip(0, 0.9999) ** 2
    return factors * softmax(-TEMPER * n_patients / 2 * np.log(unexplained))


def calibrate(scores: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the thresholds and slope of a proportional-odds model on one held-out score.

    The slope has a Cauchy prior, which keeps it finite when the classes separate and hardly
    shrinks one that is well supported. A score that runs the wrong way is noise, and gets 0.
    """
    unit, slope = scores.std() or 1.0, 0.0
    for _ in range(8):  # Expectation-maximisation: the prior acts as a ridge that slope relaxes.
        ridge = 2 / (SLOPE_SCALE**2 + slope**2)
        thresholds, (slope,) = fit_ridge(plain(scores[None] / unit), codes, ridge)
        if slope <= 0:
            return null_thresholds(codes), 0.0
    return thresholds, slope / unit
