"""Tables as R, counters, instruments and repositories export them."""

import bz2
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlwt
from helpers import same_values

from ordlib import genes, read_cohort
from ordlib.notes import codes
from ordlib.readers import read_expression, read_samples

IDS = [f"S{number:02}" for number in range(12)]
GRADES = [1, 2, 3] * 4
GENES = ["TP53", "EGFR", "MYC", "KRAS", "PTEN"]
ENTREZ = ["7157", "1956", "4609", "3845", "5728"]
ENSEMBL = [f"ENSG{number:011}" for number in range(40)]
VALUES = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (12, 5)).round(2), IDS, GENES)
COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(300, (3, 40)), IDS[:3], ENSEMBL, float)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"sample": IDS, "grade": GRADES}).to_csv("s.csv", index=False)
    Path("counts").mkdir()


def trained_and_graded(path, expected=VALUES):
    same_values(read_cohort(path, "s.csv", label="grade").expression, expected)
    same_values(read_samples(path, expected.columns).values, expected)


# Row numbers


@pytest.mark.parametrize("heading", ["rn", "V1", "...1", "rowname", "X", "Row.names", "Merkmal"])
@pytest.mark.parametrize(
    ("corner", "numbers"), [("", range(1, 6)), ("", [19, 4, 7, 21, 8]), ("ID", range(5))]
)
def test_row_numbers_are_no_genes_beside_real_ids(heading, corner, numbers):
    VALUES.T.reset_index(names=heading).set_axis(numbers).to_csv("m.csv", index_label=corner)
    trained_and_graded("m.csv")


def test_row_numbers_lose_to_entrez_ids_and_to_a_second_saving():
    by_entrez = VALUES.set_axis(ENTREZ, axis=1)
    by_entrez.T.reset_index(names="rn").to_csv("m.csv")
    trained_and_graded("m.csv", by_entrez)
    VALUES.T.reset_index(names="rn").reset_index(names="X").to_csv("m.csv")
    trained_and_graded("m.csv")


def test_a_model_of_entrez_ids_does_not_find_them_among_row_numbers():
    VALUES.T.reset_index(names="rn").set_axis(range(1, 6)).to_csv("m.csv")
    found = read_samples("m.csv", ["1", "2"], ["A1BG", "A2M"], genes_in="rows")
    assert found.values.columns.tolist() == GENES


def test_genes_that_are_only_numbered_draw_a_warning():
    VALUES.T.reset_index(drop=True).to_csv("m.csv")
    assert "numbered-genes" in codes(read_cohort("m.csv", "s.csv", label="grade").cautions)
    VALUES.T.reset_index(names="rn").to_csv("m.csv")  # A model that knows no other names.
    found = read_samples("m.csv", ["1", "3"], ["1", "3"], genes_in="rows")
    assert (found.values.columns[1], "numbered-genes" in codes(found.notes)) == ("1", True)


@pytest.mark.parametrize(
    "probes", [ENTREZ, ["7892501", "7892502", "7892503", "7892504", "7892505"]]
)
def test_numbers_that_are_ids_are_kept(probes):
    VALUES.T.reset_index(names="remark").set_axis(probes).to_csv("m.csv")
    trained_and_graded("m.csv", VALUES.set_axis(probes, axis=1))


# Gene ids


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["NAA38|51691", "MLL4|9757", "QARS|5859"], ["LSM8", "KMT2B", "QARS1"]),
        (["MLL4 (9757)", "5859|QARS"], ["KMT2B", "QARS1"]),
        (["Peak (9)", "Peak (7157)", "gene_12"], ["Peak (9)", "Peak (7157)", "gene_12"]),
        (["TP53.7157", "MYC..4609.", "MLL4.9757"], ["TP53", "MYC", "KMT2B"]),
        (["P53|ENSG00000141510.9", "ENSG00000141510_P53"], ["TP53", "TP53"]),
        (["TP53.1", "MYC.2", "AC000061.9"], ["TP53.1", "MYC.2", "AC000061.9"]),
        (["TP53|1", "MYC|2", "EGFR|3"], ["TP53", "MYC", "EGFR"]),
        (["HLA.DRA", "NKX2.1", "X1389_at"], ["HLA-DRA", "NKX2-1", "MME"]),
        (["X7157", "X4609"], ["TP53", "MYC"]),
        (["X1", "X2", "X9"], ["X1", "X2", "X9"]),
    ],
)
def test_the_stable_part_of_an_id_wins_also_after_r_has_changed_it(ids, expected):
    assert genes.symbols(ids).tolist() == expected


