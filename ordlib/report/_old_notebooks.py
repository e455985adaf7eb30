"""What users' copies of the second release's notebooks call, mapped onto `ordlib.report`.

They import `Report` and this module, as ``readings``, from `ordlib.notebook`. Nothing else does.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display

import ordlib
from ordlib import datasets, report
from ordlib import genes as gene_names
from ordlib._plumbing import spreadsheet
from ordlib.model import Evidence, Validation
from ordlib.notebook import Run, start
from ordlib.report import grading, panel, validation
from ordlib.report.study import overview
from ordlib.report.words import Markdown
from ordlib.study.inference import chance_measure

PROMISES = (
    "per_grade",
    "rejection",
    "accuracy",
    "certainty",
    "cutoff",
    "sensitivity",
    "specificity",
)
drawn = validation.labelled_samples


class Report(Run):
    """A run that takes the parameters and the results from the notebook's variables."""

    def __init__(self, name: str) -> None:
        self._variables = get_ipython().user_ns
        self._steps = 0
        self._parts: dict[str, Any] = {}
        start(name)
        super().__init__(name)
        self.vectors = True

    @contextmanager
    def step(self, number: int) -> Iterator[None]:
        """Do step 1, 2, ... of the work, if those before it stand."""
        self._parts = {}
        self._steps = min(self._steps, number - 1)
        _require(self._steps == number - 1)
        yield
        self._steps = number

    def given(self, *names: str) -> dict[str, Any]:
        """Return those of these parameters that are set: not empty, 0 or False."""
        return {name: self._variables[name] for name in names if self._variables.get(name)}

    def layout(self) -> dict[str, Any]:
        """Return the parameters that settle how a file is read."""
        return self.given("genes_in", "sample_id", "gene_id", "decimal")

    def workers(self) -> dict[str, Any]:  # type: ignore[override]
        """Return the parameters that say where the repeats run, and where they are kept."""
        return super().workers(**self.given("n_jobs", "checkpoint", "scheduler"))

    def cohort(self, **defaults: Any) -> ordlib.Cohort:
        """Read the files that the parameters name, or else load the published ``cohort``."""
        files = self.given("samples", "label", "group", "exclude")
        options = defaults | self.given("order", "merge", "drop", "transform", "keep", "batch")
        if self.given("annotation"):
            options["annotation"] = str(self.path(self._variables["annotation"]))
        if self.given("expression"):
            matrix = self.path(self._variables["expression"])
            sheets = self.paths(files.pop("samples", ""))
            return ordlib.read_cohort(matrix, sheets, **files, **options, **self.layout())
        if files:
            raise ValueError(f"Give expression, the file with the matrix, beside {min(files)}.")
        return datasets.load(self._variables["cohort"], **options)

    def finish(self, *names: str) -> None:
        """End the work, and write the report's parts from the notebook's variables."""
        write = {"00": _of_study, "11": _of_grading, "13": _of_validation, "15": _of_panel}
        self._parts = write[self.name[:2]](self, SimpleNamespace(**self._variables))

    def say(self, block: str) -> None:
        """Show a part of the report. Those that only explained another show nothing."""
        _require(bool(self._parts))
        if self._parts.get(block):
            display(self._parts[block])

    def save(self, files: dict[str, Any], tables: dict[str, Any], texts: list[str]) -> None:
        """Write what today's notebook does, and then the tables and other files that are given."""
        _require(bool(self._parts))
        self._parts["save"]()
        for name, table in tables.items():
            if table is not None:
                spreadsheet.write_table(table, self.folder / f"{name}.csv")
        for name, result in files.items():
            if not (self.folder / name).exists():
                result.save(self.folder / name)


def train(cohort: ordlib.Cohort, classifier: str, coverage: float, **options: Any) -> ordlib.Model:
    """Do as `ordlib.train`, but go on without a target that the cohort cannot bear."""
    if "cutoff" not in options:
        options |= {"sensitivity": None, "specificity": None}
    return ordlib.train(cohort, classifier, coverage, on_unreachable="warn", **options)


def samples(cohort: ordlib.Cohort, model: ordlib.Model | None = None) -> SimpleNamespace:
    """Return what colours the second map of the samples."""
    return SimpleNamespace(second=cohort.batches)


