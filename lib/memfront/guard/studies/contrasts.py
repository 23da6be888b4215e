"""The paired differences that paper 4's claims are judged on, with a row for each model."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from memfront.core import stats
from memfront.guard.analysis import tables
from memfront.guard.selection import SELECTORS
from memfront.guard.studies.evidence import Recording
from memfront.guard.studies.experiment import N

MARKS = {"paper": "right", "strict": "strictly"}
ESTIMATES = ("difference", "baseline_over_guesser", "treated_over_guesser")
UNMEASURED: dict[str, Any] = dict.fromkeys(
    ["problems", "baseline_accuracy", "treated_accuracy", "guesser"]
    + [name + end for name in ESTIMATES for end in stats.ENDS],
    np.nan,
)


class Comparison(NamedTuple):
    """Two arms on the same problems. An arm is a strategy, or a selector's pick of the samples."""

    task: str
    treated: str
    baseline: str
    baseline_task: str = ""  # if that arm was recorded in another part


def paired(model: pd.DataFrame, guessers: pd.DataFrame, can_lose: bool = True) -> dict[str, Any]:
    """From each problem's marks under `treated` and `baseline`, for a model and for guessers.

    A claim of a gain needs `treated_over_guesser`, and one of a loss `baseline_over_guesser`.
    """
    gaps = model["treated"] - model["baseline"]
    found = stats.difference(gaps) if can_lose else stats.proportion(gaps.sum(), len(gaps))
    row = {"problems": len(gaps), **model.mean().add_suffix("_accuracy")}
    row |= stats.columns("difference", found)
    row["guesser"] = (guessers["treated"] - guessers["baseline"]).mean()
    for arm in ("baseline", "treated"):
        row |= stats.columns(f"{arm}_over_guesser", stats.difference(model[arm] - guessers[arm]))
    return row


def right(
    recording: Recording, task: str, arm: str, whose: str, rule: str, samples: int
) -> pd.Series:
    """By problem, whether the model's arm is right, or the share of guessers whose arm is."""
    recorded = recording.right(task, whose, MARKS[rule])
    if arm not in SELECTORS or samples == N:
        return recorded[arm]
    if whose == "guessers":  # only picks from all four are on file, so these are expectations
        chance = recorded["pool"]
        return 1 - (1 - chance) ** samples if arm in ("solver", "oracle") else chance
    if samples == 1:
        return recorded["first"]
    pool = recording.scores("planned" if rule == "paper" else rule)
    picks = tables.selections(pool[(pool["task"] == task) & (pool["sample"] > 0)], samples)
    return picks[picks["selector"] == arm].set_index("problem")["correct"]


def _measured(recording: Recording, one: Comparison, rule: str, samples: int) -> dict[str, Any]:
    arms = {
        "baseline": (one.baseline_task or one.task, one.baseline),
        "treated": (one.task, one.treated),
    }
    if lacks := next(filter(None, (recording.lacks(task) for task, _ in arms.values())), ""):
        return UNMEASURED | {"lacks": lacks}
    if recording.right(one.task).empty:
        return UNMEASURED | {"lacks": "The model knew none of the questions."}
    model, guessers = (
        pd.DataFrame({n: right(recording, *arm, whose, rule, samples) for n, arm in arms.items()})
        for whose in ("model", "guessers")
    )
    # The key picks a right sample whenever there is one, so it cannot lose to another pick.
    can_lose = not (one.treated == "oracle" and one.baseline in SELECTORS)
    same_part = one.treated not in SELECTORS and not one.baseline_task
    shown = {"strategy": one.treated, "against": one.baseline} if same_part else {}
    page = f"{recording.page_name}?{urlencode({'task': one.task} | shown)}"
    return paired(model.dropna(), guessers.dropna(), can_lose) | {"replies": page}


def table(
    recordings: Iterable[Recording],
    comparisons: Mapping[str, Comparison],
    rule: str = "paper",
    samples: int = N,
) -> pd.DataFrame:
    """A row for each recording and each of the named `comparisons` that its plan has.

    `rule` is the marking, "paper" or "strict". A pick is made among the first `samples` replies.
    """

    def rows() -> Iterator[dict[str, Any]]:
        for recording in recordings:
            about = {"model": recording.model, "basis": recording.basis}
            about["caveat"] = " ".join(recording.notes)
            for name, one in comparisons.items():
                if recording.has(one.task) and recording.has(one.baseline_task or one.task):
                    found = _measured(recording, one, rule, samples)
                    yield {"comparison": name, **one._asdict()} | found | about

    return pd.DataFrame(rows()).drop(columns="baseline_task")


def in_words(contrasts: pd.DataFrame) -> pd.DataFrame:
    """`table` for display, with accuracies in percent and differences in points."""
    points = stats.readable(stats.in_points(contrasts), "+.1f")
    percent = contrasts.filter(like="_accuracy").map("{:.0%}".format, na_action="ignore")
    shown = pd.DataFrame({"model": contrasts["model"].str.rpartition("/")[2]})
    shown["comparison"] = contrasts["comparison"]
    shown["problems"] = contrasts["problems"]
    shown["before"], shown["after"] = percent["baseline_accuracy"], percent["treated_accuracy"]
    shown["change, in points"] = points["difference"]
    return shown if contrasts["model"].nunique() > 1 else shown.drop(columns="model")
