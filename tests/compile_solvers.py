"""Compile every solver into numba's cache, so that the tests' workers need not each do it."""

import ordlib
from ordlib.classifiers import LABELS, make
from ordlib.datasets.simulated import expression_like


def compile_solvers():
    cohort = expression_like([6, 6, 6], 12, n_informative=6, effect=3)
    classifiers = {label: label for label in LABELS} | {"lasso": make("POLR", l1_ratio=1.0)}
    small = {"repeats": 1, "outer_folds": 2, "inner_folds": 2, "max_features": 3}
    rankings = ["basic", "monotonous", "spearman"]
    ordlib.compare(cohort, classifiers, rankings, n_jobs=1, progress=False, **small)


if __name__ == "__main__":
    compile_solvers()
