"""Several studies as one cohort."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ordlib import scales
from ordlib._plumbing.text import counted, fold, listing, text
from ordlib.cohort import findings, quality
from ordlib.cohort.cohort import Cohort
from ordlib.notes import Note
from ordlib.scales.known import as_grade

Pairs = list[tuple[int, int]]


def pool(cohorts: Mapping[str, Cohort]) -> Cohort:
    """Join studies by gene symbol, with each as a batch.

    The values stay as each cohort has them. Inside the folds each study is standardised, or each
    of its own batches if it has any. A gene that a study lacks is missing there. Classes are
    matched by meaning, so ``G2`` is ``2``. Samples of two studies whose ids and values both match
    count as one patient.

    Parameters
    ----------
    cohorts : dict
        Two or more cohorts, by name. If they share sample ids, every id becomes ``name/id``.

    Returns
    -------
    Cohort
        With ``transform="none"``. The names are in `studies`, `batches` and the sheet's column
        ``study``, and each study's own transform is in `transforms`.

    Examples
    --------
    >>> from ordlib import datasets
    >>> whole = datasets.synthetic_1(8)
    >>> pool({"even": whole.subset(slice(0, None, 2)), "odd": whole.subset(slice(1, None, 2))})
    <Cohort: 40 samples x 2 features; 1 (8) < 2 (8) < 3 (8) < 4 (8) < 5 (8); 2 batches>
    """
    given = list(cohorts.values()) if isinstance(cohorts, Mapping) else []
    if len(given) < 2 or not all(isinstance(cohort, Cohort) for cohort in given):
        raise ValueError('Give two or more cohorts by name, as in pool({"a": one, "b": other}).')
    parts = {str(name): cohort.by_symbol() for name, cohort in cohorts.items()}
    about_genes = _about_genes(parts)
    scale = next((part.scale for part in given if part.scale), "")
    classes, places = _one_scale(parts, scale)
    codes = np.concatenate([places[name][part.codes] for name, part in parts.items()])

    values = pd.concat({name: part.expression for name, part in parts.items()}, sort=False)
    names = values.index.get_level_values(0).astype("str")
    ids = values.index.get_level_values(1).astype("str")
    ids = (ids if ids.is_unique else names + "/" + ids).rename("sample")
    studies = pd.Series(names, ids, name="study")
    sheet = pd.concat([part.sheet for part in given], sort=False).set_axis(ids)
    strata = np.concatenate([_strata(name, part) for name, part in parts.items()])
    labels = pd.Categorical.from_codes(codes, classes, ordered=True)
    pooled = given[0]._with(
        values.set_axis(ids),
        labels=pd.Series(labels, ids, name=given[0].labels.name),
        scale=scale,
        studies=studies,
        batches=studies,
        strata=pd.Series(strata, ids, "str", "batch"),
        sheet=sheet.rename(columns={"study": "study, as given"}).assign(study=studies),
        symbols=pd.Series(values.columns, values.columns, name="symbol"),
        source=" + ".join(parts),
        transform="none",
        transforms={name: _transform(part) for name, part in parts.items()},
        library=None,
        depths=None,
        left_out=pd.concat([part.left_out for part in given], ignore_index=True),
        notes=[about_genes, *_about_studies(parts, classes, places)],
    )
    pooled.groups, pooled._checks = _patients(list(parts.values()), studies, strata)
    pooled.note(*pooled._about_samples())
    return pooled


def _strata(study: str, part: Cohort) -> list[str]:
    if part.strata is None:
        return [study] * len(part.labels)
    return [f"{study}/{batch}" for batch in part.strata]


def _transform(part: Cohort) -> str:
    """Return a study's transform. One that is a pool itself has one if all its studies agree."""
    inner = set(part.transforms.values())
    return inner.pop() if len(inner) == 1 else part.transform


def _about_genes(parts: dict[str, Cohort]) -> Note:
    """Count the genes that the studies share, and refuse a study that shares none."""
    n_holders = pd.concat([part.symbols for part in parts.values()]).index.value_counts()
    for name, part in parts.items():
        if n_holders[part.expression.columns].max() < 2:
            raise ValueError(
                f"'{name}' shares no gene with the others. Its features are named like "
                f"{listing(part.expression.columns, 3)}: give it an annotation."
            )
    return Note(
        f"{listing(parts)} were pooled by symbol. Of {counted(len(n_holders), 'gene')}, all "
        f"have {(n_holders == len(parts)).sum():,}.",
        "pooled",
    )


