"""Reading another laboratory's reference samples: their gene ids, their scale, and which failed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import listing
from ordlib.cohort import Cohort, joining, quality
from ordlib.matrix import Matrix, on_scale
from ordlib.model.domain import is_flat
from ordlib.model.grader import Grader, taken_as
from ordlib.model.inputs import SHALLOW, Inputs, Library, as_matrix
from ordlib.notes import Note
from ordlib.protocol.adapting import FEWEST_TO_ADAPT
from ordlib.stats import Moments


class References(NamedTuple):
    """A laboratory's samples, and how a model reads more of them."""

    matrix: Matrix  # On a log scale, with all its features and what was found in reading it.
    inputs: Inputs
    values: np.ndarray  # Of the model's genes.
    usable: np.ndarray
    transforms: dict[str, str]  # By study; outside a pool, the one study is "".
    studies: np.ndarray  # The position of each sample's study among those.


def read_references(grader: Grader, source: Any, transform: Any, **layout: str) -> References:
    """Find the model's genes in the references, and put those on a log scale."""
    grader.refuse_without_profile()
    # A gene that an earlier laboratory lacked may be here, under its symbol.
    pairs = zip(grader.inputs.genes, grader.inputs.symbols, strict=True)
    inputs = replace(grader.inputs, genes=[gene or symbol for gene, symbol in pairs])
    matrix = as_matrix(source, inputs, **layout)
    refuse_few(len(matrix.values), f"The samples in {matrix.source}")
    matches, other_ids = inputs.match(matrix)
    if matches.empty and inputs.genes:
        raise ValueError(
            f"None of the model's genes is in {matrix.source}. The model's are named like "
            f"{listing(inputs.named.index, 3)}, and its own like "
            f"{listing(matrix.values.columns, 3)}. Name them by symbol, or read it as a Cohort "
            "with `annotation=`."
        )
    applied, scale_notes = _transform(grader, matrix, transform, isinstance(source, Cohort))
    matrix = on_scale(matrix, applied)

    studies = np.zeros(len(matrix.values), np.intp)
    transforms = {"": matrix.transform}
    if matrix.studies is not None:
        studies, names = matrix.studies.factorize()
        own = source.transforms if applied == "none" else {}
        transforms = {name: own.get(name, applied) for name in names}
    features = pd.Index(matches["feature"].unique())
    values = matrix.values.to_numpy()[:, matrix.values.columns.get_indexer(features)]
    joining.refuse_infinite(values, matrix.values.index, features)
    usable = _blank_the_unusable(values, matrix, studies)

    # Of several probes of a gene, the most variable is used.
    spreads = pd.Series(Moments.of(values).deviations, features)
    varying = matches.assign(spread=matches["feature"].map(spreads)).dropna()
    varying = varying.sort_values("spread", kind="stable")
    chosen = dict(zip(varying["gene"], varying["feature"], strict=True))
    inputs = replace(
        inputs,
        genes=[chosen.get(gene, "") for gene in inputs.genes],
        signature=[chosen[gene] for gene in inputs.signature if gene in chosen],
        library=_library(source, matrix, usable, applied),
    )
    table = pd.DataFrame(values, columns=features, copy=False).reindex(columns=inputs.genes)

    notes = [_naming_what_it_quotes(note) for note in matrix.notes]
    notes += [Note(note, note.code) for note in other_ids]  # They are no hazard here.
    matrix = replace(matrix, notes=(*notes, *scale_notes, *_cautions(matrix, usable, studies)))
    return References(matrix, inputs, table.to_numpy(), usable, transforms, studies)


def refuse_few(n_samples: int, whose: str) -> None:
    """Refuse too few references, which the message calls `whose`."""
    if n_samples < FEWEST_TO_ADAPT:
        raise ValueError(
            f"{whose} number only {n_samples}. Adapting takes at least {FEWEST_TO_ADAPT} reference "
            "samples, to learn each gene's usual level in a laboratory. A few dozen are better."
        )


def _naming_what_it_quotes(note: Note) -> Note:
    """Return a reader's note, marked so that no name in it is saved with the model."""
    return Note(note, note.code, note.hazard, note.samples or re.findall(r"'([^']+)'", note))


