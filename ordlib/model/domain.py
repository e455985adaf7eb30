"""A model's applicability domain: how known samples look, and whether new ones are like them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from ordlib._plumbing.text import counted
from ordlib.matrix import Matrix
from ordlib.model.inputs import MOST_ABSENT, gene_values
from ordlib.preprocess import row_blocks
from ordlib.protocol.adapting import Profile
from ordlib.stats import Moments

#: Standard deviations. A gene that is seldom expressed must not make a sample unlike by itself.
CAP = 5.0
#: A distance is never too far within so many of its standard deviations under chance.
CHANCE_DEVIATIONS = 8
#: The share of a sample's genes that may be undetected, though no known sample came near that.
MOST_LOST = 0.05
#: The fewest samples whose mean is tested, and the most that sharpen the test.
SMALLEST_BATCH, FULL_BATCH = 5, 20
N_ANCHORS = 8


@dataclass(frozen=True, kw_only=True)
class Domain:
    """The distribution of the training samples, or of a laboratory's references.

    ``docs/grading.md`` lists the checks that rest on it. Two are statistical.

    A sample is *unlike any known sample* by its distance: the mean of its squared z-scores, each
    capped at 25 and weighted by the square of the gene's effect. The limit is 1.5 times the
    farthest training sample's distance but at most 20, or 8 standard deviations above what chance
    gives, whichever is greater.

    *Another laboratory* shows in the samples' mean z-scores. Up to ten principal components of
    training are taken out of those (one for every 20 genes), and then the mix of grades that fits
    best, so that samples of one grade cause no warning. The remainder is divided by
    sqrt(1/n + 1/n_training), with n counted up to 20. The warning comes when its median size
    passes 1 + 2/sqrt(genes).
    """

    samples: int
    means: np.ndarray
    spreads: np.ndarray
    floors: np.ndarray
    ceilings: np.ndarray
    most_missing: float
    signed: bool  # Whether every sample had several negative values, as log ratios do.
    flat: bool  # Whether a sample had one value for all genes.
    farthest: float  # The greatest distance at which a sample is graded.
    anchors: list[str] = field(default_factory=list)  # Genes that are always high, read or not.
    anchor_floor: float = 0

    @classmethod
    def of(cls, values: np.ndarray, measured: np.ndarray, profile: Profile) -> Self:
        """Describe these samples. `measured` marks the genes of their batch, or of each one's."""
        moments = Moments.of(values)
        n_measured = np.broadcast_to(measured, values.shape).sum(1)
        has_genes = n_measured > 0
        floors, ceilings = np.fmin.reduce(values), np.fmax.reduce(values)
        # A new sample leaves the range of one gene by chance, but not that of half of many.
        fewest_genes = min(n_measured[has_genes], default=1)
        margins = 0.75 * (ceilings - floors) / np.sqrt(fewest_genes)
        # Logarithms are small beside raw intensities, but within a margin of them.
        floors = np.maximum(floors - margins, np.where(floors > 0, floors / 2, -np.inf))
        missing = (np.isnan(values) & measured).sum(1) / np.maximum(n_measured, 1)
        return cls(
            samples=len(values),
            means=moments.means,
            spreads=moments.deviations,
            floors=floors,
            ceilings=ceilings + margins,
            most_missing=float(np.clip(missing.max(), MOST_ABSENT, 0.5)),
            signed=bool(min((values < 0).sum(1)[has_genes], default=0) >= 3),
            flat=bool(is_flat(values).any()),
            farthest=_farthest(values, moments, profile),
        )

    def with_anchors(self, expression: pd.DataFrame) -> Self:
        """Add a few high and steady genes, which show a change of scale that weak markers hide."""
        least, most = np.fmin.reduce(expression.to_numpy()), np.fmax.reduce(expression.to_numpy())
        steady = pd.Series(least, expression.columns)[least > 2 * (most - least)]
        highest = steady.nlargest(N_ANCHORS)
        floor = float(highest.min() / 2) if len(highest) else 0.0
        return replace(self, anchors=highest.index.tolist(), anchor_floor=floor)

    def has_low_anchors(self, matrix: Matrix) -> np.ndarray:
        """Tell which samples have three anchors or more, all at under half their usual value."""
        values = gene_values(matrix, pd.Series(self.anchors, self.anchors, dtype="str"))
        return ((values.count(axis=1) >= 3) & (values.max(axis=1) < self.anchor_floor)).to_numpy()

    def why_outside(
        self, values: np.ndarray, measured: np.ndarray, genes: np.ndarray, profile: Profile
    ) -> str:
        """Say why one sample lies outside the domain; empty if it lies inside."""
        if not measured.any():
            return ""
        distance = _distances(np.square(self._z(values[None])), profile.weights)[0]
        values = values[measured]
        floors, ceilings = self.floors[measured], self.ceilings[measured]
        whole = counted(len(values), "gene")
        n_missing = np.isnan(values).sum()
        if n_missing > self.most_missing * len(values):
            return f"missing values: {n_missing:,} of the model's {whole}"
        n_above, n_below = (values > ceilings).sum(), (values < floors).sum()
        if n_above + n_below > (len(values) - n_missing) / 2:
            side = "above" if n_below == 0 else "below" if n_above == 0 else "outside"
            return (
                f"another scale: {n_above + n_below:,} of the model's {whole} {side} the "
                "training range"
            )
        if self.signed and not (values < 0).any():
            return "another scale: no negative value, where every training sample had several"
        low, high = floors.min(), ceilings.max()
        excess = np.maximum(values - high, low - values)
        if high > low and (excess > 3 * (high - low)).any():
            gene = genes[measured][np.nanargmax(excess)]
            return f"extreme value: '{gene}' is far beyond training"
        if distance > self.farthest:
            return (
                "unlike any known sample: the genes with most weight in the model lie "
                f"{np.sqrt(distance):.1f} standard deviations from their means"
            )
        return ""

    def why_no_signal(self, given: np.ndarray, corrected: np.ndarray) -> str:
        """Say how one sample lacks signal; empty if it has some."""
        if not self.flat and is_flat(given[None])[0]:
            return "no signal: every gene has the same value"
        # What an assay fails to detect gets one lowest value. The distance is capped, and so
        # misses that, however much those genes move the score.
        lowest = given == np.fmin.reduce(given, initial=np.inf)
        n_lost = (lowest & (self._z(corrected) < -CAP)).sum()
        if n_lost > max(1, MOST_LOST * np.isfinite(given).sum()):
            return f"no signal: {n_lost:,} genes that are always expressed were not detected"
        return ""

    def is_shifted(self, values: np.ndarray, rows: np.ndarray, profile: Profile) -> bool:
        """Tell whether these rows' mean is one that no mix of grades or of subtypes explains."""
        counts, sums = np.zeros((2, values.shape[1]))
        for block in row_blocks(len(rows), values.shape[1]):
            z = self._z(values[rows[block]]).clip(-CAP, CAP)
            counts += (~np.isnan(z)).sum(0)
            sums += np.nansum(z, 0)
        used = counts >= SMALLEST_BATCH
        if not used.any():
            return False
        gaps = profile.class_means[:, used] - sums[used] / counts[used]
        # Among few genes, the components would explain any shift at all.
        subtypes = np.linalg.qr(profile.components[: used.sum() // 20, used].T)[0]
        gaps -= gaps @ subtypes @ subtypes.T
        # The mix of grades that leaves least, by non-negative least squares.
        mix = nnls(np.vstack([gaps.T, np.ones(len(gaps))]), np.append(np.zeros(used.sum()), 1))[0]
        errors = np.sqrt(1 / np.minimum(counts[used], FULL_BATCH) + 1 / self.samples)
        # Chance gives a median of 0.67.
        return bool(np.median(abs(mix @ gaps / mix.sum()) / errors) > 1 + 2 / np.sqrt(used.sum()))

    def _z(self, values: np.ndarray) -> np.ndarray:
        return (values - self.means) / self.spreads


def is_flat(values: np.ndarray) -> np.ndarray:
    """Tell which samples have one value for all genes, as a failed assay does."""
    if values.shape[1] < 3:
        return np.zeros(len(values), bool)
    return np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)


def _distances(squares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the mean squared z-score of each sample, with genes counted as they decide."""
    shares = ~np.isnan(squares) * np.square(weights)
    total = np.nansum(shares * np.minimum(squares, CAP**2), axis=1)
    return total / np.maximum(shares.sum(1), np.finfo(float).tiny)


def _farthest(values: np.ndarray, moments: Moments, profile: Profile) -> float:
    """Return the distance that neither these samples nor chance come near."""
    n, known = len(values), 0.0
    for block in row_blocks(*values.shape):
        squares = np.square((values[block] - moments.means) / moments.deviations)
        # Externally studentised: against the other samples alone, as a new sample will be.
        squares *= n**2 * (n - 2) / (n - 1) / np.maximum((n - 1) ** 2 - n * squares, 1e-9)
        known = max(known, _distances(squares, profile.weights).max())
    # A distance is a quadratic form z'Wz of correlated normals, with a mean of 1 and a variance of
    # 2 trace((WC)^2). That is large where few genes decide, or many that move as one.
    shares = np.square(profile.weights * ~np.isnan(moments.deviations))
    shared = np.square(profile.components * shares @ profile.components.T).sum()
    separate = np.square(shares) @ np.maximum(1 - np.square(profile.components).sum(0) ** 2, 0)
    by_chance = 1 + CHANCE_DEVIATIONS * np.sqrt(2 * (shared + separate)) / (shares.sum() or 1)
    return float(max(min(1.5 * known, 0.8 * CAP**2), by_chance))
