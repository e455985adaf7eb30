"""From an oriented table to numbers, with samples in rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, listing
from ordlib.cohort import joining
from ordlib.cohort.findings import Finding
from ordlib.cohort.sheet import words
from ordlib.readers import features, vocabulary
from ordlib.readers.features import CLINICAL, NAMELESS, OWN, TOTALS, WORDS
from ordlib.readers.numbers import TEXT, UNDETECTED, is_number
from ordlib.readers.orient import Layout, Request
from ordlib.readers.table import Table

_NO_ID = {"", "NA", "N/A", "#N/A", "-", "---"}


class Samples(NamedTuple):
    """A file's samples.

    Attributes
    ----------
    expression : DataFrame
        Samples in rows, and genes in columns, each under the file's own id.
    symbols : Series or None
        The symbols that the file gives for its features, by id.
    notes : list of Finding
        What was set aside, and what to beware of.
    sheet : DataFrame
        The clinical values that stood among the genes, as text.
    """

    expression: pd.DataFrame
    symbols: pd.Series | None
    notes: list[Finding]
    sheet: pd.DataFrame


def convert(table: Table, layout: Layout, request: Request) -> Samples:
    """Return the table's values, and say what was set aside."""
    in_rows, row_ids = layout.genes_in_rows, _row_ids(table, layout, request)
    ids, names = (table.header, row_ids) if in_rows else (row_ids, table.header)

    # First by name, so that only numbers need converting. `samples` and `genes` are places.
    known = {*request.samples, *table.header[table.first_sample or len(table.header) :]} - {""}
    aside = {at for at in vocabulary.annotations(ids) if ids[at] not in known}
    reasons = features.ruled_out(names, request, bool(request.labels) or not in_rows, table.name)
    naming = {0} if vocabulary.is_unnamed(table.header[0]) else set()
    naming |= set() if layout.id_column is None else {layout.id_column}
    if in_rows:
        aside |= {*naming, *range(table.first_sample)}
        aside |= {at for at in table.text_columns if ids[at] not in known}
    else:
        reasons |= {at: WORDS for at in table.text_columns if reasons.get(at) in (None, CLINICAL)}
        reasons |= dict.fromkeys(naming, OWN)
    samples = np.delete(range(len(ids)), list(aside))
    genes = np.delete(range(len(names)), list(reasons))
    values = faults = np.empty((len(samples), len(genes)))
    if values.size:
        rows, columns = (genes, samples) if in_rows else (samples, genes)
        values, faults = table.values(rows.tolist(), columns.tolist(), request.decimal)
        values, faults = (values.T, faults.T) if in_rows else (values, faults)

    # Then by content. Without any number, words or a missing id mean units, remarks or the like.
    stray, measured = faults == TEXT, ~np.isnan(values)
    own_ids = pd.Index(ids, dtype="str")[samples]
    blank = ~measured.any(axis=1) & (stray.any(axis=1) | (own_ids == ""))
    is_sample = ~(blank | features.sums(values)) | own_ids.isin(known)
    stray[~is_sample] = False
    wordy, total = stray.any(axis=0), features.sums(values.T)
    if request.genes:  # What a model does not need cannot stand in its way.
        needed = {*request.genes, *request.symbols}
        wordy[wordy] = [names[at] not in needed for at in genes[wordy]]
    else:
        wordy[wordy] = stray[:, wordy].sum(axis=0) > measured[:, wordy].sum(axis=0)
    reasons |= dict.fromkeys(genes[wordy].tolist(), WORDS)
    reasons |= dict.fromkeys(genes[total].tolist(), TOTALS)
    aside |= set(samples[~is_sample].tolist())
    if not ((is_gene := ~(wordy | total)).all() and is_sample.all()):
        values, faults = (cells[np.ix_(is_sample, is_gene)] for cells in (values, faults))
        samples, genes = samples[is_sample], genes[is_gene]
    if not (values.size and measured.any()):
        mend = "Check decimal, and give" if request.decimal else "Give"
        raise ValueError(
            f"{table.name} has no expression values: its columns are text, clinical or nameless. "
            f"{mend} the matrix first, and then the sample sheet.{table.body.caveat}"
        )
    index = joining.sample_ids(own_ids[is_sample], table.name)
    expression = pd.DataFrame(values, index, pd.Index(names, dtype="str")[genes], copy=False)
    if (stray := faults == TEXT).any():
        sample, gene = np.unravel_index(stray.argmax(), stray.shape)
        row, column = (genes[gene], samples[sample]) if in_rows else (samples[sample], genes[gene])
        guilty = expression.columns[stray.any(axis=0)]
        raise ValueError(
            f"{table.body.where(row)}: {listing([table.row(row)[column]])} is not a number (sample "
            f"'{index[sample]}', feature '{names[genes[gene]]}'). Mend or empty such cells "
            f"({stray.sum():,} in {counted(len(guilty), 'feature')}), or leave the features out "
            f'with exclude="{",".join(guilty[:300])}".'
        )

    notes = [*table.notes, *features.about_genes(expression, names, reasons)]
    notes += _about_gaps(expression, faults, table)
    if beside := [at for at in sorted(aside) if ids[at] and not (in_rows and at in naming)]:
        # Among the samples and under no known name, it may be a sample that no sheet will miss.
        odd = {at for at in beside if at > samples[0]} - vocabulary.annotations(ids)
        sentence = f"Set aside as annotation: {listing(ids[at] for at in beside)}."
        notes.append(Finding(sentence, hazard=bool(odd) and not request.samples))
    if request.labels or (not in_rows and len(reasons) > 1 and not request.genes):
        notes += features.about_strangers(expression, genes, np.array(list(reasons), int))
    facts = sorted(at for at, reason in reasons.items() if reason not in (NAMELESS, TOTALS))
    if in_rows:
        cells = [table.row(at) for at in facts]
        sheet = pd.DataFrame(cells, [names[at] for at in facts], range(len(ids)), "str").T
    else:
        sheet = table.frame(facts)
    symbols = _symbols(table, sorted(aside - naming), row_ids) if in_rows else None
    return Samples(expression, symbols, notes, sheet.iloc[samples].set_axis(index))


