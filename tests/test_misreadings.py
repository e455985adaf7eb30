"""Files shaped after public ones that are easily misread: each is read rightly, or refused."""

import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ordlib import Cohort, read_cohort, train
from ordlib.readers import numbers, read_expression, read_samples

IDS = [f"S{number:02}" for number in range(12)]
GRADES = [1] * 4 + [2] * 4 + [3] * 4
GENES = ["TP53", "EGFR", "MYC", "KRAS", "PTEN"]
VALUES = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (12, 5)).round(2), IDS, GENES)
BODY = [[gene, *VALUES[gene]] for gene in GENES]
PATIENTS = [f"TCGA-ZZ-90{number:02}" for number in range(12)]
ENSEMBL = ("gene_id", "ENSG{:011}", "ENSG{:011}.7")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(rows, name="m.tsv", separator="\t"):
    lines = "".join(separator.join(map(str, row)) + "\n" for row in rows)
    Path(name).write_bytes(lines.encode())
    return name


def matrix(ids=IDS):
    return write([["gene", *ids], *BODY])


def sheet(header=("sample", "grade"), *columns):
    return write([header, *zip(*(columns or (IDS, GRADES)), strict=True)], "s.tsv")


def book(rows, *merged):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(list(row))
    for cells in merged:
        workbook.active.merge_cells(cells)
    workbook.save("b.xlsx")
    return "b.xlsx"


def right(cohort, genes=GENES):
    assert (cohort.labels.tolist(), cohort.expression.columns.tolist()) == (GRADES, genes)
    np.testing.assert_array_equal(cohort.expression, VALUES)
    return " ".join(cohort.notes)


def right_both_ways(path, genes=GENES):
    """Check a matrix as training reads it, and as grading does."""
    found = read_samples(path, genes).expression
    assert (found.index.tolist(), found.columns.tolist()) == (IDS, genes)
    np.testing.assert_array_equal(found, VALUES)
    return right(read_cohort(path, sheet(), label="grade"), genes)


# Headers

STAGES, EMPTY, OWNERS = [3, 2, 1] * 4, [""] * 12, [f"P{name}" for name in IDS]


@pytest.mark.parametrize(
    "table",
    [
        (["sample", "stage", "grade", "remark"], range(1, 13), IDS, STAGES, GRADES, EMPTY),
        (["sample", "stage", "grade", "remark"], range(1, 13), IDS, STAGES, GRADES, ["x", ""] * 6),
        (["barcode", "patient", "grade"], IDS, IDS, OWNERS, GRADES),
        (["patient", "grade"], IDS, OWNERS, GRADES),
        (["patient", "grade"], IDS, range(101, 113), GRADES),
        (["grade"], IDS, GRADES),
        (["sample", "grade", "stage"], IDS, GRADES, STAGES, EMPTY),  # A stray last separator.
        (["#sample", "grade"], IDS, GRADES),
        (["!Sample_geo_accession", "!Sample_title", "grade"], IDS, OWNERS, GRADES),
        (
            ["!Sample_geo_accession", "!Sample_characteristics_ch1"],
            IDS,
            [f"grade: {one}" for one in GRADES],
        ),
    ],
)
def test_the_label_is_the_column_under_its_name(table):
    right(read_cohort(matrix(), sheet(*table), label="grade"))


@pytest.mark.parametrize(
    "table",
    [
        (["stage", "grade", "remark"], IDS, STAGES, GRADES, EMPTY),
        (["sample", "stage", "grade", ""], range(1, 13), IDS, STAGES, GRADES),
        (["sample", "grade"], IDS, GRADES, STAGES),
        (["patient", "stage", "grade", "remark"], IDS, range(101, 113), STAGES, GRADES, EMPTY),
        (["patient", "stage", "grade", ""], IDS, "aaabbbccddee", STAGES, GRADES),
        (["patient", "barcode", "stage", "grade", "x"], IDS, OWNERS, OWNERS, STAGES, GRADES, EMPTY),
    ],
)
def test_a_header_that_may_be_shifted_is_refused(table):
    with pytest.raises(ValueError, match="one column too far left"):
        read_cohort(matrix(), sheet(*table), label="grade")


