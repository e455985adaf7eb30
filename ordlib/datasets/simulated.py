"""Simulated cohorts with ordered classes, labelled 1, 2, 3 and so on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordlib.cohort import Cohort

__all__ = ["expression_like", "gaussian_classes", "synthetic_1", "synthetic_2"]

_GENES_PER_MODULE = 50


def gaussian_classes(
    means: Sequence[ArrayLike], spread: float, per_class: int = 500, seed: int = 0
) -> Cohort:
    """Draw equally many samples of each class from round Gaussian clouds.

    Parameters
    ----------
    means : sequence
        An entry per class, lowest class first: one point, or several. The samples of a class
        are dealt to its points in turn, so a point that is listed twice gets twice the share.
    spread : float
        The standard deviation of every feature around its point.
    per_class : int
        The number of samples in each class.
    seed : int
        The same seed gives the same cohort.

    Returns
    -------
    Cohort
        Features are named f1, f2 and so on.

    Examples
    --------
    The second class has two subtypes:

    >>> cohort = gaussian_classes([(0, 0), [(1, 3), (1, -3)]], spread=0.5, per_class=10)
    >>> cohort.expression.shape
    (20, 2)
    """
    centres = [np.atleast_2d(np.asarray(points, dtype=float)) for points in means]
    if len({points.shape[1:] for points in centres}) != 1 or centres[0].ndim != 2:
        raise ValueError("Give each class a point or a list of points, all of the same length.")
    if not spread > 0:
        raise ValueError(f"spread is a standard deviation and must be above 0, not {spread}.")
    codes = _codes([per_class] * len(centres))
    located = np.vstack([points[np.arange(per_class) % len(points)] for points in centres])
    values = np.random.default_rng(seed).normal(located, spread)
    return _cohort(values, codes, [f"f{number + 1}" for number in range(values.shape[1])])


def synthetic_1(per_class: int = 500, seed: int = 0) -> Cohort:
    """Draw Synthetic I (Pfeiffer, supplement 2.4), whose classes 1 and 5 coincide.

    Classes 1 to 4 climb the diagonal from (5, 5) to (8, 8), with a standard deviation of 1.5.

    Examples
    --------
    >>> synthetic_1().expression.shape
    (2500, 2)
    """
    return gaussian_classes([(5, 5), (6, 6), (7, 7), (8, 8), (5, 5)], 1.5, per_class, seed)


def synthetic_2(per_class: int = 500, seed: int = 0) -> Cohort:
    """Draw Synthetic II (Pfeiffer, supplement 2.4): f1 rises with the class, and f2 zigzags."""
    return gaussian_classes([(2, 5), (2.5, 4), (3, 5.5), (3.5, 4), (4, 5)], 0.5, per_class, seed)


def expression_like(
    class_counts: Sequence[int],
    n_features: int,
    n_informative: int | None = None,
    effect: float = 1.0,
    seed: int = 0,
) -> Cohort:
    """Simulate log expression that is about as hard to grade as a real cohort.

    Each sample has two hidden scores, which vary within a class as tumours of one grade do.
    One rises with the class. The other sets the middle of the scale apart from both ends. Genes
    see a class only through these scores, so no number of genes or samples makes grading easy.

    Parameters
    ----------
    class_counts : sequence of int
        The number of samples in each class, lowest class first.
    n_features : int
        The number of genes.
    n_informative : int, optional
        The number of genes that follow a hidden score, upwards or downwards: a quarter of them
        the second score, and the others the first. By default 100, or a tenth of the genes if
        that is fewer. A fifth of the remaining genes form correlated modules that are unrelated
        to the class, and the rest are independent noise.
    effect : float
        The step of the first score between neighbouring classes, in standard deviations within
        a class. The second score spans half a step. At 0 no gene is related to the class.
    seed : int
        The same seed gives the same cohort. Another seed also gives other genes.

    Returns
    -------
    Cohort
        The genes are in random order. Each name starts with the gene's role: ``monotone``,
        ``peaked``, ``module`` or ``noise``.

    Examples
    --------
    >>> cohort = expression_like([20, 30, 10], n_features=400)
    >>> cohort.expression.filter(like="monotone").shape
    (60, 30)
    """
    if n_features < 1:
        raise ValueError(f"n_features must be at least 1, not {n_features}.")
    if n_informative is None:
        n_informative = min(100, max(1, n_features // 10))
    if not 0 <= n_informative <= n_features:
        raise ValueError(f"n_informative must be from 0 to {n_features}, not {n_informative}.")
    codes = _codes(class_counts)
    generator = np.random.default_rng(seed)

    n_peaked = n_informative // 4
    n_in_modules = (n_features - n_informative) // 5
    sizes = {
        "monotone": n_informative - n_peaked,
        "peaked": n_peaked,
        "module": n_in_modules,
        "noise": n_features - n_informative - n_in_modules,
    }
    roles = generator.permutation(np.repeat(list(sizes), list(sizes.values())))
    followed = (roles == "peaked").astype(int)
    followed[roles == "module"] = 2 + np.arange(n_in_modules) // _GENES_PER_MODULE

    scores = generator.standard_normal((len(codes), max(2, followed.max() + 1)))
    middle = codes.max() / 2
    scores[:, 0] += effect * (codes - middle)
    scores[:, 1] += effect * np.abs(codes / middle - 1) / 2

    correlation = generator.uniform(0.3, 0.8, n_features) * generator.choice([-1, 1], n_features)
    correlation[roles == "noise"] = 0
    spread = generator.lognormal(-0.7, 0.4, n_features)
    baseline = generator.normal(8, 1.5, n_features)
    loading = spread * correlation

    values = generator.standard_normal((len(codes), n_features))
    values *= spread * np.sqrt(1 - correlation**2)
    # Sample by sample, so that no second matrix of this size is ever held.
    for sample, sample_scores in zip(values, scores, strict=True):
        sample += baseline + loading * sample_scores[followed]
    return _cohort(values, codes, [f"{role}_{n}" for n, role in enumerate(roles.tolist(), 1)])


def _codes(class_counts: Sequence[int]) -> np.ndarray:
    if len(class_counts) < 2 or min(class_counts) < 1:
        raise ValueError(
            f"Ask for two or more classes with samples in each, not for {list(class_counts)}."
        )
    return np.repeat(np.arange(len(class_counts)), class_counts)


def _cohort(values: np.ndarray, codes: np.ndarray, features: list[str]) -> Cohort:
    samples = [f"sample_{number + 1}" for number in range(len(codes))]
    expression = pd.DataFrame(values, index=samples, columns=features, copy=False)
    return Cohort(expression, codes + 1, order=list(range(1, codes.max() + 2)))
