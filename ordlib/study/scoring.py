"""A study's scores by repeat and by fold, and what the corrected test may conclude from them.

The test is Nadeau and Bengio's, but departs from it in five designs where that errs too often.
There are k folds, and s^2 is the variance of their scores.

1. A fold that lacks a class has another chance level. So folds get pseudo-values, as in a
   jackknife: the pooled score, plus k times the fold's influence on it.
2. The n < 10 patients of a rare class may be alike by luck, and are then called right in every
   fold. So the variance gains 4 (1 - n/10)^2 times what guessing those patients would give it.
3. With more than three folds, training sets are so alike that repeats average out little. So the
   factor of s^2 is at least 2 (k - 2) / (k - 1)^2.
4. Of repeats that have the same partition only the first counts, since copies are no evidence.
5. There may be fewer groups than folds in all. So the degrees of freedom are at most the groups
   less one.

The second and third are our own rules, set by simulation. ``docs/methods.md`` has the error rates.
"""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from ordlib import measures, notes, stats
from ordlib._plumbing.text import counted
from ordlib.measures import PROBABILISTIC
from ordlib.study.record import Record

RARE = 10  # A class of fewer patients cannot show how much its score varies.
FEWEST_REPEATS = 5  # With fewer, the corrected test often misses a good classifier.


def first_best(merits: np.ndarray) -> int:
    """Return the flat position of the largest merit. Rounding error does not settle a tie."""
    return int(np.argmax(merits >= merits.max() - 1e-12))


