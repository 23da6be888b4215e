"""The papers' claims, and the rule that turns a measurement into a verdict."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from memfront.core import paths
from memfront.core.errors import unknown
from memfront.core.formatting import cell
from memfront.core.readers import Row, read_rows
from memfront.core.stats import Estimate, Z, rounded

VERDICTS = (
    "reproduced",
    "consistent",
    "by_construction",
    "inconclusive",
    "differs",
    "contradicted",
    "not_run",
)
OWN = "own"  # in place of a paper, for what a reader has added
HOLDING = VERDICTS[:3]
FAILING = ("differs", "contradicted")
OUTCOMES = {
    "holds": HOLDING,
    "fails": FAILING,
    "undecided": ("inconclusive",),
    "not run": ("not_run",),
}
OUTCOME_OF = {verdict: name for name, verdicts in OUTCOMES.items() for verdict in verdicts}
RELATIONS = {"eq": "", "ge": "≥ ", "le": "≤ ", "gt": "> ", "lt": "< ", "between": "from "}
KINDS = {
    "experiment": "something that the paper measured or concluded",
    "table_cell": "one cell of a table in the paper",
    "arithmetic": "a calculation on the paper's own numbers",
    "our_reading": "a statement of ours about the paper's protocol",
}
# What `data/results/claims.csv` holds after its first twelve columns. A measurement gives the
# evidence, as `<notebook>.html#<name of a table or figure>`; the ledger gives the rest.
ADDED_COLUMNS = ("relation", "published_high", "tolerance", "source", "kind", "evidence")
JUDGED_BY = {
    "value": "With the paper's own set-up, the value decides.",
    "construction": "As `value`, for what could not have come out otherwise.",
    "sample": "As `value` with the paper's seed. With another, the two samples must agree.",
    "interval": "With another model or sample, the whole interval must agree, or none of it.",
    "reach": "The interval must exclude zero and reach the paper's range, or fall short of it.",
    "refutation": "As `interval`, for a claim that a run can refute but never confirm.",
    "nothing": "The number is given for what it is worth, and the note says why it cannot decide.",
}
UNITS = ("", "share", "points")  # points are hundredths of a difference between two shares


def in_unit(value: float, unit: str = "") -> str:
    """A number without the word "points", which may stand once after several."""
    if not unit or math.isnan(value):
        return cell(value)
    shown = rounded(100 * value, "+.1f" if unit == "points" else ".1f")
    return shown.removesuffix(".0") + "%" * (unit == "share")


def stated(
    relation: str, published: float, published_high: float = math.nan, unit: str = ""
) -> str:
    """The paper's figure as a reader sees it: `0.69`, `≤ 15%` or `+5 to +15 points`."""
    low, high = in_unit(published, unit), in_unit(published_high, unit)
    shown = f"{low} to {high}" if relation == "between" else RELATIONS[relation] + low
    return shown + " points" * (unit == "points")


@dataclass(frozen=True)
class Cell:
    """Where a measurement lies: in this `column` of the row of a saved `table` that `where` picks.

    `where` is a pandas query, and may be empty if the table has one row, or one for each model.
    """

    table: str = ""
    where: str = ""
    column: str = ""


@dataclass(frozen=True)
class Claim:
    """A statement of a paper. A range runs from `published` to `published_high`.

    `floor` names the column that holds the model's lead over a guesser, on the arm that the claim
    needs. `problems` is the size of the paper's sample, where that is only 10 or 20. Without a
    cell, the `note` says what a measurement would need.
    """

    id: str
    paper: str
    notebook: str
    group: str
    statement: str
    relation: str
    published: float
    tolerance: float
    headline: bool
    source: str
    kind: str = "experiment"
    published_high: float = math.nan
    unit: str = ""
    cell: Cell = Cell()
    judged_by: str = "value"
    floor: str = ""
    problems: int = 0
    note: str = ""

    def side(self, value: float) -> int:
        """0 if `value` agrees with the paper, else -1 if it is too low and 1 if too high."""
        top = self.published_high if self.relation == "between" else self.published
        below, above = self.published - value, value - top
        if self.relation == "gt":
            return -int(below >= self.tolerance)
        if self.relation == "lt":
            return int(above >= self.tolerance)
        slack = self.tolerance + 1e-12 * max(1.0, abs(top))  # for decimals typed into the ledger
        too_low, too_high = below > slack, above > slack
        return int(too_high and self.relation != "ge") - int(too_low and self.relation != "le")

    def verdict(self, measured: Estimate, lead: Estimate | None = None) -> str:
        """The verdict by this claim's rule. `lead` is the model's accuracy less a guesser's."""
        if math.isnan(measured.value) or self.judged_by == "nothing" or at_floor(lead):
            return "inconclusive"
        if self.judged_by in ("value", "construction", "sample"):
            holds = "by_construction" if self.judged_by == "construction" else "reproduced"
            return "contradicted" if self.side(measured.value) else holds
        if math.isnan(measured.low) or math.isnan(measured.high):
            return "inconclusive"
        low, high = self.side(measured.low), self.side(measured.high)
        if self.judged_by == "reach":
            if low == high == self.side(0):
                return "differs"
            return "consistent" if measured.excludes_zero else "inconclusive"
        if low == high == 0:
            return "inconclusive" if self.judged_by == "refutation" else "consistent"
        apart = self.agreement(self._with_their_error(measured)) == "differs"
        return "differs" if apart else "inconclusive"

    def _with_their_error(self, measured: Estimate) -> Estimate:
        """Sample against sample. Theirs has the error of two independent accuracies of 50%."""
        theirs = Z * math.sqrt(0.5 / self.problems) if self.problems else 0.0
        value, low, high = measured
        below, above = math.hypot(value - low, theirs), math.hypot(high - value, theirs)
        return Estimate(value, value - below, value + above) if theirs else measured

    def agreement(self, expected: Estimate) -> str:
        """For a figure that is itself a sample: does it lie where our own sample expects it?"""
        if math.isnan(expected.low) or math.isnan(expected.high):
            return "inconclusive"
        return "differs" if self.side(expected.low) * self.side(expected.high) > 0 else "consistent"


