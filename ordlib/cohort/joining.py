"""Names for the rows and columns of a matrix, and the join of labels to them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import as_list, counted, fold, is_missing, listing, text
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


def _tidy(name: str) -> str:
    """Return an id without what Excel and R change: leading zeros, an X, the kind of separator."""
    return re.sub(r"^(x-?(?=\d))?0*(?=.)", "", re.sub(r"[\W_]+", "-", fold(name)).strip("-"))


_BY_BARCODE = "by the start of the TCGA barcode"
_RULES = [
    "in any letter case",
    "without leading zeros, R's X or punctuation",
    "by the file's name, without folder and endings",
    _BY_BARCODE,
    "without a suffix",
]


@lru_cache(2**16)  # An id is tried against each column of a sheet.
def _forms(name: str) -> list[tuple[str, list[str]]]:
    """Return, for each of the rules, how an id is spelt for comparing, and its shorter forms."""
    folded, tidy, stem = fold(name), _tidy(name), file_stem(name)
    stem = tidy if stem == name else _tidy(stem)
    barcodes, starts = [], []
    if name[:4].upper() == "TCGA":
        barcodes = [tidy[:16], tidy[:15], tidy[:12]]  # The vial, the sample and the patient.
    else:
        starts = [stem[:at] for at, letter in enumerate(stem) if letter == "-"]
        # A letter or a short number fits by accident.
        starts = [start for start in starts if len(start) > (2 if start.isdecimal() else 1)]
    return [(folded, [folded]), (tidy, [tidy]), (tidy, [stem]), (tidy, barcodes), (tidy, starts)]


def related(ids: Iterable[str], others: Iterable[str]) -> set[str]:
    """Return the ids that some rule could join to one of the others, uniquely or not."""

    def shorter(name: str) -> set[str]:
        return {form for _, forms in _forms(name) for form in forms} - {""}

    def tidy(name: str) -> str:
        return _forms(name)[1][0]

    whole, parts = set(), set()
    for other in others:
        whole.add(tidy(other))
        parts |= shorter(other)
    return {name for name in ids if tidy(name) in parts or shorter(name) & whole}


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
    notes = []
    for number, rule in enumerate(_RULES[:rules]):
        lost = np.flatnonzero(found < 0)
        if not len(lost):
            break
        free = np.setdiff1d(np.arange(len(others)), found)
        whole, parts = defaultdict(set), defaultdict(set)
        for at, other in zip(free.tolist(), others[free].tolist(), strict=True):
            spelling, shorter = _forms(other)[number]
            whole[spelling].add(at)
            for form in shorter:
                parts[form].add(at)
        partners = {}
        for at, name in zip(lost.tolist(), ids[lost].tolist(), strict=True):
            spelling, shorter = _forms(name)[number]
            wholes = [whole[form] for form in shorter if form in whole]
            if wholes or spelling in parts:
                partners[at] = parts[spelling].union(*wholes)
        claims = Counter(other for some in partners.values() for other in some)
        pairs = {at: min(some) for at, some in partners.items() if len(some) == 1}
        pairs = {at: to for at, to in pairs.items() if claims[to] == 1 or rule == _BY_BARCODE}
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


def places(samples: Any, ids: pd.Index) -> np.ndarray:
    """Return the positions of the samples that `Cohort.subset` was given."""
    if isinstance(samples, slice):
        return np.arange(len(ids))[samples]
    given = pd.Series(as_list(samples))
    if pd.api.types.infer_dtype(given) == "boolean":
        mask = join(samples, ids, "truth values", by_id=True)[0]
        # A comparison with a gap is not true.
        return np.flatnonzero(ids.isin(mask.index[mask.astype("boolean").fillna(False)]))
    numbered = ids.str.fullmatch(r"0|[1-9]\d*").all()
    if given.dtype.kind in "iu" and not numbered:
        found = pd.RangeIndex(len(ids)).get_indexer(given)
    else:
        found = ids.get_indexer(names(given))
    wrong = given[(found < 0) | given.duplicated()]
    if len(wrong):
        raise ValueError(f"These samples are not in the cohort, or named twice: {listing(wrong)}.")
    return found
