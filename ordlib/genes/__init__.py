"""Symbols for feature ids, and the same genes under other ids. ``docs/genes.md`` has the rules."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd

from ordlib._plumbing.text import fold, is_missing, listing, text

PLATFORMS = {"GPL96": "HG-U133A", "GPL8300": "HG-U95Av2"}
_SEVERAL = "///"  # Between the genes of a probe that reads more than one.

_ENSEMBL = re.compile(r"ENSG\d{11}(?!\d)", re.IGNORECASE)
# G1 and x2 are column numbers, and Actb is a mouse's gene, far more often than old human symbols.
_NOT_HUMAN = re.compile(r"[A-Za-z]\d+|[A-Z][a-z][a-z\d]*")
# TCGA's TP53|7157 and DepMap's TP53 (7157), also as R changes them; and 7157|TP53.
_WITH_NUMBER = [
    re.compile(r"(?P<symbol>[A-Za-z?][^|]*?)(\|| \(|\.\.?|_)(?P<number>\d+)[).]?"),
    re.compile(r"(?P<number>\d+)\|(?P<symbol>[^|]+)"),
]
_POSITION = re.compile(r"(?:V|X|\.\.\.)?(\d+)")
_R_PREFIX = re.compile(r"^X(?=\d{3,}$)")
_VERSION = re.compile(r"^(ENS[A-Z]*\d{11})\.\d+$", re.IGNORECASE)
_BY_SYMBOL = "through their symbol"
_BY_ID: dict[str, Callable[[str], str]] = {
    "by their exact id": str,
    "without the Ensembl version": lambda name: _VERSION.sub(r"\1", name),
    "in another letter case": lambda name: _VERSION.sub(r"\1", name).casefold(),
    "as R changes names": lambda name: _as_r_names(name).casefold(),
}


def symbols(features: Iterable[str], own: Any = None, annotation: Any = None) -> pd.Series:
    """Return each feature's current gene symbol, or its id where none is known.

    Parameters
    ----------
    features : iterable of str
        Symbols, Ensembl or Entrez ids, or probes.
    own : Series or dict, optional
        The symbols that the file itself gave, by feature id. They come before the shipped tables.
    annotation : str, Series or dict, optional
        One of `PLATFORMS`, or genes by feature id. It comes before all else.

    Notes
    -----
    - In an id of several parts, such as ``MLL4|9757`` or ``ENSG00000141510_TP53``, the Entrez or
      Ensembl id wins over the symbol.
    - Numbers count as Entrez ids only if they are no run of row numbers, and `are_entrez` agrees.
    - An array's table is used unasked only if it knows a third of the probes.
    - A current symbol wins over another gene's previous one, and a previous symbol of several genes
      stays as it is. So do names like ``G1`` or ``Actb``, which are more often a column's number or
      a mouse's gene.

    Examples
    --------
    >>> symbols(["1389_at", "ENSG00000141510.18", "KIAA0101"]).tolist()
    ['MME', 'TP53', 'PCLAF']
    """
    ids = list(features)
    found = _resolved(ids)
    for table in (own, annotation_table(annotation)):
        if table is not None:
            given = {text(key): text(gene) for key, gene in table.items() if not is_missing(gene)}
            given = {name: given[name] for name in ids if name in given}
            given = dict(zip(given, _resolved(list(given.values())), strict=True))
            found = list(map(given.get, ids, found))
    # GENCODE's second copy of a gene has no reads, and would halve the gene's mean.
    found = [name if name.endswith("_PAR_Y") else one for name, one in zip(ids, found, strict=True)]
    return pd.Series(found, pd.Index(ids, dtype="str", name="feature"), "str", "symbol")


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
            join(_BY_SYMBOL, ours, theirs)
        else:  # On the same platform, another probe of a gene is no stand-in for an absent one.
            join(_BY_SYMBOL, ours, lambda name: _current(name).casefold())
            join(_BY_SYMBOL, lambda name: _current(name).casefold(), theirs)
        # A symbol too old for the tables may still stand in an id, as MLL4 does in MLL4|9757.
        if lost():
            join(_BY_SYMBOL, _written_symbol, str)
            join(_BY_SYMBOL, str, _written_symbol)
    return pd.DataFrame(pairs, columns=["gene", "feature", "way"], dtype="str")


def describe(matches: pd.DataFrame) -> str:
    """Say how many genes `match` found in each way, as in ``"8 by their exact id, 2 ..."``."""
    counts = matches.drop_duplicates("gene")["way"].value_counts(sort=False)
    return ", ".join(f"{count:,} {way}" for way, count in counts.items()) or "none"


def single(named: pd.Series) -> pd.Series:
    """Return those of `symbols`' results that stand for one gene."""
    unchanged = named == named.index
    if unchanged.mean() < 2 / 3:  # Ids of this kind have symbols, so the others are no genes.
        named = named[~unchanged | named.isin(_human()["symbol"])]
    return named[~named.str.contains(_SEVERAL, regex=False)]


