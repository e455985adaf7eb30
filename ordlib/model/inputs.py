"""The genes that a model needs: finding them in new data, and putting them on its scale."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib import genes as gene_names
from ordlib import preprocess, readers
from ordlib._plumbing.text import counted, listing
from ordlib.cohort import Cohort, joining
from ordlib.cohort.findings import Finding
from ordlib.model.norms import MOST_ABSENT

#: The share of the training reads that must be in the genes given, to tell a library's size.
LEAST_READS = 0.9
#: A library with less than this share of the reads of the smallest known one is not graded.
SHALLOW = 0.1


@dataclass
class Samples:
    """New samples under their own gene ids, and what was found on the way."""

    table: pd.DataFrame
    source: str  # For messages.
    symbols: pd.Series | None = None
    batches: Any = None
    findings: list[Finding] = field(default_factory=list)
    depths: np.ndarray | None = None  # The reads in each library, once counts are transformed.

    def numbers(self, features: Sequence[str] | pd.Index) -> pd.DataFrame:
        """Return a checked copy of those of these features that are there, repeats averaged."""
        used = self.table.columns.isin(features)
        values = np.array(joining.numbers(self.table.loc[:, used]), order="C")
        joining.refuse_infinite(values, self.table.index, self.table.columns[used])
        values, names = preprocess.average_repeats(values, self.table.columns[used])
        return pd.DataFrame(values, self.table.index, names, copy=False)


@dataclass(frozen=True)
class Inputs:
    """What a model reads. ``docs/grading.md`` has the rules."""

    genes: list[str]  # One for each that the classifier needs; empty if this laboratory lacks it.
    symbols: list[str]
    signature: list[str]
    transform: str
    n_features: int  # Of a training matrix without names, which a new one must match; or 0.
    counted_genes: list[str]  # For "log-cpm": every gene that adds to a library's size.
    read_shares: np.ndarray
    least_depth: float = 0  # The reads in the smallest library; 0 if they were not counts.

    @classmethod
    def of(cls, cohort: Cohort, needed: np.ndarray, signature: np.ndarray) -> Self:
        """Describe these columns of the training cohort."""
        names = cohort.expression.columns
        return cls(
            names[needed].tolist(),
            cohort.symbols.iloc[needed].tolist(),
            names[signature].tolist(),
            cohort.transform,
            len(names) if names.equals(joining.names(range(len(names)))) else 0,
            *library(cohort.library, cohort.depths),
        )

    @property
    def named(self) -> pd.Series:
        """The symbol of each gene that is read, by id."""
        pairs = dict(zip(self.genes, self.symbols, strict=True))
        named = pd.Series(pairs, dtype="str", name="symbol").drop("", errors="ignore")
        return named.rename_axis("feature")

    def load(self, expression: Any, **layout: str) -> Samples:
        """Return whatever was given as a table with samples in rows."""
        if isinstance(expression, str | os.PathLike):
            ids, symbols = self.counted_genes or self.named.index, self.named.tolist()
            found = readers.read_samples(os.fspath(expression), ids, symbols, **layout)
            samples = Samples(found.expression, Path(expression).name, found.symbols)
            samples.findings += found.notes
        elif layout:
            raise ValueError(f"{listing(layout)} is for reading a file, and none was given.")
        elif isinstance(expression, Cohort):
            samples = Samples(
                expression.expression, "the cohort", expression.symbols, expression.batches
            )
            samples.depths = None if expression.depths is None else expression.depths.to_numpy()
        else:
            samples = Samples(self._table(expression), "the expression")
        ids = joining.sample_ids(samples.table.index, samples.source)
        if ids.empty:
            raise ValueError(f"There are no samples in {samples.source}.")
        features = joining.names(samples.table.columns)
        samples.table = samples.table.set_axis(ids).set_axis(features, axis=1)
        return samples

    def match(self, samples: Samples) -> pd.DataFrame:
        """Pair the genes with the samples' features, and note how unless all ids are the same."""
        named = self.named
        pairs = gene_names.match(named.index, samples.table.columns, named, samples.symbols)
        if (pairs["gene"] != pairs["feature"]).any():
            sentence = (
                f"Of the model's {counted(len(named), 'gene')}, these were found in "
                f"{samples.source}: {gene_names.describe(pairs)}."
            )
            samples.findings.append(Finding(sentence, hazard=True))
        return pairs

    def read(
        self, samples: Samples, expected: np.ndarray, ready: bool, also: Sequence[str] = ()
    ) -> pd.DataFrame:
        """Return those of the genes, and of `also`, that the samples have, on the model's scale.

        `expected` marks the genes that should be there, and `ready` samples need no transform.
        """
        pairs = self.match(samples)
        self._check_absent(np.array(self.genes, object)[expected], set(pairs["gene"]), samples)
        features = [*pairs["feature"], *also]
        if ready or self.transform != "log-cpm":
            table = samples.numbers(features)
            table = table if ready else preprocess.transform(table, self.transform)
        else:
            table = self._from_counts(samples, features)
        values, genes = table[pairs["feature"]].to_numpy(copy=True), pd.Index(pairs["gene"])
        values, genes = preprocess.average_repeats(values, genes)
        extra = table[table.columns.intersection(also).difference(genes)]
        return pd.concat([pd.DataFrame(values, table.index, genes), extra], axis=1)

    def shallow(self, samples: Samples) -> np.ndarray:
        """Tell which libraries have far fewer reads than any known one, and note any TPM."""
        if samples.depths is None or not self.least_depth:
            return np.zeros(len(samples.table), bool)
        if (scaled := _per_million(samples.depths)).any():
            sentence = (
                f"The values of {listing(samples.table.index[scaled], 5)} add up to a million, as "
                "TPM do, but the model was trained on counts. TPM are divided by each gene's "
                "length, which changes the calls. Give the counts, or adapt the model."
            )
            samples.findings.append(Finding(sentence, hazard=True))
        return ~scaled & (samples.depths < SHALLOW * self.least_depth)

    def library(self, samples: Samples) -> tuple[list[str], float]:
        """Return the samples' features that were counted in training, and their share of reads."""
        pairs = gene_names.match(self.counted_genes, samples.table.columns, None, samples.symbols)
        found = joining.names(self.counted_genes).isin(pairs["gene"])
        return pairs["feature"].tolist(), float(self.read_shares[found].sum())

    def _table(self, expression: Any) -> pd.DataFrame:
        if isinstance(expression, pd.Series):
            return expression.to_frame().T
        if isinstance(expression, pd.DataFrame):
            named, (rows, columns) = self.named, map(joining.names, expression.axes)
            turned = not columns.isin(named.index).any() and (
                len(gene_names.match(named.index, rows, named))
                > len(gene_names.match(named.index, columns, named))
            )
            return expression.T if turned else expression
        values = np.atleast_2d(expression)
        mend = "Give a DataFrame with the genes' names, or the path of a file."
        if not self.n_features:
            raise ValueError(f"The model matches genes by name, and an array has none. {mend}")
        if values.shape[1:] != (self.n_features,):
            raise ValueError(
                f"The expression has shape {values.shape}, and the model was trained on "
                f"{counted(self.n_features, 'feature')}. {mend}"
            )
        return pd.DataFrame(values, copy=False)

    def _check_absent(self, expected: np.ndarray, found: set[str], samples: Samples) -> None:
        wanted = set(expected)
        leading = [gene for gene in self.signature if gene in wanted]
        absent = [gene for gene in dict.fromkeys([*leading, *expected]) if gene not in found]
        if not absent:
            return
        lack = f"{len(absent):,} of the model's {counted(len(wanted), 'gene')}"
        names = listing(labelled(self.named[absent]))
        if len(absent) > MOST_ABSENT * len(wanted) or len(set(leading) - found) > len(leading) / 2:
            raise ValueError(
                f"Too much is absent from {samples.source}: {lack}, namely {names}. Its own "
                f"features are named like {listing(samples.table.columns, 3)}. Give the genes in "
                "`model.genes` or, for another platform, use `model.adapt` first."
            )
        sentence = f"Absent from {samples.source}, and imputed by training means: {lack} ({names})."
        samples.findings.append(Finding(sentence, hazard=True))

    def _from_counts(self, samples: Samples, features: list[str]) -> pd.DataFrame:
        counted_features, share = self.library(samples)
        if share < LEAST_READS:
            raise ValueError(
                f"The model takes counts per million, but the genes in {samples.source} held only "
                f"{share:.0%} of the reads in training. Give the counts of every gene, not only "
                "of those in `model.genes`; or use `model.adapt` for another assay."
            )
        return log_cpm(samples, samples.numbers(counted_features + features), share)


