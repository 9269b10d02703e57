"""The sections that a project adds to the report."""

from typing import Any

import numpy as np
import pandas as pd

from lpscore.audit.evidence import Evidence
from lpscore.audit.groups import outcomes_by_group
from lpscore.card.column_bins import NumericBins
from lpscore.card.outputs import ACCEPT
from lpscore.card.policy import Policy
from lpscore.data.weights import each_weight
from lpscore.errors import listing
from lpscore.lifecycle.grades.rating import RatingGrades
from lpscore.project.outcomes import listed
from lpscore.project.project_file import Project
from lpscore.project.sampling import Drawn
from lpscore.reporting.sections import Section

FOUR_FIFTHS = 0.8  # The customary limit on an approval ratio.


def project_sections(
    project: Project,
    drawn: Drawn,
    evidence: Evidence,
    grades: RatingGrades | None,
    policy: Policy | None,
    digest: str,
) -> list[Section]:
    sections = [] if grades is None else [_grades(grades, drawn)]
    if policy is not None:
        sections += [
            _decisions(policy, drawn),
            _groups(project, policy, drawn, evidence.meaning),
        ]
    return [*sections, _data(project, drawn, digest)]


def _grades(grades: RatingGrades, drawn: Drawn) -> Section:
    section = Section("Grades").lead(grades.note)
    section.note(
        "Each p value tests a grade's bad rate in training against that of the grade above."
    )
    section.table(grades.summary(), decimals={"count": 0, "bads": 0})
    for name, rows in [*drawn.samples.items()][1:]:
        result = grades.backtest(*rows)
        section.heading(f"Backtest in {name}").note(result.note)
        section.table(table := result.summary(), table.alert, {"count": 0, "bads": 0})
        where = ["the whole book"] * bool(result.book["alert"])
        if alerts := int(result.table.alert.sum()):
            where.append(f"{alerts} of the {len(result.table)} grades")
        if where:
            section.headlines.append(f"In {name}, the PD is too low for {' and '.join(where)}.")
    return section


def _decisions(policy: Policy, drawn: Drawn) -> Section:
    section = Section("Policy").note("Each sample's decisions, by their cause.")
    if policy.knock_outs:
        section.table(pd.DataFrame({"knock-outs, in order": map(str, policy.knock_outs)}))
    for name, (X, y, weights) in drawn.samples.items():
        counts = each_weight(X, weights)
        rows = policy.decide(X).assign(count=counts, bads=counts * np.asarray(y == drawn.bad_label))
        table = rows.groupby(["decision", "decided_by"])[["count", "bads"]].sum()
        table.insert(1, "share", table["count"] / counts.sum())
        table["bad_rate"] = table.bads / table["count"]
        section.heading(name).table(table, decimals={"count": 0, "bads": 0})
    accepted = rows[rows.decision == ACCEPT][["count", "bads"]].sum()
    headline = f"In {name}, the policy accepts {accepted['count'] / counts.sum():.1%}"
    if accepted["count"]:
        headline += f", of whom {accepted['bads'] / accepted['count']:.1%} are bad"
    section.headlines.append(f"{headline}.")
    return section


def _groups(project: Project, policy: Policy, drawn: Drawn, meaning: str) -> Section:
    section, (name, rows) = Section("Groups"), [*drawn.samples.items()][-1]
    cutoff, columns = policy.cutoff, project.groups
    if columns:
        section.note(
            f"In {name}, if scores from {cutoff:g} are approved, and without the knock-outs. The "
            "approval ratio is against the group that is approved most often, of those with 2% "
            "of the rows, and has a 95% interval "
            f"from low to high. It is marked if all of that is under {FOUR_FIFTHS}."
        )
    for column in columns:
        group: Any = column
        if edges := project.fairness.bands.get(column):
            bins = NumericBins(name=column, edges=tuple(edges), missing=len(edges) + 1)
            group = np.array([*bins.labels(), "(not a number)"])[bins.assign(rows[0])]
        table = outcomes_by_group(policy.card, *rows, group=group, cutoff=cutoff, weights=meaning)
        decimals = {"count": 0, "mean_score": 0} | dict.fromkeys(
            ("approval_ratio", "low", "high"), 2
        )
        section.heading(column).table(table, is_low := table.high < FOUR_FIFTHS, decimals)
        if is_low.any():
            section.headlines.append(
                f"By {column}, the approval ratio is under {FOUR_FIFTHS} for "
                f"{listing(table.index[is_low])}."
            )
    return section


def _data(project: Project, drawn: Drawn, digest: str) -> Section:
    data, split = project.data, project.split
    facts = {
        "file": project.data_path.name,
        "its SHA-256": digest,
        "outcome": data.target,
        "bad": listed(data.bad) or drawn.bad_label,
        "good": data.good,
        "left out": data.left_out,
        "weight": data.weight,
        "columns dropped": data.drop,
        "date": split.date,
        "since": split.since,
        "out of time from": split.out_of_time_from,
        "before": split.before,
        "share held out": split.hold_out,
    }
    facts |= {
        f"exclusion: {rule.name}": f"{rule.column} {rule.comparison} {_joined(rule.value)}"
        for rule in project.exclusions
    }
    texts = {name: text for name, value in facts.items() if (text := _joined(value))}
    section = Section("The data").table(pd.Series(texts).to_frame(""))
    if len(drawn.account):
        section.heading("Rows left out").note(
            "A row that several causes match is removed by the first."
        )
        section.table(drawn.account.rename_axis("cause"))
    return section


def _joined(values: object) -> str:
    return "; ".join(str(getattr(value, "value", value)) for value in listed(values))