def test_a_matrix_without_a_header_names_no_samples_after_its_values():
    with pytest.raises(ValueError, match="no header"):
        read_samples(write(BODY), GENES)


@pytest.mark.parametrize("corner", ["gene", ""])
@pytest.mark.parametrize("place", [0, 5])
def test_a_label_in_a_row(corner, place):
    rows = [[corner, *IDS], *BODY[:place], ["grade", *GRADES], *BODY[place:]]
    right(read_cohort(write(rows), label="grade"))


def test_a_sheet_with_samples_in_columns():
    rows = [["sample", *IDS], ["grade", *GRADES], ["sex", *"fm" * 6]]
    right(read_cohort(matrix(), write(rows, "s.tsv"), label="grade"))


def test_commas_are_part_of_a_name_that_the_sheet_has():
    right(
        read_cohort(
            matrix(), sheet(["id", "Grade (1, 2, 3)"], IDS, GRADES), label="Grade (1, 2, 3)"
        )
    )
    path = sheet(["id", "T", "N", "M"], IDS, ["T1"] * 4 + ["T3"] * 8, [0] * 8 + [1] * 4, [0] * 12)
    assert read_cohort(matrix(), path, label="T,N,M").codes.tolist() == [g - 1 for g in GRADES]


@pytest.mark.parametrize(
    ("wanted", "best"),
    [("stage", "stage_as_published"), ("Disease Grade", "WHO_GRADE"), ("agee", "age")],
)
def test_a_wrong_label_suggests_the_best_column(wanted, best):
    header = ["id", "age", "summarystage", "stage_as_published", "WHO_GRADE"]
    with pytest.raises(ValueError, match=f"Did you mean '{best}'"):
        read_cohort(matrix(), sheet(header, IDS, *[GRADES] * 4), label=wanted)


def test_cbioportal_s_display_names_are_no_header():
    def portal(name, shown, header, *columns):
        notes = [[f"#{row[0]}", row[1]] for row in (shown, shown, ["STRING"] * 2, [1, 1])]
        return write([*notes, header, *zip(*columns, strict=True)], name)

    sheets = [
        portal("a.txt", ["Sample Identifier", "Patient"], ["SAMPLE_ID", "PATIENT_ID"], IDS, OWNERS),
        portal("b.txt", ["Patient", "Stage"], ["PATIENT_ID", "AJCC_STAGE"], OWNERS, GRADES),
    ]
    with pytest.raises(ValueError, match="Did you mean 'AJCC_STAGE'"):
        read_cohort(matrix(), sheets, label="stage")
    right(read_cohort(matrix(), "a.txt,b.txt", label="ajcc stage"))


@pytest.mark.parametrize("numbers", ["", "id"])
def test_two_sheets_are_not_joined_by_their_row_numbers(numbers):
    pd.DataFrame({"sample": IDS, "patient": OWNERS}).to_csv("a.csv", index_label=numbers)
    patients = pd.DataFrame({"patient": OWNERS[::-1], "grade": GRADES[::-1]})
    patients.to_csv("b.csv", index_label=numbers)
    right(read_cohort(matrix(), "a.csv,b.csv", label="grade"))
    patients.rename(columns={"patient": "owner"}).to_csv("b.csv")
    with pytest.raises(ValueError, match="cannot be joined"):
        read_cohort(matrix(), "a.csv,b.csv", label="grade")


@pytest.mark.parametrize("remark", ["By RMA\r", "One.\nTwo.\nThree."])
def test_line_breaks_in_geo_s_cells(remark):
    def quoted(name, cells):
        return [name, *(f'"{cell}"' for cell in cells)]

    rows = [
        quoted("!Series_summary", [remark]),
        quoted("!Sample_geo_accession", IDS),
        quoted("!Sample_characteristics_ch1", [f"grade: {grade}" for grade in GRADES]),
        quoted("!Sample_data_processing", [remark] * 12),
    ]
    right(read_cohort(matrix(), write(rows, "header.txt"), label="grade"))
    rows += [["!series_matrix_table_begin"], quoted("ID_REF", IDS), *BODY]
    right(read_cohort(write([*rows, ["!series_matrix_table_end"]]), label="grade"))


