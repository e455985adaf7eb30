"""What a model's genes usually look like, and whether new samples look so too."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from ordlib._plumbing.text import counted
from ordlib.protocol.adapting import Profile, moments

#: The share of a model's genes that may be absent or missing, and so imputed.
MOST_ABSENT = 0.2
#: Standard deviations. A gene that is seldom expressed must not make a sample unlike by itself.
CAP = 5.0
#: The fewest samples whose mean is tested, and the most that sharpen the test.
SMALLEST_BATCH, FULL_BATCH = 5, 20
N_ANCHORS = 8


@dataclass(frozen=True)
class Norms:
    """The training samples' values, or a laboratory's references'. See ``docs/grading.md``."""

    floors: np.ndarray
    ceilings: np.ndarray
    most_missing: float
    signed: bool  # Whether every sample had several negative values, as log ratios do.
    # Format 1 lacks the rest.
    samples: int = 0
    means: np.ndarray | None = None
    spreads: np.ndarray | None = None
    farthest: float = np.inf  # The greatest distance at which a sample is graded.
    flat: bool = True  # Whether a sample had one value for all genes.
    anchors: list[str] = field(default_factory=list)  # Genes that are always high, read or not.
    anchor_floor: float = 0

    @classmethod
    def of(cls, values: np.ndarray, expected: np.ndarray, profile: Profile) -> Self:
        """Describe these samples. `expected` marks the genes that a sample's laboratory has."""
        n, n_genes = len(values), np.maximum(expected.sum(-1), 1)
        floors, ceilings = np.fmin.reduce(values), np.fmax.reduce(values)
        # A new sample leaves the range of one gene by chance, but not that of half of many.
        margins = 0.75 * (ceilings - floors) / np.sqrt(n_genes.min())
        # Logarithms are small beside raw intensities, but within a margin of them.
        floors = np.maximum(floors - margins, np.where(floors > 0, floors / 2, -np.inf))
        worst = ((np.isnan(values) & expected).sum(1) / n_genes).max()
        means, spreads = moments(values)
        # Each sample's z-scores against the others alone, as a new sample's will be.
        squares = np.square((values - means) / spreads)
        room = np.maximum((n - 1) ** 2 - n * squares, 1e-9)
        distances = _distances(squares * n**2 * (n - 2) / (n - 1) / room, profile.weights)
        # Where few genes decide, or many that move as one, chance alone takes a sample far.
        shares = np.square(profile.weights * ~np.isnan(spreads))
        shared = profile.components * shares @ profile.components.T
        own = np.square(shares) @ np.maximum(1 - np.square(profile.components).sum(0) ** 2, 0)
        by_chance = 1 + 8 * np.sqrt(2 * (np.square(shared).sum() + own)) / (shares.sum() or 1)
        return cls(
            floors,
            ceilings + margins,
            most_missing=float(np.clip(worst, MOST_ABSENT, 0.5)),
            signed=bool((values < 0).sum(1).min() >= 3),
            samples=n,
            means=means,
            spreads=spreads,
            farthest=float(max(min(1.5 * distances.max(), 0.8 * CAP**2), by_chance)),
            flat=bool(is_flat(values).any()),
        )

    def anchored(self, everything: pd.DataFrame) -> Self:
        """Add a few high and steady genes, which show a change of scale that weak markers hide."""
        least, most = np.fmin.reduce(everything.to_numpy()), np.fmax.reduce(everything.to_numpy())
        steady = pd.Series(least, everything.columns)[least > 2 * (most - least)].nlargest(
            N_ANCHORS
        )
        floor = float(steady.min() / 2) if len(steady) else 0.0
        return replace(self, anchors=steady.index.tolist(), anchor_floor=floor)

    def sunk(self, table: pd.DataFrame) -> np.ndarray:
        """Tell which samples have three anchors or more, all at under half their usual value."""
        values = table.reindex(columns=self.anchors)
        return ((values.count(axis=1) >= 3) & (values.max(axis=1) < self.anchor_floor)).to_numpy()

    def objections(
        self, values: np.ndarray, expected: np.ndarray, genes: np.ndarray, profile: Profile | None
    ) -> np.ndarray:
        """Say why each sample cannot be graded; empty if it can."""
        rows = zip(values, expected, strict=True)
        said = [self._objection(*row, genes) if row[1].any() else "" for row in rows]
        reasons = np.array(said, object)
        if profile is not None:
            distances = _distances(np.square(self._z(values)), profile.weights)
            for row in np.flatnonzero((distances > self.farthest) & (reasons == "")):
                reasons[row] = (
                    f"unlike any known sample: its deciding genes lie "
                    f"{np.sqrt(distances[row]):.1f} standard deviations from their means"
                )
        return reasons

    def shifted(self, values: np.ndarray, profile: Profile) -> bool:
        """Tell whether a batch's mean is one that no mix of grades or of known kinds explains."""
        z = self._z(values).clip(-CAP, CAP)
        counts = (~np.isnan(z)).sum(0)
        if not (used := counts >= SMALLEST_BATCH).any():
            return False
        means = np.vstack([np.nanmean(z[:, used], axis=0), profile.class_means[:, used]])
        # Among few genes, the components would explain any shift at all.
        kinds = np.linalg.qr(profile.components[: used.sum() // 20, used].T)[0]
        means -= means @ kinds @ kinds.T
        gaps = (means[1:] - means[0]).T
        mix = nnls(np.vstack([gaps, np.ones(len(gaps.T))]), np.append(np.zeros(len(gaps)), 1))[0]
        errors = np.sqrt(1 / np.minimum(counts[used], FULL_BATCH) + 1 / self.samples)
        # Chance gives a median of 0.67.
        return bool(np.median(abs(gaps @ mix / mix.sum()) / errors) > 1 + 2 / np.sqrt(used.sum()))

    def _z(self, values: np.ndarray) -> np.ndarray:
        return (values - self.means) / self.spreads

    def _objection(self, row: np.ndarray, expected: np.ndarray, genes: np.ndarray) -> str:
        values, floors, ceilings = row[expected], self.floors[expected], self.ceilings[expected]
        n_missing, whole = int(np.isnan(values).sum()), counted(len(values), "gene")
        if n_missing > self.most_missing * len(values):
            return f"missing values: {n_missing:,} of the model's {whole}"
        n_above, n_below = int((values > ceilings).sum()), int((values < floors).sum())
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
            return (
                f"extreme value: '{genes[expected][np.nanargmax(excess)]}' is far beyond training"
            )
        return ""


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
