"""The thesis's published tables and our scores, in shapes that can stand side by side."""

from collections.abc import Iterable

import pandas as pd

from ordlib.notebook.run import Run

MEASURES = ["balanced_accuracy", "m_cd", "r_int"]

#: The ordinal classifiers in the thesis's tables of scores, under our names.
ORDINAL = ["OPC-product", "OSVM", "CNB", "COVO"]


def published(run: Run, table: str, datasets: Iterable[str]) -> pd.DataFrame:
    """Return the rows of a published table that belong beside our data sets, under our names.

    A cohort's rows go to its stand-in. The thesis's OPC scores as the product form does, and so
    becomes ``OPC-product``.

    Parameters
    ----------
    run : Run
        Finds ``data/published``.
    table : str
        The file's name, after ``thesis_``.
    datasets : iterable of str
        Our names. One that the thesis lacks gets no rows.
    """
    cohorts = run.published("thesis_cohorts").melt("dataset", ["series", "stand_in"])
    their_name = dict(zip(cohorts["value"], cohorts["dataset"], strict=True))
    rows = run.published(f"thesis_{table}").replace("OPC", "OPC-product")
    parts = [
        rows[rows["dataset"] == their_name.get(name, name)].assign(dataset=name)
        for name in datasets
    ]
    return pd.concat(parts, ignore_index=True)


def published_t(run: Run, datasets: list[str]) -> pd.DataFrame:
    """Return the t of Tables 3 and 4.4, for both orders of each pair of classifiers."""
    tables = [published(run, table, datasets) for table in ("classifier_tests", "ovarian_tests")]
    half = pd.concat(tables)
    mirrored = half.assign(first=half["second"], second=half["first"], t=-half["t"])
    return pd.concat([half, mirrored], ignore_index=True)


def by_classifier(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the thesis's measures in percent, with a column for each classifier.

    Examples
    --------
    >>> scores = pd.DataFrame({"classifier": ["NB", "OPC"], "repeat": 0})
    >>> scores[MEASURES] = [[0.5, 0.75, 1], [0.25, 0.5, 1]]
    >>> by_classifier(scores).loc["m_cd", 0].to_dict()
    {'NB': 75.0, 'OPC': 50.0}
    """
    settings = [key for key in ("dataset", "ranking") if key in scores]
    splits = [key for key in ("draw", "repeat", "fold") if key in scores]
    long = scores.melt([*settings, *splits, "classifier"], MEASURES, "measure")
    rows = [*settings, "measure", *splits]
    return 100 * long.pivot_table("value", rows, "classifier", sort=False)
