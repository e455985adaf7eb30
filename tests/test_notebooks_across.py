"""A replay of the notebook on other laboratories, on the two bladder studies."""

import pytest
from conftest import ROOT, needs_downloads

from ordlib.datasets.files import FILES
from ordlib.notebook import store

BLADDER = ["bladder_blaveri", "bladder_stransky"]
KEYS = {
    "pairs": ["classifier", "source", "target"],
    "left_out": ["classifier", "target"],
    "reference_draws": ["source", "target", "mix", "size", "draw", "labels"],
    "pooling": ["target", "draw", "way"],
}


@needs_downloads(*(file.name for name in BLADDER for file in FILES[name]))
def test_across_studies(rerun):
    """Another processor may tip a call, which moves one row's scores but hardly their mean."""
    small = {"references": [30], "draws": 1, "local_draws": 1, "n_jobs": 1}
    folder = rerun("14_across_studies", breast=[], **small)
    for name, keys in KEYS.items():
        places = folder / "results", ROOT / "data" / "results" / "14_across_studies"
        fresh, kept = (store.load(one / f"{name}_bladder").set_index(keys) for one in places)
        scores = fresh.select_dtypes("number")
        kept = kept.loc[fresh.index, scores.columns]
        assert scores.isna().equals(kept.isna())
        assert (scores - kept).abs().mean().tolist() == pytest.approx([0] * len(kept.T), abs=0.015)
        assert (scores["amae"] - kept["amae"].to_numpy()[::-1]).abs().mean() > 0.015
