"""The report on new samples: a model, and the calls that `Model.predict` gave."""

import pandas as pd

from ordlib._plumbing import archive
from ordlib._plumbing.text import counted
from ordlib.model import Model
from ordlib.model.validation import Validation
from ordlib.notebook import Run
from ordlib.notes import Note, cautions, codes
from ordlib.report import export, models, words
from ordlib.report.words import Markdown


def answer(model: Model, calls: pd.DataFrame) -> Markdown:
    """Say how the samples were graded, how sure that is, and what to beware of."""
    kept = calls.loc[~calls["abstain"], "prediction"].value_counts(sort=False)
    decided = calls["decision"].value_counts() if "decision" in calls else None
    return words.render(
        "grading",
        "answer",
        verdict=verdict(model, calls),
        counts=_counts(calls),
        kept=kept[kept > 0],
        decided=decided,
        model=model,
        check=model.cross_validation,
        tested_here=_tested_here(model),
        cautions=_cautions(model, calls),
    )


def verdict(model: Model, calls: pd.DataFrame) -> Note:
    """Conclude on the calls, with the code ``graded``, ``none-graded`` or ``do-not-rely``."""
    if calls["prediction"].cat.categories.tolist() != model.classes:
        raise ValueError("These calls were made by another model. Run all cells.")
    if not model.reliable:
        reason = "The model has failed a test against chance, as the cautions below say."
    elif "shifted" in codes(_found(calls)):
        reason = (
            "The samples look as if from another laboratory or batch than the model knows. Give "
            "ten or more of them as the reference (--reference), so that it is adapted first."
        )
    else:
        counts = _counts(calls)
        sentence = f"Graded: {counts['graded']:,} of {counted(len(calls), 'sample')}."
        readable = counts["unreadable"] < len(calls)
        return Note(sentence, "graded" if readable else "none-graded", hazard=not readable)
    return Note(f"Do not rely on these grades. {reason}", "do-not-rely", hazard=True)


def readable(calls: pd.DataFrame) -> pd.DataFrame:
    """Return the calls in a few columns of words, which fit a phone."""
    classes, rows = calls["prediction"].cat.categories, []
    for row in calls.astype(object).to_dict("records"):
        if pd.isna(row["prediction"]):
            rows.append({"call": "not graded", "probabilities": row["reason"]})
            continue
        chances = (
            f"{name}:\N{NO-BREAK SPACE}{words.percent(row[f'p_{name}'])}" for name in classes
        )
        ends = dict.fromkeys([str(row["lowest"]), str(row["highest"])])
        call = f"abstains ({row['prediction']})" if row["abstain"] else str(row["prediction"])
        rows.append({"call": call, "range": " to ".join(ends), "probabilities": ", ".join(chances)})
    table = pd.DataFrame(rows, calls.index.rename("sample"), ["call", "range", "probabilities"])
    return table.join(calls.filter(["decision", "score"]))


def own_figures(model: Model) -> Validation | None:
    """Return the model's cross-validation, if it is of the ranges and thresholds now in force."""
    refitted = model.settings.get("adapted", {}).get("labelled")
    return None if refitted and not _tested_here(model) else model.cross_validation


def about(model: Model, calls: pd.DataFrame) -> Markdown:
    """Describe the model, with a ready grader's card, and say how the samples were read."""
    stated = _cautions(model, calls)
    found = [note for note in dict.fromkeys([*model.notes, *_found(calls)]) if note not in stated]
    return words.render("grading", "about", model=model, found=found)


def limits(model: Model) -> Markdown:
    """Say what these calls cannot show."""
    return words.render("grading", "limits", adapted=model.settings.get("adapted"))


def methods(model: Model, calls: pd.DataFrame, *, own_reference: bool = False) -> Markdown:
    """Describe what was run, for a paper. With `own_reference`, it was adapted on these samples."""
    paragraph = words.render(
        "grading",
        "paragraph",
        model=model,
        counts=_counts(calls),
        own_reference=own_reference,
        versions=archive.versions(),
    )
    return words.with_references(paragraph)


def save(run: Run, model: Model, calls: pd.DataFrame, *, own_reference: bool = False) -> None:
    """Write the calls, any adapted model, the methods and ``summary.json`` to a run's folder."""
    files = {
        "adapted.model": model if "adapted" in model.settings else None,
        "calls.csv": calls,
        "methods.txt": methods(model, calls, own_reference=own_reference),
    }
    kept = calls.loc[~calls["abstain"], "prediction"].value_counts(sort=False)
    figures = _counts(calls) | {"by_grade": kept.to_dict()}
    notes = [*_cautions(model, calls), *model.notes, *_found(calls)]
    export.write(run, files, verdict(model, calls), notes, figures=figures)


def _counts(calls: pd.DataFrame) -> dict[str, int]:
    unreadable = int(calls["prediction"].isna().sum())
    declined = int(calls["abstain"].sum())
    return {
        "samples": len(calls),
        "graded": len(calls) - declined,
        "abstained": declined - unreadable,
        "unreadable": unreadable,
    }


def _found(calls: pd.DataFrame) -> list[Note]:
    return calls.attrs.get("notes", [])


def _tested_here(model: Model) -> bool:
    """Tell whether the model's figures are of the labelled samples on which it was adapted."""
    return model.settings.get("adapted", {}).get("measured", False)


def _cautions(model: Model, calls: pd.DataFrame) -> list[Note]:
    found = cautions([*model.notes, *_found(calls)])
    found += [note for note in model.notes if note.code == "confounded"]
    check = own_figures(model)
    return found if check is None else found + models.doubts(check, found)
