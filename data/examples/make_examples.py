"""Write the simulated example files that lie beside this script. No value is a patient's.

Each tumour has a hidden aggressiveness. The pathologist's grade, the genes and the time to relapse
all follow it, each with noise of its own. Laboratories differ in a gene's level and spread.
"""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
SIZES = {"training": 150, "second_lab": 70, "third_lab": 60, "new_tumours": 30}
N_PROGRAMMES = 5  # Sets of genes that vary together, whatever the grade.


def invent_genes(generator: np.random.Generator) -> pd.DataFrame:
    """Give each symbol a level, a spread, a programme and a correlation with aggressiveness."""
    genes = pd.read_csv(HERE / "genes.csv", index_col="symbol")
    n_genes = len(genes)
    strength = np.geomspace(0.65, 0.03, n_genes) * generator.uniform(0.6, 1.1, n_genes)
    genes["correlation"] = genes["direction"] * strength
    genes["level"] = generator.uniform(4, 9, n_genes)
    genes["spread"] = generator.lognormal(-0.3, 0.25, n_genes)
    genes["programme"] = generator.integers(N_PROGRAMMES, size=n_genes)
    return genes


def measure(
    aggressiveness: pd.Series, genes: pd.DataFrame, generator: np.random.Generator
) -> pd.DataFrame:
    """Return one laboratory's log2 expression, with genes in rows."""
    n_genes, n_tumours = len(genes), len(aggressiveness)
    programmes = generator.standard_normal((n_tumours, N_PROGRAMMES))[:, genes["programme"]]
    noise = 0.5 * programmes + np.sqrt(0.75) * generator.standard_normal((n_tumours, n_genes))
    correlation = genes["correlation"].to_numpy()
    scores = np.outer(aggressiveness, correlation) + noise * np.sqrt(1 - correlation**2)
    level = genes["level"].to_numpy() + generator.normal(0, 0.7, n_genes)
    spread = genes["spread"].to_numpy() * generator.lognormal(0, 0.15, n_genes)
    return pd.DataFrame(level + spread * scores, aggressiveness.index, genes.index).T.sort_index()


def describe(aggressiveness: pd.Series, generator: np.random.Generator) -> pd.DataFrame:
    """Return the sheet: the grade, the age, and the years until relapse or the last visit."""
    n_tumours = len(aggressiveness)
    as_seen = aggressiveness + generator.normal(0, 0.55, n_tumours)
    relapse = generator.exponential(12 * np.exp(-0.7 * aggressiveness))
    last_visit = generator.uniform(4, 12, n_tumours)
    columns = {
        "grade": 1 + np.digitize(as_seen, [-0.8, 0.5]),
        "age": generator.integers(35, 85, n_tumours),
        "years": np.minimum(relapse, last_visit).round(2),
        "relapse": (relapse < last_visit).astype(int),
    }
    return pd.DataFrame(columns, aggressiveness.index)


def write(folder: Path) -> None:
    """Write each laboratory's matrix and, but for the new tumours, its sheet."""
    generator = np.random.default_rng(0)
    genes = invent_genes(generator)
    first = 1
    for name, size in SIZES.items():
        ids = pd.Index([f"simulated_{n:03}" for n in range(first, first + size)], name="sample")
        first += size
        aggressiveness = pd.Series(generator.standard_normal(size), ids)
        values = measure(aggressiveness, genes, generator)
        values.to_csv(folder / f"{name}.csv", float_format="%.2f", lineterminator="\n")
        if name != "new_tumours":
            sheet = describe(aggressiveness, generator)
            sheet.to_csv(folder / f"{name}_samples.csv", lineterminator="\n")


if __name__ == "__main__":
    write(HERE)
