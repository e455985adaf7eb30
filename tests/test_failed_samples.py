"""One failed sample gets no call, and costs the others nothing."""

import numpy as np
import pytest
from helpers import quietly, same, warns
from laboratories import QUICK, elsewhere, model, patients

from ordlib import Cohort, pool, train

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NEW = patients(30, 1)[0]


def assert_only_the_first_is_refused(fitted, samples):
    with warns("not-graded"):
        calls = fitted.predict(samples)
    assert calls.index[calls["prediction"].isna()].tolist() == [samples.index[0]]
    same(calls[1:], fitted.predict(samples[1:]))


@pytest.mark.parametrize("label", ["AUTO", "PANEL"])
@pytest.mark.parametrize("undetected", [0, -2.5])
def test_a_sample_whose_genes_dropped_out_is_not_graded(label, undetected):
    fitted, samples = model(label), NEW.copy()
    highest = NEW[fitted.genes].mean().nlargest(max(2, len(fitted.genes) // 10)).index
    samples.loc[samples.index[0], highest] = undetected
    assert_only_the_first_is_refused(fitted, samples)


def test_a_reference_that_dropped_out_is_not_graded_either():
    samples = elsewhere(NEW) + 10
    samples.iloc[0, ::8] = 0
    assert_only_the_first_is_refused(model().adapt(samples), samples)


def test_one_lost_gene_or_genes_that_are_often_undetected_are_no_failure():
    samples = NEW.copy()
    samples.loc[samples.index[0], model("PANEL").genes[0]] = 0
    assert model("PANEL").predict(samples)["prediction"].notna().all()
    table, grades = patients(60, 0)
    sparse = train(Cohort((table - 8).clip(lower=0), grades), **QUICK)
    assert sparse.predict((NEW - 8).clip(lower=0))["prediction"].notna().all()


@pytest.mark.parametrize("pooled", [False, True])
def test_a_failed_library_of_estimated_counts_does_not_stop_the_file(pooled):
    def cohort(seed):
        table, grades = patients(45, seed)
        return Cohort(np.exp2(table).round(), grades, transform="log-cpm")

    training = pool({"a": cohort(0), "b": cohort(2)}) if pooled else cohort(0)
    fitted = quietly(train, training, **QUICK)
    counts = np.exp2(NEW).round()
    counts.iloc[0] /= 1000
    with warns("references-left-out"):
        adapted = fitted.adapt(counts)
    assert_only_the_first_is_refused(adapted if pooled else fitted, counts)
