"""The field's words for ordlib's names, and the templates that put results into sentences."""

import re
from functools import cache
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from ordlib._plumbing import archive
from ordlib._plumbing.display import escaped
from ordlib._plumbing.text import counted
from ordlib.notebook.prose import joined

#: Each label's name, and what it does.
CLASSIFIERS = {
    "NB": ("naive Bayes", "Treats each gene as independent evidence. Ignores the grades' order."),
    "SVM": ("support vector machine", "Draws curved borders between grades. Ignores their order."),
    "OVO": ("one versus one", "Naive Bayes for each pair of grades, then a vote. Ignores order."),
    "OVA": ("one versus all", "Naive Bayes for each grade against the rest. Ignores their order."),
    "OPC": ("ordered partitions", "Naive Bayes for each “above this grade?”, by subtraction."),
    "OPC-product": ("multiplied ordered partitions", "As OPC, but the answers are multiplied."),
    "OSVM": ("ordinal support vector machine", "Draws borders between grades that never cross."),
    "CNB": ("cost-sensitive naive Bayes", "Naive Bayes that avoids calls which could be far off."),
    "COVO": ("cost-sensitive one versus one", "A vote that avoids calls which could be far off."),
    "POLR": ("proportional-odds regression", "One weighted sum of genes, cut into grades."),
    "ENET": ("elastic-net ordinal regression", "One weighted sum; a penalty drops most genes."),
    "AUTO": ("blended ridge regression", "Averages weighted sums, some of few genes, some of all."),
    "PANEL": ("small gene panel", "One weighted sum of the genes that go most with the grade."),
}
#: These choose their own genes, whatever the ranking.
UNRANKED = ["AUTO", "ENET", "PANEL"]
MEASURES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "amae": "average miss per grade",
    "mae": "average miss per sample",
    "quadratic_kappa": "quadratic-weighted kappa",
    "m_cd": "distance-weighted accuracy",
    "balanced_m_cd": "balanced distance-weighted accuracy",
    "r_int": "agreement on the order of pairs",
    "ranked_probability_score": "ranked probability score",
}
RANKINGS = {
    "basic": "the F statistic",
    "monotonous": "their absolute Pearson correlation with the grade",
    "spearman": "their absolute Spearman correlation with the grade",
}
TRANSFORMS = {
    "none": "as supplied",
    "log2": "as log2(1 + value), with negative values set to 0",
    "log-cpm": "as log2(1 + counts per million)",
}
PUBLISHED = {
    "leukemia": "Chiaretti et al. 2004, PMID 14684422",
    "prostate": "True et al. 2006, PMID 16829574",
    "breast": "Miller et al. 2005, GSE3494",
    "ovarian_karlan": "Karlan et al. 2014, PMID 24368280",
    "breast_scanb": "Brueffer et al. 2018, GSE96058",
    "breast_sotiriou": "Sotiriou et al. 2003, PNAS 100:10393",
    "breast_hatzis": "Hatzis et al. 2011, GSE25066",
    "bladder_blaveri": "Blaveri et al. 2005, PMID 15930339",
    "bladder_stransky": "Stransky et al. 2006, PMID 17099711",
    "alon": "Alon et al. 1999",
    "golub": "Golub et al. 1999",
    "shipp": "Shipp et al. 2002",
}
SIGNATURES = {
    "ggi": "the Genomic Grade Index (Sotiriou et al. 2006)",
    "govaere": "the 25 genes of fatty liver disease of Govaere et al. 2020",
}
#: By the words that cite them in the methods.
REFERENCES = {
    "McCullagh 1980": "McCullagh P. Regression models for ordinal data. Journal of the Royal "
    "Statistical Society B 1980; 42: 109-142.",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y. Inference for the generalization error. "
    "Machine Learning 2003; 52. doi:10.1023/A:1024068626366.",
    "Nadeem, Zucker and Hanczar 2009": "Nadeem MSA, Zucker J-D, Hanczar B. Accuracy-rejection "
    "curves (ARCs) for comparing classification methods with a reject option. MLSB 2009; "
    "PMLR 8: 65-81.",
    "Pfeiffer 2009": "Pfeiffer OP. Ordinal multi-class molecular classification. MSc thesis, "
    "TU Delft, 2009.",
}
#: The codes of `Cohort.quality`'s findings, which a report gives before any score.
SAMPLE_CHECKS = {"outliers", "duplicates", "shared-patients", "shared-ids"}
_EMPTY = "\0"  # Stands for an empty value, whose line must not end a paragraph.
_NO_VALUE = "\N{EN DASH}"


