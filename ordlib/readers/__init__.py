"""Read users' files as they are.

``load`` opens a source and returns a `Matrix`. A format that knows its layout gives one at once:
``geo``, ``gct``, ``counts``, ``h5ad`` and the containers in ``rds``. In text (``delimited``), a
``workbook`` or a bare table of R, ``header`` finds the table and ``orient`` its samples, and
``convert`` makes numbers of it. All formats share ``ids`` and ``features``, which choose the ids,
and ``aside``, which leaves out what is no gene. Then ``reading`` adds the sheet, through ``join``.
"""

from ordlib.readers.gene_tables import read_weights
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
