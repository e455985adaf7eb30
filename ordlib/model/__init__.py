"""One final fit that can be saved, and that grades new samples."""

from ordlib.model.model import Model
from ordlib.model.training import train

__all__ = ["Model", "train"]
