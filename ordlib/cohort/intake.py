"""From what a caller hands to `Cohort` to its parts: classes, patients, batches and values."""

from typing import Any

import numpy as np
import pandas as pd

from ordlib import genes, preprocess
from ordlib._plumbing.text import as_list, fold, is_missing, listing, text
from ordlib.cohort import findings, joining
from ordlib.cohort.sheet import column, kept
from ordlib.notes import Note
from ordlib.scales.ordering import Arrangement


def named(expression: Any, labels: Any) -> tuple[pd.DataFrame, bool]:
    """Return the matrix under checked names, and whether a Series is joined to it by id.

    A bare array takes the ids of the labels, if they have any.
    """
    if isinstance(expression, pd.DataFrame):
        table, by_id = expression, True
    elif hasattr(expression, "obs") or np.ndim(expression) != 2:
        raise ValueError(
            "The expression must be a DataFrame or a 2-D array, with samples in rows. "
            "For files and AnnData, use ordlib.read_cohort."
        )
    else:
        fitting = isinstance(labels, pd.Series) and len(labels) == len(expression)
        by_id = fitting and labels.index.is_unique
        table = pd.DataFrame(np.asarray(expression), labels.index if by_id else None, copy=False)
    if table.empty:
        raise ValueError(f"The expression is empty: its shape is {table.shape}.")
    ids = joining.sample_ids(table.index, "the expression")
    features = joining.names(table.columns).rename("feature")
    if "" in features:
        place = features.tolist().index("") + 1
        raise ValueError(f"Feature number {place} has no name. Give it one, or remove it.")
    return table.set_axis(ids).set_axis(features, axis=1), by_id


def sheet_rows(sheet: Any, ids: pd.Index, by_id: bool) -> pd.DataFrame:
    """Return a row of the sheet for each of the samples that has one."""
    if sheet is None:
        return pd.DataFrame(index=ids)
    if not isinstance(sheet, pd.DataFrame):
        raise ValueError("sheet must be a DataFrame. To read files, use ordlib.read_cohort.")
    rows = joining.join(pd.Series(range(len(sheet)), sheet.index), ids, "sheet's rows", by_id)[0]
    return sheet.iloc[rows.to_numpy()].set_axis(rows.index)


def annotation_of(features: pd.Index, annotation: Any) -> Any:
    """Return genes by feature id, or None. Refuse a table that has none of the features."""
    table = genes.annotation_table(annotation)
    known = features if table is None else joining.names(table.keys())
    if not features.isin(known).any():
        raise ValueError(
            f"The annotation is for ids like {listing(known[:3])}, and has none of the "
            f"features, which are named like {listing(features, 3)}."
        )
    return table


def usable(
    raw: pd.Series, unmeasured: list[str], table: pd.DataFrame, sheet: pd.DataFrame, keep: Any
) -> tuple[pd.Series, dict[str, str]]:
    """Return the raw labels of the samples that meet `keep`, and why the others are left out."""
    reasons = dict.fromkeys(table.index.difference(raw.index, sort=False), findings.NO_ROW)
    reasons |= dict.fromkeys(unmeasured, findings.NO_COLUMN)
    if as_list(keep):
        wanted = kept(sheet, keep).reindex(raw.index, fill_value=False)
        if not wanted.any():
            raise ValueError(f"keep={keep!r} leaves no samples. Loosen it.")
        reasons |= dict.fromkeys(raw.index[~wanted], "excluded by keep")
        raw = raw[wanted]
    blank = raw.index.intersection(table.index[np.isnan(table.to_numpy()).all(1)], sort=False)
    if len(blank) == len(raw):
        raise ValueError("The expression has no values for any sample that has a label.")
    return raw.drop(blank), reasons | dict.fromkeys(blank, findings.BLANK)


def left_out(reasons: dict[str, str], labels: Arrangement, ids: pd.Index) -> pd.DataFrame:
    """List the samples that have a reason already, and those that got no class."""
    rows = list(reasons.items())
    for row in np.flatnonzero(labels.codes < 0):
        spelling = labels.spellings[row]
        if spelling in labels.dropped:
            rows.append((ids[row], f"label '{spelling}' dropped on request"))
        else:
            rows.append((ids[row], f"no label ('{spelling}')" if spelling else "no label"))
    return pd.DataFrame(rows, columns=["sample", "reason"], dtype="str")


def spellings(labels: list[str], codes: np.ndarray, classes: list[Any]) -> pd.DataFrame:
    """Count the samples of each spelling, beside the class that it went to."""
    names = [*classes, findings.LEFT_OUT]
    table = pd.DataFrame({"code": codes % len(names), "spelling": labels})
    counts = table.groupby(["code", "spelling"]).size()
    rows = [(spelling, names[code], size) for (code, spelling), size in counts.items()]
    return pd.DataFrame(rows, columns=["spelling", "class", "samples"])


def patients(raw: pd.Series, samples: pd.Index) -> tuple[pd.Series, list[Note]]:
    """Return each sample's group. One for which none is given has a group of its own."""
    named = _named_alike(raw, samples, "group")
    groups = named.fillna("(" + samples.to_series() + " alone)")
    return groups, list(findings.about_groups(groups, samples[named.isna()]))


def batches(batch: Any, sheet: pd.DataFrame, ids: pd.Index, by_id: bool) -> pd.Series | None:
    """Return the batch of each of the sheet's samples. `batch` is a column's name, or the cells."""
    if batch is None or (isinstance(batch, str) and not batch):
        return None
    if isinstance(batch, str):
        raw = column(sheet, batch, "batch")
    else:
        raw = joining.join(batch, ids, "batches", by_id)[0]
    named = _named_alike(raw, sheet.index, "batch")
    lacking = named.index[named.isna()]
    if len(lacking):
        raise ValueError(
            f"No batch is given for {listing(lacking)}. Fill it in, or leave them out."
        )
    return named


def transformed(
    table: pd.DataFrame, samples: pd.Index, levels: np.ndarray, transform: str
) -> tuple[pd.DataFrame, pd.Series | None, list[Note]]:
    """Return these samples' values on the new scale, their reads if counted, and the findings."""
    # The one copy: in row order, and safe from later changes to the caller's matrix.
    values = np.ascontiguousarray(table.to_numpy()[table.index.get_indexer(samples)])
    joining.refuse_infinite(values, samples, table.columns)
    values, features = preprocess.average_repeats(values, table.columns)
    notes = [
        *findings.about_repeats(table.columns),
        *findings.about_missing(values, samples),
        *findings.about_placeholders(values),
        *findings.about_features(values, features, levels),
        *findings.about_transform(values, transform),
    ]
    counts = transform == "log-cpm"
    depths = pd.Series(map(np.nansum, values), samples, name="reads") if counts else None
    preprocess.transform_in_place(values, transform, samples, features)
    return pd.DataFrame(values, samples, features, copy=False), depths, notes


def library(log_cpm: pd.DataFrame) -> pd.Series:
    """Return each gene's share of the reads, with every sample weighing the same."""
    reads = sum(np.nan_to_num(np.exp2(row) - 1) for row in log_cpm.to_numpy())
    return pd.Series(reads / np.sum(reads), log_cpm.columns, name="share")


def _named_alike(raw: pd.Series, samples: pd.Index, default_name: str) -> pd.Series:
    """Return patients or batches as text, each in its first spelling; missing where unknown."""
    raw = raw.astype(object).reindex(samples)
    first: dict[str, str] = {}
    names = [None if is_missing(one) else first.setdefault(fold(one), text(one)) for one in raw]
    return pd.Series(names, raw.index, dtype="str", name=text(raw.name) or default_name)
