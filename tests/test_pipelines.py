"""What pipelines write: a file for each sample, R's objects, AnnData and old workbooks."""

import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
import rdata
import xlwt
from conftest import ROOT
from helpers import same_values
from scipy import sparse

import ordlib
from ordlib.readers import read_expression, read_samples

R = ROOT / "tests" / "fixtures" / "r"
IDS = [f"S{number:02}" for number in range(9)]
GENES = [f"ENSG{number:011}" for number in range(6)]
COUNTS = pd.DataFrame(np.random.default_rng(0).integers(1, 5000, (9, 6)), IDS, GENES, float)
GRADES = [1, 2, 3] * 3
STAR = "".join(f"N_{name}\t9\t9\t9\n" for name in ("unmapped", "multimapping", "noFeature"))
GDC = "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\t"
# The file's name, what stands above the genes, a gene's line, and what stands below.
TOOLS = {
    "htseq": ("{}.htseq.counts.gz", "", "{}\t{}\n", "__no_feature\t77\n"),
    "htseq with names": ("{}.txt", "", "{}\tA\t{}\n", "__ambiguous\t\t7\n"),
    "htseq's output": ("{}.htseq.out", "", "{}\t{}\n", ""),
    "star": ("{}_ReadsPerGene.out.tab", STAR, "{}\t{}\t1\t2\n", ""),
    "gdc": (
        "{0}-uuid/{0}.rna_seq.augmented_star_gene_counts.tsv",
        f"{GDC}tpm_unstranded\nN_unmapped\t\t\t9\t9\t\n",
        "{}\tA\tlncRNA\t{}\t1\t0.5\n",
        "",
    ),
    "salmon": (
        "{}/quant.genes.sf",
        "Name\tLength\tEffectiveLength\tTPM\tNumReads\n",
        "{}\t9\t8.125\t0.5\t{}.000\n",
        "",
    ),
    "pasted": ("{}.csv", "Counts of one sample\n\n", "{},{},\n", ""),
    "rsem": (
        "{}.genes.results",
        "gene_id\ttranscript_id(s)\tlength\texpected_count\tTPM\n",
        "{}\tt1,t2\t9\t{}.00\t1\n",
        "",
    ),
}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def save(folder, tool):
    name, above, line, below = TOOLS[tool]
    for sample, counts in COUNTS.astype(int).iterrows():
        (path := folder / name.format(sample)).parent.mkdir(exist_ok=True)
        pairs = list(counts.items())[:: -1 if sample == "S03" else 1]
        content = (above + "".join(line.format(*pair) for pair in pairs) + below).encode()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return folder / name.format("S00")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_folder_is_a_cohort_and_a_file_is_one_sample(tmp_path, tool):
    first = save(tmp_path, tool)
    pd.Series(GRADES, IDS, name="grade").to_csv(tmp_path / "sheet.csv", index_label="sample")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    cohort = ordlib.read_cohort(tmp_path, tmp_path / "sheet.csv", label="grade")
    same_values(cohort.expression, COUNTS)
    same_values(read_expression(tmp_path), COUNTS)
    same_values(read_expression(first), COUNTS[:1])


def test_a_model_grades_a_folder_and_one_sample_s_file(tmp_path):
    logs = pd.DataFrame(np.random.default_rng(1).integers(1, 5000, (30, 6)), columns=GENES)
    cohort = ordlib.Cohort(logs, [1, 2, 3] * 10, transform="log2")
    model = ordlib.train(cohort, "NB", ranking="none")
    first, expected = save(tmp_path, "salmon"), model.predict(COUNTS)
    same_values(model.predict(tmp_path), expected)
    same_values(model.predict(first), expected[:1])


def test_a_strand_can_be_chosen(tmp_path):
    save(tmp_path, "star")
    assert (read_expression(f"{tmp_path}#stranded_second") == 2).all(axis=None)


