"""Shifts as users bring them: mixed and irrelevant columns, empty cells, and new proportions.

The data folder holds `raw/SUITE/FAMILY/DOMAIN.csv.gz`, each with a column `label`. A method is
scored on the target rows that it is given.
"""

from pathlib import Path

import pandas as pd

SUITES = {
    "tables": {
        "adult": ["us>latin_america", "us>asia"],
        "cardiotocography": ["y1996>y1995", "y1996>y1997_98"],
        "defects_promise": ["ant>poi", "xalan>ant"],
        "electricity": ["period1>period2", "period3>period4"],
        "forest_types": ["training>testing", "testing>training"],
        "hpc_jobs": ["protocol_j>protocol_o", "protocol_m>protocol_n"],
        "intensive_care": ["respiratory>heart_copd", "early>late"],
        "nhanes_diabetes": ["c2009_10>c2011_12", "c2011_12>c2009_10"],
        "pancreas_cells": ["xin>wang", "wang>xin"],
        "student": ["gp>ms", "ms>gp"],
        "weight_lifting": ["subject1>subject2", "subject3>subject4"],
        "wifi_floor": ["phone13>phone14", "phone14>later_phones"],
        "wilms": ["trial3>trial4", "trial4>trial3"],
        "wilt": ["training>testing", "testing>training"],
    },
    "cells": {
        "hipc": ["stanford>ftv", "ftv>stanford"],
        "pbmc": ["3pv1>5p", "5p>3pv2"],
    },
}


def read(data: Path, suite: str, family: str, domain: str, n_rows: int, seed: int) -> pd.DataFrame:
    """The first `n_rows` of a shuffled domain, with every cell as text."""
    cells = pd.read_csv(
        data / "raw" / suite / family / f"{domain}.csv.gz", dtype=str, na_filter=False
    )
    return cells.sample(frac=1, random_state=seed).head(n_rows).reset_index(drop=True)
