"""Join sample sheets to each other and to the matrix."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordlib._plumbing.text import as_list, counted, fold, is_missing, listing
from ordlib.cohort import joining
from ordlib.cohort.findings import Finding
from ordlib.cohort.sheet import kept, locate, words
from ordlib.readers.numbers import is_text
from ordlib.readers.table import Sheet, are_ids
from ordlib.readers.vocabulary import names_ids, names_patients, names_samples

# The two digits after the patient in a TCGA barcode.
_TCGA = {"01": "Primary Tumor", "02": "Recurrent Tumor", "06": "Metastatic"}
_TCGA |= {"10": "Blood Derived Normal", "11": "Solid Tissue Normal", "12": "Buccal Cell Normal"}


class _Way(NamedTuple):
    """How a column joins. Its `flaws`, worst first: bare numbers, a need for rules, repeats."""

    flaws: tuple[bool, bool, bool]
    lost: int
    column: int
    rows: np.ndarray


def merge(first: Sheet, second: Sheet) -> Sheet:
    """Add the columns of the sheet that has each id once to the rows of the other."""
    one, other = (each.loc[:, ~each.columns.duplicated()] for each in (first.frame, second.frame))
    spelt = {fold(name): name for name in one.columns}
    other = other.rename(columns=lambda name: spelt.get(fold(name), name))
    # Each sheet may have numbered its own rows, under no heading or under "id".
    shared = other.columns.intersection(one.columns)
    keys = [key for key in shared if (names_ids(key) if key else are_ids(one[key].tolist()))]
    ways = product([(one, other), (other, one)], keys)
    for (many, once), key in sorted(ways, key=lambda way: not names_samples(way[1])):
        if once[key].is_unique:
            added = once[[key, *once.columns.difference(many.columns, sort=False)]]
            rows = [many.merge(added, "left", key), once[~once[key].isin(many[key])]]
            name = f"{first.name} with {second.name}"
            return Sheet(name, pd.concat(rows, ignore_index=True), first.caveat)
    raise ValueError(
        f"{first.name} and {second.name} cannot be joined: they need an id column of the same "
        "name, such as PATIENT_ID, and one of them must have each id once."
    )


def id_columns(sheet: Sheet, sample_id: str) -> dict[int, list[str]]:
    """Return the columns of a sheet that may hold its sample ids, the likeliest first."""
    header = sheet.frame.columns.tolist()
    columns = dict(enumerate(joining.names(cells).tolist() for _, cells in sheet.frame.items()))
    if sample_id:
        at = locate(header, sample_id, "sample_id", sheet.name)
        return {at: columns[at]}
    named = [at for at, name in enumerate(header) if names_ids(name)]
    # Ages and row numbers would match numbered samples or genes by accident.
    counting = columns[0][:3] in (["0", "1", "2"], ["1", "2", "3"])
    worded = [at for at, ids in columns.items() if any(map(is_text, ids[:20]))]
    worded = [at for at in worded if 4 * len(set(columns[at])) > len(columns[at])]
    return {at: columns[at] for at in [*named, *[0] * (not (named and counting)), *worded]}


def id_column(sheet: Sheet, ids: pd.Index, sample_id: str, matrix: str) -> int:
    """Return the column that joins the sheet to these ids. Refuse if two would, differently."""
    header, offered = sheet.frame.columns, id_columns(sheet, sample_id)

    def way(at: int) -> _Way:
        cells = joining.names(sheet.frame.iloc[:, at])
        rows, keys = np.flatnonzero(~cells.duplicated()), cells.unique()
        found, exact = np.full(len(ids), -1), ids.isin(keys).sum()
        if exact or joining.related(keys[:100], ids):
            found = joining.match(ids, keys)[0]
        joined = keys[found[found >= 0]]
        repeats = cells[cells.isin(joined)].has_duplicates
        flaws = all(map(str.isdecimal, joined)), 2 * exact < len(joined), repeats
        return _Way(flaws, len(ids) - len(joined), at, np.where(found < 0, -1, rows[found]))

    ways = [way(at) for at in offered]
    if not (most := len(ids) - min(one.lost for one in ways)):
        raise ValueError(
            f"No sample id of {sheet.name} ({listing(next(iter(offered.values())), 3)}) belongs to "
            f"just one sample of {matrix} ({listing(ids, 3)}). Give both files the same ids."
        )
    best = min((one for one in ways if 2 * (len(ids) - one.lost) >= most), key=lambda one: one[:2])
    if best.flaws[0] and not sample_id:  # Any column of numbers could be the ids.
        ways += [way(at) for at in range(1, min(len(header), 500)) if at not in offered]
    for rival in ways:
        likely = rival.flaws == best.flaws and rival.lost <= best.lost + len(ids) / 10
        differs = ((rival.rows != best.rows) & (rival.rows >= 0) & (best.rows >= 0)).any()
        if likely and differs and (best.flaws[0] or names_ids(header[rival.column])):
            names = listing(header[one.column] or "(unnamed)" for one in (best, rival))
            raise ValueError(
                f"The samples of {matrix} can be joined to {sheet.name} in two ways, by its "
                f"{names}. Name the column of sample ids with sample_id, or remove the other."
            )
    return best.column


def by_sample(
    sheet: Sheet, column: int, ids: pd.Index, decisive: Sequence[str], keep: Any
) -> tuple[pd.DataFrame, list[Finding]]:
    """Return a row of the sheet for each sample. Rows of one sample must agree in `decisive`."""
    keys = joining.names(sheet.frame.iloc[:, column])
    found, rules = joining.match(ids, distinct := keys.unique())
    notes = [Finding(rule) for rule in rules]
    if nameless := sum(not is_missing(cell) for cell in sheet.frame[decisive[0]][keys == ""]):
        sentence = f"Ignored in {sheet.name}, for want of a sample id: {counted(nameless, 'row')}."
        notes.append(Finding(sentence, hazard=True))
    # A row of a patient stands for each of that patient's samples.
    owners = pd.Series(ids[found >= 0], distinct[found[found >= 0]], name="sample")
    rows = pd.DataFrame({"key": keys})[keys != ""].join(owners, on="key")
    frame = sheet.frame.iloc[rows.index].set_axis(pd.Index(rows["sample"].fillna(rows["key"])))
    frame = frame.loc[:, (frame.columns != "") & ~frame.columns.duplicated()]
    barcodes = frame.index.str.extract(r"^(TCGA.\w\w.\w{4}).(\d\d)").set_axis(frame.index)
    if barcodes[0].notna().any():
        kinds = barcodes[1].replace(_TCGA).array
        # A row that is joined by the patient describes the primary tumour, and no other sample.
        borrowed = (rows["key"].str.len() < 15).to_numpy() & barcodes[1].gt("01").to_numpy()
        given = [name for name in frame.columns if words(name).startswith("sample type")]
        own = {name: np.where(borrowed, kinds, frame[name]) for name in given}
        frame = frame.assign(**own or {"sample_type": kinds})
        if not any(map(names_patients, frame.columns)):
            frame = frame.assign(patient=barcodes[0].array)
    if len(repeated := frame.index[frame.index.duplicated()].unique().intersection(ids)):
        frame = _agreeing(frame, repeated, decisive, keep, sheet.name)
        sentence = f"{sheet.name} has several rows for {listing(repeated, 3)}."
        notes.append(Finding(f"{sentence} Those that have the label agree on it."))
    return frame[~frame.index.duplicated()], notes


def _agreeing(
    frame: pd.DataFrame, repeated: pd.Index, decisive: Sequence[str], keep: Any, name: str
) -> pd.DataFrame:
    """Narrow each sample's rows to those that are kept, of the primary disease, and filled in."""
    primary = frame.columns[frame.columns.str.endswith("is_primary_disease")]  # The GDC's.
    tests = [kept(frame, keep)] if as_list(keep) else []
    tests += [frame[column].map(fold) != "false" for column in primary]
    tests += [~frame[column].astype(object).map(is_missing) for column in decisive]
    left = np.ones(len(frame), bool)
    for test in tests:
        passed = pd.Series(test.to_numpy(bool) & left, frame.index)
        left &= (passed == passed.groupby(level=0).transform("max")).to_numpy()
    frame = frame[left]
    for column in decisive:
        cells = frame.loc[repeated, column].astype(object)
        answers = cells.map(lambda cell: "" if is_missing(cell) else fold(cell))
        if len(torn := repeated[answers.groupby(level=0).nunique()[repeated] > 1]):
            raise ValueError(
                f"In {name}, the rows of {listing(torn)} disagree on '{column}' "
                f"({listing(cells[torn[0]].unique())}). Leave one row for each sample, or choose "
                'among them with keep="column=value".'
            )
    return frame


def by_position(classes: list[str], ids: pd.Index, name: str, matrix: str) -> Sheet:
    """Return a sheet of labels that came without ids."""
    if len(ids) != len(classes):
        raise ValueError(
            f"{name} has {len(classes):,} labels, but {matrix} has {len(ids):,} columns of "
            "samples. A CLS file has no ids, so it needs one label for each, in their order."
        )
    return Sheet(name, pd.DataFrame({"": ids, "class": classes}))