def test_a_folder_loses_no_sample_or_gene_unsaid(tmp_path):
    first = save(tmp_path, "salmon")
    (tmp_path / "S99").mkdir()
    (tmp_path / "S99" / "cmd_info.json").write_text("{}")
    with pytest.warns(UserWarning, match="Passed over.*S99"):
        read_expression(tmp_path)
    first.write_text("".join(first.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(ValueError, match=f"same genes.*{GENES[-1]}"):
        read_expression(tmp_path)
    with pytest.raises(ValueError, match="no file with one sample's counts"):
        read_expression(tmp_path / "S99")


def test_counts_by_transcript_are_refused(tmp_path):
    first = save(tmp_path, "salmon")
    first.write_text(first.read_text().replace("ENSG", "ENST"))
    for path in (first, tmp_path):
        with pytest.raises(ValueError, match="tximport"):
            read_expression(path)


def test_rsem_s_isoforms_are_refused_whatever_their_ids(tmp_path):
    save(tmp_path, "rsem").rename(path := tmp_path / "S00.isoforms.results")
    with pytest.raises(ValueError, match="tximport"):
        read_expression(path)


def test_a_remark_in_a_folder_is_passed_over(tmp_path):
    save(tmp_path, "htseq")
    (tmp_path / "README.txt").write_text("Counted by our core facility.\nAsk Bob.\n")
    with pytest.warns(UserWarning, match="Passed over.*README"):
        same_values(read_expression(tmp_path), COUNTS)


def test_a_missing_first_count_is_no_heading(tmp_path):
    (path := tmp_path / "S00.txt").write_text("TP53\tNA\nMYC\t4\nEGFR\t7\n")
    assert read_expression(path).fillna(-1).loc["S00"].tolist() == [-1, 4, 7]


def test_a_sample_that_its_file_names_keeps_that_name(tmp_path):
    COUNTS[:1].T.to_csv(tmp_path / "new.csv", index_label="gene")
    same_values(read_expression(tmp_path / "new.csv"), COUNTS[:1])
    with pytest.raises(ValueError, match="picks nothing"):
        read_expression(tmp_path / "new.csv#counts")
    COUNTS[1::-1].T.set_axis(["TPM", "count"], axis=1).to_csv(tmp_path / "S00.csv")
    same_values(read_expression(tmp_path / "S00.csv"), COUNTS[:1])


@pytest.mark.parametrize(
    ("expression", "samples", "factor"),
    [
        ("matrix.rds", R / "samples.rds", 1),
        ("wide.rds", None, 1),
        ("eset.rds", None, 1),
        ("ranged.rds", None, 1),
        ("ranged.rds#twice", None, 2),
    ],
)
def test_r_s_objects(expression, samples, factor):
    expected = pd.DataFrame(
        np.arange(1.0, 46).reshape(9, 5) * 7 * factor, IDS, [f"p{at}" for at in range(1, 6)]
    )
    expected.iloc[2, 1] = np.nan
    cohort = ordlib.read_cohort(R / expression, samples, label="grade")
    same_values(cohort.expression, expected)
    assert (cohort.classes, cohort.codes.tolist()) == (["c", "a", "b"], [0, 1, 2] * 3)
    assert cohort.sheet["age"].fillna(0).tolist() == [0, *range(51, 59)]
    if expression.startswith(("eset", "ranged")):
        assert cohort.symbols.tolist() == ["TP53", "MYC", "p3", "EGFR", "KRAS"]


@pytest.mark.parametrize(
    ("name", "cause"), [("a.rds", "not a file of R"), ("a.h5ad", "no HDF5"), ("a.xls", "damaged")]
)
def test_a_damaged_file_is_refused_by_name(tmp_path, name, cause):
    (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99))
    with pytest.raises(ValueError, match=f"{name} is {cause}"):
        read_expression(tmp_path / name)


def test_a_data_frame_loses_no_column_whose_name_repeats(tmp_path):
    rdata.write_rds(path := tmp_path / "a.rds", COUNTS.T.reset_index(drop=True), compression=None)
    path.write_bytes(path.read_bytes().replace(b"S01", b"S00"))
    with pytest.raises(ValueError, match="several columns called 'S00'"):
        read_expression(path)


def test_another_r_object_is_refused():
    with pytest.raises(ValueError, match="holds no matrix"):
        read_expression(R / "list.rds")


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_anndata(tmp_path, layout):
    def group(parent, name, attributes, **arrays):
        made = parent.create_group(name)
        made.attrs.update(attributes)
        made.update(arrays)
        return made

    with h5py.File(path := tmp_path / "a.h5ad", "w") as file:
        file["X"] = np.log2(COUNTS.to_numpy())
        packed = sparse.coo_array(COUNTS).asformat(layout)
        kind = {"encoding-type": f"{layout}_matrix", "shape": packed.shape}
        group(
            file,
            "layers/counts",
            kind,
            data=packed.data,
            indices=packed.indices,
            indptr=packed.indptr,
        )
        group(
            file,
            "var",
            {"_index": "id", "column-order": ["gene_name"]},
            id=GENES,
            gene_name=list("ABCDEF"),
        )
        samples = group(file, "obs", {"_index": "id", "column-order": ["grade", "age"]}, id=IDS)
        kind = {"encoding-type": "categorical", "ordered": True}
        group(samples, "grade", kind, categories=["b", "a"], codes=[0, 1] * 4 + [-1])
        group(
            samples,
            "age",
            {"encoding-type": "nullable-integer"},
            values=range(9),
            mask=np.arange(9) == 1,
        )
    same_values(read_expression(path), np.log2(COUNTS))
    assert read_samples(path).symbols.tolist() == list("ABCDEF")
    cohort = ordlib.read_cohort(f"{path}#counts", label="grade")
    same_values(cohort.expression, COUNTS[:8])
    assert (cohort.classes, cohort.sheet["age"].isna().tolist()[:3]) == (["b", "a"], [0, 1, 0])
    with pytest.raises(ValueError, match="only 'X', 'counts'"):
        read_expression(f"{path}#raw")


def test_an_old_workbook(tmp_path):
    page = (book := xlwt.Workbook()).add_sheet("All")
    rows = COUNTS.assign(grade=GRADES).reset_index(names="sample").T.reset_index().T.to_numpy()
    for (row, column), cell in np.ndenumerate(rows):
        page.write(row, column, cell)
    book.save(tmp_path / "old.xls")
    cohort = ordlib.read_cohort(tmp_path / "old.xls", label="grade")
    same_values(cohort.expression, COUNTS)
    assert cohort.labels.tolist() == GRADES
