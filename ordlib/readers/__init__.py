"""Read users' files as they are.

Reading is a straight line, which ``reading`` walks: ``load`` picks the format, which finds the
``table``; then come ``orient``, ``convert`` (with ``numbers`` and ``features``) and ``join`` (with
``labels``). The formats are ``delimited``, ``workbook``, ``geo``, ``gct``, ``counts``, ``rds`` and
``h5ad``.
"""

from ordlib.readers.annotation import read_weights
from ordlib.readers.h5ad import is_anndata
from ordlib.readers.reading import read_cohort, read_expression, read_samples
from ordlib.readers.studies import Studies, read_studies

__all__ = [
    "Studies",
    "is_anndata",
    "read_cohort",
    "read_expression",
    "read_samples",
    "read_studies",
    "read_weights",
]
