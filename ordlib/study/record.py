"""What a comparison leaves behind, as arrays. This is also the layout of a saved Study."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib._plumbing import archive


@dataclass(frozen=True)
class Record:
    """The arrays of a study. "Runs" stands for the axes classifiers x rankings x repeats."""

    classifiers: list[str]
    rankings: list[str]
    classes: list[Any]
    samples: list[str]
    #: The names of the features that were ever selected, and how many could have been.
    features: list[str]
    n_candidates: int
    #: For each sample, the code of its class and the number of its patient.
    truth: np.ndarray
    groups: np.ndarray
    #: Repeats x samples.
    folds: np.ndarray
    #: Runs x samples.
    calls: np.ndarray
    confidence: np.ndarray
    #: Runs x samples x classes, NaN for a classifier that has none.
    probabilities: np.ndarray
    #: Runs x folds.
    n_features: np.ndarray
    #: A row for each choice of a feature: classifier, ranking, repeat, fold, feature.
    selected: np.ndarray
    #: Each of `features` against the class, over all samples.
    correlations: np.ndarray
    #: The symbol of each of `features`, if any differs from its id.
    symbols: list[str] | None = None
    #: For each sample, the place of its batch in `batch_names`.
    batches: np.ndarray | None = None
    batch_names: list[str] | None = None

    def __post_init__(self) -> None:
        runs = len(self.classifiers), len(self.rankings), len(self.folds)
        expected = (*runs, len(self.samples), len(self.classes))
        shapes = {self.calls.shape, self.confidence.shape, (*runs, len(self.truth))}
        if self.probabilities.shape != expected or shapes != {expected[:-1]}:
            raise ValueError("its arrays do not fit together")

    @property
    def n_folds(self) -> int:
        """The number of outer folds."""
        return self.n_features.shape[-1]

    def index(self, *axes: str) -> pd.DataFrame:
        """Return a row for each classifier and ranking, and each value of the further axes."""
        levels = {
            "classifier": self.classifiers,
            "ranking": self.rankings,
            "repeat": range(len(self.folds)),
            "fold": range(self.n_folds),
            "sample": self.samples,
        }
        names = ["classifier", "ranking", *axes]
        product = pd.MultiIndex.from_product([levels[name] for name in names], names=names)
        return product.to_frame(index=False)

    def place(self, classifier: str | None, ranking: str | None) -> tuple[int, int]:
        """Return the position of a classifier and a ranking. None stands for the only one."""
        row = _position("classifier", classifier, self.classifiers)
        return row, _position("ranking", ranking, self.rankings)

    def selections(self, place: tuple[int, ...]) -> np.ndarray:
        """Return how often the classifier and ranking at this place chose each of `features`."""
        own = (self.selected[:, :2] == place).all(1)
        return np.bincount(self.selected[own, -1], minlength=len(self.features))

    def distinct_repeats(self) -> np.ndarray:
        """Return the repeats that split the samples as no earlier one did."""
        firsts = np.array([np.unique(folds, return_index=True)[1][folds] for folds in self.folds])
        return np.sort(np.unique(firsts, axis=0, return_index=True)[1])

    def slim(self) -> Self:
        """Return it without probabilities, confidences and genes."""
        return replace(
            self,
            features=[],
            symbols=None,
            correlations=self.correlations[:0],
            selected=self.selected[:0],
            confidence=np.full_like(self.confidence, np.nan),
            probabilities=np.full_like(self.probabilities, np.nan),
        )

    def save(self, path: archive.StrPath, header: dict[str, Any]) -> None:
        """Write the arrays, with the other fields in the header."""
        fields = {name: value for name, value in vars(self).items() if value is not None}
        arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        plain = {name: value for name, value in fields.items() if name not in arrays}
        archive.write(path, "Study", header | {"record": plain}, arrays)


def _position(what: str, name: str | None, names: list[str]) -> int:
    if name is None and len(names) == 1:
        return 0
    if name not in names:
        raise ValueError(f"Give a {what} of this study ({', '.join(names)}), not {name!r}.")
    return names.index(name)
