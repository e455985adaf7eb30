"""What the users' reports read from a cohort, a study and a model, beyond their own tables."""

import warnings
from itertools import combinations
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

import ordlib
from ordlib import measures
from ordlib._plumbing.text import as_list, listing
from ordlib.model import Unreachable
from ordlib.notebook.wording import DO_NOT_RELY

LEVEL = 0.05
#: A column of the sheet that goes with the label this strongly only says it again.
RESTATED = 0.97
_PROMISES = [("accuracy", "certainty"), ("cutoff", "sensitivity", "specificity")]
#: The parameters that `train` takes if they are set.
PROMISES = ("per_grade", "rejection", *_PROMISES[0], *_PROMISES[1])
_SPELT_OUT = ("balanced_accuracy", "quadratic_kappa")


def train(cohort: ordlib.Cohort, classifier: str, coverage: float, **options: Any) -> ordlib.Model:
    """Do as `ordlib.train`, but go on without a promise that the cohort cannot bear, and say so."""
    if "cutoff" not in options:
        options = {name: value for name, value in options.items() if name not in _PROMISES[1]}
    asked = [names for names in _PROMISES if names[0] in options]
    refusals: list[str] = []
    for given_up in (part for size in range(3) for part in combinations(asked, size)):
        kept = {name: value for name, value in options.items() if name not in sum(given_up, ())}
        if "accuracy" in kept:
            kept.pop("rejection", None)
        try:
            model = ordlib.train(cohort, classifier, coverage, **kept)
        except Unreachable as refusal:
            _note(refusals, str(refusal))
            continue
        if given_up:
            names = " and ".join(names[0] for names in given_up)
            _caution(
                model, f"The model was made without the {names} asked for. {' '.join(refusals)}"
            )
        return model
    raise Unreachable(" ".join(refusals))


def samples(cohort: ordlib.Cohort, model: ordlib.Model | None = None) -> SimpleNamespace:
    """Describe a cohort by grade, and find the columns of its sheet that go with the label.

    Those that may have misled a `model` trained on it go into its notes.
    """
    columns = cohort.associations().dropna(subset="p")
    if cohort.groups is not None:
        columns = columns.drop(cohort.groups.name, errors="ignore")
    copies = columns["strength"] > RESTATED
    telling = columns[~copies & (columns["adjusted_p"] < LEVEL)]
    rows = {"Samples": cohort.labels.value_counts(sort=False)}
    if cohort.groups is not None:
        rows["Patients"] = cohort.groups.groupby(cohort.labels, observed=False).nunique()
    shown = [] if cohort.batches is None else [cohort.batches]
    shown += [cohort.sheet[name] for name in columns.index[~copies][:5] if name in telling.index]
    shown += [cells for name, cells in cohort.sheet.items() if is_age_or_sex(name)]
    for cells in shown:
        if cells is cohort.batches or cells.nunique() <= 6:
            counts = pd.crosstab(cells, cohort.labels).reindex(columns=cohort.classes, fill_value=0)
            rows |= {f"{cells.name}: {level}": row for level, row in counts.head(12).iterrows()}
        elif cells.dtype.kind in "fiu":
            rows[f"{cells.name}, median"] = cells.groupby(cohort.labels, observed=False).median()
    few = (cells for cells in shown if cells.name in telling.index and cells.nunique() <= 7)
    batch = None if cohort.batches is None else cohort.batches.name
    if model is not None and (suspects := [name for name in telling.index if name != batch]):
        _note(
            model.notes,
            f"In training, the grade went with {listing(suspects)} in the sample sheet. The model "
            "may have learnt that, in place of the grade.",
        )
    return SimpleNamespace(
        by_grade={name: row.tolist() for name, row in rows.items()},
        telling=telling.reset_index().to_dict("records"),
        copies=columns.index[copies].tolist(),
        n_columns=len(columns),
        second=next(few, None) if cohort.batches is None else cohort.batches,
    )