def test_ncbi_s_entrez_ids_are_known_though_many_have_no_symbol():
    generator = np.random.default_rng(0)
    known = generator.choice(genes._human()["entrez"].replace("", "7157"), 600)
    ids = ["7157", *known, *map(str, range(900_000_000, 900_004_000, 10))]
    assert genes.symbols(ids).iloc[0] == "TP53"
    for last in (3_000, 20_000, 200_000):  # What a filter leaves of row numbers.
        assert not genes.are_entrez(map(str, generator.choice(last, 1000, replace=False)))


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        (["HLA-DRA", "NKX2-1", "TP53"], ["HLA.DRA", "NKX2.1", "TP53"]),
        (["1007_s_at", "AFFX-BioB-5_at", "117_at"], ["X1007_s_at", "AFFX.BioB.5_at", "X117_at"]),
        (["hsa.miR.21.5p", "X7157"], ["hsa-miR-21-5p", "7157"]),
        (["TP53", "MLL4"], ["TP53|7157", "MLL4|9757"]),
        (["TP53|7157", "MLL4|9757"], ["TP53", "MLL4"]),
    ],
)
def test_genes_are_matched_under_changed_names(wanted, given):
    assert genes.match(wanted, given).set_index("gene")["feature"][wanted].tolist() == given


def test_a_symbol_that_has_passed_to_another_gene_does_not_match():
    assert genes.match(["NAA38", "TP53"], ["NAA38|51691", "TP53|7157"])["gene"].tolist() == ["TP53"]


@pytest.mark.parametrize("form", ["gene_{}", "ILMN_{}", "probe.{}", "Peak ({})", "miR-{}"])
def test_ids_that_differ_only_in_their_number_do_not_match(form):
    wanted, given = ([form.format(one) for one in some] for some in ([5, 28], [5, 58]))
    assert genes.match(wanted, given)["feature"].tolist() == given[:1]


def test_names_that_r_has_changed_settle_the_orientation():
    VALUES.set_axis([f"X{number}_at" for number in range(5)], axis=1).T.to_csv("m.csv")
    assert read_samples("m.csv", ["1_at", "3_at"]).values.index.tolist() == IDS


# Joining


@pytest.mark.parametrize("start", [0, 120, 9_980])
def test_samples_join_wherever_their_rows_stand(start):
    patients = [f"TCGA-ZZ-{number:04}" for number in range(10_000)]
    sheet = pd.DataFrame({"bcr_patient_barcode": patients, "grade": np.arange(10_000) % 3})
    sheet[: start + 30].to_csv("s.csv", index=False)
    VALUES.set_axis([f"{one}-01A" for one in patients[start : start + 12]]).T.to_csv("m.csv")
    cohort = read_cohort("m.csv", "s.csv", label="grade")
    assert cohort.labels.tolist() == sheet["grade"][start : start + 12].tolist()


def test_a_column_of_ids_may_be_empty_for_most_of_the_sheet():
    sheet = {"case": range(1000, 1300), "RNA tube": [""] * 288 + IDS, "grade": GRADES * 25}
    pd.DataFrame(sheet).to_csv("s.csv", index=False)
    VALUES.T.add_suffix(".bam").to_csv("m.csv")
    assert read_cohort("m.csv", "s.csv", label="grade").labels.tolist() == GRADES