def _transform(
    grader: Grader, matrix: Matrix, asked: Any, is_cohort: bool
) -> tuple[str, list[Note]]:
    """Return the transform to apply to the references, with a note if it had to be chosen."""
    asked = None if asked in (None, "") else preprocess.transform_name(asked)
    if matrix.transform != "none":
        declared = (
            matrix.transform if matrix.studies is None else "none"
        )  # As a pool calls its own.
        if asked not in (None, matrix.transform, declared):
            raise ValueError(
                f"A Cohort is transformed already, and this one by '{matrix.transform}'. Read it "
                f"with transform='{asked}', or give its values as a DataFrame."
            )
        return "none", []
    if asked:
        return asked, []
    values = matrix.values.to_numpy()
    if not grader.batches or grader.batches[0].study:  # It has no one transform of its own.
        chosen = _apparent_transform(values, matrix.source)
        return chosen, [taken_as(chosen)]
    own = grader.batches[0].transform
    if own == "none":
        return own, []
    if preprocess.looks_logged(values).mean() > 0.5:
        if is_cohort:
            return "none", [taken_as("none")]
        raise ValueError(
            f"The values in {matrix.source} look like logarithms, and the model would apply {own} "
            "to them. Say how to put them on a log scale; for values that are on one, "
            "transform='none'."
        )
    if grader.inputs.library is not None:
        grader.inputs.library.find(matrix, least_share=0.5)
    return own, [taken_as(own)] if is_cohort else []


def _apparent_transform(values: np.ndarray, source: str) -> str:
    """Tell logarithms, counts and TPM apart, and ask about anything else."""
    if pd.Series(np.fmax.reduce(values, axis=1)).median() < preprocess.LARGEST_LOGARITHM:
        return "none"
    if preprocess.apparent_scale(values) == "counts":
        return "log-cpm"
    # TPM add up to a million, or to rather less where some genes were left out.
    low, high = np.quantile([np.nansum(row) for row in values], [0.1, 0.9])
    if low > 5e5 and high < 1.01e6:
        return "log2"
    raise ValueError(
        f"The values in {source} are not logarithms, and not plainly counts or TPM. Say what they "
        "are: transform='log2' for intensities, FPKM or TPM, or transform='log-cpm' for counts."
    )


def _library(source: Any, matrix: Matrix, usable: np.ndarray, applied: str) -> Library | None:
    """Describe the references' libraries, if they are counts."""
    if applied == "log-cpm":
        reads = sum(np.nan_to_num(np.exp2(row) - 1) for row in matrix.values.to_numpy())
        shares = pd.Series(reads / np.sum(reads), matrix.values.columns)
        return Library.of(shares, np.asarray(matrix.depths)[usable])
    if isinstance(source, Cohort) and source.library is not None:
        return Library.of(source.library, np.asarray(source.depths)[usable])
    return None


def _blank_the_unusable(values: np.ndarray, matrix: Matrix, studies: np.ndarray) -> np.ndarray:
    """Tell which samples can be used. In `values`, empty the others and a study's gaps."""
    batches = None if matrix.batches is None else matrix.batches.factorize()[0]
    usable = ~quality.outliers(matrix.values.to_numpy(), batches) & ~is_flat(values)
    if matrix.depths is not None:
        usable &= (matrix.depths > SHALLOW * matrix.depths.median()).to_numpy()
    for study in np.unique(studies):
        members = studies == study
        known = ~np.isnan(values)[members]
        # As in grading, a gene may lack values, but not most of them; and so may a sample.
        has_gene = known.sum(0) >= max(known.any(1).sum() / 2, 1)
        values[np.ix_(members, ~has_gene)] = np.nan
        usable[members] &= known[:, has_gene].sum(1) >= has_gene.sum() / 2
    values[~usable] = np.nan
    return usable


def _cautions(matrix: Matrix, usable: np.ndarray, studies: np.ndarray) -> Iterator[Note]:
    """Name the references that are left out, and batches that should not be adapted as one."""
    if not usable.all():
        samples = matrix.values.index[~usable]
        sentence = (
            f"Left out of the references: {listing(samples, 5)}. They have few reads, or values "
            "that are mostly missing, all the same or far from the others', as when an assay fails."
        )
        yield Note(sentence, "references-left-out", True, samples)
    if matrix.batches is None:
        return
    some_genes = matrix.values.iloc[:, :: max(1, matrix.values.shape[1] // 1000)]
    for study in np.unique(studies[usable]):
        rows = usable & (studies == study)
        share = _variance_between(some_genes[rows], matrix.batches[rows])
        # Chance moves the share by about sqrt(2 (batches - 1)) / samples.
        if share > 0.05 + np.sqrt(2 * (matrix.batches[rows].nunique() - 1)) / rows.sum():
            sentence = (
                f"The references' batches differ, and explain {share:.0%} of a gene's variance on "
                "average, but were adapted as one laboratory. That shifts each batch's calls. "
                "Adapt the model on each batch alone."
            )
            yield Note(sentence, "batches-differ", hazard=True)


def _variance_between(table: pd.DataFrame, batches: pd.Series) -> float:
    """Return the mean share of a gene's variance that lies between batches: the adjusted R^2."""
    by_batch = table.groupby(batches.to_numpy())
    freedom = (by_batch.count() - 1).clip(lower=0).sum()
    within = np.square(table - by_batch.transform("mean")).sum() / freedom
    return float((1 - within / table.var()).mean())
