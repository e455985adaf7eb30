"""The sample sheet: finding and typing its columns, choosing samples, what goes with the label."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np
import pandas as pd

from ordlib import measures, stats
from ordlib._plumbing.text import as_list, fold, is_missing, listing, number, text
from ordlib.notes import Note

#: Numbers with no more distinct values than this may be codes, which need not be in order.
MOST_CODES = 8
#: A column that goes with the label more strongly than this is the label in other words.
RESTATED = 0.97
_FOLLOW_UP = re.compile(
    r"^(years|months|days|time)$|surviv|relaps|recurr|death|vital status|follow ?up"
    r"|\b(event|os|dss|rfs|dfs|pfs|pfi|dmfs)\b"
)


def words(name: str) -> str:
    """Return a column name without case and punctuation: ``Tumor_Stage`` is ``tumor stage``."""
    return re.sub(r"[\W_]+", " ", fold(name)).strip()


def matches(names: Sequence[str], wanted: str) -> list[int]:
    """Return where a name stands: as it is spelt, or else in another case or punctuation."""
    for spelling in (str, fold, words):
        key = spelling(wanted.strip())
        if key and (found := [at for at, name in enumerate(names) if spelling(name) == key]):
            return found
    return []


def locate(names: Sequence[str], wanted: str, argument: str, file: str, hint: str = "") -> int:
    """Return the one column that an argument names, or list the columns that exist."""
    if len(found := matches(names, wanted)) > 1:
        raise ValueError(f"{file} has {len(found)} columns called '{wanted}'. Rename all but one.")
    if found:
        return found[0]

    def likeness(name: str) -> tuple[int, bool, float]:
        """Put a shared word before shared letters: "stage" is not a slip for "age"."""
        one, other = words(wanted), words(name)
        shared = len({*one.split()} & {*other.split()})
        return shared, len(one) > 2 and one in other, SequenceMatcher(None, one, other).ratio()

    names = [name for name in [*names[:500], *names[500:][-500:]] if name]
    best = max(names, key=likeness, default="")
    problem = f"has no column '{wanted}' for {argument}" if wanted else f"needs {argument}=..."
    guess = f" Did you mean '{best}'?" if wanted and likeness(best) >= (0, False, 0.8) else ""
    shown = listing(names, 120 if len(names) <= 120 else 40)
    raise ValueError(f"{file} {problem}.{guess}{hint} Its columns are {shown}.")


def column(sheet: pd.DataFrame, name: Any, argument: str) -> pd.Series:
    """Return the column that an argument names."""
    if sheet.columns.empty:
        raise ValueError(f"{argument} names the column '{name}', but the cohort has no sheet.")
    return sheet.iloc[:, locate(list(map(text, sheet.columns)), text(name), argument, "The sheet")]


def typed(sheet: pd.DataFrame) -> pd.DataFrame:
    """Make gaps of the usual words for one, and numbers of text columns that hold only those."""
    sheet = sheet.copy()
    for place, kind in enumerate(sheet.dtypes):
        if pd.api.types.is_string_dtype(kind):
            cells = sheet.iloc[:, place]
            # "None" is an answer, as to the question of treatment.
            known = [one for one in cells.dropna().unique() if not is_missing(one)]
            if all(number(one) is not None and not _is_padded(one) for one in known):
                sheet.isetitem(place, cells.map({one: number(one) for one in known}))
            else:
                sheet.isetitem(place, cells.where(cells.isin([*known, "none", "None", "NONE"])))
    return sheet


def measurements(cells: pd.Series) -> pd.Series:
    """Return a column of numbers with some text, such as an age of ">89", with gaps for that text.

    Any other column comes back as it is. As categories, such numbers would lose their order.
    """
    if not pd.api.types.is_string_dtype(cells.dtype):
        return cells
    known = cells.dropna().unique()
    if any(map(_is_padded, known)):
        return cells
    values = cells.map({cell: number(cell) for cell in known}).astype(float)
    mostly_numbers = values.count() > 0.8 * cells.count()
    return values if mostly_numbers and values.nunique() > MOST_CODES else cells


def about_stray_text(sheet: pd.DataFrame) -> Iterator[Note]:
    """Name the cells that `measurements` takes as missing."""
    names, strays = [], []
    for name, cells in sheet.items():
        lost = cells[measurements(cells).isna()].dropna()
        if len(lost):
            names.append(name)
            strays.append(lost.iloc[0])
    if names:
        sentence = (
            f"The sheet has text among the numbers of {listing(names)}, such as {listing(strays)}. "
            "Those cells count as missing in medians, and in tests against the grade."
        )
        yield Note(sentence, "text-among-numbers")


def _is_padded(cell: Any) -> bool:
    """Tell whether a cell begins as 007 does, which is an id and no number."""
    return bool(re.match(r"0\d", text(cell)))


def kept(sheet: pd.DataFrame, keep: Any) -> pd.Series:
    """Tell which rows meet conditions such as ``"tissue=tumour,site=lung|liver,sex!=male"``."""
    wanted: dict[tuple[str, bool], list[Any]] = {}
    for name, equal, values in conditions(sheet.columns, keep):
        wanted.setdefault((name, equal), []).extend(values)
    rows = pd.Series(True, sheet.index)
    for (name, equal), values in wanted.items():
        cells = column(sheet, name, "keep").astype(object)
        folded, choices = cells.map(fold), []
        for value in values:  # A value may have a comma or a bar in it.
            choices += [value] if (folded == fold(value)).any() else as_list(value, "[,|]") or [""]
        if absent := [one for one in choices if not (folded == fold(one)).any()]:
            raise ValueError(
                f"keep asks for {listing(absent)} in '{name}', whose values are "
                f"{listing(cells.dropna().unique(), 20)}."
            )
        rows &= folded.isin(map(fold, choices)) == equal
    return rows


def conditions(columns: Iterable[Any], keep: Any) -> list[tuple[str, bool, list[Any]]]:
    """Return each condition's column, whether its values are wanted or unwanted, and those."""
    if isinstance(keep, Mapping):
        return [(key, True, [one] if np.isscalar(one) else list(one)) for key, one in keep.items()]
    said = str(keep).lower()  # A comma starts a new condition only before a column's name.
    names = "|".join(re.escape(one) for one in map(text, columns) if one.lower() in said)
    parts = as_list(keep, rf"(?i)[,;]\s*(?=(?:{names})\s*!?=)")
    found = [re.fullmatch(r"(.+?)\s*(!=|==?)\s*(.*)", text(part)) for part in parts]
    if not all(found):
        raise ValueError(f'keep must be as in "sample_type=Primary Tumor", not {keep!r}.')
    return [(one[1], one[2] != "!=", [one[3]]) for one in found if one]


