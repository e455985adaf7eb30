"""Which scores differ, whether any beats chance, and how far picking the best flatters it."""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from ordlib import stats
from ordlib._plumbing.text import counted
from ordlib.notes import Note
from ordlib.study.record import Record
from ordlib.study.scoring import first_best

Test = Callable[[np.ndarray], tuple[float, float]]

LEVEL = 0.05


def verdict(leaderboard: pd.DataFrame, few_repeats: bool) -> Note:
    """Say whether any of these rows of `Study.leaderboard` beats chance."""
    tried = leaderboard["classifier"].nunique()
    skilled = leaderboard.loc[leaderboard["beats_chance"], "classifier"].nunique()
    if skilled:
        sentence = (
            f"Expression carries information on the grade. Of {counted(tried, 'classifier')} "
            f"tried, {skilled} clearly beat chance."
        )
        return Note(sentence, "beats-chance")
    if few_repeats:
        sentence = (
            "The comparison has too few repeats to tell. No classifier clearly beat chance in it, "
            "but so short a test can miss a good one."
        )
        return Note(sentence, "too-few-repeats", hazard=True)
    sentence = (
        "No classifier clearly beats chance in the comparison. There is little signal, or too few "
        "samples to show it."
    )
    return Note(sentence, "no-skill", hazard=True)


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
