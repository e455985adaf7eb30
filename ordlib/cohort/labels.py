"""What is known of each sample beside its values: its class, its patient and its batch."""

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, fold, is_missing, listing, text
from ordlib.scales.ordering import Arrangement

SMALLEST_CLASS = 3
LEFT_OUT = "(left out)"


def refuse_rare_classes(labels: Arrangement, ids: pd.Index) -> None:
    """Refuse labels from which no fold can learn, and name the mend."""
    used, sizes = np.unique(labels.codes[labels.codes >= 0], return_counts=True)
    names = [labels.classes[code] for code in used]
    if len(used) < 2:
        seen = np.unique(np.array(labels.spellings)[labels.codes >= 0])
        raise ValueError(
            f"All samples are in one class, {listing(names)}, and at least two are needed."
            + (f" To keep {listing(seen)} apart, list them in order." * (len(seen) > 1))
        )
    if (rare := np.flatnonzero(sizes < SMALLEST_CLASS)).size:
        first = int(rare[0])
        pair = names[max(first - 1, 0) :][:2]
        others = [names[index] for index in rare[1:]]
        raise ValueError(
            f"Class '{names[first]}' has only {counted(sizes[first], 'sample')} "
            f"({listing(ids[labels.codes == used[first]])}), and a class needs at least "
            f'{SMALLEST_CLASS}. Join it to a neighbour with merge="{pair[0]}+{pair[1]}", or '
            f'leave it out with drop="{names[first]}".'
            + (f" Also too small: {listing(others)}." if others else "")
        )


def unlabelled(labels: Arrangement, ids: pd.Index) -> dict[str, str]:
    """Say why each sample without a class has none."""
    reasons = {}
    for sample, spelling, code in zip(ids, labels.spellings, labels.codes, strict=True):
        if spelling in labels.dropped:
            reasons[sample] = f"label '{spelling}' dropped on request"
        elif code < 0:
            reasons[sample] = f"no label ('{spelling}')" if spelling else "no label"
    return reasons


def spellings(labels: Arrangement) -> pd.DataFrame:
    """Count the samples of each spelling, beside the class that it went to."""
    table = pd.DataFrame({"code": labels.codes % (len(labels.classes) + 1)})
    counts = table.assign(spelling=labels.spellings).groupby(["code", "spelling"]).size()
    names = [*labels.classes, LEFT_OUT]
    rows = [(spelling, names[code], size) for (code, spelling), size in counts.items()]
    return pd.DataFrame(rows, columns=["spelling", "class", "samples"])


def named_alike(raw: pd.Series, default_name: str) -> pd.Series:
    """Return patients or batches as text, each in its first spelling; missing where unknown."""
    first: dict[str, str] = {}
    names = [None if is_missing(one) else first.setdefault(fold(one), text(one)) for one in raw]
    return pd.Series(names, raw.index, dtype="str", name=text(raw.name) or default_name)


def refuse_lonely_classes(labels: pd.Series, groups: pd.Series) -> None:
    """Refuse a class that only one patient has."""
    spread = groups.groupby(labels, observed=True).nunique()
    if len(lonely := spread.index[spread < 2]):
        raise ValueError(
            f"All samples of class {listing(lonely)} are in one group, so no fold can both "
            "train and test on it. Groups should be patients; or merge or drop the class."
        )