def _about_studies(
    parts: dict[str, Cohort], classes: list[Any], places: dict[str, np.ndarray]
) -> Iterator[Note]:
    """Say how each study's classes were read, and pass on its cautions."""
    yield Note(f"The order of the classes is {' < '.join(map(str, classes))}.", "order")
    for name, part in parts.items():
        pooled = [text(classes[place]) for place in places[name]]
        if pooled != [text(own) for own in part.classes]:
            sentence = f"In '{name}', {listing(part.classes)} count as {listing(pooled)}."
            yield Note(sentence, "matched-classes")
        for note in part.cautions:
            if note.code not in findings.OF_SAMPLES:
                yield Note(f"In '{name}': {note}", note.code, True, note.samples)


def _one_scale(parts: dict[str, Cohort], scale: str) -> tuple[list[Any], dict[str, np.ndarray]]:
    """Return the classes of all, and the places of each study's classes among them."""
    candidates = [max((part.classes for part in parts.values()), key=len)]
    names = [text(name) for part in parts.values() for name in part.classes]
    for spelt in (names, [as_grade(name) for name in names]):
        with suppress(ValueError):
            candidates.append(scales.arrange(spelt).classes)
    for classes in candidates:
        with suppress(ValueError):
            places = {
                name: scales.match(part.classes, classes, scale, part.scale)
                for name, part in parts.items()
            }
            if all(own[0] >= 0 and (np.diff(own) > 0).all() for own in places.values()):
                return classes, places
    found = [
        f"'{name}' has {listing(part.classes)}" + (f" ({part.scale})" if part.scale else "")
        for name, part in parts.items()
    ]
    raise ValueError(
        f"The classes are not on one scale: {'; '.join(found)}. Merge and order them alike. "
        'If they do mean the same, rename them when you read the study: merge="1=low,2=high".'
    )


def _patients(
    parts: list[Cohort], studies: pd.Series, strata: np.ndarray
) -> tuple[pd.Series | None, pd.DataFrame]:
    """Return the pool's groups and checks: each study's own, and what only two studies can show."""
    checks = pd.concat([part._checks for part in parts]).set_axis(studies.index)
    outlier = checks["outlier"].to_numpy()
    patients = np.concatenate([part._patients() for part in parts])
    own_ids = np.concatenate([part.labels.index for part in parts])
    numbers = studies.factorize()[0]

    same_values: Pairs = []
    same_name: Pairs = []
    same_patient: Pairs = []
    for (one, first), (other, second) in combinations(enumerate(parts), 2):
        rows = np.flatnonzero(np.isin(numbers, [one, other]))
        n_first = len(first.labels)
        genes = first.expression.columns.intersection(second.expression.columns)
        values = np.vstack([first.expression[genes], second.expression[genes]])
        vectors = quality.profiles(values, strata[rows], outlier[rows])
        for earlier, later in quality.alike(vectors):
            if earlier < n_first <= later:
                same_values.append((rows[earlier], rows[later]))
        limit = quality.limit(quality.NAMESAKE, vectors.shape[1])
        for earlier, later in _namesakes([own_ids[rows], patients[rows]], n_first):
            same_name.append((rows[earlier], rows[later]))
            if vectors[earlier] @ vectors[later] > limit:
                same_patient.append((rows[earlier], rows[later]))

    prefix = studies + "/"
    checks["original"] = quality.united(prefix + checks["original"], same_values + same_patient)
    checks["namesake"] = quality.united(prefix + checks["namesake"], same_name)
    if not same_patient and all(part.groups is None for part in parts):
        return None, checks
    groups = quality.united(prefix + patients, same_patient)
    return pd.Series(groups, studies.index, "str", "group"), checks


def _namesakes(kinds: list[np.ndarray], n_first: int) -> Pairs:
    """Pair the first so many rows with those of the others that have the same name of a kind."""
    pairs: set[tuple[int, int]] = set()
    for names in kinds:
        table = pd.DataFrame({"name": map(fold, names), "row": range(len(names))})
        joined = table[:n_first].merge(table[n_first:], on="name")
        pairs.update(zip(joined["row_x"], joined["row_y"], strict=True))
    return sorted(pairs)
