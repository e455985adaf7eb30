"""The two support vector machines, both with a Gaussian kernel."""

import warnings
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.exceptions import ConvergenceWarning

from ordlib.classifiers._base import Classifier, path_sizes, plain
from ordlib.classifiers.solvers import kernel as kernels
from ordlib.classifiers.solvers import svm as solvers
from ordlib.classifiers.solvers.odds_path import scaling

_EXPANSION = ("centre_", "factor_", "gamma_", "support_vectors_", "dual_coef_", "tie_")


class _KernelMachine(Classifier):
    """Scaling, kernel and feature path. A subclass gives the bounds of its dual and solves it."""

    C: float
    gamma: float | None
    standardize: bool
    tol: float | None

    def _bounds(self, codes: np.ndarray, n_classes: int) -> np.ndarray:
        raise NotImplementedError

    def _solve(self, kernel: np.ndarray, bounds: np.ndarray, dual: np.ndarray, tol: float) -> bool:
        raise NotImplementedError

    def _precision(self, n_samples: int) -> tuple[float, float]:
        """Return what is added to the kernel's diagonal, and the solver's tolerance."""
        raise NotImplementedError

    def _tie(self) -> float:
        """Return how near two scores must be to count as equal, so that the lower class wins."""
        return 1e-5 * min(self.C, 1.0)

    def bytes_needed(self, n_samples: int) -> int:
        """Return the memory that a fit takes: the distances, each pair again, and the kernel."""
        return 20 * n_samples**2

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve the dual problem and keep the support vectors."""
        features, codes = self._check_training(X, y)
        self._check_parameters()
        self.centre_, self.factor_ = self._scaling(features)
        scaled = (features - self.centre_) * self.factor_
        pairs = pdist(scaled, "sqeuclidean")
        self.gamma_ = float(self.gamma or kernels.width(pairs, np.ones(2)))
        kernel = squareform(np.exp(-self.gamma_ * pairs))
        ridge, tolerance = self._precision(len(codes))
        np.fill_diagonal(kernel, 1 + ridge)
        bounds = self._bounds(codes, len(self.classes_))
        dual = np.zeros(bounds.shape)
        _warn_unless(self._solve(kernel, bounds, dual, tolerance))
        support = dual.any(0)
        self.support_vectors_ = scaled[support]
        self.dual_coef_ = dual[:, support]
        self.tie_ = self._tie()
        return self

    def predict_path(
        self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, *, sizes: ArrayLike | None = None
    ) -> np.ndarray:
        """Return the calls from the first 1, 2, ... features, a row for each size.

        With `sizes` it solves only at those and, unless `tol` is set, only to LIBSVM's tolerance.
        """
        self._check_parameters()
        classes, codes = np.unique(y, return_inverse=True)
        centre, factor = self._scaling(X)
        columns = np.ascontiguousarray(((np.vstack([X, X_test]) - centre) * factor).T)
        ridge, tolerance = self._precision(len(X))
        if sizes is not None and not self.tol:
            # On a gene or two the scores all but tie, and settling that takes most of the time.
            tolerance = max(tolerance, 1e-3 * min(self.C, 1))
        calls, converged = solvers.path(
            columns,
            path_sizes(sizes, len(columns)),
            self._bounds(codes, len(classes)),
            float(self.gamma or 0),
            float(getattr(self, "h", 0)),
            ridge,
            tolerance,
            self._tie(),
            self.ordinal,
        )
        _warn_unless(converged)
        return classes[calls]

    def _scaling(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre, factor = scaling(plain(X), np.arange(len(X)), self.standardize)
        return centre, factor * (np.sqrt(1 - 1 / len(X)) if self.standardize else 1)  # As R does.

    def _expansions(self, X: ArrayLike) -> np.ndarray:
        scaled = (self._check_new(X) - self.centre_) * self.factor_
        kernel = cdist(scaled, self.support_vectors_, "sqeuclidean")
        kernel *= -self.gamma_  # In place, since it is large.
        np.exp(kernel, out=kernel)
        return kernel @ self.dual_coef_.T

    def _check_parameters(self) -> None:
        for name in ("C", "tol", "gamma", "s", "h"):
            value = getattr(self, name, None)
            if value is not None and (isinstance(value, str) or not 0 < value < np.inf):
                raise ValueError(f"{name} must be a positive number, not {value!r}.")


def _warn_unless(converged: bool) -> None:
    if not converged:
        message = "The SVM's solver stopped short of its tolerance. Lower C or raise tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


@dataclass(eq=False, repr=False)
class CrammerSinger(_KernelMachine):
    """Crammer and Singer's multi-class SVM, with no bias term (SVM).

    Parameters
    ----------
    C : float
        The cost of a margin violation.
    gamma : float, optional
        The kernel is ``exp(-gamma * d**2)``. By default, the mean of 1/q10 and 1/q90 of the
        non-zero squared distances between training samples.
    standardize : bool
        Whether to z-score the features.
    tol : float, optional
        The largest violation of the optimality conditions that may remain. By default a 300th of
        `ridge`, and at least 1e-6. A `C` under 1 shrinks that in proportion, as it does the scores.
    ridge : float, optional
        ``ridge / C`` is added to the training kernel's diagonal. Where no class has a majority, the
        exact scores all but tie, and more nearly the more samples there are; the ridge settles
        those calls, which rounding would otherwise. By default ``(n / 10_000) ** 3`` for n samples,
        and at most 0.003. With 0 the problem is exactly Crammer and Singer's.

    Notes
    -----
    Scores within 1e-5 tie, and the lower class wins. That matters for genes with few distinct
    values, where the exact scores are equal. A `C` under 1 narrows the window in proportion.

    In the inner loop, the solver stops at a third of the nearest held-out sample's margin, from
    0.02 down to `tol`. The geometric search stops at 1e-3. `OrdinalSVM` follows the same rules.
    """

    learns = _EXPANSION

    C: float = 1.0
    gamma: float | None = None
    standardize: bool = True
    tol: float | None = None
    ridge: float | None = field(default=None, kw_only=True)

    def _precision(self, n_samples: int) -> tuple[float, float]:
        ridge = min((n_samples / 10_000) ** 3, 0.003) if self.ridge is None else self.ridge
        if isinstance(ridge, str) or not 0 <= ridge < np.inf:
            raise ValueError(f"ridge must be 0 or a positive number, not {ridge!r}.")
        return float(ridge / self.C), float(self.tol or max(ridge / 300, 1e-6) * min(self.C, 1))

    def _bounds(self, codes: np.ndarray, n_classes: int) -> np.ndarray:
        return float(self.C) * (codes == np.arange(n_classes)[:, None])

    def _solve(self, kernel: np.ndarray, bounds: np.ndarray, dual: np.ndarray, tol: float) -> bool:
        return solvers.crammer_singer(kernel, bounds, dual, 1.0 * (bounds == 0), tol)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return a value for each class; with two classes, the second minus the first."""
        values = self._expansions(X)
        return values if values.shape[1] > 2 else values[:, 1] - values[:, 0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with the highest decision value; of classes that tie, the lowest."""
        values = self._expansions(X)
        return self.classes_[(values >= values.max(1, keepdims=True) - self.tie_).argmax(1)]

    def margin(self, X: ArrayLike) -> np.ndarray:
        """Return how far the highest decision value leads the next."""
        lead = np.diff(np.sort(self._expansions(X)))[:, -1]
        return lead * (lead > self.tie_)


@dataclass(eq=False, repr=False)
class OrdinalSVM(_KernelMachine):
    """One binary SVM on K - 1 replicas of the data, one for each boundary (OSVM; Eq. 6).

    Parameters
    ----------
    C, gamma, standardize
        As for `CrammerSinger`. Scaling and width come from the original features.
    s : int, optional
        How many classes on each side of a boundary its replica holds. All by default.
    h : float
        The distance between replicas. A larger one lets the boundaries differ more.
    tol : float, optional
        The largest violation of the optimality conditions that may remain. By default 1e-6, and
        LIBSVM's 1e-3 above 400 samples.
    """

    ordinal = True
    learns = (*_EXPANSION, "coupling_", "intercept_")

    C: float = 1.0
    gamma: float | None = None
    s: int | None = None
    h: float = 1.0
    standardize: bool = True
    tol: float | None = None

    def _precision(self, n_samples: int) -> tuple[float, float]:
        return 0.0, float(self.tol or (1e-6 if n_samples <= 400 else 1e-3))

    def _bounds(self, codes: np.ndarray, n_classes: int) -> np.ndarray:
        return float(self.C) * _sides(codes, n_classes, self.s)

    def _solve(self, kernel: np.ndarray, bounds: np.ndarray, dual: np.ndarray, tol: float) -> bool:
        self.coupling_ = solvers.couple(len(bounds), self.gamma_, float(self.h))
        converged, self.intercept_ = solvers.replicated(
            kernel, self.coupling_, bounds, dual, np.sign(bounds), tol
        )
        return converged

    def replica_decisions(self, X: ArrayLike) -> np.ndarray:
        """Return the K - 1 decision values. A positive one means "above this boundary"."""
        return self._expansions(X) @ self.coupling_ + self.intercept_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class reached by counting positive decision values (Algorithm 3)."""
        steps = (self.replica_decisions(X) > self.tie_).sum(1)
        return self.classes_[steps]

    def margin(self, X: ArrayLike) -> np.ndarray:
        """Return the distance to the nearest boundary, in decision values."""
        return abs(self.replica_decisions(X)).min(1)


def replicate(
    features: np.ndarray, codes: np.ndarray, s: int | None = None, h: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Write out the binary problem that `OrdinalSVM` solves without storing it (Eq. 6).

    Parameters
    ----------
    features : numpy.ndarray of shape (n_samples, n_features)
        The original samples.
    codes : numpy.ndarray of shape (n_samples,)
        Their classes, from 0 to K - 1.
    s, h
        As for `OrdinalSVM`.

    Returns
    -------
    replicas : numpy.ndarray
        The samples of each replica in turn, with K - 2 more columns.
    sides : numpy.ndarray
        +1 for a sample above its replica's boundary, and -1 below.

    Examples
    --------
    >>> replicas, sides = replicate(np.array([[5.0], [6.0], [7.0]]), np.arange(3), s=1)
    >>> replicas.tolist(), sides.tolist()
    ([[5.0, 0.0], [6.0, 0.0], [6.0, 1.0], [7.0, 1.0]], [-1, 1, -1, 1])
    """
    sides = _sides(codes, codes.max() + 1, s)
    replica, sample = np.nonzero(sides)
    return np.hstack([features[sample], h * np.eye(len(sides))[replica, 1:]]), sides[sides != 0]


def _sides(codes: np.ndarray, n_classes: int, s: int | None) -> np.ndarray:
    """Return each sample's side of each boundary, or 0 where it is too far away to take part."""
    offsets = codes - np.arange(n_classes - 1)[:, None] - 0.5
    return np.where(offsets > 0, 1, -1) * (abs(offsets) < (s or n_classes))
