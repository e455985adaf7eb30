"""Read users' files as they are: tables, workbooks, GEO series, GCT with CLS."""

from ordlib.readers.reading import read_cohort, read_expression

__all__ = ["read_cohort", "read_expression"]
