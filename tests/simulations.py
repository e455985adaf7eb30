"""Studies whose truth is known. The tests draw a few; run this file for docs/methods.md's tables.

python tests/simulations.py levels|permutations|cutoffs|batches|gains DRAWS
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

import ordlib
from ordlib import measures
from ordlib.protocol.clinical import arrays_of
from ordlib.protocol.comparison import record_of
from ordlib.protocol.experiment import Experiment
from ordlib.protocol.recipe import Recipe
from ordlib.study import patients

QUIET = {"n_jobs": 1, "progress": False}
MEASURES = [*measures.of_confusion(), measures.PROBABILISTIC]
# Patients by class, outer folds, and how samples are grouped.
DESIGNS = {
    "20/20/20, 3 folds": ([20, 20, 20], 3, None),
    "20/20/20, 10 folds": ([20, 20, 20], 10, None),
    "3/30/30, 3 folds": ([3, 30, 30], 3, None),
    "3/30/30, 10 folds": ([3, 30, 30], 10, None),
    "8/8/8 with replicates, 3 folds": ([8, 8, 8], 3, "patients"),
    "2/10/10 with replicates, 5 folds": ([2, 10, 10], 5, "patients"),
    "40/40/40 in 3 sites, 3 folds": ([40, 40, 40], 3, [30, 40, 50]),
    "40/40/40 in 6 sites, 3 folds": ([40, 40, 40], 3, [8, 12, 16, 22, 28, 34]),
}


class Half(ClassifierMixin, BaseEstimator):
    """A bare and quick naive Bayes on the even or the odd genes. On noise, neither is better."""

    def __init__(self, side=0):
        self.side = side

    def fit(self, X, y):
        self.classes_, X = np.unique(y), X[:, self.side :: 2]
        parts = [X[y == code] for code in self.classes_]
        self.means_ = np.array([part.mean(0) for part in parts])
        self.variances_ = np.array([part.var(0) + X.var(0) / len(part) for part in parts])
        self.priors_ = np.log([len(part) for part in parts])
        return self

    def log_posterior(self, X):
        squares = (X[:, None, self.side :: 2] - self.means_) ** 2 / self.variances_
        logs = self.priors_ - (squares + np.log(self.variances_)).sum(-1) / 2
        return logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)

    def predict_proba(self, X):
        return np.exp(self.log_posterior(X))

    def predict(self, X):
        return self.classes_[self.log_posterior(X).argmax(1)]


def designed(design, seed, effect):
    """Return a cohort whose even genes rise by `effect` with each grade."""
    sizes, _, grouping = DESIGNS[design]
    generator, groups = np.random.default_rng(seed), None
    codes = generator.permutation(np.repeat(range(len(sizes)), sizes))
    values = generator.normal(size=(len(codes), 20))
    if grouping == "patients":
        groups = np.repeat(range(len(codes)), generator.integers(2, 5, len(codes)))
        codes, values = codes[groups], values[groups] + generator.normal(0, 0.4, (len(groups), 20))
    elif grouping:
        groups = np.repeat(range(len(grouping)), grouping)
        values += generator.normal(0, 0.4, (len(grouping), 20))[groups]
    values[:, ::2] += effect * codes[:, None]
    return ordlib.Cohort(values, codes, groups=groups)


def quick_study(cohort, n_folds, repeats):
    """Return the study of both halves that `compare` gives, for a fifth of the work."""
    halves = {"even": Half(0), "odd": Half(1)}
    experiment = Experiment.of(cohort, halves, "none", Recipe.of(cohort), n_folds, 0)
    X, y, results = experiment.data.values, experiment.data.codes, []
    for outer in map(experiment.outer, range(repeats)):
        chances = np.zeros((2, 1, len(y), 3))
        for fold, side in np.ndindex(n_folds, 2):
            fit = Half(side).fit(X[outer != fold], y[outer != fold])
            chances[side, 0][np.ix_(outer == fold, fit.classes_)] = fit.predict_proba(
                X[outer == fold]
            )
        results.append(arrays_of(outer, chances))
    return ordlib.Study(
        record_of(cohort, experiment, results, list(halves)), {"costs": None}, {}, ""
    )


def alarms(design, draws, effect=0.0, repeats=10, names=MEASURES):
    """Return, by measure, the share of p-values at or under 5% in `against_chance` and `test`."""
    rows = []
    for seed in range(draws):
        study = quick_study(designed(design, seed, effect), DESIGNS[design][1], repeats)
        for name in names:
            tables = {"chance": study.against_chance(name), "test": study.test(name)}
            # With a signal, only the first row should be significant.
            rows += [
                (kind, name, (table["p"][: 1 if effect else 2] <= 0.05).mean())
                for kind, table in tables.items()
            ]
    table = pd.DataFrame(rows, columns=["kind", "measure", "alarm"])
    return table.pivot_table("alarm", "kind", "measure", sort=False)


def permutation_alarms(design, draws, effect=0.0):
    """Return the same share for the permutation test. The draws take the measures in turn."""
    test = partial(ordlib.permutation_test, outer_folds=DESIGNS[design][1], **QUIET)
    p = [
        test(designed(design, seed, effect), Half(), "none", 19, name, seed=seed).p
        for seed, name in enumerate(np.resize(MEASURES, draws))
    ]
    return np.mean(np.array(p) <= 0.05)


def levels(draws):
    parts = {}
    for design in DESIGNS:
        for effect, n in (0.0, draws), (0.6, draws // 10):
            table = alarms(design, n, effect)
            parts[design, effect] = table
            print(design, effect, table.max(axis=1).round(3).to_dict(), file=sys.stderr)
    return pd.concat(parts)


def permutations(draws):
    sizes = {0.0: draws, 0.6: draws // 5}
    found = {
        (one, effect): permutation_alarms(one, n, effect)
        for one in DESIGNS
        for effect, n in sizes.items()
    }
    return pd.Series(found).unstack()


def cutoff_coverage(draws, sizes=(20, 20, 20), effect=0.5, copies=1, n_genes=20, repeats=5):
    """Return how often each interval holds the value of the procedure on new patients.

    That is the mean, over other training sets of the folds' size, on a large test set.
    """
    codes, shift = np.repeat(range(3), sizes), effect * (np.arange(n_genes) < 10)

    def draw(codes, generator, copies=copies):
        groups = np.repeat(range(len(codes)), copies)
        values = generator.normal(size=(len(codes), n_genes)) + shift * codes[:, None]
        noise = generator.normal(0, 0.3, (len(groups), n_genes))
        return values[groups] + noise, codes[groups], groups

    generator, truths = np.random.default_rng(draws), []
    for _ in range(100):
        fit = Half().fit(*draw(codes[np.arange(len(codes)) % 3 > 0], generator)[:2])
        X, y, _ = draw(np.tile(codes, 20), generator, 1)
        answers = y, fit.predict(X), fit.predict_proba(X)
        truths.append(patients.cutoffs(*answers, None, range(3)))
    truth, held = pd.concat(truths).groupby("grade").mean().iloc[:, ::3], []
    for seed in range(draws):
        X, y, groups = draw(codes, np.random.default_rng(seed))
        study = quick_study(ordlib.Cohort(X, y, groups=groups), 3, repeats)
        table = study.cutoffs("even")
        low, high = (table.filter(like=end).to_numpy() for end in ("_low", "_high"))
        held.append(((low <= truth) & (truth <= high)).where(~np.isnan(low)).astype(float))
    return pd.concat(held).groupby("grade").mean()


def cutoffs(draws):
    settings = {
        "noise": {"effect": 0},
        "weak": {},
        "strong": {"effect": 1.5},
        "rare top grade": {"sizes": (30, 30, 6), "effect": 0.8},
        "three replicates": {"copies": 3},
        "300 patients": {"sizes": (100, 100, 100)},
    }
    return pd.concat({name: cutoff_coverage(draws, **one) for name, one in settings.items()})


def confounded(seed, effect=0.0, named=True):
    """Return three batches of 40, each 80% one grade, with their own offsets and units."""
    generator, batches = np.random.default_rng(seed), np.repeat(range(3), 40)
    codes = (batches + np.tile(np.repeat([0, 1, 2], [32, 4, 4]), 3)) % 3
    values = generator.normal(size=(120, 200)) + effect * codes[:, None] * (np.arange(200) < 10)
    offsets, units = generator.normal(size=(3, 200)), generator.uniform(0.7, 1.4, (3, 200))
    values = values * units[batches] + offsets[batches]
    return ordlib.Cohort(values, codes, batch=batches if named else None)


def batches(draws):
    rows = []
    for seed in range(draws):
        for named, hold_out in (False, None), (True, None), (True, "batch"):
            options = {"max_features": 20, "hold_out": hold_out} | QUIET
            cohort = confounded(seed, named=named)
            study = ordlib.compare(cohort, "NB,SVM,AUTO", "monotonous", 2, 3, 5, **options)
            table = study.summary("quadratic_kappa").assign(named=named, held_out=bool(hold_out))
            rows.append(table.assign(alarm=study.against_chance("quadratic_kappa")["p"] <= 0.05))
    return pd.concat(rows).groupby(["named", "held_out", "classifier"])[["mean", "alarm"]].mean()


def clinical(seed, kind="number", extra=0.0, n_samples=100):
    """Return a cohort whose genes repeat a column, and carry `extra` of what it does not."""
    generator = np.random.default_rng(seed)
    known, unknown, age, luck = generator.normal(size=(4, n_samples))
    if kind == "category":
        known = np.digitize(known, [-0.5, 0.5]) - 1.0
    codes = pd.qcut(1.5 * known + extra * unknown + luck, 3, labels=False)
    values = generator.normal(size=(n_samples, 40))
    values[:, :10] += 2 * known[:, None]
    values[:, 10:20] += 2 * unknown[:, None]
    marker = {"number": known, "skewed": np.exp(2 * known)}.get(kind)
    if marker is None:
        marker = np.array(["b", "c", "a"])[known.astype(int) + 1]
    sheet = pd.DataFrame(
        {"marker": marker, "age": np.where(generator.random(n_samples) < 0.1, np.nan, age)}
    )
    return ordlib.Cohort(pd.DataFrame(values), pd.Series(codes), sheet=sheet)


def gains(draws):
    """Return the share of draws in which the gain's interval lies above 0."""
    found = {}
    for kind, extra in ("number", 0), ("skewed", 0), ("category", 0), ("number", 1.5):
        cohorts = (clinical(seed, kind, extra) for seed in range(draws // 4 if extra else draws))
        tables = (ordlib.added_value(one, "marker,age", repeats=2, **QUIET) for one in cohorts)
        found[kind, extra] = np.mean([table.loc["gain", "low"] > 0 for table in tables])
        print(found, file=sys.stderr)
    return pd.Series(found)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](int(sys.argv[2])).round(3).to_string())
