"""An outcome from 0 to 1, such as the share of a loan that is lost."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lpscore.arrays import Floats
from lpscore.data.columns import as_numbers
from lpscore.data.frames import NEEDS_MEMORY, Table, is_dask
from lpscore.data.sample import read_rows
from lpscore.data.weights import Weights
from lpscore.errors import DataError


def read_shares(
    X: Table, y: Any, sample_weight: Any, meaning: str
) -> tuple[pd.DataFrame, Floats, Weights]:
    """The rows that carry weight, with their shares and weights."""
    if is_dask(X):
        raise DataError(NEEDS_MEMORY)
    frame, outcome, weights, _ = read_rows(X, y, sample_weight, meaning)
    shares, name = as_numbers(outcome).astype(float), f"The outcome {outcome.name!r}"
    if count := int(np.isnan(shares).sum()):
        raise DataError(f"{name} is missing (NaN) in {count:,} of its rows. Drop those or fill it.")
    under, over = int((shares < 0).sum()), int((shares > 1).sum())
    if under or over:
        raise DataError(
            f"{name} must be a share from 0 to 1, but {under:,} of its values are under 0 and "
            f"{over:,} are over 1. They run from {shares.min():g} to {shares.max():g}. Clip them, "
            "or divide percentages by 100."
        )
    return frame, shares, weights or Weights(np.ones(len(frame)))


def as_goods_and_bads(
    frame: pd.DataFrame, shares: Floats, weights: Weights, dispersion: float = 1
) -> tuple[pd.DataFrame, Floats, Weights]:
    """A share is a bad of that weight, and a good of the rest."""
    parts = np.append(1 - shares, shares)
    kept = np.flatnonzero(parts)
    split = weights[kept % len(shares)].shared(parts[kept])
    assert split.copies is not None
    split = replace(split, copies=split.copies / dispersion, worth=1 / dispersion)
    rows = pd.concat([frame[shares < 1], frame[shares > 0]], ignore_index=True)
    return rows, kept // len(shares), split