def comparison(study: ordlib.Study, model: ordlib.Model, measure: str) -> SimpleNamespace:
    """Gather the tables of a study that the notebooks draw and save."""
    board = study.leaderboard(measure)
    focus = report.focus(model, study, measure)
    return SimpleNamespace(
        measure=measure,
        evidence=chance_measure(measure),
        scores=study.scores(),
        summary=overview(board, measure),
        best=board.drop_duplicates("classifier"),
        focus=tuple(focus.values()),
        calibration=pd.DataFrame([focus]).merge(study.calibration()),
        tests=study.test(measure),
        baseline=study.baseline(),
    )


def genes(study: ordlib.Study, *method: str) -> pd.DataFrame:
    """Return `Study.signature` with a ``name`` for each gene: its symbol, beside its id."""
    table = study.signature(*method)
    return table.assign(name=gene_names.labelled(table.set_index("gene")["symbol"]))


def calls(
    study: ordlib.Study, cohort: ordlib.Cohort, classifier: str, ranking: str
) -> pd.DataFrame:
    """Return one classifier's rows of `Study.predictions`, with each sample's patient."""
    rows = study.predictions
    rows = rows[(rows["classifier"] == classifier) & (rows["ranking"] == ranking)]
    return rows if cohort.groups is None else rows.assign(group=rows["sample"].map(cohort.groups))


def _require(ready: bool) -> None:
    if not ready:
        raise ValueError("A cell above has failed or has not run. Mend it, and run all cells.")


def _of_check(data: ordlib.Cohort, model: ordlib.Model, check: Validation) -> dict[str, Any]:
    return {
        "samples": report.table(report.by_grade(data), digits=".4g"),
        "mistakes": report.table(check.scores.drop(["r_int", "balanced_m_cd"])),
        "cutoffs": report.table(check.cutoffs, grade="Grade or higher"),
        "grey_zone": report.decisions(model, check),
        "abstaining": report.table(check.by_grade),
        "record": report.reading(data),
    }


def _of_study(run: Run, old: Any) -> dict[str, Any]:
    results = old.data, old.model, old.study, old.field.measure, old.shuffles
    return _of_check(old.data, old.model, old.model.cross_validation) | {
        "answer": report.answer(*results),
        "limits": report.limits(old.data, old.model),
        "methods": report.methods(*results),
        "save": lambda: report.save(run, *results),
        "genes": report.table(old.signature.drop(columns="name").head(12)),
        "key": report.table(report.classifiers(old.study.settings["classifiers"])),
        "every_score": report.table(old.field.summary),
        "tests": report.table(old.field.tests.query("p_holm < 0.05")),
    }


def _of_grading(run: Run, old: Any) -> dict[str, Any]:
    own = bool(old.reference) and old.reference == old.expression
    return {
        "answer": grading.answer(old.grader, old.calls),
        "limits": grading.limits(old.grader),
        "methods": grading.methods(old.grader, old.calls, own_reference=own),
        "save": lambda: grading.save(run, old.grader, old.calls, own_reference=own),
        "the_calls": report.table(grading.readable(old.calls)),
        "the_model": report.table(pd.DataFrame([old.grader.out_of_fold])),
    }


def _of_validation(run: Run, old: Any) -> dict[str, Any]:
    own = not old.reference or old.reference == old.expression
    evidence = Evidence.of({"here": old.check}, {"here": old.data}, models={"here": old.grader})
    return _of_check(old.data, old.grader, old.check) | {
        "answer": validation.answer(old.data, evidence),
        "limits": validation.limits(old.data, evidence),
        "methods": validation.methods(old.data, old.original, evidence, own_reference=own),
        "save": lambda: validation.save(run, old.data, old.original, evidence, own_reference=own),
        "dated": Markdown("" if old.data.source else "**The laboratory is simulated.**"),
        "the_scores": report.table(old.check.summary, value="Here"),
    }


def _of_panel(run: Run, old: Any) -> dict[str, Any]:
    results = old.data, old.model, old.studies, old.everything, old.added
    return _of_check(old.data, old.model, old.model.cross_validation) | {
        "answer": panel.answer(*results),
        "limits": report.limits(old.data, old.model),
        "methods": panel.methods(*results, old.draws),
        "save": lambda: panel.save(run, *results, old.draws),
        "sizes": report.table(old.by_size[["mean", "lower", "upper"]].rename_axis("genes")),
        "the_formula": panel.formula(old.model),
        "example": panel.example(old.data, old.model),
        "genes": report.table(old.signature.drop(columns="name").head(15)),
        "cutoffs": report.table(old.study.cutoffs(), grade="Grade or higher"),
        "added_value": None if old.added is None else report.table(old.added, digits=3),
        "learning": report.table(old.curve),
    }
