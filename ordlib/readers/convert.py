"""From an oriented table to numbers: which rows and columns are samples, and which are genes."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, listing
from ordlib.cohort import joining
from ordlib.cohort.findings import Finding
from ordlib.readers import vocabulary
from ordlib.readers.numbers import TEXT, UNDETECTED, is_number
from ordlib.readers.orient import Layout, Request
from ordlib.readers.table import Table
from ordlib.readers.vocabulary import matches

_NO_ID = {"", "NA", "N/A", "#N/A", "-", "---"}
_MONTH = r"(?i:f[eé][bv]|m[aä]?r|a[bpv]r|se[pt]|o[cktu]t|nov|d[eéi][cz])[^\W\d]*\.?"
_DATE = re.compile(
    rf"\d\d?\W\W?{_MONTH}(\W\d+)?|(?![A-Z]{{2}}){_MONTH}[ -]\d\d"
    r"|\d{1,4}([-/.])\d\d?\2\d{1,4}( .*)?"
)
_EDGE = 30
# Why a row or column is no gene. Those that describe the samples go into the sheet.
_OWN, _EXCLUDED, _WORDS = "", "on request", "as they hold text"
_CLINICAL = "as their names are clinical (rename any that is a gene)"
_NAMELESS, _TOTALS = "for want of a name", "as they are totals"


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
    """Return the table's values with samples in rows, and say what was set aside."""
    in_rows, row_ids = layout.genes_in_rows, _row_ids(table, layout, request)
    ids, names = (table.header, row_ids) if in_rows else (row_ids, table.header)
    known = {*request.samples, *table.header[table.first_sample or len(table.header) :]} - {""}
    located = any(name.lower().startswith(("chr", "seqnames")) for name in ids)
    annotations = {
        at
        for at, name in enumerate(ids)
        if (
            name not in known
            and (vocabulary.is_total(name) or vocabulary.is_annotation(name, located))
        )
    }
    reasons = _reasons(names, request, mixed=bool(request.labels) or not in_rows, file=table.name)
    naming = {layout.id_column, *[0] * vocabulary.is_unnamed(table.header[0])} - {None}
    if in_rows:
        annotations |= {*naming, *range(table.first_sample)}
        annotations |= {at for at in table.text_columns if ids[at] not in known}
    else:
        reasons |= {at: _WORDS for at in table.text_columns if reasons.get(at) in (None, _CLINICAL)}
        reasons |= dict.fromkeys(naming, _OWN)
    samples = np.array([at for at in range(len(ids)) if at not in annotations], int)
    genes = np.array([at for at in range(len(names)) if at not in reasons], int)

    values = faults = np.empty((len(samples), len(genes)))
    if values.size:
        rows, columns = (genes, samples) if in_rows else (samples, genes)
        values, faults = table.values(rows.tolist(), columns.tolist(), request.decimal)
        values, faults = (values.T, faults.T) if in_rows else (values, faults)
    if not (measured := ~np.isnan(values)).any():
        raise ValueError(
            f"{table.name} has no expression values: its columns are text, clinical or nameless. "
            f"Give the matrix first, and then the sample sheet.{table.body.caveat}"
        )
    # Without any number, a line of words or one without an id holds units, remarks or the like.
    stray = faults == TEXT
    blank = ~measured.any(axis=1) & (stray.any(axis=1) | [not ids[at] for at in samples])
    is_sample = ~(blank | _sums(values)) | [ids[at] in known for at in samples]
    stray[~is_sample] = False
    wordy = stray.sum(axis=0) > measured.sum(axis=0)
    if request.genes:  # What the model does not need cannot stand in its way.
        wordy = stray.any(axis=0) & ~np.isin([names[at] for at in genes], list(request.genes))
    reasons |= dict.fromkeys(genes[wordy].tolist(), _WORDS)
    reasons |= dict.fromkeys(genes[total := _sums(values.T)].tolist(), _TOTALS)
    annotations |= set(samples[~is_sample].tolist())
    if not ((is_gene := ~(wordy | total)).all() and is_sample.all()):
        values, faults = (cells[np.ix_(is_sample, is_gene)] for cells in (values, faults))
        samples, genes = samples[is_sample], genes[is_gene]

    index = joining.sample_ids([ids[at] for at in samples], table.name)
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
    beside = [ids[at] for at in sorted(annotations) if ids[at] and not (in_rows and at in naming)]
    notes = [
        *table.notes,
        *[Finding(f"Set aside as annotation: {listing(beside)}.")] * bool(beside),
    ]
    notes += _about_genes(expression, names, reasons)
    notes += _about_gaps(expression, faults, table)
    if request.labels or (not in_rows and len(reasons) > 1 and not request.genes):
        notes += _about_strangers(expression, genes, np.array(list(reasons), int))
    facts = sorted(at for at, reason in reasons.items() if reason not in (_NAMELESS, _TOTALS))
    if in_rows:
        cells = np.array([table.row(at) for at in facts], object).reshape(len(facts), len(ids)).T
        sheet = pd.DataFrame(cells, range(len(ids)), [names[at] for at in facts], dtype="str")
    else:
        sheet = table.frame(facts)
    symbols = _symbols(table, layout, annotations, row_ids) if in_rows else None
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
        # cBioPortal writes 0 for a gene that has no Entrez id.
        none = _NO_ID | {"0"} if "entrez" in table.header[place].lower() else _NO_ID
        ids = [one or ("" if cell in none else cell) for one, cell in zip(ids, cells, strict=True)]
    return ids


