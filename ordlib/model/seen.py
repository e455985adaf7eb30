"""Knowing again the samples whose labels a model has seen, without their ids or values."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ordlib.protocol.adapting import moments

BLOCK = 8
ENOUGH = 4  # So many distinct values, to four digits, are not shared by chance.


@dataclass(frozen=True)
class Seen:
    """Hashes of a few blocks of each sample's values. Any one block gives a sample away."""

    blocks: list[list[str]]
    hashes: np.ndarray

    @property
    def genes(self) -> list[str]:
        """The genes of all blocks."""
        return [gene for block in self.blocks for gene in block]

    def plus(self, table: pd.DataFrame, genes: list[str], weights: np.ndarray) -> Self:
        """Add samples, by the genes that weigh most in the model and by some that vary most."""
        leading = [genes[at] for at in np.argsort(-abs(weights), kind="stable") if genes[at]]
        own = list(dict.fromkeys(leading))[: 8 * BLOCK]
        spreads = pd.Series(moments(table.to_numpy())[1], table.columns)
        others = spreads.drop(own).dropna().nlargest(2 * BLOCK).index.tolist()
        blocks, hashes = list(self.blocks), [self.hashes]
        for some in filter(None, [own, others]):
            for part in np.array_split(some, -(-len(some) // BLOCK)):
                found = _hashes(table[block := part.tolist()])
                if len(block) >= ENOUGH or len(set(found)) == len(found):
                    blocks.append(block)
                    hashes.append(found[found > 0])
        return type(self)(blocks, np.unique(np.concatenate(hashes)))

    def among(self, table: pd.DataFrame) -> np.ndarray:
        """Tell for each sample of a table whether it was seen."""
        seen = np.zeros(len(table), bool)
        for block in self.blocks:
            seen |= np.isin(_hashes(table.reindex(columns=block)), self.hashes)
        return seen


NONE = Seen([], np.empty(0, np.uint64))


def _hashes(block: pd.DataFrame) -> np.ndarray:
    """Return a hash of each row, or 0 for one that could be anybody's."""
    n_genes, hashes = block.shape[1], np.zeros(len(block), np.uint64)
    digits = 4 if n_genes >= ENOUGH else 10  # Few digits survive a file that was saved again.
    for row, values in enumerate(block.to_numpy() + 0.0):
        cells = [f"{value:.{digits}g}" for value in values]
        if len(set(cells) - {"nan"}) >= min(n_genes, ENOUGH):
            digest = hashlib.sha256(repr([list(block), cells]).encode()).digest()
            hashes[row] = int.from_bytes(digest[:8])
    return hashes
