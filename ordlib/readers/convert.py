"""From a table of cells to a matrix of numbers, with samples in rows."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, listing, text
from ordlib.cohort import joining
from ordlib.cohort.sheet import conditions, matches
from ordlib.matrix import Matrix
from ordlib.notes import Note
from ordlib.readers import aside, orient, vocabulary
from ordlib.readers.aside import Axis
from ordlib.readers.features import name_features
from ordlib.readers.ids import Column, are_repeated
from ordlib.readers.numbers import TEXT, UNDETECTED, is_number
from ordlib.readers.request import Request
from ordlib.readers.table import Table


class _Layout(NamedTuple):
    """A table's two axes, less what names rule out. `sure` are names that are samples."""

    genes_in_rows: bool
    samples: Axis
    genes: Axis
    sure: Collection[str]
    symbols: pd.Series | None = None


def convert(table: Table, request: Request, first_sample: int = 0) -> Matrix:
    """Return a table's values, and say what was set aside.

    A format that has genes in rows, and only samples from some column on, gives `first_sample`.
    """
    columns = table.outer_columns([request.gene_id, request.sample_id], first_sample)
    if first_sample or orient.has_genes_in_rows(table, columns, request):
        layout = _genes_in_rows(table, columns, request, first_sample)
    else:
        layout = _genes_in_columns(table, columns, request)

    # What names rule out is gone already, so that only numbers need converting.
    in_rows, samples, genes = layout.genes_in_rows, layout.samples, layout.genes
    values = faults = np.empty((len(samples.places), len(genes.places)))
    if values.size and in_rows:
        values, faults = table.values(genes.places, samples.places, request.decimal)
        values, faults = values.T, faults.T
    elif values.size:
        values, faults = table.values(samples.places, genes.places, request.decimal)
    layout, values, faults = _by_content(layout, values, faults, request)
    samples, genes = layout.samples, layout.genes
    if np.isnan(values).all():
        mend = "Check decimal, and give" if request.decimal else "Give"
        raise ValueError(
            f"{table.name} has no expression values: its columns are text, clinical or nameless. "
            f"{mend} the matrix first, and then the sample sheet.{table.caveat}"
        )
    ids = joining.sample_ids(samples.ids, table.name)
    _refuse_text(table, layout, faults == TEXT)

    useless = ("nameless-features", "totals")
    facts = [at for at, reason in sorted(genes.aside.items()) if reason not in useless]
    if in_rows:
        cells = [table.row(at) for at in facts]
        headings = [genes.names[at] for at in facts]
        sheet = pd.DataFrame(cells, headings, range(len(table.header)), "str").T
    else:
        sheet = table.frame(facts)
    return Matrix(
        pd.DataFrame(values, ids, genes.ids, copy=False),
        layout.symbols,
        sheet.iloc[samples.places].set_axis(ids),
        source=table.name,
        notes=tuple(_notes(table, layout, values, faults, request)),
    )


def _genes_in_rows(table: Table, columns: list[Column], request: Request, first: int) -> _Layout:
    header = table.header
    features = name_features(columns, request, table.name)
    corner = header[features.place]
    if corner in request.samples:
        raise ValueError(
            f"{table.name} has no column of gene names: '{corner}' is a sample. Add one, or name "
            "it with gene_id."
        )
    sure = {*request.samples, *(header[first:] if first else ())} - {""}
    described = {*range(first), *table.text_columns, *vocabulary.annotations(header)}
    described = {at for at in described if header[at] not in sure}
    samples = Axis(header).set_aside(described, "annotation")
    samples = samples.set_aside(_naming(columns, features.place, sure), "own")
    _refuse_headless(table, corner, samples, request)
    if are_repeated(features.ids):
        _refuse_long(table, len(samples.places) < 2 or any(map(vocabulary.names_samples, header)))
    genes = aside.genes_by_name(features.ids, request, table.name, mixed=request.is_wide)
    genes = genes.set_aside(_asked_for(features.ids, table, request), "own")
    return _Layout(True, samples, genes, sure, features.symbols)


def _genes_in_columns(table: Table, columns: list[Column], request: Request) -> _Layout:
    header = table.header
    chosen = orient.sample_column(columns, request, table.name)
    ids = chosen.cells if chosen else [f"row {number}" for number in table.row_numbers]
    described = (at for at in vocabulary.annotations(ids) if ids[at] not in request.samples)
    samples = Axis(ids).set_aside(described, "annotation")
    genes = aside.genes_by_name(header, request, table.name, mixed=True)
    worded = [at for at in table.text_columns if genes.aside.get(at) in (None, "clinical-features")]
    genes = genes.set_aside(worded, "text-features")
    asked_for = _asked_for(header, table, request)
    genes = genes.set_aside(asked_for, "own")
    genes = genes.set_aside(_naming(columns, chosen.place if chosen else None, ()), "own")
    if chosen:
        _refuse_headless(table, chosen.heading, genes, request)
    repeated = [one for one in columns if one.place in worded or one.is_headed or one is chosen]
    repeated = [one for one in repeated if one.place not in asked_for and are_repeated(one.cells)]
    if len(repeated) > 1 and chosen in [None, *repeated]:
        named = any(vocabulary.names_features(column.heading) for column in repeated)
        _refuse_long(table, named or len(genes.places) < 2)
    return _Layout(False, samples, genes, request.samples)


def _naming(columns: list[Column], chosen: int | None, sure: Collection[str]) -> list[int]:
    """Return the places of the column of ids, and of those that R and pandas add beside it."""
    return [
        column.place
        for column in columns
        if column.place == chosen
        or (column.place == 0 and vocabulary.is_unnamed(column.heading))
        or (column.is_row_numbers and column.heading not in sure)
    ]