def associations(sheet: pd.DataFrame, codes: np.ndarray) -> pd.DataFrame:
    """Return the table of `Cohort.associations`, from one row for each patient."""
    rows = [_association(measurements(cells), codes) for _, cells in sheet.items()]
    columns = ["kind", "samples", "strength", "kappa", "p"]
    table = pd.DataFrame(rows, pd.Index(sheet.columns, name="column"), columns)
    table = table.astype(dict.fromkeys(columns[2:], float)).assign(adjusted_p=np.nan)
    if (tested := table["p"].notna()).any():
        table.loc[tested, "adjusted_p"] = stats.holm(table.loc[tested, "p"].to_numpy())
    return table.sort_values("strength", ascending=False, kind="stable", key=lambda x: x.round(9))


def confounders(associated: pd.DataFrame) -> pd.DataFrame:
    """Return the table of `Cohort.confounders`, from that of `associations`."""
    table = associated.dropna(subset="p")
    table["restates"] = table["strength"] > RESTATED
    # An outcome comes after the sample, so it cannot have shaped its values.
    earlier = [not is_follow_up(name) for name in table.index]
    return table[(table["restates"] | (table["adjusted_p"] < 0.05)) & np.array(earlier, bool)]


def is_follow_up(name: str) -> bool:
    """Tell by its name whether a column holds an outcome, or the time to one."""
    return bool(_FOLLOW_UP.search(words(name)))


def _association(cells: pd.Series, codes: np.ndarray) -> tuple[str, int, float, float, float]:
    from scipy.stats import kruskal, spearmanr  # Slow to import, and reading needs none of it.

    codes, cells = codes[cells.notna()], cells.dropna()
    measured = cells.dtype.kind in "fiuM" and cells.nunique() > MOST_CODES
    bins = pd.qcut(cells.rank(), 5, duplicates="drop") if measured else cells.map(fold)
    levels = bins.factorize()[0]
    n_samples, n_levels = len(cells), len(set(levels))
    if (constant := n_levels < 2 or len(set(codes)) < 2) or n_levels > n_samples / 2:
        return "constant" if constant else "identifier", n_samples, np.nan, np.nan, np.nan
    if measured:
        strength, p = spearmanr(cells.rank(), codes)
    else:
        statistic, p = kruskal(*(codes[levels == level] for level in range(n_levels)))
        # The ranks' explained variance, less what so many levels explain by chance.
        strength = np.sqrt(max(statistic - n_levels + 1, 0) / (n_samples - n_levels))
    others = np.bincount(levels)[levels] - 1
    means = (np.bincount(levels, codes)[levels] - codes) / np.maximum(others, 1)
    calls = np.where(others > 0, means, codes.mean()).round().astype(int)
    kappa = measures.quadratic_kappa(measures.confusion(codes, calls, codes.max() + 1))
    return "number" if measured else "category", n_samples, abs(strength), kappa, p
