"""INVENTED series matrices: random values and made-up text in GEO's format.

They follow third parties' descriptions of GSE5132, GSE4922 and GSE6008, and hold no real data.
"""

import gzip

import numpy as np
import pandas as pd

STAGES = ["1"] * 20 + ["1A", "1a", "I a", "I c", "1C"] * 3 + ["2C"] * 11
STAGES += ["3c", "3D", "3C", "3"] * 11 + ["4"] * 9 + ["N/A"] * 4
PATTERNS = [3, 4, 5] * 8 + [3, 4] * 3 + [4]
GRADES = ["1"] * 68 + ["2"] * 126 + ["3"] * 55


def write(path, values, fields):
    """Write samples x probes, with a !Sample_ line for each (name, cells) in `fields`."""
    lines = ['!Series_title\t"INVENTED for a test"']
    for name, cells in [("geo_accession", values.index), *fields]:
        lines.append("\t".join([f"!Sample_{name}", *(f'"{cell}"' for cell in cells)]))
    table = values.T.to_csv(sep="\t", index_label="ID_REF", lineterminator="\n")
    text = "\n".join([*lines, "!series_matrix_table_begin", table + "!series_matrix_table_end\n"])
    path.write_bytes(gzip.compress(text.encode()))


def noise(ids, prefix="probe", seed=0):
    values = np.random.default_rng(seed).normal(size=(len(ids), 30)).round(4)
    return pd.DataFrame(values, ids, [f"{prefix}_{number}" for number in range(30)])


def gse6008(folder, stages=STAGES, key="stage", change=lambda values: values):
    values = change(noise([f"GSM{number}" for number in range(len(stages))]) + 8)
    fields = [("characteristics_ch1", [f"{key}: {stage}" for stage in stages])]
    write(folder / "GSE6008_series_matrix.txt.gz", values, fields)
    return values


def gse5132(folder, corrected=True, change=lambda values: values):
    ids = [f"GSM{number}" for number in range(115759, 115791) if number != 115769]
    swapped = np.arange(31) % 2 == 0
    values = noise(ids) + np.linspace(-3, 3, 30)
    if not corrected:
        values[swapped] *= -1
    tumour = np.array([f"Gleason_Score:4+3 LCM_Gleason_Pattern:{one} Age:60" for one in PATTERNS])
    fields = [
        ("characteristics_ch1", np.where(swapped, "benign", tumour)),
        ("characteristics_ch2", np.where(swapped, tumour, "benign")),
    ]
    write(folder / "GSE5132-GPL3834_series_matrix.txt.gz", change(values), fields)
    return values


def gse4922(folder, grades=GRADES, lost=0):
    """Write both chips, the second in reverse order and short of `lost` tumours."""
    codes = [f"X{number}B08" for number in range(len(grades))]
    codes += [f"NUH.BT{number:03}" for number in range(40)]
    labels = pd.Series([*grades, *["2"] * 40], codes)
    chips = []
    for seed, (chip, platform) in enumerate([("A", "GPL96"), ("B", "GPL97")]):
        values = (noise(codes, chip, seed) + 6).rename(columns={f"{chip}_0": "AFFX-control"})
        values = values.iloc[lost:][::-1] if chip == "B" else values
        fields = [
            ("title", [f"{chip} {code}" for code in values.index]),
            ("characteristics_ch1", "Elston (NGS) histologic grade: " + labels[values.index]),
        ]
        ids = [f"GSM{seed + 1}{number:03}" for number in range(len(values))]
        write(folder / f"GSE4922-{platform}_series_matrix.txt.gz", values.set_axis(ids), fields)
        chips.append(values)
    return chips
