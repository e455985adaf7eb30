"""What the names of columns tell."""

import re
from collections.abc import Sequence

from ordlib.cohort.sheet import words

_SAMPLE = re.compile(
    r"(sample|patient|subject|case|specimen|array|participant|donor|individual|geo)s? ?(geo )?"
    r"(id|name|identifier|barcode|number|no|nr|accession|code)?|(bcr patient )?barcode|gsm|run"
    r"|(cases? |samples? )?submitter id( samples)?|file name"
)
_PATIENT = re.compile(
    r"((bcr |cases )?(patient|pat|pt(?!$)|subject|donor|individual|participant|case)s? ?"
    r"(submitter )?(id|identifier|name|barcode|uuid|number|no|nr|code)?|submitter id)( ch1)?"
)
_SYMBOL = re.compile(r"(hugo |hgnc |(pr )?gene ?)?symbols?|(external )?gene( ?name)?|ilmn gene")
_FEATURE = re.compile(
    r"(ensembl |entrez |hugo |hgnc )?(gene|probe|probe ?set|feature|transcript|protein|mirna"
    rf"|target)s? ?(id|name|symbol)?|id ref|(ensembl|entrez) ?(gene)? ?(id)?|{_SYMBOL.pattern}"
)
_ANNOTATION = re.compile(
    r"description|chr|chrom|chromosome( name)?|seqnames|strand|locus|gene ?(bio)?type|gc content"
    r"|(gene |effective ?)?length|gweight|base ?mean|ave ?expr|padj|log2? ?(fc|fold ?change)"
    r"|(.* )?(detection( ?p ?val\w*)?|p ?val(ue)?|abs call|bead std\w+|avg nbeads|narrays)( .*)?"
)
# Beside a chromosome these are positions; without one, they may well be samples.
_POSITION = re.compile(r"(start|end|stop)( position)?|width")
# Counters list the reads that they could not give to a gene as if those were genes.
_TOTAL = re.compile(
    r"(X?__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_\w+|no_feature|ambiguous"
    r"|too_low_aQual|not_aligned|alignment_not_unique|(?i:(grand |row ?|col ?)?(totals?|sums?"
    r"|means?|median|average)([ _.]?(mapped|reads|counts))*|lib(rary)?[ _.]?size)):?"
)
# Whole words that are no gene's symbol. AR, PGR, T and the like are genes, so they are not here.
_CLINICAL = (
    r"\b(age|sex|gender|race|ethnicity|bmi|weight|height|smoking|smoker|stage|grade|gleason"
    r"|survival|death|dead|alive|vital|status|event|censor(ed)?|relapse|recurrence|follow ?up"
    r"|os|dfs|pfs|rfs|dss|dmfs|pfi|time|days?|months?|years?|date|batch|plate|rin|purity|size"
    r"|treatment|therapy|response|outcome|diagnosis|score|nodes?|label|class|group|cohort"
    r"|psa|npi|ki.?67|tmb)\b"
)


def names_samples(name: str) -> bool:
    """Tell whether a column of this name holds the ids of samples or patients."""
    return bool(_SAMPLE.fullmatch(words(name)))


def names_patients(name: str) -> bool:
    """Tell whether a column of this name holds the ids of patients."""
    return bool(_PATIENT.fullmatch(words(name)))


def names_features(name: str) -> bool:
    """Tell whether a column of this name holds the ids of genes."""
    return bool(_FEATURE.fullmatch(words(name)))


def names_ids(name: str) -> bool:
    """Tell whether a column of this name holds ids of either kind."""
    return words(name) in ("id", "name") or names_samples(name) or names_features(name)


def names_symbols(name: str) -> bool:
    """Tell whether a column of this name holds the symbols of genes."""
    return bool(_SYMBOL.fullmatch(words(name)))


def is_unnamed(name: str) -> bool:
    """Tell whether this is what pandas, R or a typist calls the column of row names."""
    return words(name) in ("", "index", "unnamed 0", "x", "no", "row")


def is_annotation(name: str, located: bool = False) -> bool:
    """Tell whether a name describes genes, and so is no sample; `located` if by chromosome."""
    patterns = [_FEATURE, _ANNOTATION, *[_POSITION] * located]
    return any(pattern.fullmatch(words(name)) for pattern in patterns)


def annotations(names: Sequence[str]) -> set[int]:
    """Return the places of the would-be samples whose names say that they are none."""
    located = any(name.lower().startswith(("chr", "seqnames")) for name in names)
    return {at for at, name in enumerate(names) if is_total(name) or is_annotation(name, located)}


def is_total(name: str) -> bool:
    """Tell whether a row or column of this name sums up others."""
    return bool(_TOTAL.fullmatch(name))


def is_clinical(name: str) -> bool:
    """Tell whether a column of this name describes patients, and so is no gene."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", name).lower()
    # Long names are descriptions, such as "MHC class I antigen" or "HLA-A major ... class".
    if re.search(_CLINICAL, spaced):
        return len(spaced.split()) <= 6 and not re.search(r"\d{3}|\bclass [iv]+\b|-os\b", spaced)
    return bool(_SAMPLE.fullmatch(spaced))
