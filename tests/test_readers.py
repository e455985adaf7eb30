"""Files as people save them give the clean file's cohort, or a message with the cause."""

import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from helpers import memory_under

from ordlib import Cohort, read_cohort
from ordlib.readers import files, rows

IDS = [f"0{number}" for number in range(1000, 1012)]
GENES = ["TP53", "Müller", "IL 6", "a,b", *(f"GENE{number}" for number in range(20))]
VALUES = pd.DataFrame(np.random.default_rng(0).normal(8, 3, (12, 24)).round(4), IDS, GENES)
VALUES.iloc[2, 3] = np.nan
SHEET = pd.DataFrame({"age": range(50, 62), "stage": ["I", "IIa", "III"] * 4}, IDS)
VALUES.index.name = SHEET.index.name = "sample"
CLEAN = Cohort(VALUES, SHEET["stage"])


def assert_clean(cohort):
    pd.testing.assert_frame_equal(cohort.expression, CLEAN.expression)
    assert cohort.fingerprint() == CLEAN.fingerprint()


@pytest.fixture
def sheet(tmp_path):
    SHEET[::-1].to_csv(tmp_path / "sheet.csv")
    return tmp_path / "sheet.csv"


@pytest.fixture
def matrix(tmp_path):
    VALUES.T.to_csv(tmp_path / "matrix.csv", index_label="gene")
    return tmp_path / "matrix.csv"


