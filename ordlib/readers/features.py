"""Which would-be genes are none, and which are doubtful."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, listing
from ordlib.cohort.findings import Finding
from ordlib.cohort.sheet import matches
from ordlib.readers.orient import Request
from ordlib.readers.vocabulary import is_clinical, is_total

# Why a row or column is no gene. `OWN` is for the ids, the label and the like.
OWN, EXCLUDED, WORDS = "", "on request", "as they hold text"
CLINICAL = "as their names are clinical (rename any that is a gene)"
NAMELESS, TOTALS = "for want of a name", "as they are totals"

_MONTH = r"(?i:f[eé][bv]|m[aä]?r|a[bpv]r|se[pt]|o[cktu]t|nov|d[eéi][cz])[^\W\d]*\.?"
_DATE = re.compile(
    rf"\d\d?\W\W?{_MONTH}(\W\d+)?|(?![A-Z]{{2}}){_MONTH}[ -]\d\d"
    r"|\d{1,4}([-/.])\d\d?\2\d{1,4}( .*)?"
)
_EDGE = 30


def ruled_out(names: list[str], request: Request, mixed: bool, file: str) -> dict[int, str]:
    """Return the would-be genes that their names rule out, and why."""
    numbered, wanted = list(enumerate(names)), {*request.genes, *request.symbols}
    # Clinical rows in a matrix of genes were pasted in, at its top or its bottom.
    suspects = numbered if mixed else numbered[:_EDGE] + numbered[-_EDGE:]
    reasons = {at: CLINICAL for at, name in suspects if is_clinical(name)}
    reasons |= {
        at: TOTALS if name else NAMELESS for at, name in numbered if not name or is_total(name)
    }
    reasons = {at: reason for at, reason in reasons.items() if names[at] not in wanted}
    for one in request.exclude:
        found = [at for at, name in numbered if fnmatchcase(name, one)] if "*" in one else []
        if not (found := found or matches(names, one)):
            raise ValueError(f"exclude names '{one}', but {file} has no such feature.")
        reasons |= dict.fromkeys(found, EXCLUDED)
    # A name with two commas is one label if the table has it, and otherwise T, N and M.
    whole = [one for one in request.labels[:1] if matches(names, one)]
    own = [*(whole or request.labels), *request.facts]
    return reasons | {at: OWN for one in own for at in matches(names, one)}


def sums(values: np.ndarray) -> np.ndarray:
    """Tell which of the first and last rows is the sum of all the others, whatever its name."""
    found = np.zeros(len(values), bool)
    some = values[:, :: max(1, values.shape[1] // 30)]
    if len(some) > 3 and np.count_nonzero(halves := np.nansum(some, axis=0) / 2) > 3:
        ends = [*range(len(some))[:_EDGE], *range(len(some))[-_EDGE:]]
        found[ends] = np.isclose(some[ends], halves, rtol=1e-3).all(axis=1)
    return found


def about_genes(
    expression: pd.DataFrame, names: Sequence[str], reasons: dict[int, str]
) -> Iterator[Finding]:
    """List what was set aside, and point at names that Excel has made dates of."""
    for reason in filter(None, dict.fromkeys(reasons.values())):
        lost = [names[at] for at in sorted(reasons) if reasons[at] == reason]
        shown = f" ({listing(lost, 20)})" * any(lost)
        yield Finding(f"Not used as features, {reason}: {len(lost):,}{shown}.", reason == CLINICAL)
    if dates := list(filter(_DATE.fullmatch, expression.columns.tolist())):
        yield Finding(
            f"Some gene names are dates ({listing(dates, 4)}): Excel does this to MARCH1, SEPT2 "
            "and others. Restore them, since two genes may now share a name.",
            hazard=True,
        )


def about_strangers(
    expression: pd.DataFrame, places: np.ndarray, aside: np.ndarray
) -> Iterator[Finding]:
    """In a table that also has clinical columns, point at the features that may be clinical."""
    values, names, size = expression.to_numpy(), expression.columns, len(places) + len(aside)
    ends = ", ".join([listing(names[:3]), "...", listing(names[-3:])])
    yield Finding(f"The features are {ends if len(names) > 6 else listing(names)}.")
    reach = min(_EDGE, size // 2)
    last_before = aside[aside < reach].max(initial=-1)
    first_after = aside[aside >= size - reach].min(initial=size)
    suspect = (places < last_before) | (places > first_after)
    near_an_end = (places <= last_before + _EDGE) | (places >= first_after - _EDGE)
    is_whole = ~(np.floor(values) < values).any(axis=0) & (np.fmax.reduce(values) > 0)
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
