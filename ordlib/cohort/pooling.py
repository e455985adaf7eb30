"""Several studies as one cohort."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, listing
from ordlib.cohort import findings
from ordlib.cohort.cohort import Cohort
from ordlib.cohort.findings import Finding
from ordlib.scales import arrange


def pool(cohorts: Mapping[str, Cohort]) -> Cohort:
    """Join studies by gene symbol, with each as a batch.

    The values stay as each cohort has them: batches are standardised inside the folds. A gene that
    a study lacks is missing there. Classes are matched by meaning, so ``G2`` is ``2``.

    Parameters
    ----------
    cohorts : dict
        Two or more cohorts, by name. If they share sample ids, every id becomes ``name/id``.

    Returns
    -------
    Cohort
        With ``transform="none"``, and the names in the sheet's column ``study``.

    Examples
    --------
    >>> from ordlib import datasets
    >>> pool({"one": datasets.synthetic_1(3), "two": datasets.synthetic_1(4, seed=1)})
    <Cohort: 35 samples x 2 features; 1 (7) < 2 (7) < 3 (7) < 4 (7) < 5 (7); 2 batches>
    """
    given = list(cohorts.values()) if isinstance(cohorts, Mapping) else []
    if len(given) < 2 or not all(isinstance(cohort, Cohort) for cohort in given):
        raise ValueError('Give two or more cohorts by name, as in pool({"a": one, "b": other}).')
    parts = {str(name): cohort.by_symbol() for name, cohort in cohorts.items()}
    values = pd.concat({name: part.expression for name, part in parts.items()}, sort=False)
    studies, ids = (values.index.get_level_values(level).astype("str") for level in (0, 1))
    ids = (ids if ids.is_unique else studies + "/" + ids).rename("sample")
    n_holders = pd.concat([part.symbols for part in parts.values()]).index.value_counts()
    for name, part in parts.items():
        if n_holders[part.expression.columns].max() < 2:
            raise ValueError(
                f"'{name}' shares no gene with the others. Its features are named like "
                f"{listing(part.expression.columns, 3)}: give it an annotation."
            )
    classes, codes = _one_scale(parts)
    sheet = pd.concat([part.sheet for part in parts.values()], sort=False).set_axis(ids)
    sheet = sheet.rename(columns={"study": "study, as given"}).assign(study=studies)
    groups = None
    if any(part.groups is not None for part in given):
        owners = [part.labels.index if part.groups is None else part.groups for part in given]
        groups = pd.Series(studies + "/" + np.concatenate(owners), ids, "str", "group")
    labels = pd.Categorical.from_codes(codes, classes, ordered=True)
    pooled = given[0]._with(
        values.set_axis(ids),
        labels=pd.Series(labels, ids, name=given[0].labels.name),
        groups=groups,
        batches=sheet["study"],
        sheet=sheet,
        symbols=pd.Series(values.columns, values.columns, name="symbol"),
        transform="none",
        library=None,
        depths=None,
        left_out=pd.concat([part.left_out for part in given], ignore_index=True),
        notes=[],
    )
    pooled.note(
        Finding(
            f"{listing(parts)} were pooled by symbol, as {' < '.join(map(str, classes))}. "
            f"Of {counted(len(n_holders), 'gene')}, all have {(n_holders == len(parts)).sum():,}."
        ),
        *findings.about_batches(pooled.batches, codes),
        *findings.about_twins(pooled.expression.to_numpy(), ids, groups),
    )
    return pooled


def _one_scale(parts: dict[str, Cohort]) -> tuple[list[Any], np.ndarray]:
    """Return the classes of all, and every sample's place among them."""
    scales = [part.classes for part in parts.values()]
    names = [name for scale in scales for name in scale]
    for order in (max(scales, key=len), None):
        try:
            joint = arrange(names, order)
        except ValueError:
            continue
        places = np.split(joint.codes, np.cumsum(list(map(len, scales)))[:-1])
        if all(0 <= low < high for own in places for low, high in pairwise(own)):
            pairs = zip(places, parts.values(), strict=True)
            return joint.classes, np.concatenate([own[part.codes] for own, part in pairs])
    found = "; ".join(f"{name} has {listing(part.classes)}" for name, part in parts.items())
    raise ValueError(
        f"The classes are not on one scale: {found}. Name, merge and order them alike."
    )
