"""Which would-be genes and samples are none, and which genes are doubtful."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, listing
from ordlib.cohort.joining import related
from ordlib.cohort.sheet import matches
from ordlib.genes import are_positions
from ordlib.notes import Note
from ordlib.readers.request import Request
from ordlib.readers.vocabulary import annotations, is_clinical, is_total

# Why a feature is set aside, by the code of the note that says so. The ids, the label and the
# like are set aside as "own", which needs no note.
_REASONS = {
    "clinical-features": "as their names are clinical (rename any that is a gene)",
    "totals": "as they are totals",
    "nameless-features": "for want of a name",
    "excluded-features": "on request",
    "text-features": "as they hold text",
}

_MONTH = r"(?i:f[eé][bv]|m[aä]?r|a[bpv]r|se[pt]|o[cktu]t|nov|d[eéi][cz])[^\W\d]*\.?"
_DATE = re.compile(
    rf"\d\d?\W\W?{_MONTH}(\W\d+)?|(?![A-Z]{{2}}){_MONTH}[ -]\d\d"
    r"|\d{1,4}([-/.])\d\d?\2\d{1,4}( .*)?"
)
_EDGE = 30  # What is pasted into a matrix stands among so many first or last rows.


class Axis:
    """The names along one side of a table, and why some of them are set aside, by place.

    `known` are names that belong there: the sheet's samples, or a model's genes.
    """

    def __init__(self, names: list[str], known: Iterable[str]) -> None:
        self.names = names
        self.known = set(known)
        self.aside: dict[int, str] = {}

    @property
    def places(self) -> np.ndarray:
        """The places that are left."""
        return np.delete(np.arange(len(self.names)), list(self.aside))

    @property
    def ids(self) -> pd.Index:
        """The names that are left."""
        return pd.Index(self.names, dtype="str")[self.places]

    def set_aside(self, places: Iterable[int], reason: str) -> None:
        """Leave out these places. A later reason replaces an earlier one."""
        self.aside |= dict.fromkeys(map(int, places), reason)

    def doubt(self, places: Iterable[int], reason: str) -> None:
        """Leave out these places, except where the name is known."""
        self.set_aside((at for at in places if self.names[at] not in self.known), reason)

    def set_aside_as(self, *reasons: str) -> list[int]:
        """Return the places that were left out for one of these reasons, in order."""
        return sorted(at for at, reason in self.aside.items() if reason in reasons)


def genes_by_name(names: list[str], request: Request, file: str, mixed: bool = False) -> Axis:
    """Return the would-be genes, less those that their names rule out.

    A table that is `mixed` may have clinical values anywhere, and any other only at its edges.
    """
    places = range(len(names))
    suspects = places if mixed else _edges(len(names))
    genes = Axis(names, [*request.genes, *request.symbols])
    genes.doubt((at for at in suspects if is_clinical(names[at])), "clinical-features")
    genes.doubt((at for at in places if is_total(names[at])), "totals")
    genes.doubt((at for at in places if not names[at]), "nameless-features")
    for pattern in request.exclude:
        found = [at for at in places if "*" in pattern and fnmatchcase(names[at], pattern)]
        found = found or matches(names, pattern)
        if not found:
            raise ValueError(f"exclude names '{pattern}', but {file} has no such feature.")
        genes.set_aside(found, "excluded-features")
    return genes


def odd_samples(
    samples: Axis, values: np.ndarray, text: np.ndarray, request: Request
) -> np.ndarray:
    """Tell which would-be samples are units, remarks or summaries, to judge by their cells."""
    ids = samples.ids
    has_text = text.any(axis=1)
    empty = np.isnan(values).all(axis=1)
    # An empty column is a sample that failed, unless it stands among the annotations in front.
    first = samples.places[~empty].min(initial=len(samples.names))
    in_front = samples.places < max((at for at in samples.aside if at < first), default=0)
    odd = empty & (has_text | in_front | (ids == ""))
    odd |= summaries(values, means=True)
    if request.samples and has_text.any():
        odd |= has_text & ~ids.isin(related(ids[has_text], request.samples))
    return odd & ~ids.isin(samples.known)


def wordy_genes(genes: Axis, values: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Tell which would-be genes have too much text to be any."""
    wordy = np.asarray(text.any(axis=0))
    if genes.known and not are_samples_to_blame(text):
        # What a model does not need cannot stand in its way.
        return wordy & ~genes.ids.isin(genes.known)
    wordy[wordy] = text[:, wordy].sum(axis=0) > (~np.isnan(values[:, wordy])).sum(axis=0)
    return wordy


def are_samples_to_blame(text: np.ndarray) -> bool:
    """Tell whether the cells of text are in a few would-be samples, rather than in a few genes."""
    return bool(text.any(axis=0).sum() > 3 * text.any(axis=1).sum())