def _reasons(names: list[str], request: Request, mixed: bool, file: str) -> dict[int, str]:
    """Return the would-be genes that their names rule out, and why."""
    numbered, wanted = list(enumerate(names)), set(request.genes)
    # Clinical rows in a matrix of genes were pasted in, at its top or its bottom.
    suspects = numbered if mixed else numbered[:_EDGE] + numbered[-_EDGE:]
    reasons = {at: _CLINICAL for at, name in suspects if vocabulary.is_clinical(name)}
    reasons |= {at: _TOTALS for at, name in numbered if vocabulary.is_total(name)}
    reasons |= {at: _NAMELESS for at, name in numbered if not name}
    reasons = {at: reason for at, reason in reasons.items() if names[at] not in wanted}
    spelt = {name: at for at, name in numbered} if request.exclude else {}
    for one in request.exclude:
        found = (
            matches(names, one)
            if "*" not in one
            else [spelt[name] for name in spelt if fnmatchcase(name, one)]
        )
        if not found:
            raise ValueError(f"exclude names '{one}', but {file} has no such feature.")
        reasons |= dict.fromkeys(found, _EXCLUDED)
    labels = (
        request.labels[:1]
        if request.labels and matches(names, request.labels[0])
        else request.labels
    )
    return reasons | {at: _OWN for one in [*labels, *request.facts] for at in matches(names, one)}


def _sums(values: np.ndarray) -> np.ndarray:
    """Tell which of the first and last rows is the sum of all the others, whatever its name."""
    found = np.zeros(len(values), bool)
    if min(values.shape) > 3:
        halves = np.nansum(values[:, :200], axis=0) / 2
        for at in [*range(len(values))[:_EDGE], *range(len(values))[-_EDGE:]]:
            found[at] = np.count_nonzero(halves) > 3 and np.allclose(values[at, :200], halves, 1e-3)
    return found


def _symbols(table: Table, layout: Layout, beside: set[int], ids: list[str]) -> pd.Series | None:
    """Return the file's own symbols by id. GCT files often have them as the description."""
    places = sorted(beside - {layout.id_column})
    places = [at for at in places if vocabulary.names_symbols(table.header[at])] + [
        at for at in places if vocabulary.words(table.header[at]) == "description"
    ]
    for cells in table.columns(places[:1]) if places else []:
        symbols = pd.Series(cells, ids, dtype="str")
        symbols = symbols[~(symbols.isin([*_NO_ID, "na"]) | symbols.index.duplicated())]
        if len(symbols) and symbols[:200].str.contains(r"\w \w").mean() < 0.1:
            return symbols.drop("", errors="ignore")
    return None


def _about_genes(
    expression: pd.DataFrame, names: Sequence[str], reasons: dict[int, str]
) -> Iterator[Finding]:
    for reason in filter(None, dict.fromkeys(reasons.values())):
        lost = [names[at] for at in sorted(reasons) if reasons[at] == reason]
        shown = f" ({listing(lost, 20)})" * any(lost)
        yield Finding(f"Not used as features, {reason}: {len(lost):,}{shown}.", reason == _CLINICAL)
    if dates := list(filter(_DATE.fullmatch, expression.columns.tolist())):
        yield Finding(
            f"Some gene names are dates ({listing(dates, 4)}): Excel does this to MARCH1, SEPT2 "
            "and others. Restore them, since two genes may now share a name.",
            hazard=True,
        )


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


def _about_strangers(
    expression: pd.DataFrame, places: np.ndarray, aside: np.ndarray
) -> Iterator[Finding]:
    """In a table that also has clinical columns, point at the features that may be clinical."""
    values, names, size = expression.to_numpy(), expression.columns, len(places) + len(aside)
    ends = ", ".join([listing(names[:3]), "...", listing(names[-3:])])
    yield Finding(f"The features are {ends if len(names) > 6 else listing(names)}.")
    reach = min(_EDGE, size // 2)
    last_before = aside[aside < reach].max(initial=-1)
    first_after = aside[aside >= size - reach].min(initial=size)
    suspect = (places < last_before) | (places > first_after)
    near_an_end = (places <= last_before + _EDGE) | (places >= first_after - _EDGE)
    is_whole = ~(np.floor(values) < values).any(axis=0) & (np.fmax.reduce(values) > 0)
    is_word = np.array([bool(re.search(r"^[a-z]{2}|[a-z]{4}| ", name)) for name in names.tolist()])
    for trait in (is_whole, ~is_whole, is_word):
        if trait.mean() <= 0.25:
            suspect |= trait & near_an_end & (np.fmax.reduce(values) > np.fmin.reduce(values))
    if len(strangers := names[suspect]):
        yield Finding(
            f"Used as genes, but unlike the others or among the clinical columns: "
            f"{counted(len(strangers), 'feature')} ({listing(strangers, 20)}). If clinical, leave "
            f'them out with exclude="{",".join(strangers[:20])}".',
            hazard=True,
        )
