"""Which scores differ, whether any beats chance, and how far picking the best flatters it."""

from itertools import permutations
from operator import itemgetter

import numpy as np
import pandas as pd

from ordlib import measures, stats
from ordlib._plumbing.text import counted
from ordlib.notes import Note
from ordlib.study.scoring import Scoring, first_best

LEVEL = 0.05
_DRAWS = 500


def chance_measure(measure: str) -> str:
    """Return the measure by which to test against chance. A constant scores high on r_int."""
    return "balanced_accuracy" if measure == "r_int" else measure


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


def pairwise(scoring: Scoring, measure: str, method: str, between: str) -> pd.DataFrame:
    """Return the table of `Study.test`."""
    record = scoring.record
    if method == "corrected":
        scores = scoring.evidence(measure)
        test = scoring.variance(measure).test
    else:
        scores = scoring.scores(measure)[..., record.distinct_repeats()]
        test = stats.paired_t if scores.shape[-1] > 1 else lambda differences: (np.nan, np.nan)
    column, families, names = "classifier", record.classifiers, record.rankings
    if between == "classifiers":
        column, families, names = "ranking", record.rankings, record.classifiers
        scores = scores.swapaxes(0, 1)
    rows = []
    for family, runs in zip(families, scores, strict=True):
        scored = {name: run for name, run in zip(names, runs, strict=True) if pd.notna(run).all()}
        for first, second in permutations(scored, 2):
            differences = scored[first] - scored[second]
            t, p = test(measures.direction(measure) * differences)
            rows.append((family, first, second, differences.mean(), t, p))
    table = pd.DataFrame(rows, columns=[column, "first", "second", "difference", "t", "p"])
    return table.assign(p_holm=table.groupby(column)["p"].transform(stats.holm))


def against_chance(scoring: Scoring, measure: str) -> pd.DataFrame:
    """Return the table of `Study.against_chance`."""
    direction = measures.direction(measure)
    variance = scoring.variance(measure)
    # Kinds of chance x classifiers x rankings x repeats x folds.
    differences = scoring.evidence(measure) - scoring.chance(measure)
    rows = []
    for row, column in np.ndindex(differences.shape[1:3]):
        kinds = differences[:, row, column]
        tests = [(kind.mean(), *variance.test(direction * kind)) for kind in kinds]
        rows.append(max(tests, key=itemgetter(2)))
    table = scoring.record.index().join(pd.DataFrame(rows, columns=["difference", "t", "p"]))
    table = table.dropna(ignore_index=True)
    family = table[["classifier", "p"]].drop_duplicates()
    return table.merge(family.assign(p_holm=stats.holm(family["p"])))


def winner(scoring: Scoring, measure: str) -> pd.Series:
    """Return the figures of `Study.winner`."""
    means = scoring.scores(measure).mean(-1)
    if measure not in scoring.measures:
        raise ValueError(f"The winner is picked by a measure of the calls, not by {measure}.")
    direction = measures.direction(measure)
    best = first_best(direction * means)
    luck = max(_optimism(scoring, measure), 0.0)
    score = float(means.flat[best])
    figures = {"score": score, "optimism": luck, "corrected": score - direction * luck}
    return pd.Series(scoring.record.index().iloc[best].to_dict() | figures)


def _optimism(scoring: Scoring, measure: str) -> float:
    """Estimate how far the best run's merit overstates what picking the best run delivers.

    This is the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018):
    pick the winner on resampled patients, and score it on the patients left out.
    """

    def merit(confusions: np.ndarray) -> np.ndarray:
        return measures.direction(measure) * scoring.measures[measure](confusions)

    record = scoring.record
    classes = np.arange(len(record.classes))
    calls = record.calls.reshape(-1, *record.calls.shape[2:])
    shares = np.stack([(calls == code).mean(1) for code in classes], -1)
    members = record.truth == classes[:, None]
    n_groups = record.groups.max() + 1
    best = first_best(merit(members @ shares))
    generator = np.random.default_rng(0)
    gaps = []
    for _ in range(_DRAWS):
        drawn = generator.integers(n_groups, size=n_groups)
        copies = np.bincount(drawn, minlength=n_groups)[record.groups]
        left_out = members * (copies == 0)
        if (left_out.any(1) == members.any(1)).all():
            picked = first_best(merit(members * copies @ shares))
            # Against the overall winner on the same patients, which cancels the effect of size.
            held_out = merit(left_out @ shares[[best, picked]])
            gaps.append(held_out[0] - held_out[1])
    return float(np.mean(gaps)) if gaps else np.nan
