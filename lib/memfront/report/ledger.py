"""The papers' claims, and the rule that turns a measurement into a verdict."""

import math
from dataclasses import dataclass

import pandas as pd

from memfront.core import paths
from memfront.core.errors import unknown
from memfront.core.readers import Row, read_rows
from memfront.core.stats import Estimate

VERDICTS = (
    "reproduced",
    "consistent",
    "by_construction",
    "inconclusive",
    "differs",
    "contradicted",
    "not_run",
)
HOLDING = VERDICTS[:3]
FAILING = ("differs", "contradicted")
RELATIONS = {"eq": "", "ge": "≥ ", "le": "≤ ", "gt": "> ", "lt": "< "}


@dataclass(frozen=True)
class Claim:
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

    def side(self, value: float) -> int:
        """0 if `value` agrees with the paper, else -1 if it is too low and 1 if too high."""
        rounding = 1e-12 * max(1.0, abs(self.published))  # of the decimals typed into the ledger
        gap, slack = value - self.published, self.tolerance
        too_low = {
            "eq": gap < -slack - rounding,
            "ge": gap < -slack - rounding,
            "gt": gap <= -slack,
        }
        too_high = {"eq": gap > slack + rounding, "le": gap > slack + rounding, "lt": gap >= slack}
        return int(too_high.get(self.relation, False)) - int(too_low.get(self.relation, False))

    def verdict(self, measured: Estimate, own_setup: bool) -> str:
        """With the paper's own set-up the value decides; with another, only the interval can."""
        if math.isnan(measured.value):
            return "inconclusive"
        if own_setup:
            return "contradicted" if self.side(measured.value) else "reproduced"
        if math.isnan(measured.low) or math.isnan(measured.high):
            return "inconclusive"
        low, high = self.side(measured.low), self.side(measured.high)
        if low != high:
            return "inconclusive"
        return "differs" if low else "consistent"


def _claim(row: Row) -> Claim:
    if (relation := row.text("relation")) not in RELATIONS:
        raise row.error(unknown("relation", relation, RELATIONS).cause)
    try:
        value, tolerance = float(row.text("published")), float(row.text("tolerance", "0"))
    except ValueError as error:
        raise row.error(f"published and tolerance must be numbers ({error})") from None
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
    )


def claims() -> dict[str, Claim]:
    """The ledger, by id."""
    found: dict[str, Claim] = {}
    for row in read_rows(paths.published("claims.csv"), Claim.__annotations__):
        if row.text("id") in found:
            raise row.error(f"the id {row.text('id')!r} is used twice")
        found[row.text("id")] = _claim(row)
    return found


def published(name: str) -> pd.DataFrame:
    """A table of a paper's own figures, from `data/published/<name>.csv`, to compare with."""
    return pd.read_csv(paths.published(f"{name}.csv"), encoding="utf-8")