def comparison(study: ordlib.Study, model: ordlib.Model, measure: str) -> SimpleNamespace:
    """Rank a study's classifiers, and set the saved model's own among them.

    If the study doubts a model that its own cross-validation did not, the model is cautioned.
    """
    # A constant answer scores high on r_int, which therefore cannot tell whether there is a signal.
    evidence = "balanced_accuracy" if measure == "r_int" else measure
    keys, scores = ["classifier", "ranking"], study.scores()
    table = study.summary(measure).join(scores.groupby(keys).mean(), keys)
    table = table.merge(study.against_chance(evidence)[[*keys, "p", "p_holm"]], how="left")
    merit = measures.direction(measure) * table["mean"].to_numpy().round(12)
    table = table.iloc[np.argsort(-merit, kind="stable")]
    own = table[(table[keys] == [model.settings[key] for key in keys]).all(axis=1)]
    if len(own) and not own["p"].iloc[0] < LEVEL and model.out_of_fold["p_chance"] < LEVEL:
        _caution(
            model,
            f"{DO_NOT_RELY}: in repeated cross-validation, its "
            f"{evidence.replace('_', ' ')} was not clearly better than chance.",
        )
    tests, focus = study.test(measure), (own if len(own) else table)[keys].head(1)
    real, top = tests[tests["p_holm"] < LEVEL], table[keys].iloc[0].tolist()
    named = measure.replace("_", " ") if measure in _SPELT_OUT else measure
    headings = {"mean": named, "lower": "95% from", "upper": "to", "p_holm": "p against chance"}
    headings |= {"amae": "AMAE", "quadratic_kappa": "quadratic kappa"}
    headings |= {"ranked_probability_score": "RPS"}
    return SimpleNamespace(
        measure=measure,
        evidence=evidence,
        scores=scores,
        table=table,
        summary=table.set_index(keys)[list(headings)].rename(columns=headings),
        best=table.drop_duplicates("classifier"),
        own=own.iloc[0] if len(own) else None,
        focus=tuple(focus.iloc[0]),
        calibration=focus.merge(study.calibration()),
        skilled=table.loc[table["p_holm"] < LEVEL, "classifier"].unique().tolist(),
        tests=tests,
        real=real,
        beaten=real.loc[(real[["first", "ranking"]] == top).all(axis=1), "second"].tolist(),
        naive=study.test(measure, method="paired").dropna(),
        baseline=study.baseline(),
        winner=study.winner(measure),
    )


def genes(study: ordlib.Study, *method: str) -> pd.DataFrame:
    """Return `Study.signature` with a ``name`` for each gene: its symbol, beside its id."""
    table = study.signature(*method)
    gene, symbol = table["gene"], table["symbol"]
    return table.assign(name=symbol.where(symbol == gene, symbol + " (" + gene + ")"))


def calls(
    study: ordlib.Study, cohort: ordlib.Cohort, classifier: str, ranking: str
) -> pd.DataFrame:
    """Return one classifier's rows of `Study.predictions`, with each sample's patient."""
    rows = study.predictions
    rows = rows[(rows["classifier"] == classifier) & (rows["ranking"] == ranking)]
    return rows if cohort.groups is None else rows.assign(group=rows["sample"].map(cohort.groups))


def drawn(cohort: ordlib.Cohort, given: Any, seed: int) -> np.ndarray:
    """Mark so many samples at random, or those with these ids, and all others of their patients."""
    ids, names = cohort.labels.index, [str(name) for name in as_list(given)]
    if len(names) == 1 and names[0].isdigit():
        names = np.random.default_rng(seed).permutation(ids)[: int(names[0])].tolist()
    if unknown := [name for name in names if name not in ids]:
        raise ValueError(f"labelled names {listing(unknown)}, which the cohort does not have.")
    marked = patients(cohort).isin(patients(cohort)[names]).to_numpy()
    if marked.all():
        raise ValueError(f"labelled takes all {len(ids)} samples, and leaves none to score.")
    return marked


def patients(cohort: ordlib.Cohort) -> pd.Series:
    """Return each sample's patient, who is the sample itself if there are no groups."""
    return cohort.labels.index.to_series() if cohort.groups is None else cohort.groups


def is_age_or_sex(name: Any) -> bool:
    """Tell whether a column is one of those that every table of patients has."""
    return str(name).casefold() in ("age", "sex", "gender")


def _caution(model: ordlib.Model, sentence: str) -> None:
    """Warn, and have the warning saved with the model. It must name no sample."""
    warnings.warn(sentence, stacklevel=2)
    _note(model.notes, sentence)
    _note(model.cautions, sentence)


def _note(notes: list[str], sentence: str) -> None:
    if sentence not in notes:
        notes.append(sentence)
