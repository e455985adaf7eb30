"""Where the files of each downloaded cohort are."""

from typing import NamedTuple

from ordlib.readers.geo import SERVER


class File(NamedTuple):
    """A file to download. GEO rewrites its headers from time to time, so its files have no sum."""

    url: str
    sha256: str | None = None

    @property
    def name(self) -> str:
        """The file's name in the cache."""
        return self.url.rpartition("/")[2]


def _github(repository: str, commit: str, path: str, sha256: str) -> File:
    return File(f"https://raw.githubusercontent.com/{repository}/{commit}/{path}", sha256)


def _geo(series: str, platform: str = "") -> File:
    folder = f"{SERVER}/{series[:-3]}nnn/{series}/matrix"
    return File(f"{folder}/{series}{'-' if platform else ''}{platform}_series_matrix.txt.gz")


FILES = {
    "prostate": [
        _github(
            "Syksy/curatedPCaData",
            "ecfc1f2c14b03c06c6701951245c39dd22ad61c2",
            "data-raw/gex.logr_true.RData",
            "5c7bcb6013fd55627bb96f00d54c64552ab45a7b3565db6587837794f98d354d",
        ),
        _github(
            "Syksy/curatedPCaData",
            "8bb501acf3f953f2c20984d59b45ed335f6b24fb",
            "data-raw/clinical_true.RData",
            "431029a39357cdef687d1a9e04580f640d29c2c31b99ba0516dce3473f4ba3cc",
        ),
    ],
    "breast": [
        _github(
            "bioc/findIPs",
            "342a7ad5c8d27c1be8e1e98cc7f2f48b0664616e",
            "data/miller05.RData",
            "e4f93b20dcc70222426308254ab9e12394128c220db709d31942a9800ac38146",
        ),
        _github(
            "bhklab/MetaGxData-pipeline",
            "c27c8276c29dd405f6be3ca5df467b46f6b8f241",
            "MetaGxBreast/curation/breast/uncurated/UPP.csv",
            "4a092ca470efcaf8e3127935f4afb244b0b5db1a2bf607fee38ebd0dc7c6c821",
        ),
    ],
    "ovarian_karlan": [
        _github(
            "waldronlab/curatedOvarianData",
            "483ca7e77b180813904c09026ddcb5c966c474a3",
            "data/GSE51088_eset.rda",
            "20f44d510f06819ebd0fa409cfcfc6a89244f38db5ad00169edea570bc5171de",
        ),
    ],
    "alon": [
        _github(
            "ramhiser/datamicroarray",
            "a95f6f68ed3debf48ee54f198435fa12aa655b16",
            "data/alon.RData",
            "76ea2ffa6226e29237bbe3f41a68ec42ca9ec3bbdbf3f19613cd254fd5fcc1c7",
        ),
    ],
    "golub": [
        _github(
            "ramhiser/datamicroarray",
            "a95f6f68ed3debf48ee54f198435fa12aa655b16",
            "data/golub.RData",
            "594f5507597fb2352d210c803a88a218fbf6d1f2705372029e5738815216747b",
        ),
    ],
    "shipp": [
        _github(
            "ramhiser/datamicroarray",
            "a95f6f68ed3debf48ee54f198435fa12aa655b16",
            "data/shipp.RData",
            "2f7b5fcb6dd874a67f7b463a5fc17d7e6b2ba69bd30277f8ec953b6b0b681e65",
        ),
    ],
    "GSE5132": [_geo("GSE5132", "GPL3834")],
    "GSE4922": [_geo("GSE4922", "GPL96"), _geo("GSE4922", "GPL97")],
    "GSE6008": [_geo("GSE6008")],
}
