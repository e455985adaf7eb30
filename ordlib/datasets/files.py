"""Where the files of each downloaded cohort are."""

import csv
from importlib.resources import files
from typing import NamedTuple

_GEO = "https://ftp.ncbi.nlm.nih.gov/geo/series"


class File(NamedTuple):
    """A file to download. GEO rewrites its headers from time to time, so its files have no sum."""

    url: str
    sha256: str | None = None

    @property
    def name(self) -> str:
        """The file's name in the cache."""
        return self.url.rpartition("/")[2]


def _on_github() -> dict[str, list[File]]:
    table = (files("ordlib.datasets") / "packed/downloads.csv").read_text("utf-8").splitlines()
    found: dict[str, list[File]] = {}
    for cohort, *place, sha256 in csv.reader(table[1:]):
        address = "/".join(["https://raw.githubusercontent.com", *place])
        found.setdefault(cohort, []).append(File(address, sha256))
    return found


def _geo(series: str, platform: str = "") -> File:
    folder = f"{_GEO}/{series[:-3]}nnn/{series}/matrix"
    return File(f"{folder}/{series}{'-' if platform else ''}{platform}_series_matrix.txt.gz")


FILES = _on_github() | {
    "GSE5132": [_geo("GSE5132", "GPL3834")],
    "GSE4922": [_geo("GSE4922", "GPL96"), _geo("GSE4922", "GPL97")],
    "GSE6008": [_geo("GSE6008")],
}
