"""The out-of-fold predictions of a comparison, and all that derives from them."""

from ordlib.study.study import Study

__all__ = ["Study"]