def test_a_quote_that_is_never_closed_takes_no_rows_with_it():
    path = sheet(["sample", "grade", "remark"], IDS, GRADES, ["a", '"', *"bcdefghijk"])
    with pytest.raises(ValueError, match=r"line 3: a quote .* never closed"):
        read_cohort(matrix(), path, label="grade")


# What is no gene


def test_gct_1_3_has_its_metadata_in_the_sheet():
    rows = [["#1.3"], [5, 12, 1, 2], ["id", "symbol", *IDS], ["grade", "na", *GRADES]]
    rows += [["qc_metric", "na", *range(12)], *([f"p{at}", *row] for at, row in enumerate(BODY))]
    probes = [f"p{at}" for at in range(5)]
    right_both_ways(write(rows, "m.gct"), probes)
    right(cohort := read_cohort("m.gct", label="grade"), probes)
    assert (cohort.sheet["qc_metric"].tolist(), cohort.symbols.tolist()) == ([*range(12)], GENES)


@pytest.mark.parametrize("in_rows", [True, False])
@pytest.mark.parametrize(
    "name", ["X__ambiguous", "alignment_not_unique", "N_unmapped", "Total reads", "TotalCounts"]
)
def test_totals_are_known_by_name(name, in_rows):
    table = VALUES.assign(**{name: np.arange(12) + 0.5})
    (table.T if in_rows else table).to_csv("m.csv")
    assert name in right_both_ways("m.csv")


@pytest.mark.parametrize("in_rows", [True, False])
def test_totals_are_known_by_their_values(in_rows):
    table = VALUES.assign(Gesamt=VALUES.sum(axis=1).round(2))
    table.loc["Alle"] = table.sum().round(2)
    (table.T if in_rows else table).to_csv("m.csv")
    right_both_ways("m.csv")


@pytest.mark.parametrize(
    ("own", "other", "cell"),
    [("{}", "Detection Pval", 0.01), ("{}", "{}.Detection.Pval", 0), ("{}", "ABS_CALL", "P")],
)
def test_detection_columns_are_no_samples(own, other, cell):
    header = [form.format(name) for name in IDS for form in (own, other)]
    rows = [[gene, *(one for value in values for one in (value, cell))] for gene, *values in BODY]
    right_both_ways(write([["ID_REF", *header], *rows]))


def test_what_biomart_and_limma_add_is_no_sample():
    added = ["chromosome_name", "start_position", "end_position", "logFC", "AveExpr"]
    VALUES.T.assign(**dict.fromkeys(added, range(5))).to_csv("m.csv")
    right_both_ways("m.csv")


@pytest.mark.parametrize("heading", ["Entrez_Gene_Id", "GeneID"])
def test_entrez_0_is_no_id(heading):
    ids = [["TP53", 7157], ["", 1956], ["MYC", 4609], ["KRAS", 0], ["PTEN", 0]]
    rows = [
        [*pair, *row[1:]] for pair, row in zip([*ids, ["", 0], ["", 0]], BODY * 2, strict=False)
    ]
    path = write([["Hugo_Symbol", heading, *IDS], *rows])
    right_both_ways(path, ["TP53", "1956", "MYC", "KRAS", "PTEN"])


@pytest.mark.parametrize(
    "date", ["1-Mar", "Mar-01", "01. Mrz", "01-mars", "3/1/2021", "2021-09-02"]
)
def test_genes_that_became_dates_are_pointed_out(date):
    path = write([["gene", *IDS], *BODY, [date, *BODY[0][1:]], ["SEPT-02", *BODY[1][1:]]])
    with pytest.warns(UserWarning, match=rf"dates \('{date}'\)"):
        read_cohort(path, sheet(), label="grade")


def test_every_column_of_mixed_cells_is_named_at_once():
    table = VALUES.assign(
        grade=GRADES, tp53_mut=[0, 0, "A12T"] * 4, pik3ca_mut=[0, "H1047R", 0] * 4
    )
    table.to_csv("wide.csv", index_label="patient_id")
    with pytest.raises(ValueError, match=r'8 in 2 features.*exclude="tp53_mut,pik3ca_mut"'):
        read_cohort("wide.csv", label="grade")
    right(cohort := read_cohort("wide.csv", label="grade", exclude="*_mut"))
    assert cohort.sheet["tp53_mut"].iloc[2] == "A12T"
    assert read_samples("wide.csv", GENES).expression.columns.tolist() == GENES


