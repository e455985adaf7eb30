"""Finding wanted genes among the features of other data."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from ordlib.genes.naming import as_r_names, current, symbols, written_symbol

EXACT, BY_SYMBOL = "by their exact id", "through their symbol"
_VERSION = re.compile(r"^(ENS[A-Z]*\d{11})\.\d+$", re.IGNORECASE)
_BY_ID: dict[str, Callable[[str], str]] = {
    EXACT: str,
    "without the Ensembl version": lambda name: _VERSION.sub(r"\1", name),
    "in another letter case": lambda name: _VERSION.sub(r"\1", name).casefold(),
    "as R changes names": lambda name: as_r_names(name).casefold(),
}


def match(
    wanted: Iterable[str],
    given: Iterable[str],
    wanted_symbols: Any = None,
    given_symbols: Any = None,
) -> pd.DataFrame:
    """Find genes by their exact id, then by other spellings of it, and then by symbol.

    Parameters
    ----------
    wanted, given : iterable of str
        The genes that are needed, and the features at hand.
    wanted_symbols, given_symbols : Series or dict, optional
        Their symbols by id, where these are known already.

    Returns
    -------
    DataFrame
        A row for each pair: ``gene``, ``feature`` and the ``way`` in which they were matched. A
        gene has a row for each of its probes, and none if it is absent.

    Examples
    --------
    >>> match(["MME", "TP53", "MYC"], ["tp53", "ENSG00000196549.13"])
       gene             feature                     way
    0  TP53                tp53  in another letter case
    1   MME  ENSG00000196549.13    through their symbol
    """
    genes, features = list(dict.fromkeys(wanted)), list(dict.fromkeys(given))
    pairs: list[tuple[str, str, str]] = []

    def join(way: str, gene_key: Callable[[str], str], feature_key: Callable[[str], str]) -> None:
        taken = {feature for _, feature, _ in pairs}
        free: dict[str, list[str]] = {}
        for feature in features:
            if feature not in taken:
                free.setdefault(feature_key(feature), []).append(feature)
        pairs.extend([(gene, one, way) for gene in lost() for one in free.get(gene_key(gene), [])])

    def lost() -> list[str]:
        found = {gene for gene, _, _ in pairs}
        return [gene for gene in genes if gene not in found]

    for way, key in _BY_ID.items():
        if lost():
            join(way, key, key)
    n_lost = len(lost())
    if n_lost:
        ours = symbols(genes, wanted_symbols).str.casefold().to_dict().__getitem__
        theirs = symbols(features, given_symbols).str.casefold().to_dict().__getitem__
        if n_lost >= len(genes) / 2:
            join(BY_SYMBOL, ours, theirs)
        else:  # On the same platform, another probe of a gene is no stand-in for an absent one.
            join(BY_SYMBOL, ours, lambda name: current(name).casefold())
            join(BY_SYMBOL, lambda name: current(name).casefold(), theirs)
        # A symbol too old for the tables may still stand in an id, as MLL4 does in MLL4|9757.
        if lost():
            join(BY_SYMBOL, written_symbol, str)
            join(BY_SYMBOL, str, written_symbol)
    return pd.DataFrame(pairs, columns=["gene", "feature", "way"], dtype="str")


def describe(matches: pd.DataFrame) -> str:
    """Say how many genes `match` found in each way, as in ``"8 by their exact id, 2 ..."``."""
    counts = matches.drop_duplicates("gene")["way"].value_counts(sort=False)
    return ", ".join(f"{count:,} {way}" for way, count in counts.items()) or "none"
