"""The sample sheet: its columns' types, choosing samples by it, and what goes with the label."""

import difflib
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ordlib import measures, stats
from ordlib._plumbing.text import as_list, fold, is_missing, listing, number, text

#: Numbers with no more distinct values than this may be codes, which need not be in order.
MOST_CODES = 8


def column(sheet: pd.DataFrame, name: Any, argument: str) -> pd.Series:
    """Return the column that an argument names, in any letter case."""
    names = [text(one) for one in sheet.columns]
    for spelling in (text, fold):
        places = [place for place, one in enumerate(names) if spelling(one) == spelling(name)]
        if len(places) == 1:
            return sheet.iloc[:, places[0]]
    if not names:
        raise ValueError(f"{argument} names the column '{name}', but the cohort has no sheet.")
    if places:
        raise ValueError(f"{argument} names '{name}', and the sheet has several such columns.")
    close = difflib.get_close_matches(text(name), names, n=1)
    raise ValueError(
        f"{argument} names '{name}', which is not in the sheet."
        + (f" Did you mean '{close[0]}'?" if close else "")
        + f" Its columns are {listing(names, 20)}."
    )


def typed(sheet: pd.DataFrame) -> pd.DataFrame:
    """Make gaps of the usual words for one, and numbers of text columns that hold only those."""
    sheet = sheet.copy()
    for place, kind in enumerate(sheet.dtypes):
        if pd.api.types.is_string_dtype(kind):
            cells = sheet.iloc[:, place]
            # "None" is an answer, as to the question of treatment; 007 is an id.
            known = [one for one in cells.dropna().unique() if not is_missing(one)]
            if all(number(one) is not None and not re.match(r"0\d", text(one)) for one in known):
                sheet.isetitem(place, cells.map({one: number(one) for one in known}))
            else:
                sheet.isetitem(place, cells.where(cells.isin([*known, "none", "None", "NONE"])))
    return sheet


def kept(sheet: pd.DataFrame, keep: Any) -> pd.Series:
    """Tell which rows meet conditions such as ``"tissue=tumour,site=lung|liver,sex!=male"``."""
    wanted: dict[tuple[str, bool], list[Any]] = {}
    for name, equal, values in _conditions(sheet, keep):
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


def _conditions(sheet: pd.DataFrame, keep: Any) -> list[tuple[str, bool, list[Any]]]:
    if isinstance(keep, Mapping):
        return [(key, True, [one] if np.isscalar(one) else list(one)) for key, one in keep.items()]
    # A comma starts a new condition only before a column's name.
    names = "|".join(re.escape(text(name)) for name in sheet.columns)
    parts = as_list(keep, rf"(?i)[,;]\s*(?=(?:{names})\s*!?=)")
    found = [re.fullmatch(r"(.+?)\s*(!=|==?)\s*(.*)", text(part)) for part in parts]
    if not all(found):
        raise ValueError(f'keep must be as in "sample_type=Primary Tumor", not {keep!r}.')
    return [(one[1], one[2] != "!=", [one[3]]) for one in found if one]


def associations(sheet: pd.DataFrame, codes: np.ndarray) -> pd.DataFrame:
    """Return the table of `Cohort.associations`, from one row for each patient."""
    rows = [_association(cells, codes) for _, cells in sheet.items()]
    columns = ["kind", "samples", "strength", "kappa", "p"]
    table = pd.DataFrame(rows, pd.Index(sheet.columns, name="column"), columns)
    table = table.astype(dict.fromkeys(columns[2:], float)).assign(adjusted_p=np.nan)
    if (tested := table["p"].notna()).any():
        table.loc[tested, "adjusted_p"] = stats.holm(table.loc[tested, "p"].to_numpy())
    return table.sort_values("strength", ascending=False, kind="stable", key=lambda x: x.round(9))


def _association(cells: pd.Series, codes: np.ndarray) -> tuple[str, int, float, float, float]:
    from scipy.stats import kruskal, spearmanr  # Slow to import, and reading needs none of it.

    codes, cells = codes[cells.notna()], cells.dropna()
    measured = cells.dtype.kind in "fiuM" and cells.nunique() > MOST_CODES
    levels = (
        pd.qcut(cells.rank(), 5, duplicates="drop") if measured else cells.map(fold)
    ).factorize()[0]
    n_samples, n_levels = len(cells), len(set(levels))
    if n_levels < 2 or len(set(codes)) < 2 or n_levels > n_samples / 2:
        kind = "constant" if n_levels < 2 or len(set(codes)) < 2 else "identifier"
        return kind, n_samples, np.nan, np.nan, np.nan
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
