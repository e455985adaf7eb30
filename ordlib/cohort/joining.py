"""Names for the rows and columns of a matrix, and the join of labels to them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, fold, is_missing, listing, text
from ordlib.notes import Note

# What aligners, counters and scanners add to a sample's name.
_ENDINGS = re.compile(
    r"(?i)([._-]?(Aligned|ReadsPerGene)\.(\w+\.)?out|^(quant|abundance|accepted_hits)(?=\.)"
    r"|\.(bam|sam|cram|cel|fastq|fq|gz|txt|tsv|csv|tab|xlsx?|sf|sorted|dedup|markdup|quant|genes"
    r"|results|htseq(\.out)?|(htseq_|feature)?counts?|avg_signal"
    r"|rna_seq\.augmented_star_gene_counts))+$"
)


def names(values: Iterable[Any]) -> pd.Index:
    """Return ids or feature names as trimmed text."""
    listed = values.tolist() if isinstance(values, pd.Index | pd.Series) else values
    return pd.Index([text(value) for value in listed], dtype="str")


def sample_ids(values: Iterable[Any], where: str) -> pd.Index:
    """Return sample ids as text, refusing empty and repeated ones."""
    ids = names(values).rename("sample")
    if "" in ids:
        place = ids.tolist().index("") + 1
        raise ValueError(f"Sample number {place} of {where} has no id. Give it one, or remove it.")
    if not ids.is_unique:
        raise ValueError(
            f"Sample ids are repeated in {where}: {listing(ids[ids.duplicated()].unique())}. "
            "Give each sample its own id; replicates of a patient can share a group."
        )
    return ids


def numbers(table: pd.DataFrame) -> np.ndarray:
    """Return the table as float64, without a copy if it is that already."""
    if any(kind.kind not in "fiub" for kind in set(table.dtypes)):
        table = table.copy(deep=False)
        for position, kind in enumerate(table.dtypes):
            if kind.kind not in "fiub":
                table.isetitem(position, _numeric(table.iloc[:, position]))
    return table.to_numpy(dtype=np.float64, na_value=np.nan)


def _numeric(column: pd.Series) -> np.ndarray:
    values = pd.to_numeric(column.map(text).astype(object), errors="coerce").to_numpy(dtype=float)
    for sample, cell in column[np.isnan(values)].items():
        if not is_missing(cell):
            raise ValueError(
                f"Expression must be numbers, but column '{column.name}' has {listing([cell])} "
                f"for sample '{sample}'. Mend the cell, or remove the column if it is no feature."
            )
    return values


def refuse_infinite(values: np.ndarray, samples: pd.Index, features: pd.Index) -> None:
    """Refuse a matrix with an infinite value, naming the cell."""
    infinite = np.isinf(values)
    if infinite.any():
        row, column = np.unravel_index(infinite.argmax(), values.shape)
        raise ValueError(
            f"Sample '{samples[row]}' has an infinite value for '{features[column]}'. If it is "
            "the logarithm of zero, give the unlogged values with transform='log2'."
        )


def file_stem(name: str) -> str:
    """Return the sample in a path: the file's name without what tools add, or else its folder."""
    *folders, file = re.split(r"[/\\]", name)
    return _ENDINGS.sub("", file) or (folders or [file])[-1]


@lru_cache(2**16)  # Each rule asks again, and for each column of a sheet.
def _tidy(name: str) -> str:
    """Return an id without what Excel and R change: leading zeros, an X, the kind of separator."""
    return re.sub(r"^(x-?(?=\d))?0*(?=.)", "", re.sub(r"[\W_]+", "-", fold(name)).strip("-"))


def _barcodes(name: str) -> list[str]:
    """Return the vial, the sample and the patient that a TCGA barcode begins with."""
    return [_tidy(name)[:end] for end in (16, 15, 12)] if name[:4].upper() == "TCGA" else []


def _starts(name: str) -> list[str]:
    """Return an id without each of its suffixes. A letter or a short number fits by accident."""
    parts = _tidy(file_stem(name)).split("-") if name[:4].upper() != "TCGA" else []
    starts = ("-".join(parts[:end]) for end in range(1, len(parts)))
    return [start for start in starts if len(start) > 1 + start.isdecimal()]


# How to spell an id for comparing, and its shorter forms; one side may be a form of the other.
_RULES: dict[str, tuple[Callable[[str], str], Callable[[str], list[str]]]] = {
    "in any letter case": (fold, lambda name: [fold(name)]),
    "without leading zeros, R's X or punctuation": (_tidy, lambda name: [_tidy(name)]),
    "by the file's name, without folder and endings": (_tidy, lambda one: [_tidy(file_stem(one))]),
    "by the start of the TCGA barcode": (_tidy, _barcodes),
    "without a suffix": (_tidy, _starts),
}