def labelled(named: pd.Series) -> list[str]:
    """Return each of `symbols`' results with its id beside it, unless the two are the same.

    Examples
    --------
    >>> labelled(symbols(["1389_at", "TP53"]))
    ['MME (1389_at)', 'TP53']
    """
    return [
        f"{symbol} ({feature})" if symbol and symbol != feature else str(feature)
        for feature, symbol in named.items()
    ]


def are_positions(features: Iterable[str]) -> bool:
    """Tell whether ids only number the features, as a table's row numbers or R's V1, V2 do.

    Examples
    --------
    >>> are_positions(["1", "2", "3"]), are_positions(["7157", "4609", "1956"])
    (True, False)
    """
    numbers = set()
    for name in features:
        found = _POSITION.fullmatch(name)
        if not found:
            return False
        numbers.add(int(found[1]))
    if len(numbers) < 2:
        return False
    first, last = min(numbers), max(numbers)
    return first < 100_000 and len(numbers) > 0.9 * (last - first + 1)


def platform_name(annotation: Any) -> str | None:
    """Return the known platform that `annotation` names, by accession or by array."""
    spelling = re.sub(r"[\W_]", "", fold(annotation))
    for accession, array in PLATFORMS.items():
        if spelling in (accession.lower(), array.lower().replace("-", "")):
            return accession
    return None


def annotation_table(annotation: Any) -> Mapping[Any, Any] | None:
    """Return genes by feature id, from a platform's name or from such a table itself."""
    if annotation is None or isinstance(annotation, Mapping | pd.Series):
        return annotation
    if isinstance(annotation, str) and (not annotation or (known := platform_name(annotation))):
        return _probes(known) if annotation and known else None
    raise ValueError(
        f"annotation must be one of {listing(PLATFORMS)}, or a Series from feature ids to genes; "
        f"not {listing([annotation])}. read_cohort also takes the path of such a table."
    )


def _current(name: str) -> str:
    """Return today's symbol for one that may be an earlier one, or in another letter case."""
    known = _by_name()
    return known.get(name if name in known or _NOT_HUMAN.fullmatch(name) else name.upper(), name)


def _as_r_names(name: str) -> str:
    """Return a name as R's make.names changes it: HLA-DRA to HLA.DRA, and 117_at to X117_at."""
    return re.sub(r"^(?=[^A-Za-z.])", "X", re.sub(r"[^\w.]", ".", name))


def _written_symbol(name: str) -> str:
    """Return the symbol in an id such as ``MLL4|9757`` if no gene has it now, and else the id."""
    symbol = _parts(name)[0]
    return symbol if "|" in name and symbol not in _by_name() else name


def are_entrez(names: Iterable[str]) -> bool:
    """Tell whether the numbers among some ids are Entrez ids, which are many other things too.

    Four fifths of them must be known. Two fifths are enough if 15% of those above 100,000 are.
    """
    numbers = {name for name in names if name.isdecimal()}
    if not numbers or are_positions(numbers):
        return False
    known = _by_id("entrez").keys()
    share = len(numbers & known) / len(numbers)
    # NCBI also counts genes that HGNC has not named. Most small numbers are ids by chance, and
    # next to no large one is.
    large = {name for name in numbers if int(name) > 100_000}
    return share >= 0.8 or (share >= 0.4 and len(large & known) > 0.15 * len(large))


