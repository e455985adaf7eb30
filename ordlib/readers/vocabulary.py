"""What the names of columns tell."""

import re
from collections.abc import Sequence

from ordlib.cohort.sheet import words

_SAMPLE = re.compile(
    r"(sample|patient|subject|case|specimen|array|participant|donor|individual|geo)s? ?(geo )?"
    r"(id|name|identifier|barcode|number|no|nr|accession|code)?|(bcr patient )?barcode|gsm|run"
    r"|(cases? |samples? )?submitter id( samples)?|file name"
)
_PERSON = r"(patient|pat|pt(?!$)|subj(ect)?|donor|indiv(idual)?|participant|case|person|proband)s?"
_PATIENT = re.compile(
    # Repositories put words in front, as in ArrayExpress's Characteristics[individual].
    rf"((characteristics?|comment|factor ?value|bcr|cases|source|study|unique) )?{_PERSON}"
    rf"( (submitter )?id)?( ch\d)?|(.* )?{_PERSON} ?(submitter )?"
    r"(id|identifier|name|barcode|uuid|number|num|no|nr|code|key)( ch\d)?"
    r"|submitter id( ch1)?|usubjid|pid|mrn|medical record number|(animal|mouse) ?id"
)
_SYMBOL = re.compile(r"(hugo |hgnc |(pr )?gene ?)?symbols?|(external )?gene( ?name)?|ilmn gene")
_FEATURE = re.compile(
    r"(ensembl |entrez |hugo |hgnc )?(gene|probe|probe ?set|feature|transcript|protein|mirna"
    rf"|target)s? ?(id|name|symbol)?|id ref|(ensembl|entrez) ?(gene)? ?(id)?|{_SYMBOL.pattern}"
    r"|gene stable id( version)?|detector( name)?|olink ?id"
)
_ANNOTATION = re.compile(
    r"description|attribute|annotation|comments?|chr|chrom|chromosome( scaffold)?( name)?|seqnames"
    r"|strand|locus"
    r"|gene ?(bio)?type|(gene )?gc content|(gene |effective ?)?length|gweight|gene (start|end) bp"
    r"|base ?mean|ave ?expr|log ?cpm|log2? ?(fc|fold ?change)|lfcse|padj|fdr|q ?val(ue)?"
    r"|(.* )?(detection( ?p ?val\w*)?|p ?val(ue)?|abs call|bead std\w+|avg nbeads|narrays)( .*)?"
)
# Beside a chromosome these are positions, and beside a fold change statistics. Alone, they may
# well be samples.
_POSITION = re.compile(r"(start|end|stop)( position)?|width")
_STATISTIC = re.compile(r"t|b|f|lr|stat")
# What spreadsheets and nSolver compute from the samples. "Sample 1.AVG_Signal" is a sample.
_OVER = r"(row|all|overall|of|samples|counts?|values?|expr(ession)?|signal|intensity|cpm|tpm)"
_SUMMARY = re.compile(
    rf"({_OVER} ?)*(min(imum)?|max(imum)?|sd|std|std? ?dev|standard deviation|sem|var(iance)?"
    rf"|cv|iqr)s?( ?{_OVER})*|([a-z]+ )?(avg|average|mean|median)(?! signal)( [a-z]+)*"
    r"|samples above threshold"
)
# What R and pandas call a column that had no heading.
_DEFAULT = re.compile(r"(?i)rn|row[._ ]?names?|(X|V|Var|column|\.\.\.)\.?1|Unnamed: [\d.]+|level_0")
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


def names_rows(name: str) -> bool:
    """Tell whether a column of this name may hold ids or row numbers."""
    return names_ids(name) or is_unnamed(name) or bool(_DEFAULT.fullmatch(name))


def is_annotation(name: str, located: bool = False) -> bool:
    """Tell whether a name describes genes, and so is no sample; `located` if by chromosome."""
    spelt = words(name)
    is_position = located and _POSITION.fullmatch(spelt)
    return bool(is_position or _FEATURE.fullmatch(spelt) or _ANNOTATION.fullmatch(spelt))


def annotations(names: Sequence[str]) -> set[int]:
    """Return the places of the would-be samples whose names say that they are none."""
    located = any(name.lower().startswith(("chr", "seqnames")) for name in names)
    tested = any(name.lower().startswith(("logfc", "log2fold")) for name in names)
    return {
        at
        for at, name in enumerate(names)
        if is_total(name)
        or is_annotation(name, located)
        or _SUMMARY.fullmatch(words(name))
        or (tested and _STATISTIC.fullmatch(words(name)))
    }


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