# Numbers


@pytest.mark.parametrize(("mark", "separator"), [(".", "\t"), (",", ";"), (",", "\t")])
def test_a_mark_of_thousands_is_not_taken_for_a_decimal_one(mark, separator):
    counts = np.arange(60).reshape(5, 12) * 20

    def save():
        cells = [[f"{count:,}".replace(",", mark) for count in row] for row in counts]
        rows = [[gene, *row] for gene, row in zip(GENES, cells, strict=True)]
        return write([["gene", *IDS], *rows], separator=separator)

    with pytest.raises(ValueError, match=r"could be 1\.000 or 1000"):
        read_expression(save())
    assert (read_expression(save(), decimal=".,".strip(mark)) == counts.T).all(axis=None)
    counts[0, 0] = 1_234_567  # Two marks settle it.
    assert (read_expression(save()) == counts.T).all(axis=None)


def test_one_marked_count_among_thousands_of_lines_is_seen():
    with pytest.raises(ValueError, match="could be"):
        numbers.parse(["1\t20"] * 9001 + ["3\t1.843"] + ["0\t5"] * 9000, "", "m")


def test_one_odd_cell_neither_settles_the_mark_nor_becomes_thousands():
    with pytest.raises(ValueError, match="could be"):
        numbers.parse([f"{count}\t1.843" for count in range(30)] + ["12.5\t0"], "", "m")
    faults = numbers.parse(["7.25\t8,123", "6.5\t9.75"], "", "m")[1]
    assert faults.tolist() == [[0, numbers.TEXT], [0, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_numbers_are_read_to_the_last_digit(seed, monkeypatch):
    monkeypatch.setattr(numbers, "_BLOCK_CELLS", 20)
    values = np.random.default_rng(seed).lognormal(0, 9, (30, 7))
    values[seed :: seed + 2, seed] = values[0] = np.nan
    cells = [
        [repr(x).replace("nan", ["", "NA", "-"][at % 3]) for x in row]
        for at, row in enumerate(values.tolist())
    ]
    found, faults = numbers.parse(["\t".join(row) for row in cells], "", "m")
    np.testing.assert_array_equal(found, values)
    assert not faults.any()


def test_a_workbook_s_own_numbers_are_never_ambiguous():
    found = read_expression(book([["gene", "a", "b"], ["TP53", 1.843, 12], ["MYC", 7, 2.125]]))
    assert found.to_numpy().tolist() == [[1.843, 7], [12, 2.125]]


def test_merged_cells_hold_their_value_in_each():
    rows = [["Our cohort"], ["sample", "patient", "grade"], *zip(IDS, OWNERS, GRADES, strict=True)]
    merged = ["A1:C1", "C3:C6", *(f"B{row}:B{row + 1}" for row in range(3, 15, 2))]
    right(cohort := read_cohort(matrix(), book(rows, *merged), label="grade", group="patient"))
    assert cohort.groups.nunique() == 6
    rows = [["", "tumours"], ["gene", *IDS], ["grade", *GRADES], *BODY]
    right(read_cohort(book(rows, "B1:M1", "B3:E3", "F3:I3"), label="grade"))


def test_formulas_without_a_stored_value_are_named_as_a_cause():
    formulas = [[gene, *(f"={value}" for value in values)] for gene, *values in BODY]
    cohort = read_cohort(book([["gene", *IDS], formulas[0], *BODY[1:]]), sheet(), label="grade")
    assert any("formula" in note for note in cohort.notes)
    with pytest.raises(ValueError, match="formula"):
        read_cohort(book([["gene", *IDS], *formulas]), sheet(), label="grade")
    with pytest.raises(ValueError, match="formula"):
        read_cohort(matrix(), book([["id", "grade"], *([one, "=1"] for one in IDS)]), label="grade")


def test_a_gene_that_a_workbook_holds_as_a_date_is_pointed_out():
    path = book([["gene", *IDS], *BODY, [datetime.datetime(2021, 3, 1), *BODY[0][1:]]])
    with pytest.warns(UserWarning, match="dates"):
        read_expression(path)


def test_a_far_cell_is_refused_before_the_worksheet_is_allotted():
    workbook = openpyxl.load_workbook(book(BODY))
    workbook.active["ZZ100000"] = 1
    workbook.save("b.xlsx")
    with pytest.raises(ValueError, match="50,000,000 cells"):
        read_expression("b.xlsx")


def test_a_lack_of_memory_names_the_file(monkeypatch):
    monkeypatch.setattr(numbers, "parse", lambda *_: bytearray(2**62))
    with pytest.raises(MemoryError, match=r"m\.tsv does not fit"):
        read_cohort(matrix(), sheet(), label="grade")


# Labels


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        ("HIGH low Medium", "high low medium"),
        ("0 1 2", "low medium high"),
        ("1 2 3", "low medium high"),
        ("3 2 1", ""),
        ("2 1 0", ""),
        ("high x y", ""),
    ],
)
def test_cls_labels_keep_their_meaning_or_are_refused(cells, meant):
    path = write([["12 3 1"], ["# low medium high"], cells.split() * 4], "x.cls", " ")
    if meant:
        assert read_cohort(matrix(), path).labels.tolist() == meant.split() * 4
    else:
        with pytest.raises(ValueError, match="not clear which"):
            read_cohort(matrix(), path)


