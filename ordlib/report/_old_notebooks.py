"""What users' copies of the second release's notebooks call, mapped onto `ordlib.report`.

They import `Report` and this module, as ``readings``, from `ordlib.notebook`. Nothing else does.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import display

import ordlib
from ordlib import datasets, report
from ordlib import genes as gene_names
from ordlib.notebook import Run, spreadsheet, start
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
        self._results: dict[str, Any] = {}
        start(name)
        super().__init__(name)
        self.vectors = True

    @contextmanager
    def step(self, number: int) -> Iterator[None]:
        """Do step 1, 2, ... of the work, if those before it stand."""
        self._results = {}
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
        """End the work, and keep the notebook's variables of these names for the report."""
        self._results = {name: self._variables.get(name) for name in (*names, "studies", "draws")}
        reference = self._variables.get("reference")
        # Without a reference, a validation adapts on its own cohort, and a grading does not adapt.
        own = reference == self._variables["expression"] if reference else "check" in names
        self._results["own_reference"] = own

    def say(self, block: str) -> None:
        """Show a part of the report. Those that only explained another show nothing."""
        _require(bool(self._results))
        part = self._parts().get(block)
        if part:
            display(part())

    def save(self, files: dict[str, Any], tables: dict[str, Any], texts: list[str]) -> None:
        """Write what today's notebook does, and then the tables and other files that are given."""
        _require(bool(self._results))
        self._parts()["save"]()
        for name, table in tables.items():
            if table is not None:
                spreadsheet.write_table(table, self.folder / f"{name}.csv")
        for name, result in files.items():
            if not Path(self.folder, name).exists():
                result.save(self.folder / name)

    def _parts(self) -> dict[str, Callable[[], Any]]:
        parts: dict[str, Any] = {
            "00": _of_study,
            "11": _of_grading,
            "13": _of_validation,
            "15": _of_panel,
        }
        return parts[self.name[:2]](self, **self._results)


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
    board, focus = study.leaderboard(measure), report.focus(model, study, measure)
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


def _of_check(data: Any, model: Any, check: Any) -> dict[str, Callable[[], Any]]:
    return {
        "samples": lambda: report.table(report.by_grade(data), digits=".4g"),
        "mistakes": lambda: report.table(check.scores.drop(["r_int", "balanced_m_cd"])),
        "cutoffs": lambda: report.table(check.cutoffs, grade="Grade or higher"),
        "grey_zone": lambda: report.decisions(model, check),
        "abstaining": lambda: report.table(check.by_grade),
        "record": lambda: report.reading(data),
    }


def _of_study(run: Run, data: Any, model: Any, study: Any, field: Any, **rest: Any) -> Any:
    results = data, model, study, field.measure, rest["shuffles"]
    return _of_check(data, model, model.cross_validation) | {
        "answer": lambda: report.answer(*results),
        "limits": lambda: report.limits(data, model),
        "methods": lambda: report.methods(*results),
        "save": lambda: report.save(run, *results),
        "genes": lambda: report.table(rest["signature"].drop(columns="name").head(12)),
        "key": lambda: report.table(report.classifiers(study.settings["classifiers"])),
        "every_score": lambda: report.table(field.summary),
        "tests": lambda: report.table(field.tests.query("p_holm < 0.05")),
    }


def _of_grading(run: Run, grader: Any, calls: Any, own_reference: bool, **_: Any) -> Any:
    return {
        "answer": lambda: grading.answer(grader, calls),
        "limits": lambda: grading.limits(grader),
        "methods": lambda: grading.methods(grader, calls, own_reference=own_reference),
        "save": lambda: grading.save(run, grader, calls, own_reference=own_reference),
        "the_calls": lambda: report.table(grading.readable(calls)),
        "the_model": lambda: report.table(pd.DataFrame([grader.out_of_fold])),
    }


def _of_validation(
    run: Run, data: Any, grader: Any, check: Any, own_reference: bool, **_: Any
) -> Any:
    results = data, grader, check
    return _of_check(*results) | {
        "answer": lambda: validation.answer(*results),
        "limits": lambda: validation.limits(*results),
        "methods": lambda: validation.methods(*results, own_reference=own_reference),
        "save": lambda: validation.save(run, *results, own_reference=own_reference),
        "dated": lambda: Markdown("" if data.source else "**The laboratory is simulated.**"),
        "the_scores": lambda: report.table(check.summary, value="Here"),
    }


def _of_panel(run: Run, data: Any, model: Any, added: Any, draws: Any, **rest: Any) -> Any:
    results = data, model, rest["studies"], rest["everything"], added
    parts = _of_check(data, model, model.cross_validation) | {
        "answer": lambda: panel.answer(*results),
        "limits": lambda: report.limits(data, model),
        "methods": lambda: panel.methods(*results, draws),
        "save": lambda: panel.save(run, *results, draws),
        "sizes": lambda: report.table(
            rest["by_size"][["mean", "lower", "upper"]].rename_axis("genes")
        ),
        "the_formula": lambda: panel.formula(model),
        "example": lambda: panel.example(data, model),
        "genes": lambda: report.table(rest["signature"].drop(columns="name").head(15)),
        "cutoffs": lambda: report.table(rest["study"].cutoffs(), grade="Grade or higher"),
        "learning": lambda: report.table(rest["curve"]),
    }
    return (
        parts if added is None else parts | {"added_value": lambda: report.table(added, digits=3)}
    )
