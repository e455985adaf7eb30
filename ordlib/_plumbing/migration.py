"""What each file format added to the one before, so that older files keep opening."""

from typing import Any

import numpy as np

FORMAT_VERSION = 3

# Format: place: the new fields, with the values under which older files behave as they did.
# A place is a classifier's label, or a kind of file and the keys that lead into its header.
ADDED: dict[int, dict[str, dict[str, Any]]] = {
    2: {
        "SVM": {"ridge": 0.0, "tie_": 0.0},
        "OSVM": {"tie_": 0.0},
        "POLR": {"call": "probable"},
        "AUTO": {"cut_share_": 1 / 3},
    },
}


def upgrade(header: dict[str, Any]) -> None:
    """Give a header the fields that later formats added. Its ``format_version`` stays."""
    for version, added in ADDED.items():
        if version > header["format_version"]:
            _add(header, header["kind"], added)


def _add(node: Any, place: str, added: dict[str, dict[str, Any]]) -> None:
    if isinstance(node, list):
        for item in node:
            _add(item, place, added)
    if not isinstance(node, dict):
        return
    fields, place = node.get("fields", node), node["classifier"] if _is_classifier(node) else place
    for key, item in fields.items():
        _add(item, f"{place}.{key}", added)
    for key, value in added.get(place, {}).items():
        if not key.endswith("_") or "classes_" in fields:  # An unfitted base has learnt nothing.
            fields.setdefault(key, value)


def _is_classifier(node: dict[str, Any]) -> bool:
    return node.keys() == {"classifier", "fields"}


def current_model(saved: dict[str, Any]) -> dict[str, Any]:
    """Return an unpacked model with its parts where ``ordlib/model/saving.py`` lists them."""
    version = saved.pop("format_version")
    if version < 2:
        saved = _model_from_format_1(saved)
    if version < 3:
        saved = _model_from_format_2(saved)
    return saved


def _model_from_format_1(saved: dict[str, Any]) -> dict[str, Any]:
    """Return it as format 2 would have saved it again."""
    inputs, grader, settings = saved.pop("panel"), saved["grader"], saved["settings"]
    norms = {name: inputs.pop(name) for name in ("floors", "ceilings", "most_missing", "signed")}
    norms |= {"samples": 0, "means": None, "spreads": None, "farthest": np.inf, "flat": True}
    limits = {name: grader.pop(name) for name in ("range_limit", "least_confidence")}
    limits |= {"unseen": None, "cutoff": 0, "rule_out": -np.inf, "rule_in": np.inf}
    promised = [name for name in ("coverage", "accuracy", "rejection") if settings[name]]
    return saved | {
        "cautions": saved["notes"],
        "passing": [],
        "promises": {name: settings[name] for name in promised},
        "batches": [],
        "cross_validation": None,
        "inputs": inputs | {"symbols": inputs["genes"], "least_depth": 0},
        "norms": norms | {"anchors": [], "anchor_floor": 0},
        "grader": grader | {"n_classes": len(saved["classes"]), "steps": [], "calibration": None},
        "limits": limits,
        "profile": None,
        "seen": {"blocks": [], "hashes": np.empty(0, np.uint64)},
    }


def _model_from_format_2(saved: dict[str, Any]) -> dict[str, Any]:
    """Gather the parts in a grader, and give the notes their codes."""
    inputs, predictor, norms = saved["inputs"], saved["grader"], saved["norms"]
    genes, profile = inputs["genes"], saved["profile"]
    if profile is None:  # It was first saved in format 1. No check finds anything in blanks.
        unknown, no_rows = np.full(len(genes), np.nan), np.empty((0, len(genes)))
        norms |= {"means": unknown, "spreads": unknown}
        profile = {"means": unknown, "spreads": unknown, "weights": np.zeros(len(genes))}
        profile |= {"bounds": no_rows, "components": no_rows, "class_means": no_rows}

    batch = {"part": "Batch", "name": "", "study": "", "transform": inputs.pop("transform")}
    batch |= {"measured": np.array(genes, object) != "", "weight": 1.0, "small": False}
    batches = [] if saved["batches"] else [batch]
    for code, name in enumerate(saved["batches"]):
        measured = ~np.isnan(predictor["steps"][0]["factors"][code])
        share = abs(profile["weights"][measured]).sum() / (abs(profile["weights"]).sum() or 1)
        # A batch with none of the weight is cautioned, but still graded as it was.
        batches.append(batch | {"name": name, "measured": measured, "weight": max(share, 0.02)})
    if predictor["steps"] and not saved["batches"]:
        predictor["steps"] = [{"part": "Mappings", "each": predictor["steps"]}]
    library = {"part": "Library", "genes": inputs.pop("counted_genes")}
    library |= {"shares": inputs.pop("read_shares"), "least_depth": inputs.pop("least_depth")}
    inputs |= {"positional": False, "library": library if library["genes"] else None}
    limits = saved["limits"] | {"confusion": predictor.pop("confusion")}

    blocks, symbols = saved["seen"]["blocks"], dict(zip(genes, inputs["symbols"], strict=True))
    seen = saved["seen"] | {
        "part": "Seen",
        "digits": [4 if len(block) >= 4 else 10 for block in blocks],
        "symbols": {gene: symbols.get(gene, gene) for block in blocks for gene in block},
    }
    notes = {
        sentence: _note(sentence, sentence in saved["cautions"]) for sentence in saved["notes"]
    }
    if saved["cross_validation"] is not None:
        del saved["cross_validation"]["calls"]
    return {
        "settings": saved["settings"] | {"samples": saved["out_of_fold"].get("samples")},
        "out_of_fold": saved["out_of_fold"],
        "notes": list(notes.values()),
        "promises": saved["promises"],
        "cross_validation": saved["cross_validation"],
        "card": {},
        "seen": [seen],
        "grader": {
            "part": "Grader",
            "classes": saved["classes"],
            "scale": "",
            "inputs": inputs | {"part": "Inputs"},
            "batches": batches,
            "norms": [norms | {"part": "Norms"}],
            "predictor": predictor | {"part": "Predictor"},
            "limits": limits | {"part": "Limits"},
            "profile": profile | {"part": "Profile"},
            "notes": [note for sentence, note in notes.items() if sentence in saved["passing"]],
        },
    }


def _note(sentence: str, hazard: bool) -> dict[str, Any]:
    """Give an old note its code, if anything depends on that. Those releases' words are fixed."""
    codes = {
        "Do not rely on": "no-better-than-chance",
        "No gene improved": "no-genes",
        "adapted without labels": "adapted-without-labels",
        "The promise of": "promise-gone",
    }
    code = next((code for words, code in codes.items() if words in sentence), "earlier")
    return {"part": "Note", "sentence": sentence, "code": code, "hazard": hazard}
