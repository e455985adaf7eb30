"""Which scores differ, and by how much picking the best one flatters it."""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from ordlib import stats
from ordlib.study.record import Record
from ordlib.study.scoring import first_best

Test = Callable[[np.ndarray], tuple[float, float]]


def pairwise(scores: np.ndarray, names: Sequence[str], test: Test, direction: int) -> pd.DataFrame:
    """Test both orders of every pair of rows that have scores, as one family."""
    scored = [index for index in range(len(names)) if not np.isnan(scores[index]).any()]
    rows = []
    for first, second in permutations(scored, 2):
        differences = scores[first] - scores[second]
        rows.append(
            (names[first], names[second], differences.mean(), *test(direction * differences))
        )
    table = pd.DataFrame(rows, columns=["first", "second", "difference", "t", "p"])
    return table.assign(p_holm=stats.holm(table["p"]))


def optimism(record: Record, merit: Callable[[np.ndarray], Any], draws: int = 500) -> float:
    """Estimate how far the best run's merit overstates what picking the best run delivers.

    This is the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018):
    pick the winner on resampled patients, and score it on the patients left out.
    """
    classes = np.arange(len(record.classes))
    calls = record.calls.reshape(-1, *record.calls.shape[2:])
    shares = np.stack([(calls == code).mean(1) for code in classes], -1)
    members = record.truth == classes[:, None]
    n_groups, present = record.groups.max() + 1, members.any(1)
    best = first_best(merit(members @ shares))
    generator, gaps = np.random.default_rng(0), []
    for _ in range(draws):
        weights = np.bincount(generator.integers(n_groups, size=n_groups), None, n_groups)
        drawn, left = members * weights[record.groups], members * (weights[record.groups] == 0)
        if left.any(1)[present].all():
            # Against the overall winner on the same patients, which cancels the effect of size.
            held_out = merit(left @ shares[[best, first_best(merit(drawn @ shares))]])
            gaps.append(held_out[0] - held_out[1])
    return float(np.mean(gaps)) if gaps else np.nan
