"""What each file format added to the one before, so that older files keep opening."""

from typing import Any

FORMAT_VERSION = 2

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