def test_the_gdc_s_rows_for_other_diagnoses_and_treatments():
    header = ["cases.submitter_id", "diagnoses.diagnosis_is_primary_disease", "grade"]
    rows = [[IDS[0], "false", 3], [IDS[5], "true", "'--"]]
    rows += [[name, "true", grade] for name, grade in zip(IDS, GRADES, strict=True)] * 2
    right(read_cohort(matrix(), write([header, *rows], "s.tsv"), label="grade"))


def test_rows_that_disagree_are_refused_until_keep_chooses():
    path = sheet(["id", "visit", "grade"], IDS * 2, [2] * 12 + [1] * 12, STAGES + GRADES)
    with pytest.raises(ValueError, match=r"disagree on 'grade'.*keep="):
        read_cohort(matrix(), path, label="grade")
    right(read_cohort(matrix(), path, label="grade", keep="visit=1"))


# Samples


@pytest.mark.parametrize(
    ("columns", "names", "rule"),
    [
        ([f"{one}-01A-11R-A00Z-07" for one in PATIENTS], PATIENTS, "TCGA"),
        (
            [f"{one}.01".replace("-", ".") for one in PATIENTS],
            [f"{one}-01A" for one in PATIENTS],
            "TCGA",
        ),
        ([f"/data/bam/{one}.sorted.bam" for one in IDS], IDS, "file's name"),
        ([f"star/{one}/Aligned.sortedByCoord.out.bam" for one in IDS], IDS, "file's name"),
        (IDS, [f"C:\\arrays\\{one}.CEL" for one in IDS], "file's name"),
        ([f"{one}_L001" for one in IDS], IDS, "suffix"),
        ([f"X{at}.a" for at in range(12)], [f"0{at}-a" for at in range(12)], "R's X"),
        ([one.lower() for one in IDS], IDS, "letter case"),
    ],
)
def test_ids_are_joined_by_a_rule_that_the_notes_name(columns, names, rule):
    path = sheet(["id", "grade"], names[::-1], GRADES[::-1])
    cohort = read_cohort(matrix(columns), path, label="grade")
    right(cohort)
    assert cohort.labels.index.tolist() == columns
    assert any(note.startswith("Joined") and rule in note for note in cohort.notes)


def test_no_rule_joins_ids_that_have_two_partners():
    columns = ["S00_tumour", "S00_normal", *(f"{one}_tumour" for one in IDS[2:])]
    cohort = read_cohort(matrix(columns), sheet(["id", "grade"], IDS, STAGES), label="grade")
    assert cohort.labels.index.tolist() == columns[2:]
    tumours, normals = ([f"{one}-{kind}" for one in PATIENTS] for kind in ("01A", "11A"))
    with pytest.raises(ValueError, match="No sample id"):
        read_cohort(matrix(normals), sheet(["id", "grade"], tumours, GRADES), label="grade")