def related(ids: Iterable[str], others: Iterable[str]) -> set[str]:
    """Return the ids that some rule could join to one of the others, uniquely or not."""

    def forms(name: str) -> set[str]:
        return {form for _, shorten in _RULES.values() for form in shorten(name)} - {""}

    whole, parts = set(map(_tidy, others)), set().union(*map(forms, others))
    return {name for name in ids if _tidy(name) in parts or forms(name) & whole}


def match(
    ids: pd.Index, others: pd.Index, rules: int | None = None
) -> tuple[np.ndarray, list[Note]]:
    """Return where each id stands among the others, or -1, and a note for each rule used.

    Ids that are left over go through the first so many `rules`. A rule joins two ids only if it
    offers neither another partner, except that a TCGA patient may have several samples.

    Examples
    --------
    >>> match(pd.Index(["/data/S1.bam", "S2_a", "S2_b"]), pd.Index(["S2", "S1"]))[0].tolist()
    [1, -1, -1]
    """
    found = others.get_indexer(ids)
    own_names, other_names, notes = ids.tolist(), others.tolist(), []
    for rule, (spell, shorten) in list(_RULES.items())[:rules]:
        if (found >= 0).all():
            break
        whole, parts = defaultdict(set), defaultdict(set)
        for at in set(range(len(others))) - set(found.tolist()):
            whole[spell(other_names[at])].add(at)
            for form in shorten(other_names[at]):
                parts[form].add(at)
        partners = {}
        for at in np.flatnonzero(found < 0).tolist():
            shorter = (whole[form] for form in shorten(own_names[at]))
            partners[at] = parts[spell(own_names[at])].union(*shorter)
        claims = Counter(other for some in partners.values() for other in some)
        pairs = {at: min(some) for at, some in partners.items() if len(some) == 1}
        pairs = {at: to for at, to in pairs.items() if claims[to] == 1 or shorten is _barcodes}
        if pairs:
            found[list(pairs)] = list(pairs.values())
            first = min(pairs)
            sentence = (
                f"Joined {rule}: {counted(len(pairs), 'sample')}, such as '{ids[first]}' to "
                f"'{others[pairs[first]]}'."
            )
            notes.append(Note(sentence, "join-rule", samples=ids[list(pairs)]))
    return found, notes


def positions(ids: pd.Index, others: pd.Index, what: str) -> np.ndarray:
    """Return where each id stands among the others, or -1. Letter case may differ."""
    found = match(ids, others, rules=1)[0]
    alike = {_tidy(other).replace("-", ""): other for other in others.delete(found[found >= 0])}
    twins = {name: alike.get(_tidy(name).replace("-", "")) for name in ids[found < 0]}
    near = list(filter(twins.get, twins))
    if near:
        raise ValueError(
            f"Some sample ids nearly match: the expression has {listing(near, 3)} where {what} "
            f"have {listing(map(twins.get, near), 3)}. Ids are text; Excel "
            "drops leading zeros, and R adds an X and turns dashes into dots. Make them the same."
        )
    return found


def join(column: Any, ids: pd.Index, what: str, by_id: bool) -> tuple[pd.Series, list[str]]:
    """Return labels or groups for the ids that have one, and the ids that only they know."""
    if isinstance(column, pd.DataFrame) and column.shape[1] == 1:
        column = column.iloc[:, 0]
    if isinstance(column, dict):
        column = pd.Series(column)
    if np.ndim(column) != 1:
        raise ValueError(f"{what.capitalize()} must be a Series or a 1-D array: one per sample.")
    if not (by_id and isinstance(column, pd.Series)):
        if len(column) != len(ids):
            raise ValueError(
                f"The expression has {len(ids):,} rows, but there are {len(column):,} {what}. "
                "Samples must be in rows: transpose the matrix if they are in columns."
            )
        return pd.Series(column).set_axis(ids), []
    others = sample_ids(column.index, f"the {what}")
    found = positions(ids, others, f"the {what}")
    if (found < 0).all():
        raise ValueError(
            f"No sample id matches: the expression's rows are {listing(ids, 3)}, and the {what} "
            f"are for {listing(others, 3)}. Samples must be in rows, and the {what} indexed by "
            "sample id, or given as an array in the order of the rows."
        )
    matched = found[found >= 0]
    return column.iloc[matched].set_axis(ids[found >= 0]), others.delete(matched).tolist()
