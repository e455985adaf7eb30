"""The report on new samples: a model, and the calls that `Model.predict` gave."""

from typing import Any

import pandas as pd

from ordlib._plumbing.text import counted
from ordlib.model import Model, Validation
from ordlib.notebook.run import Run
from ordlib.notes import Note, cautions, codes
from ordlib.report import export
from ordlib.report.words import Markdown, paragraph, percent, render


def answer(model: Model, calls: pd.DataFrame) -> Markdown:
    """Say how the samples were graded, how sure that is, and what to beware of."""
    return render(
        "grading",
        "answer",
        verdict=verdict(model, calls),
        counts=_counts(calls),
        decided=calls["decision"].value_counts() if "decision" in calls else None,
        model=model,
        cautions=_cautions(model, calls),
    )


def verdict(model: Model, calls: pd.DataFrame) -> Note:
    """Conclude on the calls, with the code ``graded``, ``none-graded`` or ``do-not-rely``."""
    if calls["prediction"].cat.categories.tolist() != model.classes:
        raise ValueError("These calls were made by another model. Run all cells.")
    if not model.reliable:
        reason = "The model has failed a test against chance, as the cautions below say."
    elif "shifted" in codes(_notes(model, calls)):
        reason = (
            "The samples look as if from another laboratory or batch than the model knows. Give "
            "ten or more of them as the reference (--reference), so that it is adapted first."
        )
    else:
        sentence = f"Graded: {_counts(calls)['graded']:,} of {counted(len(calls), 'sample')}."
        if calls["prediction"].isna().all():
            return Note(sentence, "none-graded", hazard=True)
        return Note(sentence, "graded")
    return Note(f"Do not rely on these grades. {reason}", "do-not-rely", hazard=True)


def readable(calls: pd.DataFrame) -> pd.DataFrame:
    """Return the calls in a few columns of words, which fit a phone."""
    classes = calls["prediction"].cat.categories
    rows = []
    for row in calls.astype(object).to_dict("records"):
        if pd.isna(row["prediction"]):
            rows.append({"call": "not graded", "probabilities": row["reason"]})
            continue
        chances = (f"{name}:\N{NO-BREAK SPACE}{percent(row[f'p_{name}'])}" for name in classes)
        ends = dict.fromkeys([str(row["lowest"]), str(row["highest"])])
        call = f"abstains ({row['prediction']})" if row["abstain"] else str(row["prediction"])
        rows.append({"call": call, "range": " to ".join(ends), "probabilities": ", ".join(chances)})
    table = pd.DataFrame(rows, calls.index.rename("sample"), ["call", "range", "probabilities"])
    return table.join(calls.filter(["decision", "score"]))


def own_figures(model: Model) -> Validation | None:
    """Return the model's cross-validation, if it is of the ranges and thresholds now in force."""
    adapted = model.settings.get("adapted", {})
    outdated = adapted.get("labelled") and not adapted.get("measured")
    return None if outdated else model.cross_validation


def about(model: Model, calls: pd.DataFrame) -> Markdown:
    """Describe the model, with a ready grader's card, and say how the samples were read."""
    stated = _cautions(model, calls)
    others = [note for note in _notes(model, calls) if note not in stated]
    return render("grading", "about", model=model, notes=others)


def limits(model: Model) -> Markdown:
    """Say what these calls cannot show."""
    return render("grading", "limits", adapted="adapted" in model.settings)


def methods(model: Model, calls: pd.DataFrame, *, own_reference: bool = False) -> Markdown:
    """Describe what was run, for a paper. With `own_reference`, it was adapted on these samples."""
    return paragraph("grading", model=model, counts=_counts(calls), own_reference=own_reference)


def save(run: Run, model: Model, calls: pd.DataFrame, *, own_reference: bool = False) -> None:
    """Write the calls, any adapted model, the methods and ``summary.json`` to a run's folder."""
    files = {
        "adapted.model": model if "adapted" in model.settings else None,
        "calls.csv": calls,
        "methods.txt": methods(model, calls, own_reference=own_reference),
    }
    notes = _cautions(model, calls) + _notes(model, calls)
    export.write(run, files, verdict(model, calls), notes, figures=_counts(calls))


def _counts(calls: pd.DataFrame) -> dict[str, Any]:
    kept = calls.loc[~calls["abstain"], "prediction"]
    unreadable = int(calls["prediction"].isna().sum())
    return {
        "samples": len(calls),
        "graded": len(kept),
        "abstained": len(calls) - len(kept) - unreadable,
        "unreadable": unreadable,
        "by_grade": kept.value_counts(sort=False).rename(str).to_dict(),
    }


def _notes(model: Model, calls: pd.DataFrame) -> list[Note]:
    return list(dict.fromkeys(model.notes + calls.attrs.get("notes", [])))


def _cautions(model: Model, calls: pd.DataFrame) -> list[Note]:
    found = cautions(_notes(model, calls))
    found += [note for note in model.notes if note.code == "confounded"]
    check = own_figures(model)
    doubts = [] if check is None else check.doubts
    return found + [note for note in doubts if note.code not in codes(found)]