def log_cpm(samples: Samples, counts: pd.DataFrame, share: float = 1) -> pd.DataFrame:
    """Transform counts that hold this share of each library, and set the samples' depths."""
    values = counts.to_numpy()
    # Counts per million of logarithms are all middling, which no range would give away.
    logged = (np.fmax.reduce(values, axis=1) < 30) & (values % 1 > 0).any(axis=1)
    if logged.any():
        raise ValueError(
            f"The values of {listing(counts.index[logged], 5)} in {samples.source} look like "
            "logarithms. Give raw counts: the model applies log-cpm itself."
        )
    totals = np.nansum(values, axis=1)
    samples.depths = np.where(_per_million(totals), totals, totals / min(share, 1))
    # One more column stands for the reads of the genes that are absent, or of an empty library.
    whole = np.column_stack([values, totals * max(1 / share - 1, 0) + (totals == 0)])
    preprocess.transform_in_place(whole, "log-cpm", counts.index, counts.columns)
    whole[totals == 0] = np.nan
    return pd.DataFrame(whole[:, :-1], counts.index, counts.columns)


def library(shares: pd.Series | None, depths: Any) -> tuple[list[str], np.ndarray, float]:
    """Return the last three fields of `Inputs`."""
    if shares is None:
        return [], np.empty(0), 0.0
    unknown = depths is None or _per_million(np.asarray(depths)).any()
    return shares.index.tolist(), shares.to_numpy(), 0.0 if unknown else float(np.min(depths))


def labelled(symbols: pd.Series) -> list[str]:
    """Return each id with its symbol beside it, as in ``1389_at (MME)``."""
    return [str(gene) if gene == name else f"{gene} ({name})" for gene, name in symbols.items()]


def _per_million(depths: np.ndarray) -> np.ndarray:
    return abs(depths / 1e6 - 1) < 1e-3
