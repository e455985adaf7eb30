"""The one route of new samples: `as_matrix`, then `on_scale`, then `Inputs.select`."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib import genes as gene_names
from ordlib import preprocess, readers
from ordlib._plumbing.text import counted, listing
from ordlib.cohort import Cohort, joining
from ordlib.matrix import Matrix, on_scale
from ordlib.notes import Note

#: The share of a model's genes that may be absent or missing, and so imputed.
MOST_ABSENT = 0.2
#: The share of the training reads that must be in the genes given, to tell a library's size.
LEAST_READS = 0.9
#: A library with less than this share of the reads of the smallest known one is not graded.
SHALLOW = 0.1
#: The transform of a pool whose studies each had their own.
MIXED = "mixed"


@dataclass(frozen=True)
class Library:
    """What a model of counts knows of whole libraries."""

    genes: list[str]  # Every gene that adds to a library's size.
    shares: np.ndarray  # Of the reads.
    least_depth: float  # The reads in the smallest library; 0 if they were not counts.

    @classmethod
    def of(cls, shares: pd.Series, depths: Any) -> Self:
        """Describe libraries by each gene's share of the reads, and each sample's number."""
        unknown = depths is None or is_per_million(np.asarray(depths)).any()
        least_depth = 0.0 if unknown else float(min(depths, default=0))
        return cls(shares.index.tolist(), shares.to_numpy(), least_depth)

    def find(self, matrix: Matrix, least_share: float) -> tuple[pd.Series, float]:
        """Return the features that were counted in training, and their share of the reads."""
        pairs = gene_names.match(self.genes, matrix.values.columns, None, matrix.symbols)
        share = float(self.shares[joining.names(self.genes).isin(pairs["gene"])].sum())
        if share < least_share:
            raise ValueError(
                f"The model takes counts per million, but the genes in {matrix.source} (named like "
                f"{listing(matrix.values.columns, 3)}) held only {share:.0%} of the reads in "
                "training. Give the counts of every gene, not only of those in `model.genes`. For "
                "another assay, use `model.adapt` with its `transform`."
            )
        return pairs["feature"], min(share, 1)

    def shallow(self, matrix: Matrix) -> tuple[np.ndarray, list[Note]]:
        """Tell which libraries have far fewer reads than any known one, and note any TPM."""
        if matrix.depths is None or not self.least_depth:
            return np.zeros(len(matrix.values), bool), []
        scaled = is_per_million(matrix.depths.to_numpy())
        shallow = ~scaled & (matrix.depths.to_numpy() < SHALLOW * self.least_depth)
        samples = matrix.values.index[scaled]
        sentence = (
            f"The values of {listing(samples, 5)} add up to a million, as TPM do, but the model "
            "was trained on counts. TPM are divided by each gene's length, which changes the "
            "calls. Give the counts, or adapt the model."
        )
        return shallow, [Note(sentence, "tpm-for-counts", True, samples)] if scaled.any() else []


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The genes that a model reads. ``docs/grading.md`` has the rules."""

    genes: list[str]  # One for each that the classifier needs; empty if this laboratory lacks it.
    symbols: list[str]
    signature: list[str]
    n_features: int  # Of a training matrix without names, which a new one must match; or 0.
    positional: bool  # Whether its features were only numbered.
    library: Library | None

    @classmethod
    def of(cls, cohort: Cohort, needed: np.ndarray, signature: np.ndarray) -> Self:
        """Describe these columns of the training cohort."""
        names = cohort.expression.columns
        return cls(
            genes=names[needed].tolist(),
            symbols=cohort.symbols.iloc[needed].tolist(),
            signature=names[signature].tolist(),
            n_features=len(names) if names.equals(joining.names(range(len(names)))) else 0,
            positional=gene_names.are_positions(names),
            library=None if cohort.library is None else Library.of(cohort.library, cohort.depths),
        )

    @property
    def named(self) -> pd.Series:
        """The symbol of each gene that is read, by id."""
        pairs = dict(zip(self.genes, self.symbols, strict=True))
        named = pd.Series(pairs, dtype="str", name="symbol").drop("", errors="ignore")
        return named.rename_axis("feature")

    def match(self, matrix: Matrix) -> tuple[pd.DataFrame, list[Note]]:
        """Pair the genes with the matrix's features, and say how unless all ids are the same."""
        named = self.named
        pairs = gene_names.match(named.index, matrix.values.columns, named, matrix.symbols)
        if (pairs["gene"] == pairs["feature"]).all():
            return pairs, []
        sentence = (
            f"Of the model's {counted(len(named), 'gene')}, these were found: "
            f"{gene_names.describe(pairs)}."
        )
        return pairs, [Note(sentence, "other-gene-ids", hazard=True)]

    def on_scale(self, matrix: Matrix, transform: str) -> Matrix:
        """Apply the transform. Counts are divided by the reads of the genes counted in training."""
        if transform != "log-cpm" or self.library is None:
            return on_scale(matrix, transform)
        features, share = self.library.find(matrix, LEAST_READS)
        columns = matrix.values.columns
        used = columns.isin(features) | columns.isin(self.match(matrix)[0]["feature"])
        matrix = on_scale(replace(matrix, values=matrix.values.loc[:, used]), transform, share)
        totals: Any = matrix.depths
        return replace(matrix, depths=totals.where(is_per_million(totals), totals / share))

    def select(self, matrix: Matrix, measured: np.ndarray) -> Matrix:
        """Return a column for each gene that is found. `measured` marks those that should be."""
        pairs, notes = self.match(matrix)
        wanted = pd.Index(self.genes)[measured].unique()
        leading = pd.Index(self.signature).intersection(wanted, sort=False)
        absent = leading.append(wanted).unique().difference(pairs["gene"], sort=False)
        if len(absent):
            lack = f"{len(absent):,} of the model's {counted(len(wanted), 'gene')}"
            names = listing(gene_names.labelled(self.named[absent]))
            most_of_signature = leading.isin(absent).sum() > len(leading) / 2
            if len(absent) > MOST_ABSENT * len(wanted) or most_of_signature:
                raise ValueError(
                    f"Too much is absent from {matrix.source}: {lack}, namely {names}. Its own "
                    f"features are named like {listing(matrix.values.columns, 3)}. Give the genes "
                    "in `model.genes` or, for another platform, use `model.adapt` first."
                )
            sentence = f"Absent from {matrix.source}, and imputed by training means: {lack}"
            notes.append(Note(f"{sentence} ({names}).", "absent-genes", hazard=True))
        return replace(matrix, values=_by_gene(matrix, pairs), notes=(*matrix.notes, *notes))


