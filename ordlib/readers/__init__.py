"""Read users' files as they are.

A file takes this path, which ``reading`` begins and ends:

1. ``load`` tells its format.
2. ``rows`` makes lines of text or of a workbook, and ``table`` finds the header among them.
3. ``orient`` tells which way round the table is, and which columns name its genes and samples.
4. ``convert`` makes a `Matrix` of it, without what ``aside`` finds to be no gene and no sample.
5. ``sheets`` joins the sample sheet to the matrix, and finds the label in it.

``geo`` and ``gct`` know their layout, and enter at step 4. ``counts``, ``h5ad`` and the containers
in ``rds`` have their numbers already, and go through ``stored`` instead.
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
