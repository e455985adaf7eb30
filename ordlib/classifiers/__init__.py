"""The classifiers, as scikit-learn estimators, and the labels that name them."""

from importlib import import_module
from typing import Any

__all__ = ["LABELS", "NOMINAL", "ORDINAL", "THESIS", "make"]

# Label: the estimator, and the parameters that the label fixes.
_TABLE: dict[str, tuple[str, dict[str, Any]]] = {
    "NB": ("naive_bayes.NaiveBayes", {}),
    "SVM": ("svm.CrammerSinger", {}),
    "OVO": ("decomposition.OneVsOne", {}),
    "OVA": ("decomposition.OneVsAll", {}),
    "OPC": ("decomposition.OrderedPartitions", {}),
    "OPC-product": ("decomposition.OrderedPartitions", {"variant": "product"}),
    "OSVM": ("svm.OrdinalSVM", {}),
    "CNB": ("naive_bayes.CostBayes", {}),
    "COVO": ("decomposition.CostOneVsOne", {}),
    "POLR": ("polr.ProportionalOdds", {}),
    "ENET": ("enet.ElasticNetOdds", {}),
    "AUTO": ("auto.Auto", {}),
    "PANEL": ("panel.Panel", {}),
}

LABELS = tuple(_TABLE)
NOMINAL = ("NB", "SVM", "OVO", "OVA")
ORDINAL = ("OPC", "OPC-product", "OSVM", "CNB", "COVO", "POLR")
THESIS = NOMINAL + ORDINAL


def make(label: str, **parameters: Any) -> Any:
    """Return a new estimator from its label.

    Parameters
    ----------
    label : str
        One of `LABELS`, in any letter case.
    **parameters
        Passed to the estimator.

    Examples
    --------
    >>> make("SVM", C=10.0)
    CrammerSinger(C=10.0)
    """
    place, fixed = _TABLE[canonical(label)]
    module, name = place.split(".")
    estimator = getattr(import_module(f"ordlib.classifiers.{module}"), name)
    return estimator(**fixed).set_params(**parameters)


def canonical(label: str) -> str:
    """Return a label as the table spells it."""
    for known in LABELS:
        if known.lower() == str(label).strip().lower():
            return known
    raise ValueError(f"Unknown classifier {label!r}. Choose from: {', '.join(LABELS)}.")