def save_somehow(table, path, generator):
    def one_of(*options):
        return options[generator.integers(len(options))]

    separator, decimal = one_of((",", "."), ("\t", "."), (";", ","), ("\t", ","), (";", "."))
    lines = table.to_csv(
        sep=separator,
        decimal=decimal,
        na_rep=one_of("", "NA", "n/a", "NaN", "null", "#N/A"),
        quoting=one_of(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        index_label=one_of(None, "id", False),
    ).splitlines()
    if one_of(True, False) and '"' not in "".join(lines):
        lines = [line.replace(separator, f" {separator} ") for line in lines]
    lines.insert(generator.integers(1, len(lines)), one_of("", separator * table.shape[1]))
    lines[:0] = one_of([], ["Table S1: our cohort", ""], ["# exported by the core facility"])
    content = (
        one_of("\n", "\r\n").join(lines).encode(one_of("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    )
    path.write_bytes(one_of(bytes, gzip.compress)(content))
    return path


@pytest.mark.parametrize("seed", range(60))
def test_any_way_of_saving_gives_the_same_cohort(tmp_path, seed):
    generator = np.random.default_rng(seed)
    matrix = save_somehow(VALUES.T if seed % 2 else VALUES, tmp_path / "matrix.txt", generator)
    sheet = save_somehow(SHEET.sample(frac=1, random_state=seed), tmp_path / "sheet.txt", generator)
    before = matrix.read_bytes(), sheet.read_bytes()
    assert_clean(read_cohort(matrix, sheet, label=" Stage"))
    assert (matrix.read_bytes(), sheet.read_bytes()) == before


def test_workbooks(tmp_path):
    book = tmp_path / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        SHEET.to_excel(writer, sheet_name="Clinical", startrow=2, startcol=1)
        VALUES.T.to_excel(writer, sheet_name="Values")
    assert_clean(read_cohort(book, label="stage"))
    assert_clean(read_cohort(f"{book}#values", f"{book}#Clinical", label="stage"))
    with pytest.raises(ValueError, match="only 'Clinical'"):
        read_cohort(f"{book}#Counts", label="stage")


def test_annotation_columns_are_not_samples(tmp_path, sheet):
    table = VALUES.T
    table.insert(0, "Description", "a protein")
    table.insert(1, "Length", range(1000, 1024))
    table.to_csv(tmp_path / "annotated.tsv", sep="\t", index_label="Geneid")
    assert_clean(read_cohort(tmp_path / "annotated.tsv", sheet, label="stage"))


def test_clinical_columns_of_a_wide_table_do_not_become_genes_unnoticed(tmp_path):
    path = tmp_path / "wide.csv"
    SHEET.assign(sex=["f", "m"] * 6, xyzzy=[1, 2, 5, 7] * 3).join(VALUES).to_csv(path)
    with pytest.warns(UserWarning) as caught:
        cohort = read_cohort(path, label="stage")
    said = " ".join(str(warning.message) for warning in caught)
    assert "age" not in cohort.expression
    assert "'age'" in said
    assert 'exclude="xyzzy' in said
    with pytest.warns(UserWarning, match="unlike the others.*IL 6"):
        assert_clean(read_cohort(path, label="stage", exclude="age,xyzzy"))


def test_patients_are_grouped_or_pointed_out(tmp_path, matrix):
    SHEET.assign(patient=list("aabbccddeeff")).to_csv(path := tmp_path / "patients.csv")
    assert read_cohort(matrix, path, label="stage", group="Patient").groups.nunique() == 6
    with pytest.warns(UserWarning, match='group="patient"'):
        read_cohort(matrix, path, label="stage")


def test_two_sheets_keep_patients_that_only_one_has_and_count_each_once(tmp_path, matrix):
    sheets = [tmp_path / "specimens.csv", tmp_path / "patients.csv"]
    specimens = pd.DataFrame({"PATIENT_ID": IDS[2:] * 2, "SAMPLE_ID": [f"x{n}" for n in range(20)]})
    specimens.to_csv(sheets[0], index=False)
    SHEET.to_csv(sheets[1], index_label="PATIENT_ID")
    cohort = read_cohort(matrix, sheets, label="stage")
    assert_clean(cohort)
    assert not any("group=" in note for note in cohort.notes)


def test_ambiguous_orientation_and_numbers_take_an_argument(tmp_path, sheet):
    square = VALUES.iloc[:, :12].set_axis(IDS, axis=1)
    square.to_csv(path := tmp_path / "square.csv")
    with pytest.raises(ValueError, match="genes_in="):
        read_cohort(path, sheet, label="stage")
    found = read_cohort(path, sheet, label="stage", genes_in="rows").expression
    assert np.array_equal(found, square.T, equal_nan=True)

    counts = pd.DataFrame(np.arange(36).reshape(12, 3) * 100, IDS, ["A1", "B1", "C1"])
    counts.map("{:,}".format).to_csv(path, sep="\t")
    with pytest.raises(ValueError, match=r"could be 1\.\d00 or 1\d00.*decimal="):
        read_cohort(path, sheet, label="stage")
    found = read_cohort(path, sheet, label="stage", decimal=".", transform="log2").expression
    assert np.allclose(found, np.log2(1 + counts))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace(b"8.3772", b"8.37x2"), "line 2: '8.37x2'.*'01000'.*'TP53'"),
        (lambda text: text[:-30], "line 25 has .* cut off"),
        (lambda text: text.replace(b"01001", b"01000"), "01000"),
        (lambda text: text.replace(b",010", b",S-7"), "No sample id of sheet.csv"),
        (lambda text: gzip.compress(text)[:-20], "cut off or damaged"),
        (lambda text: text.splitlines()[0], "no rows below"),
        (lambda text: b"", "empty"),
        (lambda text: b"%PDF-1.7", "a PDF"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_cause(matrix, sheet, change, message):
    matrix.write_bytes(change(matrix.read_bytes()))
    with pytest.raises(ValueError, match=message) as error:
        read_cohort(matrix, sheet, label="stage")
    assert "matrix.csv" in str(error.value)


def test_a_misspelt_label_lists_the_columns(matrix, sheet):
    with pytest.raises(ValueError, match=r"Did you mean 'stage'\? Its columns are .*'age'"):
        read_cohort(matrix, sheet, label="stge")
    with pytest.raises(ValueError, match="no file"):
        read_cohort(matrix.with_name("absent.csv"), sheet, label="stage")


def test_limits_refuse_a_gzip_before_it_fills_memory(tmp_path, sheet, monkeypatch):
    monkeypatch.setattr(files, "MAX_CELLS", 20_000_000)
    (path := tmp_path / "huge.csv.gz").write_bytes(
        gzip.compress((b"1," * 999 + b"1\n") * 25_000, 1)
    )
    with memory_under(10_000_000), pytest.raises(ValueError, match="more than 20,000,000 cells"):
        read_cohort(path, sheet, label="stage")


def test_limits_refuse_a_workbook_unopened(tmp_path, sheet, monkeypatch):
    monkeypatch.setattr(rows, "MAX_XLSX_BYTES", 5000)
    VALUES.to_excel(path := tmp_path / "huge.xlsx")
    with pytest.raises(ValueError, match="5,000 bytes unpacked"):
        read_cohort(path, sheet, label="stage")


@pytest.mark.parametrize("first", ["patient_id", "ID", ""])
@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_two_columns_of_numbers_that_could_be_the_ids_are_not_guessed(
    tmp_path, first, genes_in_rows
):
    numbers = np.arange(1, 13)
    values = VALUES.set_axis(numbers)
    (values.T if genes_in_rows else values).to_csv(matrix := tmp_path / "numbered.csv")
    table = SHEET.assign(tumour=numbers).sort_values("stage").set_axis(numbers)
    table.to_csv(sheet := tmp_path / "two.csv", index_label=first)
    with pytest.raises(ValueError, match=r"in two ways.*tumour.*sample_id"):
        read_cohort(matrix, sheet, label="stage")
    cohort = read_cohort(matrix, sheet, label="stage", sample_id="tumour")
    assert cohort.labels.tolist() == CLEAN.labels.tolist()


def test_columns_of_ids_that_agree_are_no_rivals(tmp_path, matrix):
    SHEET.assign(array_id=IDS, rank=range(12)).to_csv(path := tmp_path / "twice.csv")
    assert_clean(read_cohort(matrix, path, label="stage"))


@pytest.mark.parametrize("name", ["OS_months", "Gleason score", "PSA", "Ki-67"])
def test_a_clinical_row_pasted_under_the_genes_is_set_aside(tmp_path, sheet, name):
    VALUES.assign(**{name: np.linspace(5, 9, 12)}).T.to_csv(path := tmp_path / "pasted.csv")
    with pytest.warns(UserWarning, match=f"clinical.*{name}"):
        assert_clean(read_cohort(path, sheet, label="stage"))


@pytest.mark.parametrize("name", ["bcr_patient_barcode", "case_submitter_id", "pt_id", "PatNo"])
def test_patients_are_pointed_out_under_their_usual_headings(tmp_path, matrix, name):
    table = SHEET.assign(pT=list("123412341234"), **{name: list("aabbccddeeff")})
    table.to_csv(path := tmp_path / "patients.csv")
    with pytest.warns(UserWarning, match=f'group="{name}"') as caught:
        read_cohort(matrix, path, label="stage")
    assert len(caught) == 1
