"""The ids and symbols of a matrix's genes, from the columns that describe them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from ordlib import genes
from ordlib.cohort.sheet import locate, words
from ordlib.readers import vocabulary
from ordlib.readers.ids import Column, are_ids, first_found, id_candidates, weight
from ordlib.readers.request import Request

_NO_ID = {"", "NA", "N/A", "#N/A", "-", "---"}


class Features(NamedTuple):
    """The id of each row, the place of the column that they are from, and symbols by id."""

    ids: list[str]
    place: int
    symbols: pd.Series | None


def name_features(columns: list[Column], request: Request, file: str) -> Features:
    """Choose the column of ids, and that of symbols. `columns` begins with the table's first."""
    if request.gene_id:
        header = [column.heading for column in columns]
        chosen = columns[locate(header, request.gene_id, "gene_id", file)]
    else:
        candidates = _without_row_numbers(id_candidates(columns), request)
        chosen = _with_expected_genes(candidates, request) or _likeliest(candidates)
    ids = _ids(chosen)
    for column in columns:  # A gene that has no id takes the one in the next column.
        if column.place == chosen.place + 1 and vocabulary.names_features(column.heading):
            ids = [one or other for one, other in zip(ids, _ids(column), strict=True)]
    if chosen.place:  # GENCODE lists some genes again on the Y chromosome, under their symbol.
        firsts = zip(ids, columns[0].cells, strict=True)
        ids = [first if first.endswith("_PAR_Y") else one for one, first in firsts]
    others = [column for column in columns if column is not chosen]
    return Features(ids, chosen.place, _symbols(others, ids))


def plain(names: Iterable[str]) -> set[str]:
    """Return names without case and punctuation, an Ensembl id's version, or R's X."""
    short = (name[:15] if name.startswith("ENSG") else name for name in names)
    return {words(re.sub(r"^X(?=\d)", "", name)) for name in short} - {""}


def _without_row_numbers(candidates: list[Column], request: Request) -> list[Column]:
    """Leave out row numbers if there are real ids, unless a model knows its genes by no other."""
    known = set(request.symbols or request.genes)
    numbered = [column for column in candidates if column.is_row_numbers]
    numbered = [column for column in numbered if not known or not known <= set(column.cells)]
    others = [column for column in candidates if column not in numbered]
    if not numbered:
        return candidates
    real = [one for one in others if one.is_headed or are_ids(one.cells) or _is_entrez(one)]
    return real if any(any(column.cells) for column in real) else candidates


def _is_entrez(column: Column) -> bool:
    return column.is_distinct and genes.are_entrez(column.cells)


def _with_expected_genes(candidates: list[Column], request: Request) -> Column | None:
    """Return the column that has a model's genes. Its own ids count for more than its symbols."""
    if not request.genes and not request.symbols:
        return None
    own, symbols = plain(request.genes), plain(request.symbols)
    weights = []
    for column in candidates:
        names = plain(column.cells)
        # Numbers are ids only under such a heading.
        own_weight = len(names & own) if column.is_headed else weight(names & own)
        weights.append(weight(names & (own | symbols)) + 2 * own_weight)
    return first_found(candidates, weights)


def _likeliest(candidates: list[Column]) -> Column:
    """Return the first column if it has words; or else one headed as ids, or any with words."""
    worded = [one for one in candidates if are_ids(one.cells)]
    worded = [one for one in worded if not vocabulary.is_annotation(one.heading)]
    headed = [one for one in candidates if one.is_headed or vocabulary.is_unnamed(one.heading)]
    first = [one for one in worded if one.place == 0]
    return (first or headed or worded or candidates)[0]


def _ids(column: Column) -> list[str]:
    # cBioPortal and others write 0 for each gene that has no Entrez id.
    zero_is_none = "entrez" in column.heading.lower() or column.cells.count("0") > 1
    none = _NO_ID | {"0"} if zero_is_none else _NO_ID
    return ["" if cell in none else cell for cell in column.cells]


def _symbols(columns: list[Column], ids: list[str]) -> pd.Series | None:
    """Return the file's own symbols by id. GCT files often have them as the description."""
    headed = [column for column in columns if vocabulary.names_symbols(column.heading)]
    headed += [column for column in columns if words(column.heading) == "description"]
    if not headed:
        return None
    symbols = pd.Series(headed[0].cells, ids, dtype="str").drop("", errors="ignore")
    symbols = symbols[~(symbols.isin([*_NO_ID, "na"]) | symbols.index.duplicated())]
    phrases = symbols[:200].str.contains(r"\w \w")
    return symbols if phrases.mean() < 0.1 else None
