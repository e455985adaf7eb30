"""Checks on warnings, tables and memory that tests of any part share."""

import tracemalloc
import warnings
from contextlib import contextmanager

import pandas as pd

from ordlib.notes import codes


def quietly(function, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return function(*arguments, **options)


def codes_of(caught):
    """The codes of the notes among recorded warnings."""
    return codes(warning.message.args[0] for warning in caught)


@contextmanager
def warns(*expected):
    """Expect warnings of these codes, among any others."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        yield
    assert set(codes_of(caught)) >= set(expected), codes_of(caught)


def same(actual, expected, tolerance=1e-9):
    pd.testing.assert_frame_equal(actual, expected, rtol=0, atol=tolerance)


def same_values(actual, expected):
    """Compare tables whatever their axes are called, which a file need not keep."""
    pd.testing.assert_frame_equal(actual, expected, check_names=False)


@contextmanager
def memory_under(n_bytes):
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < n_bytes, f"{peak:,} bytes were held"
