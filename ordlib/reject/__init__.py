"""The reject option: how sure each call is, and what declining the least sure ones gains."""

from ordlib.reject.rules import confidence, log_probabilities

__all__ = ["confidence", "log_probabilities"]