def _parts(name: str) -> tuple[str, str]:
    """Return the symbol and the number in an id of both, or else the id and nothing."""
    for pattern in _WITH_NUMBER:
        found = pattern.fullmatch(name)
        if found:
            return found["symbol"], found["number"]
    return name, ""


def _resolved(names: list[str]) -> list[str]:
    """Return the symbol of each name. In one of several parts, the stable id wins."""
    # Numbers and probes mean other things elsewhere, so a table must know many of the names.
    table = _with_numbers(names)
    numbers = {name: _R_PREFIX.sub("", name) for name in names}
    if are_entrez(numbers.values()):
        entrez = _by_id("entrez")
        table |= {name: entrez[number] for name, number in numbers.items() if number in entrez}
    n_probes = sum(name.endswith("_at") for name in names)
    for platform in PLATFORMS if n_probes else ():
        if sum(map(_probes(platform).__contains__, names)) > n_probes / 3:
            table |= _probes(platform)

    def symbol(name: str) -> str:
        ensembl = _ENSEMBL.search(name)
        stable = _by_id("ensembl").get(ensembl[0].upper()) if ensembl else None
        return stable or table.get(name) or _current(name)

    return [symbol(name) for name in names]


def _with_numbers(names: list[str]) -> dict[str, str]:
    """Return the symbols of those ids that are a symbol with its Entrez id."""
    entrez = _by_id("entrez")
    parts = {name: _parts(name) for name in names}
    parts = {name: (_current(symbol), number) for name, (symbol, number) in parts.items() if number}
    # After a point or an underscore, a number is more often a version, or counts features.
    if 2 * sum(symbol == entrez.get(number) for symbol, number in parts.values()) <= len(parts):
        parts = {name: pair for name, pair in parts.items() if "|" in name or " (" in name}
        written = {symbol for symbol, _ in parts.values()}
        if 2 * len(written) <= len(parts) or not are_entrez(number for _, number in parts.values()):
            return {
                name: pair[0] for name, pair in parts.items() if re.match(r"[A-Za-z].*\|", name)
            }
    return {
        name: entrez.get(number, name if symbol == "?" else symbol)
        for name, (symbol, number) in parts.items()
    }


def _table(name: str) -> pd.DataFrame:
    with (files("ordlib.genes") / "tables" / f"{name}.tsv.gz").open("rb") as file:
        return pd.read_csv(file, sep="\t", dtype=object, na_filter=False, compression="gzip")


@cache
def _human() -> pd.DataFrame:
    return _table("human_genes")


@cache
def _by_id(kind: str) -> dict[str, str]:
    unique = _human().drop_duplicates(kind, keep=False)
    return dict(zip(unique[kind], unique["symbol"], strict=True))


@cache
def _by_name() -> dict[str, str]:
    """A current symbol wins over another gene's earlier one, and an ambiguous one is left out."""
    human = _human()
    earlier = human.assign(previous=human["previous"].str.upper().str.split("|"))
    earlier = earlier.explode("previous").drop_duplicates(["previous", "symbol"])
    earlier = earlier.drop_duplicates("previous", keep=False)
    pairs = zip(earlier["previous"], earlier["symbol"], strict=True)
    names = {old: new for old, new in pairs if not _NOT_HUMAN.fullmatch(old)}
    names |= {key: name for name in human["symbol"] for key in (name, name.upper())}
    return {old.replace("-", "."): new for old, new in names.items()} | names  # R's HLA.DRA


@cache
def _probes(platform: str) -> dict[str, str]:
    """The annotations are old, and Entrez ids outlast symbols. A probe with no gene is empty."""
    by_entrez = _by_id("entrez")
    rows = _table(platform).itertuples(index=False)
    found = {probe: by_entrez.get(entrez) or _current(symbol) for probe, symbol, entrez in rows}
    return found | {_as_r_names(probe): symbol for probe, symbol in found.items()}
