"""Stratified folds that keep a patient's samples together."""

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["stratified"]


def stratified(
    codes: ArrayLike,
    n_folds: int,
    generator: np.random.Generator,
    groups: ArrayLike | None = None,
) -> np.ndarray:
    """Give every sample a fold, spreading each class as evenly as possible.

    A class may have fewer samples than there are folds. No fold is empty: with fewer samples
    (or groups) than folds, each is a fold of its own. Groups are dealt in a random order that
    favours the large ones, each to the fold that holds least of its classes.

    Parameters
    ----------
    codes : array-like of shape (n_samples,)
        Class labels.
    n_folds : int
        The number of folds wanted.
    generator : numpy.random.Generator
        The source of the shuffle.
    groups : array-like of shape (n_samples,), optional
        Samples with the same value share a fold.

    Returns
    -------
    numpy.ndarray of shape (n_samples,)
        Fold numbers, from 0.

    Examples
    --------
    >>> np.bincount(stratified([0] * 4 + [1] * 5, 3, np.random.default_rng(0)))
    array([3, 3, 3])
    """
    classes = np.unique(np.asarray(codes), return_inverse=True)[1]
    if groups is None:
        dealt = np.lexsort((generator.random(len(classes)), classes))
        folds = np.empty(len(classes), dtype=np.intp)
        folds[dealt] = np.arange(len(classes)) % n_folds
        return folds

    members = np.unique(np.asarray(groups), return_inverse=True)[1]
    counts = np.zeros((members.max() + 1, classes.max() + 1), dtype=np.intp)
    np.add.at(counts, (members, classes), 1)
    shares = counts / counts.sum(0)
    held, homes = np.zeros((n_folds, counts.shape[1])), np.empty(len(counts), dtype=np.intp)
    sizes = np.zeros(n_folds, dtype=np.intp)
    # Large groups tend to go first, which evens the folds out. If they always did, groups of
    # unequal size would fall alike in every repeat.
    for group in np.argsort(counts.sum(1) * (generator.random(len(counts)) - 1), kind="stable"):
        # Each goes to the fold that holds least of its classes, then least in all.
        crowding = (held * shares[group]).sum(1).astype(np.float32)
        homes[group] = np.lexsort((sizes, crowding))[0]
        held[homes[group]] += shares[group]
        sizes[homes[group]] += counts[group].sum()
    return homes[members]
