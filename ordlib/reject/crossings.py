"""Whether two curves cross (T1), diverge (T2) or do neither (T3)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# Three, not two, since a lead is looked for at hundreds of (strongly correlated) rates.
STANDARD_ERRORS = 3
LEAST_LEAD = 0.001
LEAST_WIDENING = 0.01


class Crossing(NamedTuple):
    """A change of lead, between the last rate with one clearly ahead and the other's first."""

    rejection: float
    low: float
    high: float
    first_overtakes: bool


class Relation(NamedTuple):
    """The kind of a pair of curves, its crossings, and the last clear leader: 1, -1 or 0."""

    kind: str
    crossings: tuple[Crossing, ...]
    leader: int


def relation(difference: pd.Series, error: ArrayLike, up_to: float = 0.9) -> Relation:
    """Name the relation of two curves, allowing for their noise.

    Nadeem, Zucker and Hanczar (2010, section 3) tell the three kinds apart by eye; the rule is
    ours. A curve is *clearly ahead* where the paired difference exceeds three standard errors and
    0.001.

    - T1: each curve is clearly ahead somewhere.
    - T2: not T1, and a clear difference exceeds the one without rejection by three standard errors
      and by 0.01.
    - T3: neither. The difference holds, closes, or is lost in the noise.

    Parameters
    ----------
    difference : pandas.Series
        The first curve minus the second, indexed by the rate of rejection from 0 up.
    error : array-like
        Its standard error at each rate.
    up_to : float
        The highest rate to look at. Beyond it few calls are left.

    Returns
    -------
    Relation
        ``kind``; ``crossings``, each with ``rejection``, ``low``, ``high`` and
        ``first_overtakes``; and ``leader``, which is 1 if the first curve is the last to be
        clearly ahead, -1 if the second is, and 0 if neither ever is.

    Examples
    --------
    >>> lead = pd.Series([-0.04, -0.01, 0.01, 0.05], index=[0, 0.2, 0.4, 0.6])
    >>> relation(lead, error=0.01).crossings
    (Crossing(rejection=0.4, low=0.0, high=0.6, first_overtakes=True),)
    >>> relation(lead, error=0.02).kind
    'T3'
    """
    rates = difference.index.to_numpy(dtype=float)
    if np.shape(error) not in ((), rates.shape):
        raise ValueError(f"Give one standard error, or one for each of the {len(rates)} rates.")
    seen = rates <= up_to
    if not seen.any() or (np.diff(rates) <= 0).any():
        raise ValueError(f"Index the difference by rising rates that start below up_to={up_to}.")
    noise = STANDARD_ERRORS * np.broadcast_to(np.asarray(error, dtype=float), rates.shape)[seen]
    lead = difference.to_numpy(dtype=float)[seen]
    if np.isnan(lead).any() or not (noise >= 0).all():
        raise ValueError("The difference or its error holds NaN, or an error is negative.")

    clear = np.flatnonzero(np.abs(lead) > np.maximum(noise, LEAST_LEAD))
    signs = np.sign(lead[clear])
    crossings = []
    for change in np.flatnonzero(np.diff(signs)):
        low, high = clear[change : change + 2]
        # In between, the sign may flicker: give the old leader as many rates as it holds there.
        middle = low + np.count_nonzero(lead[low:high] * signs[change] > 0)
        at, since, until = rates[[middle, low, high]].tolist()
        crossings.append(Crossing(at, since, until, bool(lead[high] > 0)))
    widening = np.abs(lead) - abs(lead[0]) > np.maximum(np.hypot(noise, noise[0]), LEAST_WIDENING)
    kind = "T1" if crossings else "T2" if widening[clear].any() else "T3"
    return Relation(kind, tuple(crossings), int(signs[-1]) if clear.size else 0)
