"""The report's last sections: how the card was made, and what the solver proved."""

import re
from typing import Any

import pandas as pd

from lpscore import __version__
from lpscore.card.scorecard import Scorecard
from lpscore.reporting.sections import Section

_COVERED = {
    "these bins": "all cards on the bins that the fit made",
    "the chosen columns": "only cards on the columns that the fit chose. That choice is not proven",
    "its own attributes": "only cards with this card's attributes. Their choice is not proven",
}


def _in_words(name: str, text: str) -> str:
    """An entry of a card's history, without Python's None."""
    if text == "None":
        return "not rounded" if name == "step" else "default"
    return re.sub(r"(?<=[=(\[ ])None(?=[,)\]}])", "unset", text)


def note_edits(section: Section, card: Scorecard) -> None:
    """In a summary."""
    if card.history.get("edits"):
        section.lead("The card was changed after its fit, as listed under How it was made.")


def how_it_was_made(card: Scorecard) -> Section:
    history, section = card.history, Section("How it was made")
    made = "No fit is on record."
    if "estimator" in history:
        made = f"Fitted by {history['estimator']} in lpscore {history.get('version')}."
    section.lead(f"{made} Reported by lpscore {__version__}.")
    if history.get("inferred"):
        section.lead(f"{history['inferred']} The card's counts include them.")
    if history.get("workbench"):
        section.heading("Edits in the workbench").table(pd.DataFrame(history["workbench"]))
    if history.get("edits"):
        section.heading("Changes since the fit").table(pd.DataFrame({"": history["edits"]}))
    for key, title in (
        ("left_out", "Left out"),
        ("data", "Training data"),
        ("settings", "Settings"),
    ):
        if history.get(key):
            texts = {name: _in_words(name, str(value)) for name, value in history[key].items()}
            section.heading(title).table(pd.Series(texts).to_frame(""))
    return section


def _proof(result: dict[str, Any]) -> str:
    stops = {
        "time_limit": " The search ran out of time.",
        "interrupted": " The search was stopped.",
    }
    ending = stops.get(str(result.get("status")), "")
    if result.get("bound") is None:
        return f"Nothing is proven about how near the points are to the best.{ending}"
    # Before fits recorded this, every bound covered all cards on the fit's bins.
    covers = str(result.get("covers", "these bins"))
    nearness = (
        "the best"
        if result.get("status") == "optimal"
        else f"within {result.get('gap')} of the best"
    )
    return (
        f"The points are proven to be {nearness} that obey the rules.{ending} The proof covers "
        f"{_COVERED.get(covers, covers)}."
    )


def rules_and_solver(card: Scorecard) -> Section:
    """It is empty for a card that no solver made."""
    history, section = card.history, Section("Rules and solver")
    for label, fit in history.get("segments", {"": history}).items():
        if label and (fit.get("result") or fit.get("rules")):
            section.heading(f"Segment {label}")
        if result := fit.get("result"):
            section.lead(_proof(result))
            figures = {name: result.get(name) for name in ("objective", "bound")}
            section.table(
                pd.DataFrame([figures]).dropna(axis="columns"), decimals=dict.fromkeys(figures, 2)
            )
        if fit.get("rules"):
            section.lead("Each of these rules was checked on the fitted points, and held.")
            words = {True: "yes", False: "no", None: "unknown"}
            rows = [own | {"binds": words[own.get("binds")]} for own in fit["rules"]]
            section.table(pd.DataFrame(rows).infer_objects())
    if section.items:
        section.note(
            "The objective is the error on the training rows plus the penalties, and no card that "
            "the proof covers goes under the bound. A rule's slack is the room that is left under "
            "it. It binds if it cost something or changed the bins; where that is unknown, "
            "rule_costs can tell. Its shadow price is what the objective would gain if it gave one "
            "point."
        )
        if history.get("edits"):
            section.lead(
                "This section describes the fit, and not the changes that were made since."
            )
    return section
