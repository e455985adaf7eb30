"""Simulated patients, and other laboratories' ways of measuring them."""

from functools import cache

import numpy as np
import pandas as pd
from helpers import quietly

from ordlib import Cohort, train
from ordlib.notes import codes

GENES = [f"gene_{number}" for number in range(120)]
QUICK = {"outer_folds": 3, "inner_folds": 2}


def patients(n, seed, shares=(0.3, 0.4, 0.3), noise=0.5):
    """Log values and grades from 1. Half of the genes follow a severity that the grade reflects."""
    genes, generator = np.random.default_rng(0), np.random.default_rng([seed, 1])
    levels, effects = genes.uniform(5, 11, 120), genes.normal(0, 0.6, 120) * (np.arange(120) < 60)
    grades = generator.permutation(np.searchsorted(np.cumsum(shares), (np.arange(n) + 0.5) / n))
    severity = grades + generator.normal(0, noise, n)
    values = levels + np.outer(severity, effects) + generator.normal(0, 0.6, (n, 120))
    ids = [f"patient_{seed}_{number}" for number in range(n)]
    return pd.DataFrame(values, ids, GENES), pd.Series(grades + 1, ids)


def elsewhere(table, shift=3.0):
    """The same samples with another offset and gain for each gene."""
    generator = np.random.default_rng(1)
    return table * generator.uniform(0.5, 2, 120) + generator.normal(0, shift, 120)


@cache
def model(label="AUTO", **options):
    sizes = {} if label in ("AUTO", "ENET") else {"max_features": 10}
    return quietly(train, Cohort(*patients(120, 0)), label, **QUICK | sizes | options)


def found(fitted, samples, **options):
    """The codes of what `predict` notes of these samples."""
    return codes(quietly(fitted.predict, samples, **options).attrs["notes"])


def accuracy(calls, truth):
    return (calls["prediction"].astype(float) == truth).mean()


def covered(calls, truth):
    return (calls["lowest"].astype(int) <= truth) & (truth <= calls["highest"].astype(int))
