"""Read users' files as they are.

Reading is a straight line, which ``reading`` walks: ``load`` picks the format, which finds the
``table``; then come ``orient``, ``convert`` (with ``numbers`` and ``features``) and ``join`` (with
``labels``). The formats are ``delimited``, ``workbook``, ``geo``, ``gct``, ``counts``, ``rds`` and
``h5ad``.
"""

from ordlib.readers.reading import read_cohort, read_expression, read_samples

__all__ = ["read_cohort", "read_expression", "read_samples"]