def summaries(values: np.ndarray, means: bool = False) -> np.ndarray:
    """Tell which of the first and last rows is the sum of the others, or also which their mean."""
    found = np.zeros(len(values), bool)
    some = values[:, :: max(1, values.shape[1] // 30)]
    totals = np.nansum(some, axis=0)
    if len(some) > 3 and np.count_nonzero(totals) > 3:
        ends = _edges(len(some))
        found[ends] = np.isclose(some[ends], totals / 2, rtol=1e-3).all(axis=1)
        if means:
            counts = np.maximum(np.count_nonzero(~np.isnan(some), axis=0), 1)
            found[ends] |= np.isclose(some[ends], totals / counts, rtol=1e-3).all(axis=1)
    return found & (found.sum() == 1)  # Copies of one sample are all equal to their mean.


def _edges(size: int) -> list[int]:
    return [*range(size)[:_EDGE], *range(size)[-_EDGE:]]


def about_samples(samples: Axis, has_sheet: bool) -> Iterator[Note]:
    """List what was set aside as annotation."""
    places = [at for at in samples.set_aside_as("annotation") if samples.names[at]]
    if places:
        # Among the samples and under no known name, it may be a sample that no sheet will miss.
        known = annotations(samples.names)
        odd = any(at > samples.places[0] and at not in known for at in places)
        sentence = f"Set aside as annotation: {listing(samples.names[at] for at in places)}."
        yield Note(sentence, "annotation", hazard=odd and not has_sheet)


def about_genes(genes: Axis, file: str) -> Iterator[Note]:
    """List what was set aside, and point at ids that are dates or only row numbers."""
    for code, reason in _REASONS.items():
        lost = [genes.names[at] for at in genes.set_aside_as(code)]
        if lost:
            shown = f" ({listing(lost, 20)})" if any(lost) else ""
            sentence = f"Not used as features, {reason}: {len(lost):,}{shown}."
            yield Note(sentence, code, hazard=code == "clinical-features")
    ids = genes.ids.tolist()
    dates = list(filter(_DATE.fullmatch, ids))
    if dates:
        yield Note(
            f"Some gene names are dates ({listing(dates, 4)}): Excel does this to MARCH1, SEPT2 "
            "and others. Restore them, since two genes may now share a name.",
            "genes-are-dates",
            hazard=True,
        )
    if are_positions(ids):
        yield Note(
            f"The genes of {file} are only numbered ({listing(ids, 3)}), so they match those of "
            "another file by position. Add their ids, unless every file has the same order.",
            "numbered-genes",
            hazard=True,
        )


def about_undetected(undetected: np.ndarray, samples: Sequence[str]) -> Iterator[Note]:
    """Say which samples have cells such as qPCR's 'Undetermined'."""
    names = [name for name, cells in zip(samples, undetected, strict=True) if cells.any()]
    if names:
        yield Note(
            f"Read as missing: {counted(undetected.sum(), 'cell')} such as 'Undetermined', in "
            f"{listing(names)}. If they mean that little was expressed, put the detection limit "
            "in their place.",
            "undetected",
            hazard=True,
            samples=names,
        )


def about_strangers(values: np.ndarray, genes: Axis) -> Iterator[Note]:
    """In a table that also has clinical columns, point at the features that may be clinical."""
    names, places, size = genes.ids, genes.places, len(genes.names)
    ends = ", ".join([listing(names[:3]), "...", listing(names[-3:])])
    yield Note(f"The features are {ends if len(names) > 6 else listing(names)}.", "features")
    reach = min(_EDGE, size // 2)
    last_before = max((at for at in genes.aside if at < reach), default=-1)
    first_after = min((at for at in genes.aside if at >= size - reach), default=size)
    suspect = (places < last_before) | (places > first_after)
    near_an_end = (places <= last_before + _EDGE) | (places >= first_after - _EDGE)
    highest = np.fmax.reduce(values)
    varies = highest > np.fmin.reduce(values)
    is_whole = ~(np.floor(values) < values).any(axis=0) & (highest > 0)
    is_word = np.array([bool(re.search(r"^[a-z]{2}|[a-z]{4}| ", name)) for name in names.tolist()])
    for trait in (is_whole, ~is_whole, is_word):
        if trait.mean() <= 0.25:
            suspect |= trait & near_an_end & varies
    strangers = names[suspect]
    if len(strangers):
        yield Note(
            f"Used as genes, but unlike the others or among the clinical columns: "
            f"{counted(len(strangers), 'feature')} ({listing(strangers, 20)}). If clinical, leave "
            f'them out with exclude="{",".join(strangers[:20])}".',
            "unlike-genes",
            hazard=True,
        )