class Scoring:
    """The measures of a record. Arrays of scores are shaped (classifiers, rankings, repeats)."""

    def __init__(self, record: Record, costs: measures.Costs, held_out: bool) -> None:
        self.record = record
        self.costs = costs
        self.held_out = held_out
        self.measures = measures.of_confusion(costs)
        self.names = [*self.measures, PROBABILISTIC]
        self._one_hot = np.eye(len(record.classes))  # A row is a call, as shares of the classes.
        self._in_fold = record.folds[..., None] == np.arange(record.folds.max() + 1)

    @property
    def cautions(self) -> list[notes.Note]:
        """What weakens the intervals and tests."""
        found = self._about_folds()
        if len(self.record.folds) < FEWEST_REPEATS and not self.held_out:
            sentence = (
                f"With only {counted(len(self.record.folds), 'repeat')}, the comparison's "
                "intervals are wide and its tests may miss a good classifier. Use at least "
                f"{FEWEST_REPEATS} repeats."
            )
            found.append(notes.Note(sentence, "too-few-repeats", hazard=True))
        return found

    def over_patients(self) -> Self:
        """Return the scoring for a test against chance.

        Held-out batches are too few to test on. Whether the calls go with the grades in these
        very batches is a question about patients, so each patient then counts as a fold.
        """
        if not self.held_out:
            return self
        folds = self.record.groups[None] % 500  # More would cost memory and change nothing.
        return type(self)(replace(self.record, folds=folds), self.costs, held_out=True)

    def check(self, measure: str) -> None:
        """Refuse a name that is no measure."""
        if measure not in self.names:
            raise ValueError(f"Unknown measure {measure!r}. Choose from: {', '.join(self.names)}.")

    def scores(self, measure: str, per_fold: bool = False) -> np.ndarray:
        """Return the score of each repeat's pooled predictions, or of each of its folds."""
        self.check(measure)
        if measure == PROBABILISTIC:
            losses = measures.probability_losses(self.record.truth, self.record.probabilities)
            return self._fold_means(losses) if per_fold else losses.mean(-1)
        return self.measures[measure](self._counts if per_fold else self._counts.sum(-3))

    def no_skill(self, measure: str, samples: np.ndarray | slice = np.s_[:]) -> float:
        """Return the score of the best constant answer for these samples."""
        counts = self._one_hot[self.record.truth[samples]].sum(0)
        return measures.no_skill(counts, measure, self.costs)

    def evidence(self, measure: str) -> np.ndarray:
        """Return what the corrected test takes: a score for each fold of each distinct repeat."""
        self.check(measure)
        notes.warn(self._about_folds())
        answers = self.record.probabilities if measure == PROBABILISTIC else self._counts
        return self._evidence(measure, answers)

    def chance(self, measure: str) -> np.ndarray:
        """Return `evidence` for each kind of answer that takes no skill, along a first axis.

        One is the best constant. With batches, the other is each run's mean answer in the batch.
        """
        record, members = self.record, self._one_hot[self.record.truth]
        if measure == PROBABILISTIC:
            shares = np.broadcast_to(members.mean(0), record.probabilities.shape[2:])
            kinds = [self._evidence(measure, shares)]
        else:
            sizes = self._counts[0, 0].sum(-1, keepdims=True)
            constants = self._evidence(measure, sizes * self._one_hot[:, None, None, None])
            kinds = [constants[first_best(measures.direction(measure) * constants.mean((1, 2)))]]
        if record.batches is not None:
            batches = np.eye(record.batches.max() + 1)[record.batches]
            answers = (
                record.probabilities if measure == PROBABILISTIC else self._one_hot[record.calls]
            )
            means = (batches / batches.sum(0)).T @ answers
            if measure == PROBABILISTIC:
                kinds.append(self._evidence(measure, batches @ means))
            else:
                cells = np.einsum("rsf,si,sb->rfib", self._in_fold, members, batches, optimize=True)
                kinds.append(self._evidence(measure, cells @ means[..., None, :, :]))
        shape = *record.calls.shape[:2], *kinds[0].shape
        return np.array([np.broadcast_to(kind, shape) for kind in kinds])

    def variance(self, measure: str) -> stats.VarianceOfMean:
        """Return how far the mean of a run's `evidence`, or of a difference, may stray."""
        record, n_folds = self.record, self._in_fold.shape[-1]
        factor, freedom, _ = stats.VarianceOfMean.of(len(self._distinct) * n_folds, n_folds)
        # With many folds, training sets are so alike that repeats average out little.
        factor = max(factor, 2 * (n_folds - 2) / (n_folds - 1) ** 2)
        n_patients = record.groups.max() + 1
        if n_patients < len(record.groups):
            freedom = min(freedom, n_patients - 1)
        return stats.VarianceOfMean(factor, freedom, self._unseen(measure))

    def _about_folds(self) -> list[notes.Note]:
        truth = self.record.truth
        sentence = (
            "The outer folds are too small to hold every class, so intervals and tests are "
            "rough, and err on the side of caution. Use fewer outer_folds."
        )
        small = len(truth) < self.record.n_folds * len(set(truth))
        return [notes.Note(sentence, "small-folds", hazard=True)] if small else []

    @cached_property
    def _distinct(self) -> np.ndarray:
        return self.record.distinct_repeats()

    @cached_property
    def _counts(self) -> np.ndarray:
        """The confusion matrix of each run and fold."""
        record, n_classes = self.record, len(self._one_hot)
        shape = *record.calls.shape[:-1], self._in_fold.shape[-1], n_classes, n_classes
        runs = np.indices(record.calls.shape, sparse=True)[:-1]
        cells = np.ravel_multi_index((*runs, record.folds, record.truth, record.calls), shape)
        return np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)

    def _fold_means(self, losses: np.ndarray) -> np.ndarray:
        return np.einsum("...rs,rsf->...rf", losses, self._in_fold) / self._in_fold.sum(1)

    def _evidence(self, measure: str, answers: np.ndarray) -> np.ndarray:
        """Score probabilities by sample, or confusion matrices by fold."""
        if measure == PROBABILISTIC:
            losses = measures.probability_losses(self.record.truth, answers)
            return self._fold_means(losses)[..., self._distinct, :]
        score, counts = self.measures[measure], answers[..., self._distinct, :, :, :]
        sizes = counts.sum(-1, keepdims=True)
        totals = sizes.sum(-3, keepdims=True)
        if ((sizes > 0) == (totals > 0)).all():
            return score(counts)
        # A fold that lacks a class has another chance level. So it is scored by how it moves the
        # pooled score, when its samples stand in for as many average ones of their classes.
        pooled = counts.sum(-3, keepdims=True)
        moved = score(counts + (1 - sizes / np.maximum(totals, 1)) * pooled)
        return score(pooled) + counts.shape[-3] * (moved - moved.mean(-1, keepdims=True))

    def _unseen(self, measure: str) -> float:
        """Return the variance to add for rare classes, whose few patients may be alike by luck."""
        record, n_classes = self.record, len(self._one_hot)
        cells = np.zeros((record.groups.max() + 1, n_classes))
        np.add.at(cells, (record.groups, record.truth), 1)
        # A group of one class may be one tumour measured again. One of several is not.
        counts = np.where(np.count_nonzero(cells, 1, keepdims=True) > 1, cells, cells > 0).sum(0)
        sizes, present = cells.sum(0), counts > 0
        score, unit = self.measures.get(measure, measures.mae), 1
        if measure == PROBABILISTIC:  # Of a sure call, it is the distance in these units.
            unit = n_classes - 1
        variance = 0.0
        for code in np.flatnonzero(present & (counts < RARE)):
            guesses = np.tile(np.outer(sizes, present / present.sum()), (present.sum(), 1, 1))
            guesses[:, code] = sizes[code] * self._one_hot[present]
            of_guessing = np.var(score(guesses) / unit) / counts[code]
            variance += (2 * (1 - counts[code] / RARE)) ** 2 * of_guessing
        return variance
