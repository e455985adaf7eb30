"""From a table to an expression matrix: everything that is no measurement is set aside."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, listing
from ordlib.cohort.findings import Finding
from ordlib.readers import gct, geo, vocabulary
from ordlib.readers.layout import Layout
from ordlib.readers.numbers import Numbers, read_numbers
from ordlib.readers.rows import Rows
from ordlib.readers.table import Table, find_table, matches

_NO_ID = {"", "NA", "N/A", "#N/A", "-", "---"}
# HTSeq and STAR list the reads that they could not give to a gene as if those were genes.
_TOTALS = re.compile(
    r"__[a-z_A-Z]+|N_(unmapped|multimapping|noFeature|ambiguous)"
    r"|(?i:(grand )?totals?|sum|mean|average):?"
)
_DATE = re.compile(r"\d\d?-(Mar|Sep|Oct|Dec)|\d{4}-(03|09|10|12)-\d\d")
_EDGE = 30


def matrix_table(pages: list[Rows], label: str = "") -> Table:
    """Return the table of values in a file. Of several worksheets, it is by far the largest."""
    sizes = [sum(line.count("\t") for line in page.lines) for page in pages]
    large = [page for page, size in zip(pages, sizes, strict=True) if 2 * size >= max(sizes)]
    if len(large) > 1:
        raise ValueError(
            f"Several worksheets could be the matrix: {listing(page.name for page in large)}. "
            "Give one of these as the file's name."
        )
    (rows,) = large
    if gct.is_gct(rows):
        return gct.gct_table(rows)
    if not geo.is_series_matrix(rows):
        return find_table(rows, label)
    if (table := geo.value_table(rows)) is None:
        raise ValueError(
            f"{rows.name} describes samples, but has no expression values, as is usual for "
            "sequencing. Give the counts file from the series' page as expression, and this "
            "file as samples."
        )
    return table


def read_matrix(
    table: Table,
    layout: Layout,
    decimal: str,
    *,
    exclude: Sequence[str] = (),
    own: Sequence[str] = (),
    samples: Collection[str] = (),
    features: Collection[str] = (),
) -> tuple[pd.DataFrame, list[Finding]]:
    """Return the values with samples in rows, and what was set aside.

    Parameters
    ----------
    exclude : sequence of str
        Features to leave out on request.
    own : sequence of str
        The label and the group, if the table holds them.
    samples, features : collection of str
        Names that are known to be samples or genes, whatever they look like.
    """
    numbers, row_ids = read_numbers(table, decimal), row_names(table, layout)
    if layout.genes_in_rows:
        if (corner := table.header[layout.id_column or 0]) and corner in samples:
            raise ValueError(
                f"{table.name} has no column of gene names: '{corner}' is a sample. Add one, or "
                "name it with gene_id."
            )
        numbers, ids, names = Numbers(numbers.values.T, numbers.is_text.T), table.header, row_ids
        is_sample = _sample_columns(table, layout, numbers, samples)
    else:
        ids, names = row_ids, table.header
        # A row with neither an id nor a number holds units or the like.
        is_sample = np.not_equal(row_ids, "") | ~np.isnan(numbers.values).all(axis=1)
    beside = [ids[at] for at in np.flatnonzero(~is_sample) if at != layout.id_column and ids[at]]
    found = [Finding(f"Set aside as annotation: {listing(beside)}.")] if beside else []

    is_text = numbers.is_text[is_sample]
    measured = np.count_nonzero(~np.isnan(numbers.values)[is_sample], axis=0)
    wordy = np.count_nonzero(is_text, axis=0) > measured
    is_feature = np.ones(len(names), dtype=bool)
    if not layout.genes_in_rows and layout.id_column is not None:
        is_feature[layout.id_column] = False
    for name in own:
        is_feature[matches(names, name)] = False
    mixed = bool(own) or not layout.genes_in_rows
    reasons = _reasons(names, wordy, mixed, exclude, table.name)
    for reason, places in reasons.items():
        if places := [at for at in places if is_feature[at] and names[at] not in features]:
            is_feature[places] = False
            shown = f" ({listing((names[at] for at in places), 20)})" * (names[places[0]] != "")
            sentence = f"Not used as features, {reason}: {len(places):,}{shown}."
            found.append(Finding(sentence, hazard="clinical" in reason))
    if not (is_feature.any() and is_sample.any()):
        raise ValueError(
            f"{table.name} has no expression values: its columns are text, clinical or nameless. "
            "Give the matrix first, and then the sample sheet."
        )
    if (stray := is_text & is_feature).any():
        sample, feature = np.unravel_index(stray.argmax(), stray.shape)
        sample = np.flatnonzero(is_sample)[sample]
        row, column = (feature, sample) if layout.genes_in_rows else (sample, feature)
        raise ValueError(
            f"{table.body.where(int(row))}: {listing([table.body.cells(int(row))[column]])} is "
            f"not a number (sample '{ids[sample]}', feature '{names[feature]}'). Mend or empty "
            f'the cell, or leave the feature out with exclude="{names[feature]}".'
        )
    expression = pd.DataFrame(
        numbers.values[np.ix_(is_sample, is_feature)],
        pd.Index(ids, dtype="str")[is_sample],
        pd.Index(names, dtype="str")[is_feature],
        copy=False,
    )
    found += _about_names(expression.columns)
    if own or (mixed and np.count_nonzero(~is_feature) > 1):
        found += _about_strangers(expression, is_feature)
    return expression, found


def row_names(table: Table, layout: Layout) -> list[str]:
    """Return the id of each row. A gene that has none takes the id in the next column."""
    if layout.id_column is None:
        return [f"row {place}" for place in table.body.places]
    (ids,) = table.columns([layout.id_column])
    if not layout.genes_in_rows or _NO_ID.isdisjoint(ids):
        return ids
    following = min(layout.id_column + 1, len(table.header) - 1)
    spare = (
        table.columns([following])[0] if vocabulary.names_features(table.header[following]) else ids
    )
    return [
        next((name for name in pair if name not in _NO_ID), "")
        for pair in zip(ids, spare, strict=True)
    ]


def _sample_columns(
    table: Table, layout: Layout, numbers: Numbers, samples: Collection[str]
) -> np.ndarray:
    """Tell the samples from the annotations of genes, in a table with genes in rows."""
    measured = np.count_nonzero(~np.isnan(numbers.values), axis=1)
    wordy = np.count_nonzero(numbers.is_text, axis=1) > measured
    first = max(table.first_sample, (layout.id_column or 0) + 1 if not table.header[0] else 0)
    return np.array(
        [
            at >= first
            and at != layout.id_column
            and name != ""
            and (name in samples or not (wordy[at] or vocabulary.is_annotation(name)))
            for at, name in enumerate(table.header)
        ]
    )


def _reasons(
    names: list[str], wordy: np.ndarray, mixed: bool, exclude: Sequence[str], file: str
) -> dict[str, list[int]]:
    """Return the would-be features that each reason rules out."""
    unwanted = []
    for name in exclude:
        if not (places := matches(names, name)):
            raise ValueError(f"exclude names '{name}', but {file} has no such feature.")
        unwanted += places
    numbered = list(enumerate(names))
    # Clinical rows in a matrix of genes were pasted in, at its top or its bottom.
    suspects = numbered if mixed else numbered[:_EDGE] + numbered[_EDGE:][-_EDGE:]
    return {
        "on request": unwanted,
        "for want of a name": [at for at, name in numbered if not name],
        "as they hold text": np.flatnonzero(wordy).tolist(),
        "as they are totals": [at for at, name in numbered if _TOTALS.fullmatch(name)],
        "as their names are clinical (rename any that is a gene)": [
            at for at, name in suspects if vocabulary.is_clinical(name)
        ],
    }


def _about_names(features: pd.Index) -> Iterator[Finding]:
    if dates := [name for name in features.tolist() if _DATE.fullmatch(name)]:
        yield Finding(
            f"Some gene names are dates ({listing(dates, 4)}): Excel does this to MARCH1, SEPT2 "
            "and others. Restore them, since two genes may now share a name.",
            hazard=True,
        )


def _about_strangers(expression: pd.DataFrame, is_feature: np.ndarray) -> Iterator[Finding]:
    """In a table that also has clinical columns, point at the features that may be clinical."""
    values, names = expression.to_numpy(), expression.columns
    ends = ", ".join([listing(names[:3]), "...", listing(names[-3:])])
    yield Finding(f"The features are {ends if len(names) > 6 else listing(names)}.")
    places, aside = np.flatnonzero(is_feature), np.flatnonzero(~is_feature)
    reach = min(_EDGE, len(is_feature) // 2)
    last_before = aside[aside < reach].max(initial=-1)
    first_after = aside[aside >= len(is_feature) - reach].min(initial=len(is_feature))
    suspect = (places < last_before) | (places > first_after)
    near_an_end = (places <= last_before + _EDGE) | (places >= first_after - _EDGE)
    is_whole = ~(np.mod(values, 1) > 0).any(axis=0) & (np.fmax.reduce(values) > 0)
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
