"""Recognising the samples whose labels a model has seen, without keeping their ids or values."""

import hashlib
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ordlib.matrix import Matrix
from ordlib.model.grader import Grader
from ordlib.model.inputs import gene_values
from ordlib.preprocess import LARGEST_LOGARITHM
from ordlib.stats import Moments

#: The usual number of genes in a hash.
BLOCK = 8
#: A hash is kept only if guessing the values behind it takes some 2 ** LEAST_BITS trials.
LEAST_BITS = 40


@dataclass(frozen=True, kw_only=True)
class Hashes:
    """Hashes of a few blocks of each labelled sample's values. Any one block identifies it."""

    blocks: list[list[str]]
    digits: list[int]  # The significant digits to which each block's values are rounded.
    symbols: dict[str, str]  # Of the genes in the blocks.
    hashes: np.ndarray

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        rows: np.ndarray | slice,
        symbols: pd.Series | None,
        grader: Grader,
    ) -> Self:
        """Hash some rows by the genes that weigh most in the model, and by some that vary most."""
        order = np.argsort(-abs(grader.profile.weights), kind="stable")
        by_weight = pd.Index(grader.inputs.genes)[order].unique().drop("", errors="ignore")
        leading = by_weight[: 8 * BLOCK]
        with np.errstate(invalid="ignore"):  # A feature that is not read may be infinite.
            spreads = pd.Series(Moments.of(table.to_numpy()).deviations, table.columns)
        varying = spreads.drop(leading).dropna().nlargest(2 * BLOCK).index
        blocks, digits, hashes = [], [], [np.empty(0, np.uint64)]
        for genes in filter(len, [leading, varying]):
            values = table[genes].to_numpy()[rows]
            n_digits, parts, bits = _split_for_hashing(values)
            # Tables are often passed on with two decimals. That can only make a guess easier.
            rounded = values.round(2)
            rounded_bits = np.minimum(bits, _bits(rounded, n_digits))
            for part in parts:
                block = genes[part].tolist()
                blocks.append(block)
                digits.append(n_digits)
                for version, own_bits in [(values, bits), (rounded, rounded_bits)]:
                    safe = own_bits[:, part].sum(1) >= LEAST_BITS
                    hashes.append(_hashes(block, version[np.ix_(safe, part)], n_digits))
        known = {} if symbols is None else symbols.dropna()
        named = {gene: str(known.get(gene, gene)) for block in blocks for gene in block}
        distinct = np.unique(np.concatenate(hashes))
        return cls(blocks=blocks, digits=digits, symbols=named, hashes=distinct)

    def recognise(self, matrix: Matrix) -> np.ndarray:
        """Tell for each sample whether it was seen, under whatever ids its genes now have."""
        table = gene_values(matrix, pd.Series(self.symbols, dtype="str"))
        seen = np.zeros(len(table), bool)
        for block, digits in zip(self.blocks, self.digits, strict=True):
            values = table.reindex(columns=block).to_numpy(float)
            seen |= np.isin(_hashes(block, values, digits), self.hashes)
        return seen

    def can_recognise(self, matrix: Matrix) -> bool:
        """Tell whether the matrix has any gene by which samples are known."""
        return not gene_values(matrix, pd.Series(self.symbols, dtype="str")).empty


def _split_for_hashing(values: np.ndarray) -> tuple[int, list[np.ndarray], np.ndarray]:
    """Return the digits, the most blocks that are each too hard to guess, and each value's bits."""
    columns = np.arange(values.shape[1])
    for digits in (4, 10):  # Four survive a file that was saved again; ten may be all that will do.
        bits = _bits(values, digits)
        for n_blocks in range(math.ceil(len(columns) / BLOCK), 0, -1):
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
    for row, sample in enumerate((values + 0.0).tolist()):  # Adding 0 turns -0.0 into 0.0.
        cells = [f"{value:.{digits}g}" for value in sample]
        hashes[row] = int.from_bytes(hashlib.sha256(repr([genes, cells]).encode()).digest()[:8])
    return hashes