def at_floor(lead: Estimate | None) -> bool:
    """Whether a model is not measurably better than a guesser."""
    return lead is not None and not lead.low > 0


@dataclass(frozen=True)
class Finding:
    """A result of our own, from `data/findings.csv`."""

    id: str
    notebook: str
    statement: str
    headline: bool
    unit: str
    cell: Cell
    note: str


def _cell(row: Row) -> Cell:
    cell = Cell(*(row.text(name, "") for name in Cell.__annotations__))
    if bool(cell.table) != bool(cell.column):
        raise row.error("a measurement needs both its table and its column")
    return cell


def _number(row: Row, name: str, default: str | None = None) -> float:
    text = row.text(name, default)
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise row.error(f"{name} must be a number, not {text!r}")
    return value


def _claim(row: Row) -> Claim:
    if (relation := row.text("relation")) not in RELATIONS:
        raise row.error(unknown("relation", relation, RELATIONS).cause)
    if (kind := row.text("kind", "experiment")) not in KINDS:
        raise row.error(unknown("kind", kind, KINDS).cause)
    if (unit := row.text("unit", "")) not in UNITS:
        raise row.error(unknown("unit", unit, UNITS[1:]).cause)
    if (judged_by := row.text("judged_by", "value")) not in JUDGED_BY:
        raise row.error(unknown("judged_by", judged_by, JUDGED_BY).cause)
    value, tolerance = _number(row, "published"), _number(row, "tolerance", "0")
    high = _number(row, "published_high") if relation == "between" else math.nan
    if high <= value or (row.has("published_high") and relation != "between"):
        raise row.error("a range has the relation 'between', and published below published_high")
    if tolerance < 0:
        raise row.error(f"the tolerance cannot be negative, as {tolerance:g} is")
    return Claim(
        row.text("id"),
        row.text("paper"),
        row.text("notebook"),
        row.text("group", "Other"),
        row.text("statement"),
        relation,
        value,
        tolerance,
        row.text("headline", "").lower() == "true",
        row.text("source"),
        kind,
        high,
        unit,
        _cell(row),
        judged_by,
        row.text("floor", ""),
        row.whole_number("problems", 0),
        row.text("note", ""),
    )


def claims() -> dict[str, Claim]:
    """The ledger by id, and then the new ids in the working folder's, which are counted apart."""
    found, own = _read(paths.published("claims.csv")), paths.working() / "data/published/claims.csv"
    added = _read(own) if own.exists() and own != paths.published("claims.csv") else {}
    return found | {id: replace(claim, paper=OWN) for id, claim in added.items() if id not in found}


def _read(file: Path) -> dict[str, Claim]:
    found: dict[str, Claim] = {}
    for row in read_rows(file, [*Claim.__annotations__, *Cell.__annotations__]):
        if row.text("id") in found:
            raise row.error(f"the id {row.text('id')!r} is used twice")
        found[row.text("id")] = _claim(row)
    return found


def findings(notebook: str) -> list[Finding]:
    """The findings that `data/findings.csv` lists for a notebook."""
    rows = read_rows(paths.ROOT / "data/findings.csv", Finding.__annotations__)
    return [
        Finding(
            row.text("id"),
            notebook,
            row.text("statement"),
            row.truth("headline"),
            row.text("unit", ""),
            _cell(row),
            row.text("note", ""),
        )
        for row in rows
        if row.text("notebook") == notebook
    ]


def published(name: str) -> pd.DataFrame:
    """A table of a paper's own figures, from `data/published/<name>.csv`, to compare with."""
    return pd.read_csv(paths.published(f"{name}.csv"), encoding="utf-8")
