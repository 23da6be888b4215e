"""Setting one measurement against the ledger. `finish` does this for each cell that it names."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd

from memfront.core import formatting
from memfront.core.errors import InputError, unknown
from memfront.core.stats import Estimate
from memfront.report import ledger, results
from memfront.report.outputs import FLOAT_FORMAT
from memfront.report.running import current

Measured = float | bool | Estimate

REPLICATION = "Another sample than the paper's: the interval is where its figure should lie."
AT_FLOOR = "It does not measurably beat its blind control here, so this decides nothing."


def _listed(claim_id: str) -> ledger.Claim:
    own = current().listed
    if claim_id not in own:
        raise unknown(f"claim of {current().notebook}", claim_id, own)
    return own[claim_id]


def _estimate(measured: Measured, low: float | None, high: float | None) -> Estimate:
    if isinstance(measured, tuple):
        return Estimate(*map(float, measured))
    return Estimate(*(math.nan if x is None else float(x) for x in (measured, low, high)))


def _rounded(value: Any) -> Any:
    return float(FLOAT_FORMAT % value) if isinstance(value, float) else value


def _numbers(estimate: Estimate) -> dict[str, float]:
    return dict(zip(("measured", "low", "high"), map(_rounded, estimate), strict=True))


def _evidence(name: str | None) -> str:
    return f"{current().notebook}.html#{name}" if name else ""


def claim(
    id: str,
    measured: Measured,
    low: float | None = None,
    high: float | None = None,
    *,
    own_setup: bool = True,
    basis: str = "computed",
    note: str = "",
    evidence: str | None = None,
    replication: bool = False,
    model: str = "",
    placebo: float = math.nan,
    lead: Estimate | None = None,
) -> None:
    """Judge a measurement against the claim `id`, whose row in the ledger names no table.

    `measured` is a number, with `low` and `high` as its 95% interval, or a yes or no, or an
    `Estimate`. `own_setup` is false with another model or sample than the paper's; the interval
    then decides. `replication` is for a published figure that is itself a sample, like ours. The
    interval then says where that figure should lie if the two samples agree. `basis` is "computed"
    or "recorded". `evidence` names the table or figure where the report's link will land.

    A claim about a language model names the `model`, and is made once for each. The first is the
    ledger's verdict. `lead` is the model's accuracy less a guesser's, and the claim is judged only
    if its interval lies above zero. `placebo` is the guesser's own figure, which is only shown.
    """
    listed = replace(_listed(id), judged_by="value" if own_setup else "interval", note=note)
    facts = about(basis, evidence, model, placebo)
    judge(listed, _estimate(measured, low, high), facts, lead, replication)


def judge(
    listed: ledger.Claim,
    measured: Estimate,
    facts: dict[str, Any],
    lead: Estimate | None = None,
    replication: bool = False,
) -> None:
    """Enter the verdict on a claim, with the `facts` of its measurement."""
    verdict, note = listed.verdict(measured, lead), listed.note
    if ledger.at_floor(lead):
        note = f"{AT_FLOOR} {note}".strip()
    elif replication:
        verdict, note = listed.agreement(measured), note or REPLICATION
    if not note and verdict not in ledger.HOLDING:
        note = _reason(listed, measured, verdict)
    _enter(listed.id, _numbers(measured) | {"verdict": verdict, "note": note} | facts)


def about(basis: str, evidence: str | None, model: str, placebo: float) -> dict[str, Any]:
    """What is stored beside a number."""
    if basis not in ("computed", "recorded"):
        raise unknown("basis", basis, ["computed", "recorded"])
    facts: dict[str, Any] = {"basis": basis, "evidence": _evidence(evidence)}
    if model:
        facts["model"] = model
    if not math.isnan(placebo):
        facts["placebo"] = _rounded(float(placebo))
    return facts


def _enter(id: str, facts: dict[str, Any]) -> None:
    running = current()
    if "model" in facts:
        rows = running.replications.setdefault(id, {})
        rows[facts["model"], facts["basis"]] = facts
        facts = next(iter(rows.values()))
    running.claims[id] = facts


def verdicts(id: str) -> dict[str, str]:
    """Each model's verdict on the claim `id`, once `claim` has been called for each."""
    rows = current().replications.get(_listed(id).id, {}).values()
    return {row["model"]: row["verdict"] for row in reversed(rows)}


def _reason(listed: ledger.Claim, measured: Estimate, verdict: str) -> str:
    wanted = ledger.stated(listed.relation, listed.published, listed.published_high, listed.unit)
    wanted += f" (tolerance {formatting.cell(listed.tolerance)})" if listed.tolerance else ""
    if verdict == "contradicted":
        value = ledger.stated("eq", measured.value, unit=listed.unit)
        return f"Measured {value}, where the paper has {wanted}."
    if math.isnan(measured.low):
        return "This is not the paper's set-up, and there is no interval to decide by."
    if listed.problems and verdict == "inconclusive":
        return (
            f"The paper's figure comes from {listed.problems} problems, and the difference between "
            "its sample and ours could be chance."
        )
    does = "excludes" if verdict == "differs" else "neither confirms nor excludes"
    return f"This is not the paper's set-up, and the interval {does} its {wanted}."


def not_run(id: str, needs: str, model: str = "") -> None:
    """Record that the claim `id` was not measured, or not on one `model`, and what it `needs`."""
    _enter(_listed(id).id, results.unmeasured(needs) | ({"model": model} if model else {}))


def finding(
    id: str,
    statement: str,
    measured: Measured,
    low: float | None = None,
    high: float | None = None,
    *,
    basis: str = "computed",
    headline: bool = False,
    note: str = "",
    evidence: str | None = None,
    model: str = "",
    placebo: float = math.nan,
    unit: str = "",
) -> None:
    """Record a result of our own. Findings are listed apart from the papers' claims.

    `unit` is "share", "points" for a difference of shares, or nothing. See `claim` for the rest.
    """
    if unit not in ledger.UNITS:
        raise unknown("unit", unit, ledger.UNITS[1:])
    facts = {"headline": headline, "note": note, "unit": unit}
    facts |= about(basis, evidence, model, placebo)
    numbers = _numbers(_estimate(measured, low, high))
    current().findings[id] = {"statement": statement} | numbers | facts


def tradeoff(frame: pd.DataFrame, title: str, xlabel: str, ylabel: str, log: bool = False) -> None:
    """Give the summary this paper's panel, with its `title` and the labels of its axes.

    `frame` has the columns series, memory and accuracy, and may have low and high. Where `memory`
    holds words and not numbers, the panel has a dot for each. `log` puts memory on a log scale.
    """
    if missing := {"series", "memory", "accuracy"} - set(frame.columns):
        raise InputError(f"a trade-off needs the columns {', '.join(sorted(missing))}")
    points = frame.filter(["series", "memory", "accuracy", "low", "high"]).map(_rounded)
    labels = {"title": title, "xlabel": xlabel, "ylabel": ylabel, "log": log}
    current().tradeoff = labels | {"points": points.to_dict("list")}
