"""What a card remembers of its fit. It holds no applicant's row."""

import hashlib
import json
from dataclasses import fields
from typing import Any

import numpy as np

from lpscore import __version__
from lpscore.card.scorecard import Scorecard
from lpscore.estimators.binned_sample import BinnedSample
from lpscore.model.constraints import checked_rules


def fit_record(model: Any, binned: BinnedSample) -> str:
    """The history of a fitted estimator's card, as JSON."""
    sample = binned.sample
    data = {
        "rows": sample.rows,
        "weight": float(f"{np.dot(sample.factors, (sample.goods, sample.bads)):.10g}"),
        "bads": float(f"{sample.factors[1] * sample.bads:.10g}"),
        "fingerprint": _fingerprint(binned),
    }
    if sample.factors != (1, 1):
        data |= {"effective_goods": round(sample.goods, 1), "effective_bads": round(sample.bads, 1)}
    columns = (own for own in binned.binning.columns if own.name not in model.dropped_)
    if found := {own.name: list(own.found_codes) for own in columns if own.found_codes}:
        data["found_codes"] = found
    record = {
        "version": __version__,
        "estimator": type(model).__name__,
        "settings": settings_of(model),
        "data": data,
        "left_out": model.dropped_,
    }
    if (result := getattr(model, "result_", None)) is not None:
        record["result"] = {
            "status": result.status,
            "objective": result.objective,
            "bound": result.bound,
            "covers": result.covers,
            "gap": None if result.gap is None else f"{result.gap:.3%}",
        }
        worded = {str(rule): rule.in_full for rule in checked_rules(model.rules)}
        table = result.rules.rename(index=worded).replace(np.inf, np.nan).reset_index(names="rule")
        record["rules"] = json.loads(table.to_json(orient="records")) if len(table) else []
    return json.dumps(record)


def settings_of(model: Any) -> dict[str, str]:
    listed = sorted(model.get_params(deep=False).items())
    return {name: _text(value) for name, value in listed if name not in ("rules", "verbose")}


def changed_settings(estimator: Any) -> dict[str, Any]:
    """Those that differ from the defaults."""
    defaults, own = type(estimator)().get_params(deep=False), estimator.get_params(deep=False)
    return {name: value for name, value in own.items() if repr(value) != repr(defaults[name])}


def fields_of(item: Any) -> dict[str, Any]:
    """What a dataclass, such as an objective, was made from."""
    return {own.name: getattr(item, own.name) for own in fields(item) if own.init}


def _text(value: Any) -> str:
    """A setting in words that do not change from run to run."""
    if isinstance(value, Scorecard):
        return f"a card of {value.n_attributes} attributes"
    if not hasattr(value, "get_params"):
        return type(value).__name__ if hasattr(value, "actualSolve") else str(value)
    changed = changed_settings(value)
    arguments = ", ".join(f"{name}={own!r}" for name, own in changed.items())
    return f"{type(value).__name__}({arguments})"


def _fingerprint(binned: BinnedSample) -> str:
    """A hash of the bins, their counts and the first rows, whatever the rows' order."""
    first = binned.design.first
    counts = [(c.bins, c.goods.tolist(), c.bads.tolist()) for c in binned.binning.columns]
    digest = hashlib.sha256(repr((counts, first.first_bad)).encode())
    for array in (first.packs, first.weights):
        digest.update(array.data)
    return digest.hexdigest()[:16]
