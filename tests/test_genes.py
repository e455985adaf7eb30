"""Symbols for ids, and the same genes under other ids."""

import pandas as pd
import pytest

from ordlib import genes


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ("1389_at 205225_at", "MME ESR1"),
        ("ENSG00000141510 ENSG00000141510.18 ENSG00000000000", "TP53 TP53 ENSG00000000000"),
        ("7157 4609 1956", "TP53 MYC EGFR"),
        ("TP53|7157 ?|100130426", "TP53 ?|100130426"),
        ("KIAA0101 tp53 C10ORF3 STK6", "PCLAF TP53 CEP55 AURKA"),
        ("1 2 3", "1 2 3"),  # Row numbers, though each is an Entrez id.
        ("g1 G2 x3 Actb", "g1 G2 x3 Actb"),
        ("1000_at 7157_at 4609_at 5290_at", "1000_at 7157_at 4609_at 5290_at"),  # Another array's.
    ],
)
def test_symbols_come_from_the_shipped_tables(ids, expected):
    assert genes.symbols(ids.split()).to_dict() == dict(
        zip(ids.split(), expected.split(), strict=True)
    )


def test_a_current_symbol_wins_and_an_ambiguous_earlier_one_stays():
    table = genes._human()
    earlier = table["previous"].str.split("|").explode()
    taken = earlier[earlier.isin(table["symbol"])]
    shared = earlier[earlier.duplicated() & earlier.str.isupper()]
    shared = shared[~shared.isin(table["symbol"].str.upper())]
    for names in (taken, shared):
        assert len(names) > 100
        assert genes.symbols(names).tolist() == names.tolist()


def test_an_annotation_comes_before_the_file_s_symbols_and_those_before_the_tables():
    own = pd.Series({"1389_at": "MYC", "1000_at": "MYC", "1001_at": "---"})
    found = genes.symbols(own.index, own, {"1000_at": "ENSG00000141510"})
    assert found.tolist() == ["MYC", "TP53", "TIE1"]
    assert genes.symbols(["1389_at"], own, "hg_u95av2").tolist() == ["MME"]
    with pytest.raises(ValueError, match=r"GPL96.*not 'GPL1'"):
        genes.symbols(["a"], annotation="GPL1")


def test_each_gene_is_matched_in_the_first_way_that_finds_it():
    wanted = ["EGFR", "ENSG00000141510.3", "MYC", "KIAA0101", "ESR1", "absent"]
    given = ["egfr", "EGFR", "ENSG00000141510.18", "Myc", "PCLAF", "ENSG00000091831", "other"]
    found = genes.match(wanted, given)
    assert dict(zip(found["gene"], found["feature"], strict=True)) == dict(
        zip(wanted[:5], given[1:6], strict=True)
    )
    assert genes.describe(found) == (
        "1 by their exact id, 1 without the Ensembl version, 1 in another letter case, "
        "2 through their symbol"
    )


def test_another_probe_stands_in_only_on_another_platform():
    own = {"a1": "ESR1", "a2": "ESR1", "b": "MYC", "c": "TP53"}
    assert genes.match(["a1", "b", "c"], ["a2", "b", "c"], own, own)["gene"].tolist() == ["b", "c"]
    assert genes.match(["ESR1"], own, None, own)["feature"].tolist() == ["a1", "a2"]