@pytest.mark.parametrize(
    ("name", "noticed"),
    [
        *((one, True) for one in ("individual", "Characteristics[individual]", "USUBJID", "MRN")),
        *((one, True) for one in ("icgc_donor_id", "Comment[patient id]", "Patient #", "SUBJID")),
        *((one, False) for one in ("age of patient", "patient weight", "pT")),
    ],
)
def test_a_column_of_patients_is_noticed(name, noticed):
    sheet = {"Source Name": IDS, name: list("aabbccddeeff"), "Factor Value[grade]": GRADES}
    pd.DataFrame(sheet).to_csv("sdrf.txt", sep="\t", index=False)
    VALUES.T.to_csv("m.csv")
    cohort = read_cohort("m.csv", "sdrf.txt", label="Factor Value[grade]")
    assert ("repeated-patients" in codes(cohort.cautions)) == noticed


# Counts


def htseq(path, attributes, counts, header=()):
    """Write as htseq-count does: the id, each attribute, each sample, and totals at the end."""
    blanks = [""] * len(attributes)
    rows = [["", *blanks, *header]] if header else []
    for at, gene in enumerate(ENSEMBL):
        rows.append([gene, *(one.format(at) for one in attributes), *counts[gene].astype(int)])
    rows.append(["__no_feature", *blanks, *[999] * len(counts)])
    Path(path).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


@pytest.mark.parametrize("header", [(), ["a.bam"]])
@pytest.mark.parametrize(
    "attributes", [["GENE{}", "protein_coding"], ["lncRNA", "GENE{}", "1"], ["GENE{}", "{}"]]
)
def test_htseq_s_attributes_are_neither_a_header_nor_samples(attributes, header):
    for sample in COUNTS.index:
        htseq(f"counts/{sample}.txt", attributes, COUNTS.loc[[sample]], header)
    found = read_samples("counts")
    same_values(found.values, COUNTS)
    assert found.symbols.iloc[7] == "GENE7"
    assert read_expression("counts/S01.txt").to_numpy().tolist() == [COUNTS.loc["S01"].tolist()]


@pytest.mark.parametrize("attributes", [[], ["GENE{}", "3"]])
def test_htseq_s_file_of_several_samples(attributes):
    htseq("all.tsv", attributes, COUNTS, IDS[:3])
    same_values(read_expression("all.tsv"), COUNTS)
    htseq("all.tsv", attributes, COUNTS)
    same_values(read_expression("all.tsv"), COUNTS.set_axis(["all 1", "all 2", "all 3"]))


@pytest.mark.parametrize("n_more", [0, 4, 10])
def test_rsem_s_estimates_with_posterior_means_and_intervals(n_more):
    more = ["posterior_mean_count", "posterior_standard_deviation_of_count", "pme_TPM", "pme_FPKM"]
    ends = ["ci_lower_bound", "ci_upper_bound", "coefficient_of_quartile_variation"]
    more += [f"{unit}_{end}" for unit in ("TPM", "FPKM") for end in ends]
    for sample, counts in (COUNTS + 0.25).iterrows():
        columns = {"transcript_id(s)": "t1,t2", "length": 900, "effective_length": 700}
        columns |= {"expected_count": counts} | dict.fromkeys(["TPM", "FPKM", *more[:n_more]], 1.5)
        pd.DataFrame(columns).to_csv(
            f"counts/{sample}.genes.results", sep="\t", index_label="gene_id"
        )
    same_values(read_expression("counts"), COUNTS + 0.25)


@pytest.mark.parametrize(
    ("heading", "odd_heading", "factor"),
    [
        ("count", "tpm", 0.37),
        ("FPKM", "TPM", 1),
        ("S00", "S02_fpkm", 0.37),
        (None, None, 1e6 / COUNTS.iloc[2].sum()),
        ("value", "value", 0.3719),
    ],
)
def test_files_in_unlike_units_are_refused(heading, odd_heading, factor):
    for sample, counts in COUNTS.iterrows():
        name, scaled = (odd_heading, counts * factor) if sample == "S02" else (heading, counts)
        scaled.rename(name).to_csv(f"counts/{sample}.csv", header=bool(name), index_label="gene")
    with pytest.raises(ValueError, match=r"unlike units.*S02\.csv"):
        read_expression("counts")


# Messages


