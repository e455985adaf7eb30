"""What a user should know about a cohort, a model or a result."""

import warnings
from collections.abc import Iterable
from typing import Self


class Note(str):
    """A sentence for the user, with a code for programs.

    Parameters
    ----------
    sentence : str
        What was found, and what to do about it.
    code : str
        A short name of the kind of note, such as ``"small-batch"``, whatever its wording.
    hazard : bool
        Whether results may be wrong because of it. A hazard is also issued as a warning.
    samples : iterable of str
        The samples that it is about. A saved model keeps only their count, and the code.

    Examples
    --------
    >>> note = Note("Batch 'east' has fewer than ten samples.", "small-batch", hazard=True)
    >>> note.code, note.startswith("Batch")
    ('small-batch', True)
    """

    code: str
    hazard: bool
    samples: tuple[str, ...]

    def __new__(
        cls, sentence: str, code: str = "", hazard: bool = False, samples: Iterable[str] = ()
    ) -> Self:
        """Make the note."""
        note = super().__new__(cls, sentence)
        note.code = code
        note.hazard = bool(hazard)
        note.samples = tuple(samples)
        return note


def cautions(notes: Iterable[str]) -> list[Note]:
    """Return the notes that are hazards."""
    return [note for note in notes if isinstance(note, Note) and note.hazard]


def codes(notes: Iterable[str]) -> list[str]:
    """Return the code of each note."""
    return [note.code for note in notes if isinstance(note, Note)]


def warn(notes: Iterable[str]) -> None:
    """Warn of the hazards, as from the line that called the function which calls this one."""
    for note in cautions(notes):
        warnings.warn(note, stacklevel=3)