@pytest.mark.parametrize("by_patient", [True, False])
def test_normal_tissue_is_pointed_out_and_kept_until_asked(by_patient):
    ids = [f"{one}-{kind}" for kind in ("01A", "11A") for one in PATIENTS]
    path = write([["gene", *ids], *([*row, *row[:0:-1]] for row in BODY)])
    kinds = ["Primary Tumor"] * 12 + ["Solid Tissue Normal"] * 12
    table = (["sampleID", "sample_type", "grade"], ids, kinds, GRADES * 2)
    labels = sheet(*((["id", "grade"], PATIENTS, GRADES) if by_patient else table))
    with pytest.warns(UserWarning, match='12 of the 24.*normal.*keep="sample_type=Primary Tumor"'):
        cohort = read_cohort(path, labels, label="grade")
    assert len(cohort.labels) == 24
    assert any('group="patient"' in note for note in cohort.notes)
    said = right(read_cohort(path, labels, label="grade", keep="sample_type=Primary Tumor"))
    assert "normal tissue" not in said


def test_normal_tissue_does_not_take_the_type_of_its_patient_s_tumour():
    path = matrix([f"{one}-01A" for one in PATIENTS[:11]] + [f"{PATIENTS[0]}-11A"])
    labels = sheet(["PATIENT_ID", "SAMPLE_TYPE", "grade"], PATIENTS, ["Primary"] * 12, GRADES)
    with pytest.warns(UserWarning, match='1 of the 12.*normal.*keep="SAMPLE_TYPE=Primary"'):
        read_cohort(path, labels, label="grade")
    assert len(read_cohort(path, labels, label="grade", keep="sample type=Primary").labels) == 11


def test_a_worksheet_that_is_not_read_is_named():
    with pd.ExcelWriter("b.xlsx") as writer:
        VALUES[:10].T.to_excel(writer, sheet_name="May")
        VALUES[10:].T.to_excel(writer, sheet_name="June")
    with pytest.warns(UserWarning, match=r"none of 'b\.xlsx#June'"):
        read_expression("b.xlsx", GENES)


@pytest.mark.parametrize(
    "name", ["submitter_id", "patient id:ch1", "cases.submitter_id", "_PATIENT"]
)
def test_repeated_patients_are_known_under_these_names_too(name):
    with pytest.warns(UserWarning, match=f'group="{name}"'):
        read_cohort(
            matrix(), sheet(["id", name, "grade"], IDS, "aabbccddeeff", GRADES), label="grade"
        )


@pytest.mark.parametrize("in_rows", [True, False])
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("S00", ["Undetermined"] * 4 + [7]),
        ("S00", ["Undetermined"] * 5),
        ("S00", [""] * 5),
        ("GC", None),
        ("Start", None),
        ("Patient 1", [""] * 5),
    ],
)
def test_every_new_sample_has_its_row(name, cells, in_rows):
    table = (
        VALUES.T.iloc[:, ::-1]
        .assign(**{"S00": cells} if cells else {})
        .rename(columns={"S00": name})
    )
    (table if in_rows else table.T).to_csv("new.csv")
    assert read_samples("new.csv", GENES).expression.index.tolist() == table.columns.tolist()


def test_a_new_sample_that_cannot_be_read_is_not_passed_over():
    with pytest.raises(ValueError, match=r"Sample number 6 .* has no id"):
        read_samples(matrix([*IDS[:5], "", *IDS[6:]]), GENES)
    VALUES.T.assign(S05=["low"] * 4 + [7]).to_csv("new.csv")
    with pytest.raises(ValueError, match=r"'low' is not a number.*S05"):
        read_samples("new.csv", GENES)
    VALUES.T.assign(S05="low").to_csv("new.csv")
    with pytest.warns(UserWarning, match="Set aside.*S05"):
        read_expression("new.csv", GENES)


