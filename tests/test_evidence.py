"""`validate`, as a user calls it."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import codes_of
from laboratories import QUICK, elsewhere, patients

import ordlib
from ordlib import plots
from ordlib.model import Evidence, validate
from ordlib.model.evidence import columns, estimates
from ordlib.notes import cautions, codes
from ordlib.study.patients import concordance

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GENES = ["MKI67", "TOP2A", "AURKA", "CCNB1", "BIRC5", "MYBL2", "ACTB", "GAPDH", "B2M", "PPIA"]


def laboratory(seed, n=60, **sheet):
    """Six genes follow a hidden severity, and the hazard follows it too."""
    random = np.random.default_rng(seed)
    ids = pd.Index([f"s{seed}_{number}" for number in range(n)])
    grade = np.arange(n) % 3
    severity = grade + random.normal(0, 0.6, n)
    values = np.outer(severity, np.arange(10) < 6) + random.normal(0, 0.7, (n, 10))
    table = pd.DataFrame(values + np.arange(10) + 3 + seed, ids, GENES)
    follow_up = {
        "years": random.exponential(np.exp(-1.5 * severity)),
        "died": random.random(n) < 0.8,
    }
    own = pd.DataFrame(follow_up | {"ki67": table["MKI67"]}, ids).assign(**sheet)
    return ordlib.Cohort(table, pd.Series(grade + 1, ids), sheet=own)


@pytest.fixture(scope="module")
def model():
    return ordlib.train(laboratory(0), outer_folds=3)


@pytest.fixture(scope="module")
def cohorts():
    return {name: laboratory(seed) for seed, name in enumerate(["oslo", "lund", "<b>"], 1)}


@pytest.fixture(scope="module")
def evidence(model, cohorts):
    rivals = {
        "gene": {"MKI67": 1, "ESR1": -1, "PGR": -1},
        "column": "ki67",
        "noise": pd.Series({"ACTB": 1}),
    }
    return validate(model, cohorts, rivals=rivals, time="years", event="died")


def test_each_cohort_is_adapted_and_evaluated_apart(model, cohorts, evidence):
    alone = model.adapt(cohorts["lund"]).evaluate(cohorts["lund"])
    for name in ("concordance", "amae", "coverage"):
        assert evidence.table.loc["lund", name].tolist() == alone.scores.loc[name].tolist()
    assert evidence.table.index.unique("cohort").tolist() == [*cohorts, "combined"]
    assert list(evidence.table) == ["value", "low", "high"]
    assert evidence.table.eval("low <= value <= high").all()
    assert codes(evidence.notes).count("adapted-without-labels") == 1


def test_a_rival_is_scored_on_the_same_samples(cohorts, evidence):
    rows, cohort = evidence.table.loc["oslo"], cohorts["oslo"]
    own = concordance(cohort.codes, cohort.expression["MKI67"].to_numpy())
    assert rows.loc["concordance of gene", "value"] == pytest.approx(own)
    lead = rows.loc["concordance", "value"] - own
    assert rows.loc["concordance minus gene", "value"] == pytest.approx(lead)
    by_column = rows.filter(like="column", axis=0).to_numpy()
    assert rows.filter(like="gene", axis=0).to_numpy() == pytest.approx(by_column)
    assert evidence.genes_found.loc["oslo", "gene"].tolist() == [1, 3]
    assert ["1 of its 3 genes" in note for note in evidence.findings[:2]] == [True, False]


def test_hazard_ratios_are_of_the_score_and_the_curves_of_the_middle_grade(cohorts, evidence):
    sheet, calls = cohorts["oslo"].sheet, evidence.validations["oslo"].calls
    within = estimates.hazard_ratio(sheet["years"], sheet["died"], calls["score"], calls["truth"])
    assert tuple(evidence.table.loc["oslo", "hazard ratio within grades"]) == pytest.approx(within)
    halves = evidence.follow_up.loc["oslo"].query("half != ''")
    assert halves.groupby("half")["grade"].agg(list).tolist() == [[2] * 10] * 2
    assert halves.sort_values("score")["half"].tolist() == ["lower"] * 10 + ["higher"] * 10


def test_it_concludes_shows_itself_and_is_drawn(evidence):
    assert evidence.verdict.code == "beats-chance"
    assert codes(evidence.findings)[2:] == ["ahead-of-rival", "adds-to-grade"]
    assert "&lt;b&gt;" in evidence._repr_html_()
    assert "<b>" not in evidence._repr_html_()
    forest = plots.forest(evidence, "amae")
    assert forest.get_xlabel().startswith("Average miss")
    dots = forest.lines[0].get_xdata()
    assert dots.tolist() == evidence.table.xs("amae", level=1)["value"].tolist()[:-1]
    assert len(plots.survival(evidence).axes) == 3
    plt.close("all")
    with pytest.raises(ValueError, match="calibration slope"):
        plots.forest(evidence, "slope")


def test_shuffled_grades_fail_that_cohort(model, cohorts):
    shuffled = {
        name: ordlib.Cohort(one.expression, np.random.default_rng(0).permutation(one.labels))
        for name, one in cohorts.items()
    }
    assert validate(model, {"a": cohorts["oslo"], "b": shuffled["lund"]}).verdict.code == "mixed"
    assert (
        validate(model, {"a": shuffled["oslo"], "b": shuffled["lund"]}).verdict.code == "no-skill"
    )


def test_gaps_are_counted_and_few_events_give_no_number(model):
    gaps = laboratory(1, years=lambda sheet: sheet["years"].mask(np.arange(60) < 7))
    few = laboratory(2, died=np.arange(60) < 9, ki67=np.nan)
    bare = laboratory(3)
    cohorts = {"gaps": gaps, "few": few, "bare": ordlib.Cohort(bare.expression, bare.labels)}
    found = validate(model, cohorts, rivals={"Ki": "ki67"}, time="years", event="died")
    assert len(found.follow_up.loc["gaps"]) == 53
    assert {"follow-up-missing", "too-few-events", "follow-up-absent"} < set(codes(found.notes))
    assert codes(found.notes).count("rival-absent") == 2
    assert [note.endswith("in gaps alone.") for note in found.findings] == [True, True]
    for quantity in ("hazard ratio", "concordance minus Ki"):
        rows = found.table.xs(quantity, level=1)
        assert rows.loc[["few", "bare"]].isna().all(axis=None)
        assert rows.loc["combined"].tolist() == rows.loc["gaps"].tolist()


def test_copies_of_a_patient_narrow_nothing(model, cohorts):
    once = cohorts["oslo"]
    values, labels, sheet = (
        pd.concat([part, part.rename(index="{} again".format)])
        for part in (once.expression, once.labels, once.sheet)
    )
    twice = ordlib.Cohort(values, labels, groups=np.tile(np.arange(60), 2), sheet=sheet)
    options = {"rivals": {"Ki": "ki67"}, "time": "years", "event": "died"}
    table = validate(model, {"once": once, "twice": twice}, **options).table
    widths = table["high"] - table["low"]
    assert widths["twice"].to_numpy() == pytest.approx(widths["once"].to_numpy(), rel=0.15)


def test_a_cohort_that_is_given_twice_draws_a_caution(model, cohorts, evidence):
    twice = validate(model, {"oslo": cohorts["oslo"], "again": cohorts["oslo"]})
    assert "shared-patients" in codes(cautions(twice.notes))
    assert "shared-patients" not in codes(evidence.notes)


def test_shared_patients_are_found_under_other_ids_and_on_another_scale():
    fitted = ordlib.train(ordlib.Cohort(*patients(60, 0)), "PANEL", **QUICK)
    table, grades = patients(70, 1)
    renamed = elsewhere(table)[30:].iloc[:, ::-1].rename(index="{} again".format)
    first, second = (
        ordlib.Cohort(table[:40], grades[:40]),
        ordlib.Cohort(renamed, grades.values[30:]),
    )
    found = validate(fitted, {"first": first, "second": second}).notes
    shared = [note.samples for note in found if note.code == "shared-patients"]
    assert shared == [tuple(table.index[30:40])]


def test_patients_who_are_only_numbered_alike_are_not_shared():
    fitted = ordlib.train(ordlib.Cohort(*patients(60, 0)), "PANEL", **QUICK)
    table, grades = patients(70, 1)
    halves = {
        name: ordlib.Cohort(table[rows].reset_index(drop=True), grades.values[rows])
        for name, rows in {"first": slice(35), "second": slice(35, None)}.items()
    }
    assert "shared-patients" not in codes(validate(fitted, halves).notes)


def test_a_pool_a_saved_model_and_each_cohorts_own_columns(model, cohorts, evidence, tmp_path):
    model.save(tmp_path / "final.model")
    pool = ordlib.pool({name: cohorts[name] for name in ("oslo", "lund")})
    table = validate(tmp_path, pool, time={"lund": "years"}, event={"lund": "died"}).table
    row = "lund", "hazard ratio"
    assert table.loc[row].tolist() == pytest.approx(evidence.table.loc[row].tolist())
    assert table.loc["oslo", "hazard ratio"].isna().all()


def test_a_reversed_rival_and_a_column_of_censoring_draw_cautions(model):
    cohort = laboratory(1, censored=lambda sheet: ~sheet["died"])
    with pytest.warns(UserWarning) as caught:
        validate(model, cohort, rivals={"down": {"MKI67": -1}}, time="years", event="censored")
    warned = codes_of(caught)
    assert {"rival-reversed", "event-may-be-reversed"} <= set(warned)


def test_a_signature_averages_probes_and_logs_raw_values():
    cohort = laboratory(1)
    logs = cohort.expression[["MKI67", "TOP2A", "PPIA"]].set_axis(["p1", "p2", "p3"], axis=1)
    symbols = {"p1": "MKI67", "p2": "MKI67", "p3": "BCL2"}
    raw = ordlib.Cohort(2**logs - 1, cohort.labels, symbols=symbols)
    score, found = columns.signature_score(raw, pd.Series({"MKI67": 2, "BCL2": -1, "ESR1": 5}))
    expected = logs @ [1, 1, -1]
    assert found == 2
    assert score.to_numpy() == pytest.approx(expected - expected.mean())


@pytest.mark.parametrize(
    "cells",
    [
        [1, 0],
        [1.0, 0.0],
        [True, False],
        ["TRUE", "false"],
        ["Yes", "no"],
        ["1:DECEASED", "0:LIVING"],
        ["1:Recurred/Progressed", "0:DiseaseFree"],
        ["Dead", "Alive"],
    ],
)
def test_events_are_read(cells):
    assert columns.events(pd.Series([*cells, None])).fillna(-1).tolist() == [1, 0, -1]


@pytest.mark.parametrize("cells", [[1, 2], [0, 1, 2], ["1:alive", "0:dead"], ["DOD", "NED"], [0.5]])
def test_unclear_events_are_asked_about(cells):
    with pytest.raises(ValueError, match="Write 1 for an event"):
        columns.events(pd.Series(cells, name="status"))


def test_a_rival_may_be_words_in_order_or_percentages():
    score = columns.column_score(pd.Series(["high", "low", None, "medium"]))
    assert score.fillna(-1).tolist() == [2, 0, -1, 1]
    assert columns.column_score(pd.Series(["20%", "5 %"])).tolist() == [20, 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "years"}, "both time and event"),
        ({"time": "months", "event": "died"}, "'months'.*'years'"),
        ({"time": "before", "event": "died"}, "Cohort 'a'.*'-1'"),
        ({"time": {"b": "years"}, "event": "died"}, "'b'"),
        ({"rivals": {"x": "ki76"}}, "'ki76'.*'ki67'"),
        ({"rivals": ["MKI67"]}, "by name"),
        ({"rivals": {"x": {"MKI67": "up"}}}, "a number for each"),
    ],
)
def test_bad_options_are_refused(model, options, message):
    with pytest.raises(ValueError, match=message):
        validate(model, {"a": laboratory(1, before=-1)}, **options)


def test_a_cohort_that_only_tests_a_model_may_have_rare_grades_or_just_one(model, cohorts):
    oslo = cohorts["oslo"]
    rare = (oslo.codes < 2) | (np.arange(60) < 6)
    options = {"rivals": {"Ki": "ki67"}, "time": "years", "event": "died"}
    for kept, orders in [(rare, True), (oslo.codes == 1, False)]:
        given = oslo.expression[kept], oslo.labels[kept].astype(int)
        with pytest.raises(ValueError, match="at least"):
            ordlib.Cohort(*given)
        cohort = ordlib.Cohort(*given, sheet=oslo.sheet, for_training=False)
        found = validate(model, cohort, **options)
        assert (found.verdict.code != "no-skill") == orders
        assert found.table.loc["combined", "hazard ratio"].notna().all()
        with pytest.raises(ValueError, match="at least"):
            ordlib.train(cohort)


def test_bad_cohorts_are_refused(model, cohorts, evidence):
    oslo = cohorts["oslo"]
    for given, message in [
        ([oslo], "by name"),
        ({"combined": oslo}, "summary"),
        ({"home": laboratory(0)}, "Cohort 'home'.*used to train"),
        ({"tiny": oslo.subset(slice(6))}, "Cohort 'tiny'.*10"),
    ]:
        with pytest.raises(ValueError, match=message):
            validate(model, given)
    with pytest.raises(ValueError, match="other samples"):
        Evidence.of({"oslo": evidence.validations["oslo"]}, {"oslo": oslo.subset(slice(30))})


@pytest.mark.parametrize("censored", ["none", None])
def test_events_without_a_censored_time_are_asked_about(model, censored):
    cohort = laboratory(1, died=["relapse", censored] * 30)
    with pytest.raises(ValueError, match="only events and gaps"):
        validate(model, cohort, time="years", event="died")


def test_in_a_pool_a_rival_is_put_on_each_studys_scale_as_the_model_is(model):
    pooled = ordlib.pool({"near": laboratory(1), "far": laboratory(9)})
    rivals = {"gene": {"MKI67": 1}}
    apart = validate(model, pooled, rivals=rivals).table["value"]
    as_one = validate(model, {"both": pooled}, rivals=rivals).table["value"]
    row = "combined", "concordance of gene"
    assert as_one[row] == pytest.approx(apart[row], abs=0.03)


def test_arguments_of_the_wrong_kind_are_named(model, cohorts):
    oslo = cohorts["oslo"]
    with pytest.raises(ValueError, match="names a column"):
        validate(model, oslo, time=oslo.sheet["years"], event=oslo.sheet["died"])
    with pytest.raises(ValueError, match="cohorts by name"):
        validate(oslo, model)