class Markdown(str):
    """Text that a notebook shows as Markdown."""

    def _repr_markdown_(self) -> str:
        return str(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def plain(self) -> str:
        """Return the text for a file: a paragraph to a line, and nothing escaped."""
        unwrapped = re.sub(r"(?<!\n)\n(?!\n|- |\|)", " ", self)
        bare = re.sub(r"\*\*|</?span>", "", unwrapped)
        return re.sub(r"&#(\d+);", lambda code: chr(int(code[1])), bare)


def render(template: str, block: str, **facts: Any) -> Markdown:
    """Return one macro of a file in ``templates``, given its arguments."""
    macro = getattr(_environment().get_template(f"{template}.md").module, block)
    written = re.sub(f"(?m)^{_EMPTY}\n|{_EMPTY}", "", str(macro(**facts)))
    return Markdown(re.sub(r"\n{3,}", "\n\n", written).strip())


def paragraph(template: str, **facts: Any) -> Markdown:
    """Return a template's paragraph of methods, and a list of the works that it cites."""
    written = render(template, "paragraph", **facts)
    cited = [f"- {work}" for citation, work in REFERENCES.items() if citation in written]
    return Markdown("\n".join([written, "", *cited]).strip())


def headline(note: str) -> Markup:
    """Set a verdict's first clause in bold."""
    return Markup(re.sub(r"^(.*?[.:])( |$)", r"**\1**\2", escaped(note)))


def classifier(label: str) -> str:
    """Spell a label out, as in "naive Bayes (NB)". A user's own name stays as it is."""
    return f"{CLASSIFIERS[label][0]} ({label})" if label in CLASSIFIERS else label


def percent(share: float | None) -> str:
    """Write a share as a percentage, which is 0% or 100% only if it really is.

    Examples
    --------
    >>> percent(0.526), percent(0.998), percent(1)
    ('53%', '>99%', '100%')
    """
    if share is None or pd.isna(share):
        return _NO_VALUE
    share = round(share, 9)
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def number(value: float | None, digits: int = 2) -> str:
    """Write a number with so many decimals. Noise in its last bits cannot tip a half."""
    return _NO_VALUE if value is None or pd.isna(value) else f"{round(value, 9):z,.{digits}f}"


def p_value(p: float | None, name: str = "p") -> str:
    """Write a p-value, which is never 0.

    Examples
    --------
    >>> p_value(1e-9), p_value(0.0496), p_value(0.31), p_value(0.02, name="")
    ('p < 0.001', 'p = 0.0496', 'p = 0.31', '0.020')
    """
    if p is None or pd.isna(p):
        return _NO_VALUE
    if p < 0.001:
        return f"{name} < 0.001".strip()
    digits = 3 if 0.0495 <= p < 0.05 else 2
    return f"{name} = {p:#.{digits}g}".removeprefix(" = ")


def capital(words: str) -> str:
    """Raise the first letter, and leave the others."""
    return words[:1].upper() + words[1:]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ordlib.report"),
        autoescape=True,  # So that a macro's result is Markup, and is not escaped again.
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"pct": percent, "num": number, "p": p_value, "counted": counted}
    environment.filters |= {"and": joined, "classifier": classifier, "capital": capital}
    environment.filters |= {"headline": headline, "ranking": RANKINGS.get}
    environment.globals |= {"MEASURES": MEASURES, "RANKINGS": RANKINGS, "UNRANKED": UNRANKED}
    environment.globals |= {"TRANSFORMS": TRANSFORMS, "PUBLISHED": PUBLISHED}
    environment.globals |= {"SIGNATURES": SIGNATURES}
    environment.globals |= {"SAMPLE_CHECKS": SAMPLE_CHECKS, "VERSIONS": archive.versions()}
    return environment


def _as_text(value: Any) -> Markup:
    if isinstance(value, Markup | Markdown):
        return Markup(value.strip() or _EMPTY)
    return Markup(escaped(value) or _EMPTY)
