"""Join sample sheets to each other and to the matrix, and find the label in them."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordlib._plumbing.text import as_list, counted, fold, is_missing, listing
from ordlib.cohort import Cohort, joining
from ordlib.cohort.sheet import kept, words
from ordlib.matrix import Matrix
from ordlib.notes import Note
from ordlib.readers.ids import Column, are_ids, columns_of
from ordlib.readers.request import Request, Sheet
from ordlib.readers.vocabulary import names_ids, names_patients, names_samples
from ordlib.scales import stage_from_tnm

# The two digits after the patient in a TCGA barcode.
_TCGA = {"01": "Primary Tumor", "02": "Recurrent Tumor", "06": "Metastatic"}
_TCGA |= {"10": "Blood Derived Normal", "11": "Solid Tissue Normal", "12": "Buccal Cell Normal"}
_TISSUE = re.compile(
    r"(.* )?((sample|tissue|specimen) ?(type|class)|source name|tumou?r normal)( .*)?"
    r"|(tissue|type|definition|condition|disease state)( ch1)?"
)
_NORMAL = r"(?i)(?<![a-z])(?:normal|healthy|non.?tumou?r|adjacent|benign)"


class _Way(NamedTuple):
    """How a column joins the samples. `rows` has each sample's row of the sheet, or -1."""

    column: Column
    rows: np.ndarray
    lost: int
    bare_numbers: bool
    needs_rules: bool
    repeats: bool

    @property
    def flaws(self) -> tuple[bool, bool, bool]:
        """What makes the join doubtful, the worst first."""
        return self.bare_numbers, self.needs_rules, self.repeats


def merge(first: Sheet, second: Sheet) -> Sheet:
    """Add the columns of the sheet that has each id once to the rows of the other."""
    one = first.frame.loc[:, ~first.frame.columns.duplicated()]
    other = second.frame.loc[:, ~second.frame.columns.duplicated()]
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


def join(
    sheet: Sheet, matrix: Matrix, request: Request, decisive: Sequence[str]
) -> tuple[pd.DataFrame, list[Note]]:
    """Return a row of the sheet for each sample. Rows of one sample must agree in `decisive`."""
    ids = matrix.values.index
    column = 0 if sheet.aligned else _id_column(sheet, matrix, request.sample_id).place
    keys = joining.names(sheet.frame.iloc[:, column])
    distinct = keys.unique()
    found, notes = joining.match(ids, distinct)
    if not sheet.aligned:
        heading = f"'{sheet.frame.columns[column]}'" if sheet.frame.columns[column] else column + 1
        notes.insert(0, Note(f"{sheet.name} is joined by its column {heading}.", "join-column"))
    nameless = sum(not is_missing(cell) for cell in sheet.frame[decisive[0]][keys == ""])
    if nameless:
        sentence = f"Ignored in {sheet.name}, for want of a sample id: {counted(nameless, 'row')}."
        notes.append(Note(sentence, "rows-without-id", hazard=True))

    # A row of a patient stands for each of that patient's samples.
    owners = pd.Series(ids[found >= 0], distinct[found[found >= 0]], name="sample")
    rows = pd.DataFrame({"key": keys})[keys != ""].join(owners, on="key")
    frame = sheet.frame.iloc[rows.index].set_axis(pd.Index(rows["sample"].fillna(rows["key"])))
    frame = frame.loc[:, (frame.columns != "") & ~frame.columns.duplicated()]
    frame = _with_barcodes(frame, rows["key"])
    repeated = frame.index[frame.index.duplicated()].unique().intersection(ids)
    if len(repeated):
        frame = _agreeing(frame, repeated, decisive, request.keep, sheet.name)
        sentence = f"{sheet.name} has several rows for {listing(repeated, 3)}."
        sentence += " Those that have the label agree on it."
        notes.append(Note(sentence, "repeated-rows", samples=repeated))
    return frame[~frame.index.duplicated()], notes


def _id_column(sheet: Sheet, matrix: Matrix, sample_id: str) -> Column:
    """Return the column that joins the sheet to the matrix. Refuse if two would, differently."""
    ids = matrix.values.index
    offered = sheet.id_columns(sample_id)
    ways = [_way(column, ids) for column in offered if ids.isin(column.cells).any()]
    # The rules are slow, and cannot better a column that joins most samples without them.
    plain = [way for way in ways if not way.bare_numbers and not way.needs_rules]
    if not any(2 * way.lost <= len(ids) for way in plain):
        ways = [_way(column, ids) for column in offered]
    most = len(ids) - min(way.lost for way in ways)
    if not most:
        raise ValueError(
            f"No sample id of {sheet.name} ({listing(offered[0].cells, 3)}) belongs to just one "
            f"sample of {matrix.source} ({listing(ids, 3)}). Give both files the same ids."
        )
    broad = [way for way in ways if 2 * (len(ids) - way.lost) >= most]
    best = min(broad, key=lambda way: (way.flaws, way.lost))
    if best.bare_numbers and not sample_id:  # Any column of numbers could be the ids.
        others = [one for one in columns_of(sheet.frame.iloc[:, :500])[1:] if one not in offered]
        for column in others:
            if 2 * len(set(filter(str.isdecimal, column.cells))) > most:
                ways.append(_way(column, ids))
    for rival in ways:
        likely = rival.flaws == best.flaws and rival.lost <= best.lost + len(ids) / 10
        differs = ((rival.rows != best.rows) & (rival.rows >= 0) & (best.rows >= 0)).any()
        if likely and differs and (best.bare_numbers or rival.column.is_headed):
            names = listing(way.column.heading or "(unnamed)" for way in (best, rival))
            raise ValueError(
                f"The samples of {matrix.source} can be joined to {sheet.name} in two ways, by its "
                f"{names}. Name the column of sample ids with sample_id, or remove the other."
            )
    return best.column