def _asked_for(names: list[str], table: Table, request: Request) -> list[int]:
    """Return where the label and the like stand among would-be genes, if no other file has them."""
    if not request.labels or (request.sheet and request.sheet.name != table.name):
        return []
    # A name with two commas is one label if the table has it, and otherwise T, N and M.
    labels = request.labels[:1] if matches(names, request.labels[0]) else request.labels
    kept_by = [text(name) for name, _, _ in conditions(names, request.keep)]
    return [at for name in [*labels, *request.facts, *kept_by] for at in matches(names, name)]


def _refuse_headless(table: Table, corner: str, across: Axis, request: Request) -> None:
    headed = vocabulary.names_ids(corner) or vocabulary.is_unnamed(corner) or request.sheet
    if not headed and len(across.ids) and all(map(is_number, across.ids)):
        raise ValueError(
            f"{table.name} seems to have no header: it begins with {listing(table.header, 3)}. "
            "Add one, or if that is the header, call its first column 'gene' or 'sample'."
        )


def _refuse_long(table: Table, is_long: bool) -> None:
    if is_long:
        raise ValueError(
            f"{table.name} seems to have a row for each gene in each sample. Make it a matrix, "
            "with a row for each gene and a column for each sample."
        )


def _by_content(
    layout: _Layout, values: np.ndarray, faults: np.ndarray, request: Request
) -> tuple[_Layout, np.ndarray, np.ndarray]:
    """Set aside units, remarks, totals and the like, which only their cells give away."""
    samples, genes = layout.samples, layout.genes
    stray, measured = faults == TEXT, ~np.isnan(values)
    has_text = stray.any(axis=1)
    empty = ~measured.any(axis=1)
    # An empty column is a sample that failed, unless it stands among the annotations in front.
    first = samples.places[~empty].min(initial=len(samples.names))
    in_front = samples.places < max((at for at in samples.aside if at < first), default=0)
    odd = empty & (has_text | in_front | (samples.ids == ""))
    odd |= aside.summaries(values, means=True)
    if request.samples and has_text.any():
        odd |= has_text & ~samples.ids.isin(joining.related(samples.ids[has_text], request.samples))
    odd &= ~samples.ids.isin(layout.sure)
    stray[odd] = False

    wordy = stray.any(axis=0)
    if request.genes and not _samples_to_blame(stray):
        # What a model does not need cannot stand in its way.
        wordy &= ~genes.ids.isin([*request.genes, *request.symbols])
    else:
        wordy[wordy] = stray[:, wordy].sum(axis=0) > measured[:, wordy].sum(axis=0)
    totals = aside.summaries(values.T)
    if not (odd.any() or wordy.any() or totals.any()):
        return layout, values, faults
    left = genes.set_aside(genes.places[wordy], "text-features")
    left = left.set_aside(genes.places[totals], "totals")
    samples = samples.set_aside(samples.places[odd], "annotation")
    kept = np.ix_(~odd, ~(wordy | totals))
    return layout._replace(samples=samples, genes=left), values[kept], faults[kept]


def _samples_to_blame(stray: np.ndarray) -> bool:
    """Tell whether the cells of text are in a few would-be samples, rather than in a few genes."""
    return bool(stray.any(axis=0).sum() > 3 * stray.any(axis=1).sum())


def _refuse_text(table: Table, layout: _Layout, stray: np.ndarray) -> None:
    if not stray.any():
        return
    samples, genes = layout.samples, layout.genes
    sample, gene = np.unravel_index(stray.argmax(), stray.shape)
    row, column = samples.places[sample], genes.places[gene]
    if layout.genes_in_rows:
        row, column = column, row
    guilty = genes.ids[stray.any(axis=0)]
    if _samples_to_blame(stray):
        where = listing(samples.ids[stray.any(axis=1)], 3)
        mend = f"({stray.sum():,}, in {where}), or remove what is no sample"
    else:
        mend = f"({stray.sum():,} in {counted(len(guilty), 'feature')})"
        if len(guilty) <= 20:
            mend += f', or leave the features out with exclude="{",".join(guilty)}"'
    raise ValueError(
        f"{table.where(row)}: {listing([table.row(row)[column]])} is not a number (sample "
        f"'{samples.ids[sample]}', feature '{genes.ids[gene]}'). Mend or empty such cells {mend}."
    )


def _notes(
    table: Table, layout: _Layout, values: np.ndarray, faults: np.ndarray, request: Request
) -> Iterator[Note]:
    in_rows, samples, genes = layout.genes_in_rows, layout.samples, layout.genes
    yield Note(f"{table.name} has genes in {'rows' if in_rows else 'columns'}.", "layout")
    yield from aside.about_genes(genes, table.name)
    yield from aside.about_undetected(faults == UNDETECTED, samples.ids.tolist())
    if table.caveat and np.isnan(values).any():
        yield Note(f"{table.name} has cells without a value.{table.caveat}", "empty-cells")
    listed = [at for at, why in sorted(samples.aside.items()) if why != "own" and samples.names[at]]
    if listed:
        # Among the samples and under no known name, it may be a sample that no sheet will miss.
        known = vocabulary.annotations(samples.names)
        odd = any(at > samples.places[0] and at not in known for at in listed)
        sentence = f"Set aside as annotation: {listing(samples.names[at] for at in listed)}."
        yield Note(sentence, "annotation", hazard=odd and not request.sheet)
    if request.is_wide or (not in_rows and len(genes.aside) > 1 and not request.genes):
        yield from aside.about_strangers(values, genes)
