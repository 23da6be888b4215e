"""Setting a notebook's measurements against the ledger, and storing them."""

import math
from typing import Any

import pandas as pd

from memfront.core import files, formatting
from memfront.core.errors import InputError, RunError, unknown
from memfront.core.stats import Estimate
from memfront.report import closing, ledger, results
from memfront.report.outputs import FLOAT_FORMAT
from memfront.report.running import current

Measured = float | bool | Estimate

REPLICATION = "Another sample than the paper's: the interval is where its figure should lie."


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


def _check_evidence() -> None:
    running = current()
    layout = running.layout
    for id, facts in (running.claims | running.findings).items():
        name = facts.get("evidence", "").partition("#")[2]
        saved = [folder / f"{name}.csv" for folder in (layout.results, layout.timings)]
        if name and not any(path.exists() for path in [*saved, layout.figures / f"{name}.png"]):
            raise RunError(f"the evidence for {id} is {name!r}, but no table or figure is so named")


def claim(
    id: str,
    measured: Measured,
    low: float | None = None,
    high: float | None = None,
    *,
    own_setup: bool = True,
    basis: str = "computed",
    by_construction: bool = False,
    inconclusive: str | None = None,
    note: str = "",
    evidence: str | None = None,
    replication: bool = False,
    model: str = "",
    placebo: float = math.nan,
    lead: Estimate | None = None,
    row: int | None = None,
    replies: str = "",
) -> None:
    """Judge a measurement against the ledger's claim `id`.

    `own_setup` is false with another model or sample than the paper's; the interval then decides.
    `by_construction` marks a claim that could not have come out otherwise. It is still checked.
    `inconclusive` gives a reason why no verdict can be drawn, such as accuracy at the floor.
    `evidence` names the table or figure that decides it, where the report's link will land.
    `replication` is for a published figure that is itself a sample, like ours. The interval then
    says where that figure should lie if the two samples agree. `row` is the place, from 0, of the
    evidence's row that holds the measurement. `replies` is the address of an attached page that
    shows the replies behind it.

    A claim about a language model names the `model`, and is made once for each. The first is the
    ledger's verdict. `placebo` is the same measure for a stand-in without the ability at issue, and
    `lead` is the model's score on the task itself less the stand-in's. Such a claim holds or fails
    only if the lead is clear of zero, and a gain or loss holds only if it is not the placebo's too.
    """
    if basis not in ("computed", "recorded"):
        raise unknown("basis", basis, ["computed", "recorded"])
    listed, estimate = _listed(id), _estimate(measured, low, high)
    verdict = listed.verdict(estimate, own_setup or by_construction)
    if replication:
        verdict, note = listed.agreement(estimate), note or REPLICATION
    if inconclusive := inconclusive or _unearned(listed, estimate, verdict, placebo, lead):
        verdict, note = "inconclusive", f"{inconclusive} {note}".strip()
    elif by_construction and verdict == "reproduced":
        verdict = "by_construction"
    if not note and verdict not in ledger.HOLDING:
        note = _reason(listed, estimate, verdict)
    facts = {"verdict": verdict, "basis": basis, "note": note, "evidence": _evidence(evidence)}
    _enter(id, _numbers(estimate) | facts | _about(model, placebo, row, replies))


def _unearned(
    listed: ledger.Claim, measured: Estimate, verdict: str, placebo: float, lead: Estimate | None
) -> str:
    if lead is not None and not lead.low > 0:
        return "The model is not told apart from the placebo on this task."
    is_change = listed.side(0) != 0
    if verdict in ledger.HOLDING and is_change and measured.low <= placebo <= measured.high:
        return "The placebo's figure lies inside our interval."
    return ""


def _about(
    model: str, placebo: float = math.nan, row: int | None = None, replies: str = ""
) -> dict[str, Any]:
    given = {
        "model": model or None,
        "replies": replies or None,
        "row": None if row is None else int(row),
    }
    given["placebo"] = None if math.isnan(placebo) else _rounded(float(placebo))
    return {name: value for name, value in given.items() if value is not None}


def _enter(id: str, facts: dict[str, Any]) -> None:
    running = current()
    if "model" in facts:
        rows = running.replications.setdefault(id, {})
        rows[facts["model"], facts["basis"]] = facts
        facts = next(iter(rows.values()))
    running.claims[id] = facts


def verdicts(id: str) -> dict[str, str]:
    """Each model's verdict on a claim of this notebook, for a claim that is about several."""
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
    does = "excludes" if verdict == "differs" else "neither confirms nor excludes"
    return f"This is not the paper's set-up, and the interval {does} its {wanted}."


def not_run(id: str, needs: str, model: str = "") -> None:
    """Record that a claim was not measured, or not on one model, and what that would need."""
    _enter(_listed(id).id, results.unmeasured(needs) | _about(model))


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
    row: int | None = None,
    replies: str = "",
) -> None:
    """Record a result of our own. Findings are listed apart from the papers' claims.

    `unit` is "share", "points" for a difference of shares, or nothing. See `claim` for the rest.
    """
    if unit not in ledger.UNITS:
        raise unknown("unit", unit, ledger.UNITS[1:])
    facts = {"basis": basis, "headline": headline, "note": note, "evidence": _evidence(evidence)}
    facts |= _about(model, placebo, row, replies) | ({"unit": unit} if unit else {})
    numbers = _numbers(_estimate(measured, low, high))
    current().findings[id] = {"statement": statement} | numbers | facts


def tradeoff(frame: pd.DataFrame, title: str, xlabel: str, ylabel: str, log: bool = False) -> None:
    """Give the summary this paper's curve: columns series, memory, accuracy, maybe low and high."""
    if missing := {"series", "memory", "accuracy"} - set(frame.columns):
        raise InputError(f"a trade-off needs the columns {', '.join(sorted(missing))}")
    points = frame.filter(["series", "memory", "accuracy", "low", "high"]).map(_rounded)
    labels = {"title": title, "xlabel": xlabel, "ylabel": ylabel, "log": log}
    current().tradeoff = labels | {"points": points.to_dict("list")}


def finish() -> None:
    """Store this notebook's measurements, show its claims and findings, and link to the next."""
    running = current()
    if running.order and running.order.mixed:
        closing.refuse(running.order.mixed)
        return
    if missed := [id for id in running.listed if id not in running.claims]:
        raise RunError(f"{running.notebook} did not measure its claims {', '.join(missed)}")
    _check_evidence()
    stored = {
        "format_version": results.FORMAT_VERSION,
        "profile": running.profile.name,
        "claims": running.claims,
        "findings": running.findings,
        "key_figure": running.key_figure,
        "tradeoff": running.tradeoff,
    }
    if running.replications:
        stored["replications"] = {id: [*rows.values()] for id, rows in running.replications.items()}
    files.write_json(running.layout.measurements / f"{running.notebook}.json", stored)
    closing.show({running.notebook: stored})
