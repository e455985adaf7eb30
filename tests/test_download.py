"""Downloads, from a server of our own on loopback."""

import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import ordlib
from ordlib._plumbing import download
from ordlib.readers import geo

CONTENT = b"gene,value\n" * 100
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder, and the address that serves it."""
    folder = tmp_path / "served"
    folder.mkdir()
    monkeypatch.setenv("ORDLIB_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_is_fetched_once_and_again_if_damaged(served):
    folder, address = served
    (folder / "a.csv").write_bytes(CONTENT)
    fetch = partial(download.fetch, f"{address}/a.csv", "a.csv", CHECKSUM)
    fetch().write_bytes(b"damaged")
    assert fetch().read_bytes() == CONTENT
    (folder / "a.csv").unlink()
    assert fetch().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("name", "checksum", "message"),
    [
        ("absent.csv", None, "answered 404"),
        ("a.csv", "0" * 64, "another SHA-256"),
        ("cut.gz", None, "cut off"),
    ],
)
def test_a_failed_download_says_why_and_leaves_nothing(served, tmp_path, name, checksum, message):
    folder, address = served
    (folder / "a.csv").write_bytes(CONTENT)
    (folder / "cut.gz").write_bytes(gzip.compress(CONTENT)[:-9])
    with pytest.raises(OSError, match=message):
        download.fetch(f"{address}/{name}", name, checksum)
    assert not list(tmp_path.glob("cache/*"))


def test_a_bad_proxy_is_not_called_a_wrong_checksum(served, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", served[1].replace("http", "unheard"))
    with pytest.raises(OSError, match="proxy setting"):
        download.fetch(f"{served[1]}/a.csv", "a.csv", CHECKSUM)


def test_a_cached_file_is_as_readable_as_any_other(served):
    folder, address = served
    (folder / "a.csv").write_bytes(CONTENT)
    fetched = download.fetch(f"{address}/a.csv", "a.csv")
    assert fetched.stat().st_mode == (folder / "a.csv").stat().st_mode


def test_a_series_is_read_by_its_accession(served, monkeypatch):
    folder, address = served
    monkeypatch.setattr(geo, "SERVER", address)
    ids = "\t".join(f'"GSM{number}"' for number in range(6))
    lines = [
        f"!Sample_geo_accession\t{ids}",
        "!Sample_characteristics_ch1" + '\t"grade: 1"\t"grade: 2"' * 3,
        "!series_matrix_table_begin",
        f'"ID_REF"\t{ids}',
        '"a_at"\t1\t2\t3\t4\t5\t6',
        '"b_at"\t6\t5\t4\t3\t2\t1',
        "!series_matrix_table_end",
    ]
    file = folder / "GSE12nnn/GSE12345/matrix/GSE12345_series_matrix.txt.gz"
    file.parent.mkdir(parents=True)
    file.write_bytes(gzip.compress("\n".join(lines).encode()))
    cohort = ordlib.read_cohort("gse12345", label="grade")
    assert cohort.labels.tolist() == [1, 2] * 3
    assert cohort.expression.loc["GSM1"].to_dict() == {"a_at": 2, "b_at": 5}
    with pytest.raises(ValueError, match="several platforms"):
        ordlib.read_cohort("GSE99", label="grade")
