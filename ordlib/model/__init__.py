"""One final fit that can be saved, that grades new samples, and that adapts to a laboratory."""

from ordlib.model.evidence import Evidence, validate
from ordlib.model.formula import Formula
from ordlib.model.model import Model
from ordlib.model.training import train
from ordlib.model.validation import Validation
from ordlib.reject.guarantees import Unreachable

__all__ = ["Evidence", "Formula", "Model", "Unreachable", "Validation", "train", "validate"]
