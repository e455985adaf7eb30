"""A model in several cohorts: against rivals, against outcome, and in summary."""

from ordlib.model.evidence.validating import Evidence, validate

__all__ = ["Evidence", "validate"]