def as_matrix(source: Any, inputs: Inputs, **layout: str) -> Matrix:
    """Return a file, AnnData, Cohort, DataFrame, Series or array as numbers, samples in rows.

    The genes of `inputs` settle which way round a table is.
    """
    layout = {name: value for name, value in layout.items() if value}
    if isinstance(source, str | os.PathLike) or readers.is_anndata(source):
        ids = inputs.library.genes if inputs.library else inputs.named.index
        source = os.fspath(source) if isinstance(source, os.PathLike) else source
        matrix = readers.read_samples(source, ids, inputs.named.tolist(), **layout)
    elif layout:
        raise ValueError(f"{listing(layout)} is for reading a file, and none was given.")
    elif isinstance(source, Cohort):
        transforms = set(source.transforms.values()) or {source.transform}
        matrix = Matrix(
            source.expression,
            symbols=source.symbols,
            batches=source.strata,
            studies=source.studies,
            depths=source.depths,
            transform=transforms.pop() if len(transforms) == 1 else MIXED,
            source="the cohort",
        )
    else:
        matrix = Matrix(_table(source, inputs))
    samples = joining.sample_ids(matrix.values.index, matrix.source)
    if samples.empty:
        raise ValueError(f"There are no samples in {matrix.source}.")
    table = matrix.values.set_axis(samples).set_axis(joining.names(matrix.values.columns), axis=1)
    matrix = replace(matrix, values=table)
    table = table.loc[:, ~table.columns.isin(_text_columns(matrix, inputs))]
    values, features = preprocess.average_repeats(joining.numbers(table), table.columns)
    return replace(matrix, values=pd.DataFrame(values, samples, features, copy=False))


def gene_values(matrix: Matrix, symbols: pd.Series) -> pd.DataFrame:
    """Return a column for each of these genes (symbols by id) that the matrix has."""
    pairs = gene_names.match(symbols.index, matrix.values.columns, symbols, matrix.symbols)
    return _by_gene(matrix, pairs)


def is_per_million(totals: Any) -> Any:
    """Tell which samples' values add up to a million, as TPM do."""
    return abs(totals / 1e6 - 1) < 1e-3


def _by_gene(matrix: Matrix, pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the paired features under their genes' ids, with the probes of a gene averaged."""
    table = matrix.values[pairs["feature"]]
    joining.refuse_infinite(table.to_numpy(), table.index, table.columns)
    values, genes = preprocess.average_repeats(table.to_numpy(), pd.Index(pairs["gene"]))
    return pd.DataFrame(values, table.index, genes, copy=False)


def _text_columns(matrix: Matrix, inputs: Inputs) -> list[str]:
    """Return the columns that hold text. Text in one of the model's genes is refused."""
    errors = {}
    for position in np.flatnonzero([kind.kind not in "fiub" for kind in matrix.values.dtypes]):
        try:
            joining.numbers(matrix.values.iloc[:, [position]])
        except ValueError as error:
            errors[matrix.values.columns[position]] = error
    if errors:
        needed = [*inputs.match(matrix)[0]["feature"], *getattr(inputs.library, "genes", [])]
        for feature in errors.keys() & needed:
            raise errors[feature]
    return list(errors)


def _table(source: Any, inputs: Inputs) -> pd.DataFrame:
    """Return a DataFrame, Series or array as a table with samples in rows."""
    if isinstance(source, pd.Series):
        return source.to_frame().T
    if isinstance(source, pd.DataFrame):
        named, columns = inputs.named, joining.names(source.columns)
        if columns.isin(named.index).any():
            return source
        in_rows = gene_names.match(named.index, joining.names(source.index), named)
        in_columns = gene_names.match(named.index, columns, named)
        return source.T if len(in_rows) > len(in_columns) else source
    values = np.atleast_2d(source)
    remedy = "Give a DataFrame with the genes' names, or the path of a file."
    if not inputs.n_features:
        raise ValueError(f"The model matches genes by name, and an array has none. {remedy}")
    if values.shape[1:] != (inputs.n_features,):
        raise ValueError(
            f"The expression has shape {values.shape}, and the model was trained on "
            f"{counted(inputs.n_features, 'feature')}. {remedy}"
        )
    return pd.DataFrame(values, copy=False)