@pytest.mark.parametrize("names", [["sample", "gene"], ["gene", "tube"]])
def test_a_long_table_is_not_averaged_into_one_sample(names):
    table = VALUES if names[0] == "sample" else VALUES.T
    table.stack().rename_axis(names).rename("value").to_csv("long.csv")
    with pytest.raises(ValueError, match="a row for each gene in each sample"):
        read_samples("long.csv", GENES)


def test_a_file_given_as_both_matrix_and_sheet_has_no_gene_for_its_label():
    VALUES.assign(nhg=GRADES).to_csv("wide.csv")
    right(read_cohort("wide.csv", "wide.csv", label="nhg"))


@pytest.mark.parametrize("in_rows", [True, False])
def test_orientation_does_not_need_the_model_s_ids(in_rows):
    table = VALUES.set_axis([f"ENSG{number:011}.2" for number in range(5)], axis=1)
    (table.T if in_rows else table).to_csv("new.csv")
    assert read_samples("new.csv", GENES).expression.index.tolist() == IDS
    (VALUES.T if in_rows else VALUES).to_csv("new.csv")
    with pytest.raises(ValueError, match=r"has none of 'ENSG.*genes_in="):
        read_samples("new.csv", table.columns)


# What stays with the cohort


def test_keep_and_batch_name_columns_of_a_wide_table():
    table = VALUES.assign(grade=GRADES, lab=[1, 2] * 6, qc=1)
    pd.concat([table, table[:1].rename({"S00": "bad"}).assign(qc=0)]).to_csv("wide.csv")
    right(cohort := read_cohort("wide.csv", label="grade", keep="qc=1", batch="Lab"))
    assert cohort.batches.tolist() == ["1", "2"] * 6
    table.rename(columns={"lab": "lab, room"}).to_csv("wide.csv")
    right(read_cohort("wide.csv", label="grade", keep="qc=1,lab, room=1|2"))


@pytest.mark.parametrize(
    ("heading", "own", "written"), [("probe", "p{}", "p{}"), ("Entrez", "9{}", "9{}"), ENSEMBL]
)
def test_a_model_reads_its_own_ids_before_its_symbols(heading, own, written):
    ids = [own.format(at) for at in range(5)]
    named, values = dict(zip(ids, GENES, strict=True)), VALUES.set_axis(ids, axis=1)
    model = train(Cohort(values, GRADES, symbols=named), "NB", ranking="none")
    rows = [[gene, written.format(at), *row] for at, (gene, *row) in enumerate(BODY)]
    path = write([["Symbol", heading, *IDS], *rows, ["TP53", written.format(5), *[0] * 12]])
    pd.testing.assert_frame_equal(model.predict(path), model.predict(values))


def test_a_gene_is_not_averaged_with_its_empty_copy_on_the_y_chromosome():
    ids = [ENSEMBL[2].format(at) for at in range(5)]
    rows = [[one, *row] for one, row in zip(ids, BODY, strict=True)]
    path = write([["gene_id", "gene_name", *IDS], *rows, [f"{ids[0]}_PAR_Y", "TP53", *[0] * 12]])
    right(read_cohort(path, sheet(), label="grade").by_symbol())
    np.testing.assert_array_equal(read_samples(path, GENES).expression[GENES], VALUES)


def test_symbols_come_from_the_file_or_from_the_user_s_table():
    probes = ["1389_at", *(f"p{at}" for at in range(1, 5))]
    path = write(
        [
            ["probe", "Gene Symbol", *IDS],
            *([one, *row] for one, row in zip(probes, BODY, strict=True)),
        ]
    )
    assert read_cohort(path, sheet(), label="grade").symbols.tolist() == GENES
    assert read_samples(path, probes).symbols.to_dict() == dict(zip(probes, GENES, strict=True))
    assert read_cohort(path, sheet(), label="grade", annotation="GPL8300").symbols.iloc[0] == "MME"
    table = write([["ID", "Title", "Symbol"], ["p1", "a b", "ESR1"], ["p2", "c d", "---"]], "a.tsv")
    symbols = read_cohort(path, sheet(), label="grade", annotation=table).symbols
    assert symbols.tolist() == ["TP53", "ESR1", *GENES[2:]]
    with pytest.raises(ValueError, match="no file"):
        read_cohort(path, sheet(), label="grade", annotation="absent.tsv")
