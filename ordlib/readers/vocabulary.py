"""Column names that tell what a column is."""

import re

from ordlib._plumbing.text import fold

_SAMPLE = (
    r"(sample|patient|subject|case|specimen|array|participant|donor|individual|geo)s?"
    r" ?(id|name|identifier|barcode|number|no|nr|accession|code)?|(bcr patient )?barcode|gsm|run"
)
_PATIENT = (
    r"(bcr )?(patient|pat|pt(?!$)|subject|donor|individual|participant|case) ?(submitter )?"
    r"(id|identifier|name|barcode|uuid|number|no|nr|code)?"
)
_FEATURE = (
    r"(ensembl |entrez |hugo |hgnc )?(gene|probe|probe ?set|feature|transcript|protein|mirna)s?"
    r" ?(id|name|symbol)?|(hugo |hgnc )?symbol|id ref|(ensembl|entrez) ?(id)?"
)
_ANNOTATION = (
    r"description|chr|chrom|chromosome|start|end|stop|strand|width|gc|locus|gene ?(bio)?type"
    r"|(gene |effective )?length|entrezgene( id)?|gweight|base ?mean|total|sum|mean|average"
)
# Whole words that are no gene's symbol. AR, PGR, T and the like are genes, so they are not here.
_CLINICAL = (
    r"\b(age|sex|gender|race|ethnicity|bmi|weight|height|smoking|smoker|stage|grade|gleason"
    r"|survival|death|dead|alive|vital|status|event|censor(ed)?|relapse|recurrence|follow ?up"
    r"|os|dfs|pfs|rfs|dss|dmfs|pfi|time|days?|months?|years?|date|batch|plate|rin|purity|size"
    r"|treatment|therapy|response|outcome|diagnosis|score|nodes?|label|class|group|cohort"
    r"|psa|npi|ki.?67|tmb)\b"
)


def words(name: str) -> str:
    """Return a column name without case and punctuation: ``Tumor_Stage`` is ``tumor stage``."""
    return re.sub(r"[\W_]+", " ", fold(name)).strip()


def names_samples(name: str) -> bool:
    """Tell whether a column of this name holds the ids of samples or patients."""
    return bool(re.fullmatch(_SAMPLE, words(name)))


def names_patients(name: str) -> bool:
    """Tell whether a column of this name holds the ids of patients."""
    return bool(re.fullmatch(_PATIENT, words(name)))


def names_features(name: str) -> bool:
    """Tell whether a column of this name holds the ids of genes."""
    return bool(re.fullmatch(_FEATURE, words(name)))


def names_ids(name: str) -> bool:
    """Tell whether a column of this name holds ids of either kind."""
    return words(name) in ("id", "name") or names_samples(name) or names_features(name)


def is_annotation(name: str) -> bool:
    """Tell whether a column of this name describes genes, and so is no sample."""
    return names_features(name) or bool(re.fullmatch(_ANNOTATION, words(name)))


def is_clinical(name: str) -> bool:
    """Tell whether a column of this name describes patients, and so is no gene."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", name).lower()
    # Long names are descriptions, such as "MHC class I antigen" or "HLA-A major ... class".
    if re.search(_CLINICAL, spaced):
        return len(spaced.split()) <= 6 and not re.search(r"\d{3}|\bclass [iv]+\b|-os\b", spaced)
    return bool(re.fullmatch(_SAMPLE, spaced))
