"""The users' reports, as functions of results.

`answer`, `limits`, `methods` and `save` are those of a study, as in ``00_run_a_study``. The modules
`grading`, `validation` and `panel` have their like for notebooks 11, 13 and 15. Each refuses
results of different cohorts. Python decides what is said, and ``templates`` only words it.
"""

from ordlib.report.cohorts import by_grade, reading, sample_checks
from ordlib.report.effort import announce, effort
from ordlib.report.study import answer, decisions, focus, limits, methods, save
from ordlib.report.tables import classifiers, table
from ordlib.report.words import MEASURES

__all__ = [
    "MEASURES",
    "announce",
    "answer",
    "by_grade",
    "classifiers",
    "decisions",
    "effort",
    "focus",
    "limits",
    "methods",
    "reading",
    "sample_checks",
    "save",
    "table",
]