def _way(column: Column, ids: pd.Index) -> _Way:
    cells = pd.Index(column.cells, dtype="str")
    keys = cells.unique()
    found = joining.match(ids, keys)[0]
    joined = keys[found[found >= 0]]
    first_rows = np.flatnonzero(~cells.duplicated())
    rows = np.where(found < 0, -1, first_rows[found])
    bare_numbers = all(map(str.isdecimal, joined))
    needs_rules = 2 * ids.isin(keys).sum() < len(joined)
    repeats = cells[cells.isin(joined)].has_duplicates
    return _Way(column, rows, len(ids) - len(joined), bare_numbers, needs_rules, repeats)


def _with_barcodes(frame: pd.DataFrame, keys: pd.Series) -> pd.DataFrame:
    """Add the patient and the type of sample, which TCGA's barcodes spell."""
    barcodes = frame.index.str.extract(r"^(?P<patient>TCGA.\w\w.\w{4}).(?P<type>\d\d)")
    if barcodes["patient"].isna().all():
        return frame
    types = barcodes["type"].replace(_TCGA).array
    # A row that is joined by the patient describes the primary tumour, and no other sample.
    borrowed = (keys.str.len() < 15).to_numpy() & barcodes["type"].gt("01").to_numpy()
    given = [name for name in frame.columns if words(name).startswith("sample type")]
    added = {name: np.where(borrowed, types, frame[name]) for name in given}
    if not given:
        added["sample_type"] = types
    if not any(map(names_patients, frame.columns)):
        added["patient"] = barcodes["patient"].array
    return frame.assign(**added)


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
        torn = repeated[answers.groupby(level=0).nunique()[repeated] > 1]
        if len(torn):
            raise ValueError(
                f"In {name}, the rows of {listing(torn)} disagree on '{column}' "
                f"({listing(cells[torn[0]].unique())}). Leave one row for each sample, or choose "
                'among them with keep="column=value".'
            )
    return frame


def own_names(sheet: Sheet, request: Request) -> tuple[list[str], dict[str, str]]:
    """Return the sheet's own names for the label, or for T, N and M, and for the other roles."""
    header = sheet.frame.columns.tolist()
    if not any(header):
        raise ValueError(f"{sheet.name} has no labels. Give the sample sheet as samples.")
    labels = [sheet.heading(name, "label") for name in request.labels_among(header)]
    return labels, {role: sheet.heading(name, role) for role, name in request.roles.items()}


def label(frame: pd.DataFrame, names: list[str], sheet: Sheet) -> tuple[pd.Series, list[Note]]:
    """Return the label's column, or the stage from three columns of T, N and M."""
    if len(names) == 1:
        if sheet.caveat and frame[names[0]].eq("").any():
            return frame[names[0]], [Note(f"Some labels are empty.{sheet.caveat}", "empty-cells")]
        return frame[names[0]], []
    try:
        stages = [stage_from_tnm(*categories) for categories in frame[names].to_numpy()]
    except ValueError as error:
        raise ValueError(f"{sheet.name}, columns {listing(names)}: {error}") from None
    sentence = (
        f"The stage comes from the columns {listing(names)}, by the colorectal table of AJCC's "
        "6th edition. Other cancers and later editions group T, N and M differently."
    )
    staged = pd.Series(stages, frame.index, dtype="str", name="stage")
    return staged, [Note(sentence, "stage-from-tnm")]


def about_patients(cohort: Cohort) -> Iterator[Note]:
    """Point at a column of patients in which some occur twice, if no group was given."""
    for name in filter(names_patients, cohort.sheet.columns if cohort.groups is None else []):
        cells = cohort.sheet[name].dropna()
        # A column "case" of yes and no is not one of ids.
        if max(2, len(cells) / 20) < cells.nunique() < len(cells):
            yield Note(
                f"Column '{name}' has {counted(cells.nunique(), 'patient')} for {len(cells):,} "
                f'samples. Scores will be too good unless group="{name}" keeps each patient in '
                "one fold.",
                "repeated-patients",
                hazard=True,
            )
            return


def about_tissue(cohort: Cohort) -> Iterator[Note]:
    """Point at normal tissue that has its patient's stage or grade."""
    for name in (name for name in cohort.sheet.columns if _TISSUE.fullmatch(words(name))):
        cells = cohort.sheet[name].dropna().astype("str")
        normal = cells.str.contains(_NORMAL)
        labels = cohort.labels[cells.index]
        mixed = normal & labels.isin(labels[~normal].unique())
        if mixed.any():
            yield Note(
                f"By '{name}', {mixed.sum():,} of the {len(cohort.labels):,} samples are normal "
                f"tissue ({listing(cells[mixed].unique(), 3)}), yet share their labels with "
                f'tumours. To leave them out, give keep="{name}={cells[~normal].mode()[0]}".',
                "normal-tissue",
                hazard=True,
            )
            return