@pytest.mark.parametrize(
    "header",
    [
        ["Sample Name", "Target Name", "CT"],
        ["sample", "gene", "value"],
        ["SampleID", "Assay", "NPX"],
        ["Var2", "Var1", "Freq"],
    ],
)
@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2]])
def test_a_long_table_is_told_to_become_a_matrix(header, order):
    long = VALUES.stack().reset_index().set_axis(header, axis=1).iloc[:, order]
    long.to_csv("long.csv", index=False)
    long.assign(grade=np.repeat(GRADES, 5)).to_csv("labelled.csv", index=False)
    calls = [
        lambda: read_cohort("long.csv", "s.csv", label="grade"),
        lambda: read_cohort("labelled.csv", label="grade"),
        lambda: read_samples("long.csv", GENES),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="Make it a matrix"):
            call()


@pytest.mark.parametrize("heading", ["Chromosome/scaffold name", "Peptide counts (all)", "Band"])
def test_a_stray_column_is_set_aside_or_blamed_itself(heading):
    table = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (40, 12)), ENSEMBL, IDS).round(2)
    table.assign(**{heading: ["1", "2", "X", "3;2"] * 10}).to_csv("m.csv")
    same_values(read_cohort("m.csv", "s.csv", label="grade").expression, table.T)
    if heading.startswith("Chromosome"):
        same_values(read_samples("m.csv", ENSEMBL[:2]).values, table.T)
    else:
        with pytest.raises(ValueError, match="remove what is no sample") as error:
            read_samples("m.csv", ENSEMBL[:2])
        assert heading in str(error.value) and len(str(error.value)) < 250


def test_a_slip_in_a_sample_that_joins_by_a_rule_is_not_set_aside():
    table = VALUES.T.add_suffix(".bam").astype(object)
    table.iloc[2, 3] = "8.1x"
    table.to_csv("m.csv")
    with pytest.raises(ValueError, match=r"'8\.1x' is not a number"):
        read_cohort("m.csv", "s.csv", label="grade")


@pytest.mark.parametrize(
    "summaries",
    [
        {"% Samples above Threshold": "count", "Avg Count": "mean", "Min Count": "min"},
        {"Max Count": "max", "StdDev of Counts": "std", "%CV": "sem"},
        {"rowMeans": "mean", "SD": "std", "Mean tumour": "median", "min": "min"},
        {"baseMean": "mean", "log2FoldChange": "sem", "lfcSE": "std", "stat": "var"},
        {"Mittelwert": "mean"},
    ],
)
def test_summary_columns_are_not_graded(summaries):
    front = pd.DataFrame({name: VALUES.agg(how) for name, how in summaries.items()}).round(3)
    front = pd.DataFrame({"Species": "", "Class Name": "Endogenous"}, GENES).join(front)
    front.join(VALUES.T).to_csv("m.txt", sep="\t", index_label="Probe Name")
    same_values(read_samples("m.txt", GENES).values, VALUES)


def test_samples_with_names_like_summaries_are_graded():
    names = ["MIN6", "SD 1", "S2_mean", "A.AVG_Signal", "Var1x", "B", *IDS[6:]]
    VALUES.set_axis(names).T.to_csv("m.csv")
    assert read_samples("m.csv", GENES).values.index.tolist() == names


def test_a_short_row_in_the_middle_is_not_called_cut_off():
    lines = VALUES.T.to_csv().splitlines()
    Path("m.csv").write_text("\n".join([*lines[:2], lines[2][:-10], *lines[3:]]))
    with pytest.raises(ValueError, match="line 3 has") as error:
        read_expression("m.csv")
    assert "cut off" not in str(error.value)


@pytest.mark.parametrize("packing", [bz2, lzma])
def test_other_packings_are_read(packing):
    Path("m.csv.packed").write_bytes(packing.compress(VALUES.to_csv().encode()))
    trained_and_graded("m.csv.packed")


def test_an_old_workbook_with_far_cells_is_refused_unopened():
    book = xlwt.Workbook()
    for name in "abcd":
        page = book.add_sheet(name)
        page.write(0, 0, 1)
        page.write(65_535, 255, 1)
    book.save("far.xls")
    with pytest.raises(ValueError, match="50,000,000 cells"):
        read_expression("far.xls")
