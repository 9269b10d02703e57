"""Credit, fraud and response scorecards by linear and mixed-integer programming."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Names are imported on first use, so that scoring loads no solver and no scikit-learn.
_HOMES = {
    "binning.editor": ["BinEditor"],
    "binning.optimal": ["OptimalBinner"],
    "binning.screening": ["IVSelector", "screen"],
    "binning.simple": ["ChiMergeBinner", "EqualSizeBinner", "EqualWidthBinner"],
    "card.bins_format": ["load_bins"],
    "evaluation.interactions": ["rank_interactions"],
    "card.characteristic": ["Characteristic"],
    "card.scale": ["Scale"],
    "card.scorecard": ["Scorecard"],
    "data.files": ["read_table"],
    "data.values": ["MISSING"],
    "errors": ["DataError", "DegenerateCardError", "InfeasibleError", "UnseenValueWarning"],
    "evaluation.comparison": ["compare"],
    "evaluation.experiments": ["rule_costs", "sweep"],
    "evaluation.validation": ["bootstrap_points", "validate"],
    "export.performance_plots": ["plot_frontier"],
    "card.policy": ["KnockOut", "Policy"],
    "evaluation.changes": ["check_rules", "diff"],
    "export.lifecycle_plots": ["plot_stability"],
    "export.reports": ["report"],
    "lifecycle.cutoffs": ["choose_cutoff"],
    "lifecycle.monitoring": [
        "attribute_shifts",
        "performance_by_period",
        "psi",
        "psi_threshold",
        "recalibrate",
        "stability",
    ],
    "lifecycle.rejects": ["infer_rejects"],
    "lifecycle.samples": ["define_outcome", "draw_sample", "exclude", "roll_rates"],
    "lifecycle.segments": ["find_segments", "fit_segments"],
    "lifecycle.survival": ["default_probability", "fit_survival"],
    "lifecycle.swaps": ["swap_set"],
    "evaluation.metrics": ["evaluate"],
    "fitting.baselines": ["LinearScorecard", "LogisticScorecard"],
    "fitting.config": ["load_config"],
    "fitting.lp_scorecard": ["LPScorecard"],
    "fitting.objectives": [
        "Divergence",
        "Hybrid",
        "Ladder",
        "Margin",
        "MaxError",
        "Misclassification",
    ],
}
_MODULES = ["datasets", "rules"]

if not TYPE_CHECKING:
    __all__ = sorted([*_MODULES, *(name for names in _HOMES.values() for name in names)])

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"lpscore.{name}")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"lpscore.{home}"), name)
        raise AttributeError(f"module 'lpscore' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