def _row_ids(table: Table, layout: Layout, request: Request) -> list[str]:
    """Return the id of each row. A gene that has none takes its id in the next column."""
    if (at := layout.id_column) is None:
        return [f"row {place}" for place in table.body.places]
    corner, others = table.header[at], table.header[at + 1 :]
    if layout.genes_in_rows and corner and corner in request.samples:
        raise ValueError(
            f"{table.name} has no column of gene names: '{corner}' is a sample. Add one, or name "
            "it with gene_id."
        )
    headed = vocabulary.names_ids(corner) or vocabulary.is_unnamed(corner) or request.samples
    if not headed and others and all(map(is_number, others)):
        raise ValueError(
            f"{table.name} seems to have no header: it begins with {listing(table.header, 3)}. "
            "Add one, or if that is the header, call its first column 'gene' or 'sample'."
        )
    if not layout.genes_in_rows:
        return table.columns([at])[0]
    places = [at, *[at + 1] * any(map(vocabulary.names_features, others[:1]))]
    ids = [""] * len(table.body.lines)
    for place, cells in zip(places, table.columns(places), strict=True):
        # cBioPortal and others write 0 for each gene that has no Entrez id.
        zero = "entrez" in table.header[place].lower() or cells.count("0") > 1
        none = _NO_ID | {"0"} if zero else _NO_ID
        ids = [one or ("" if cell in none else cell) for one, cell in zip(ids, cells, strict=True)]
    if at:  # GENCODE lists some genes again on the Y chromosome, under their symbol, with no reads.
        firsts = zip(ids, table.columns([0])[0], strict=True)
        ids = [first if first.endswith("_PAR_Y") else one for one, first in firsts]
    named = list(filter(None, ids))
    long = len(table.header) - len({*table.text_columns, *places}) < 2
    long |= any(map(vocabulary.names_samples, table.header))
    if long and 0 < 2 * len(set(named)) <= len(named):
        raise ValueError(
            f"{table.name} lists its genes again and again, as if it had a row for each gene in "
            "each sample. Make it a matrix, with a column for each sample."
        )
    return ids


def _symbols(table: Table, aside: list[int], ids: list[str]) -> pd.Series | None:
    """Return the file's own symbols by id. GCT files often have them as the description."""
    places = [at for at in aside if vocabulary.names_symbols(table.header[at])]
    places += [at for at in aside if words(table.header[at]) == "description"]
    for cells in table.columns(places[:1]):
        symbols = pd.Series(cells, ids, dtype="str").drop("", errors="ignore")
        symbols = symbols[~(symbols.isin([*_NO_ID, "na"]) | symbols.index.duplicated())]
        if symbols[:200].str.contains(r"\w \w").mean() < 0.1:
            return symbols
    return None


def _about_gaps(expression: pd.DataFrame, faults: np.ndarray, table: Table) -> Iterator[Finding]:
    if (undetected := faults == UNDETECTED).any():
        yield Finding(
            f"Read as missing: {counted(undetected.sum(), 'cell')} such as 'Undetermined', in "
            f"{listing(expression.index[undetected.any(axis=1)])}. If they mean that little was "
            "expressed, put the detection limit in their place.",
            hazard=True,
        )
    if table.body.caveat and expression.isna().any(axis=None):
        yield Finding(f"{table.name} has cells without a value.{table.body.caveat}")
