"""What a model keeps of the samples that it knows: how they look, and a way to know them again."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from ordlib._plumbing.text import counted
from ordlib.matrix import Matrix
from ordlib.model.inputs import MOST_ABSENT, Inputs, gene_values
from ordlib.preprocess import LARGEST_LOGARITHM, row_blocks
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

#: The usual number of genes in a hash.
BLOCK = 8
#: A hash is kept only if guessing the values behind it takes some 2 ** LEAST_BITS trials.
LEAST_BITS = 40


@dataclass(frozen=True, kw_only=True)
class Norms:
    """The training samples' values, or a laboratory's references'.

    ``docs/grading.md`` lists the checks that rest on them. Two are statistical.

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
    def of(cls, values: np.ndarray, expected: np.ndarray, profile: Profile) -> Self:
        """Describe these samples. `expected` marks the genes that each sample's batch has."""
        moments = Moments.of(values)
        n_expected = expected.sum(1)
        described = n_expected > 0
        floors, ceilings = np.fmin.reduce(values), np.fmax.reduce(values)
        # A new sample leaves the range of one gene by chance, but not that of half of many.
        fewest_genes = min(n_expected[described], default=1)
        margins = 0.75 * (ceilings - floors) / np.sqrt(fewest_genes)
        # Logarithms are small beside raw intensities, but within a margin of them.
        floors = np.maximum(floors - margins, np.where(floors > 0, floors / 2, -np.inf))
        missing = (np.isnan(values) & expected).sum(1) / np.maximum(n_expected, 1)
        return cls(
            samples=len(values),
            means=moments.means,
            spreads=moments.deviations,
            floors=floors,
            ceilings=ceilings + margins,
            most_missing=float(np.clip(missing.max(), MOST_ABSENT, 0.5)),
            signed=bool(min((values < 0).sum(1)[described], default=0) >= 3),
            flat=bool(is_flat(values).any()),
            farthest=_farthest(values, moments, profile),
        )

    def anchored(self, everything: pd.DataFrame) -> Self:
        """Add a few high and steady genes, which show a change of scale that weak markers hide."""
        least, most = np.fmin.reduce(everything.to_numpy()), np.fmax.reduce(everything.to_numpy())
        steady = pd.Series(least, everything.columns)[least > 2 * (most - least)]
        highest = steady.nlargest(N_ANCHORS)
        floor = float(highest.min() / 2) if len(highest) else 0.0
        return replace(self, anchors=highest.index.tolist(), anchor_floor=floor)

    def sunk(self, matrix: Matrix) -> np.ndarray:
        """Tell which samples have three anchors or more, all at under half their usual value."""
        values = gene_values(matrix, pd.Series(self.anchors, self.anchors, dtype="str"))
        return ((values.count(axis=1) >= 3) & (values.max(axis=1) < self.anchor_floor)).to_numpy()

    def objection(
        self, values: np.ndarray, expected: np.ndarray, genes: np.ndarray, profile: Profile
    ) -> str:
        """Say why one sample cannot be graded; empty if it can."""
        if not expected.any():
            return ""
        distance = np.sqrt(_distances(np.square(self._z(values[None])), profile.weights)[0])
        values, floors, ceilings = values[expected], self.floors[expected], self.ceilings[expected]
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
            gene = genes[expected][np.nanargmax(excess)]
            return f"extreme value: '{gene}' is far beyond training"
        if distance**2 > self.farthest:
            return (
                f"unlike any known sample: its deciding genes lie {distance:.1f} standard "
                "deviations from their means"
            )
        return ""

    def silence(self, given: np.ndarray, values: np.ndarray) -> str:
        """Say how one sample lacks signal, from its values as given and as corrected."""
        if not self.flat and is_flat(given[None])[0]:
            return "no signal: every gene has the same value"
        # What an assay fails to detect gets one lowest value. The distance is capped, and so
        # misses that, however much those genes move the score.
        lowest = given == np.fmin.reduce(given, initial=np.inf)
        n_lost = (lowest & (self._z(values) < -CAP)).sum()
        if n_lost > max(1, MOST_LOST * np.isfinite(given).sum()):
            return f"no signal: {n_lost:,} genes that are always expressed were not detected"
        return ""

    def shifted(self, values: np.ndarray, rows: np.ndarray, profile: Profile) -> bool:
        """Tell whether these rows' mean is one that no mix of grades or of known kinds explains."""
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
        kinds = np.linalg.qr(profile.components[: used.sum() // 20, used].T)[0]
        gaps -= gaps @ kinds @ kinds.T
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


@dataclass(frozen=True, kw_only=True)
class Seen:
    """Hashes of a few blocks of each labelled sample's values. Any one block tells it again."""

    blocks: list[list[str]]
    digits: list[int]  # To which each block's values are rounded.
    symbols: dict[str, str]  # Of the genes in the blocks.
    hashes: np.ndarray

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        rows: np.ndarray,
        symbols: pd.Series | None,
        inputs: Inputs,
        profile: Profile,
    ) -> Self:
        """Hash some rows by the genes that weigh most in the model, and by some that vary most."""
        by_weight = [inputs.genes[at] for at in np.argsort(-abs(profile.weights), kind="stable")]
        leading = list(dict.fromkeys(filter(None, by_weight)))[: 8 * BLOCK]
        with np.errstate(invalid="ignore"):  # A feature that is not read may be infinite.
            spreads = pd.Series(Moments.of(table.to_numpy()).deviations, table.columns)
        varying = spreads.drop(leading).dropna().nlargest(2 * BLOCK).index.tolist()
        blocks, digits, hashes = [], [], [np.empty(0, np.uint64)]
        for chosen in filter(None, [leading, varying]):
            values = table[chosen].to_numpy()[rows]
            n_digits, parts, bits = _split_for_hashing(values)
            for part in parts:
                blocks.append([chosen[column] for column in part])
                digits.append(n_digits)
                safe = bits[:, part].sum(1) >= LEAST_BITS
                hashes.append(_hashes(blocks[-1], values[np.ix_(safe, part)], n_digits))
        known = {} if symbols is None else symbols.dropna()
        named = {gene: str(known.get(gene, gene)) for block in blocks for gene in block}
        return cls(
            blocks=blocks, digits=digits, symbols=named, hashes=np.unique(np.concatenate(hashes))
        )

    def among(self, matrix: Matrix) -> np.ndarray:
        """Tell for each sample whether it was seen, under whatever ids its genes now have."""
        table = gene_values(matrix, pd.Series(self.symbols, dtype="str"))
        seen = np.zeros(len(table), bool)
        for block, digits in zip(self.blocks, self.digits, strict=True):
            values = table.reindex(columns=block).to_numpy(float)
            seen |= np.isin(_hashes(block, values, digits), self.hashes)
        return seen

    def can_tell(self, matrix: Matrix) -> bool:
        """Tell whether the matrix has any gene by which samples are known."""
        return not gene_values(matrix, pd.Series(self.symbols, dtype="str")).empty


def _split_for_hashing(values: np.ndarray) -> tuple[int, list[np.ndarray], np.ndarray]:
    """Return the digits, the most blocks that are each too hard to guess, and each value's bits."""
    columns = np.arange(values.shape[1])
    for digits in (4, 10):  # Four survive a file that was saved again; ten may be all that will do.
        bits = _bits(values, digits)
        for n_blocks in range(-(-len(columns) // BLOCK), 0, -1):
            parts = np.array_split(columns, n_blocks)
            if all(np.quantile(bits[:, part].sum(1), 0.1) >= LEAST_BITS for part in parts):
                return digits, parts, bits
    # Some samples may still have enough, as where most values of the others are zero.
    return digits, [columns] if (bits.sum(1) >= LEAST_BITS).any() else [], bits


def _bits(values: np.ndarray, digits: int) -> np.ndarray:
    """Return the logarithm to base 2 of the trials that it takes to guess each value.

    That is its gene's spread over the step between its possible values, logged or not.
    """
    moments, least = Moments.of(values), np.fmin.reduce(values)
    size = np.fmax.reduce(abs(values), initial=1e-300).clip(max=abs(moments.means) + 1)
    steps = np.maximum(10 ** (np.floor(np.log10(size)) + 1 - digits), _rounding(values))
    unlogged = _rounding(np.exp2(values.clip(max=LARGEST_LOGARITHM)))
    logged = unlogged / np.exp2(moments.means.clip(0, LARGEST_LOGARITHM)) / np.log(2)
    steps = np.maximum(steps, np.where(least >= 0, logged, 0))
    bits = np.log2(np.fmax(4 * moments.deviations / steps, 1))
    undetected = (values == least) & ((values == least).sum(0) > 1)
    return np.where(np.isnan(values) | undetected, 0, bits)


def _rounding(values: np.ndarray) -> np.ndarray:
    """Return the step between each gene's values if they have four decimals or fewer, else 0."""
    steps = np.zeros(values.shape[1])
    for decimals in range(4, -1, -1):
        exact = np.isclose(values, values.round(decimals), 2e-7, 0, equal_nan=True)  # As float32.
        steps[exact.all(0)] = 10.0**-decimals
    return steps


def _hashes(genes: list[str], values: np.ndarray, digits: int) -> np.ndarray:
    """Return a hash of each row."""
    hashes = np.zeros(len(values), np.uint64)
    for row, sample in enumerate((values + 0.0).tolist()):
        cells = [f"{value:.{digits}g}" for value in sample]
        hashes[row] = int.from_bytes(hashlib.sha256(repr([genes, cells]).encode()).digest()[:8])
    return hashes
