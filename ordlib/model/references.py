"""Reading a laboratory's reference samples: its own gene ids, and its own scale."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import listing
from ordlib.cohort import Cohort
from ordlib.cohort.findings import Finding
from ordlib.model.inputs import Inputs, Samples, library, log_cpm
from ordlib.protocol.adapting import Profile, moments
from ordlib.protocol.experiment import FEWEST_TO_ADAPT as FEWEST


class Reference(NamedTuple):
    """A laboratory's samples on a log scale, and how a model reads more of them."""

    inputs: Inputs
    table: pd.DataFrame  # A column for each feature that is read.
    findings: list[Finding]


def read_reference(
    inputs: Inputs, profile: Profile, expression: Any, transform: Any, **layout: str
) -> Reference:
    """Find the model's genes in the references. Of several probes, the most variable is used."""
    # A gene that an earlier laboratory lacked may be here, under its symbol.
    genes = [gene or name for gene, name in zip(inputs.genes, inputs.symbols, strict=True)]
    inputs = replace(inputs, genes=genes)
    samples = inputs.load(expression, **layout)
    if len(samples.table) < FEWEST:
        raise ValueError(
            f"Adapting takes at least {FEWEST} reference samples, and {samples.source} has "
            f"{len(samples.table)}. A few dozen are better."
        )
    findings, pairs = list(samples.findings), inputs.match(samples)
    # Other ids are to be expected here.
    findings += [Finding(note) for note in samples.findings[len(findings) :]]
    if pairs.empty and inputs.genes:
        raise ValueError(
            f"None of the model's genes is in {samples.source}. The model's are named like "
            f"{listing(inputs.named.index, 3)}, and its own like "
            f"{listing(samples.table.columns, 3)}. Name them by symbol, or read it as a Cohort "
            "with `annotation=`."
        )
    name, table, counting = _on_log_scale(inputs, samples, pairs["feature"], expression, transform)
    if inputs.genes and len(table.dropna(how="all")) < FEWEST:
        raise ValueError(
            f"Fewer than {FEWEST} reference samples have values for the model's genes."
        )
    if preprocess.apparent_scale(table.to_numpy()) and np.nanmax(profile.means) < 100:
        raise ValueError(
            f"The values in {samples.source} are not logarithms, as the model's were. Give "
            "transform='log2' for intensities or TPM, or transform='log-cpm' for counts."
        )
    # As in grading, a gene may lack values, but not most of them.
    spreads = pd.Series(moments(table.to_numpy())[1], table.columns)[table.notna().mean() >= 0.5]
    pairs["spread"] = spreads.reindex(pairs["feature"]).to_numpy()
    best = pairs.dropna().sort_values("spread", kind="stable")
    chosen = dict(zip(best["gene"], best["feature"], strict=True))
    genes = [chosen.get(gene, "") for gene in inputs.genes]
    signature = [chosen[gene] for gene in inputs.signature if gene in chosen]
    local = Inputs(genes, inputs.symbols, signature, name, inputs.n_features, *counting)
    read = local.named.index
    return Reference(local, pd.DataFrame(table[read].to_numpy(), table.index, read), findings)


def _on_log_scale(
    inputs: Inputs, samples: Samples, features: pd.Series, expression: Any, transform: Any
) -> tuple[str, pd.DataFrame, tuple[list[str], np.ndarray, float]]:
    """Return the references' transform, their transformed features, and their library."""
    asked = None if transform in (None, "") else preprocess.transform_name(transform)
    if isinstance(expression, Cohort):
        if asked not in (None, expression.transform):
            raise ValueError(
                f"A Cohort is transformed already, and this one by '{expression.transform}'. Read "
                f"it with transform='{asked}', or give its values as a DataFrame."
            )
        counting = library(expression.library, expression.depths)
        return expression.transform, samples.numbers(features), counting
    name = asked or inputs.transform
    mend = "Say how to put them on a log scale; for values that are on one, transform='none'."
    table = samples.numbers(samples.table.columns if name == "log-cpm" else features)
    values = table.to_numpy()
    if (
        not asked
        and name != "none"
        and np.nanmax(values, initial=0) < 50
        and (values % 1 > 0).any()
    ):
        raise ValueError(
            f"The values in {samples.source} look like logarithms, and the model would apply "
            f"{name} to them. {mend}"
        )
    if name != "log-cpm":
        return name, preprocess.transform(table, name), library(None, None)
    if not asked and (share := inputs.library(samples)[1]) < 0.5:
        raise ValueError(
            f"The model takes counts per million, but the genes in {samples.source} held only "
            f"{share:.0%} of the reads in training. Give the counts of every gene. Or, for another "
            "assay, give its `transform`."
        )
    logs = log_cpm(samples, table)
    shares = (np.exp2(logs) - 1).sum()
    return name, logs[features.unique()], library(shares / shares.sum(), samples.depths)
