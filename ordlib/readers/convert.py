"""From a table of cells to a matrix of numbers, with samples in rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, listing
from ordlib.cohort.joining import sample_ids
from ordlib.matrix import Matrix
from ordlib.notes import Note
from ordlib.readers import aside, orient, vocabulary
from ordlib.readers.aside import Axis
from ordlib.readers.ids import Column, are_repeated
from ordlib.readers.numbers import TEXT, UNDETECTED, is_number
from ordlib.readers.request import Request
from ordlib.readers.table import Table

_IS_LONG = (
    "seems to have a row for each gene in each sample. Make it a matrix, with a row for each gene "
    "and a column for each sample."
)


def convert(table: Table, request: Request, first_sample: int = 0) -> Matrix:
    """Return a table's values, and say what was set aside.

    A format that has genes in rows, and only samples from some column on, gives `first_sample`.
    """
    columns = orient.outer_columns(table, request, first_sample)
    if first_sample or orient.has_genes_in_rows(table, columns, request):
        return _genes_in_rows(table, columns, request, first_sample)
    return _genes_in_columns(table, columns, request)


def _genes_in_rows(table: Table, columns: list[Column], request: Request, first: int) -> Matrix:
    header = table.header
    ids = orient.gene_column(columns, request, table.name)
    if ids.heading in request.samples:
        raise ValueError(
            f"{table.name} has no column of gene names: '{ids.heading}' is a sample. Add one, or "
            "name it with gene_id."
        )
    declared = filter(None, header[first:]) if first else []
    samples = Axis(header, [*request.samples, *declared])
    described = [*range(first), *table.text_columns, *vocabulary.annotations(header)]
    samples.doubt(described, "annotation")
    _set_aside_ids(table, samples, columns, ids, request)
    may_be_long = len(samples.places) < 2 or any(map(vocabulary.names_samples, header))
    if may_be_long and are_repeated(ids.cells):
        raise ValueError(f"{table.name} {_IS_LONG}")
    genes = aside.genes_by_name(ids.cells, request, table.name, mixed=request.is_wide)
    genes.set_aside(request.asked_for(ids.cells, table.name), "own")
    matrix = _matrix(table, samples, genes, request, in_rows=True)
    return replace(matrix, symbols=orient.symbols(columns, ids))


def _genes_in_columns(table: Table, columns: list[Column], request: Request) -> Matrix:
    ids = orient.sample_column(columns, request, table.name)
    names = ids.cells if ids else [f"row {number}" for number in table.body.places]
    samples = Axis(names, request.samples)
    samples.doubt(vocabulary.annotations(names), "annotation")
    genes = aside.genes_by_name(table.header, request, table.name, mixed=True)
    worded = [at for at in table.text_columns if genes.aside.get(at) in (None, "clinical-features")]
    genes.set_aside(worded, "text-features")
    asked_for = request.asked_for(table.header, table.name)
    genes.set_aside(asked_for, "own")
    _set_aside_ids(table, genes, columns, ids, request)
    # A long table repeats its samples in one column, and its genes in another.
    repeated = [one for one in columns if one.place in worded or one.is_headed or one is ids]
    repeated = [one for one in repeated if one.place not in asked_for and are_repeated(one.cells)]
    names_genes = any(vocabulary.names_features(column.heading) for column in repeated)
    if len(repeated) > 1 and ids in [None, *repeated] and (names_genes or len(genes.places) < 2):
        raise ValueError(f"{table.name} {_IS_LONG}")
    return _matrix(table, samples, genes, request, in_rows=False)


def _set_aside_ids(
    table: Table, across: Axis, columns: list[Column], ids: Column | None, request: Request
) -> None:
    """Leave out the column of ids, and those that R and pandas add. The rest need headings."""
    across.doubt((column.place for column in columns if column.is_row_numbers), "own")
    if vocabulary.is_unnamed(table.header[0]):
        across.set_aside([0], "own")
    if ids is None:
        return
    across.set_aside([ids.place], "own")
    headed = ids.is_headed or vocabulary.is_unnamed(ids.heading) or request.sheet
    if not headed and len(across.ids) and all(map(is_number, across.ids)):
        raise ValueError(
            f"{table.name} seems to have no header: it begins with {listing(table.header, 3)}. "
            "Add one, or if that is the header, call its first column 'gene' or 'sample'."
        )


def _matrix(table: Table, samples: Axis, genes: Axis, request: Request, in_rows: bool) -> Matrix:
    """Return the matrix of what is left. What was set aside among the genes becomes its sheet."""
    values, faults = _values(table, samples, genes, request, in_rows)
    caveat = table.body.caveat
    if np.isnan(values).all():
        mend = "Check decimal, and give" if request.decimal else "Give"
        raise ValueError(
            f"{table.name} has no expression values: its columns are text, clinical or nameless. "
            f"{mend} the matrix first, and then the sample sheet.{caveat}"
        )
    ids = sample_ids(samples.ids, table.name)
    _refuse_text(table, samples, genes, faults == TEXT, in_rows)

    facts = genes.set_aside_as("own", "clinical-features", "text-features", "excluded-features")
    if in_rows:
        cells = [table.row(at) for at in facts]
        headings = [genes.names[at] for at in facts]
        sheet = pd.DataFrame(cells, headings, range(len(table.header)), "str").T
    else:
        sheet = table.frame(facts)

    notes = [Note(f"{table.name} has genes in {'rows' if in_rows else 'columns'}.", "layout")]
    notes += aside.about_genes(genes, table.name)
    notes += aside.about_undetected(faults == UNDETECTED, ids)
    if caveat and np.isnan(values).any():
        notes.append(Note(f"{table.name} has cells without a value.{caveat}", "empty-cells"))
    notes += aside.about_samples(samples, has_sheet=bool(request.sheet))
    if request.is_wide or (not in_rows and len(genes.aside) > 1 and not request.genes):
        notes += aside.about_strangers(values, genes)
    frame = pd.DataFrame(values, ids, genes.ids, copy=False)
    sheet = sheet.iloc[samples.places].set_axis(ids)
    return Matrix(frame, sheet=sheet, source=table.name, notes=tuple(notes))


def _values(
    table: Table, samples: Axis, genes: Axis, request: Request, in_rows: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values and their faults, and set aside what only its cells give away."""
    values = faults = np.empty((len(samples.places), len(genes.places)))
    if values.size and in_rows:
        values, faults = table.values(genes.places, samples.places, request.decimal)
        values, faults = values.T, faults.T
    elif values.size:
        values, faults = table.values(samples.places, genes.places, request.decimal)
    text = faults == TEXT
    odd = aside.odd_samples(samples, values, text, request)
    text[odd] = False
    wordy = aside.wordy_genes(genes, values, text)
    totals = aside.summaries(values.T)
    if not (odd.any() or wordy.any() or totals.any()):
        return values, faults
    places = genes.places
    genes.set_aside(places[wordy], "text-features")
    genes.set_aside(places[totals], "totals")
    samples.set_aside(samples.places[odd], "annotation")
    kept = np.ix_(~odd, ~(wordy | totals))
    return values[kept], faults[kept]


def _refuse_text(table: Table, samples: Axis, genes: Axis, text: np.ndarray, in_rows: bool) -> None:
    if not text.any():
        return
    sample, gene = np.unravel_index(text.argmax(), text.shape)
    row, column = samples.places[sample], genes.places[gene]
    if in_rows:
        row, column = column, row
    guilty = genes.ids[text.any(axis=0)]
    if aside.are_samples_to_blame(text):
        where = listing(samples.ids[text.any(axis=1)], 3)
        mend = f"({text.sum():,}, in {where}), or remove what is no sample"
    else:
        mend = f"({text.sum():,} in {counted(len(guilty), 'feature')})"
        if len(guilty) <= 20:
            mend += f', or leave the features out with exclude="{",".join(guilty)}"'
    raise ValueError(
        f"{table.body.where(row)}: {listing([table.row(row)[column]])} is not a number (sample "
        f"'{samples.ids[sample]}', feature '{genes.ids[gene]}'). Mend or empty such cells {mend}."
    )
