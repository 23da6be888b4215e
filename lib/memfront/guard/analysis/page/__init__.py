"""The page of a run: one file that works offline, in which users' and models' text stays text."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader

from memfront.core import files
from memfront.guard.analysis.marks import STATUSES
from memfront.guard.analysis.tables import in_order
from memfront.guard.marking.answers import RULES
from memfront.guard.strategies import describe

FOLDER = Path(__file__).parent


def render(replies: pd.DataFrame, **shown: Any) -> str:
    """`replies` come from `replies.table`, and `summary.as_page` gives the rest of the template."""
    script = (FOLDER / "page.js").read_text("utf-8")
    strategies = in_order(replies.strategy)
    jinja = Environment(loader=FileSystemLoader(FOLDER), autoescape=True, trim_blocks=True)
    return jinja.get_template("page.html.j2").render(
        shown,
        statuses=[status for status in STATUSES if status in set(replies.status)],
        rule=replies.rule.iloc[0],
        strategies={name: describe(name) for name in strategies},
        openings=openings(zip(replies.strategy, replies.chat, strict=True)),
        samples=replies["sample"].nunique(),
        choices={name: list(replies[name].unique()) for name in ("task", "model")},
        data=files.plain(_data(replies, strategies)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def openings(chats: Iterable[tuple[str, Sequence[Sequence[str]]]]) -> list[str]:
    """In sentences, what was sent before the prompts, from each strategy's name and chats."""
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for strategy, chat in chats:
        sent = [f"the system prompt {text!r}" for role, text in chat if role == "system"]
        if any(role == "assistant" for role, _ in chat):
            sent.append("two worked examples")
        if chat:
            groups[f"after {' and '.join(sent)}" if sent else "alone"][strategy] = None
    return [f"The prompts of {', '.join(names)} are sent {how}." for how, names in groups.items()]


def _data(replies: pd.DataFrame, strategies: list[str]) -> dict[str, Any]:
    """Problems with their replies. A turn of a chat is stored once, however many chats have it."""
    problems: dict[tuple[str, str], dict[str, Any]] = {}
    turns: dict[tuple[str, ...], int] = {}
    rows = replies.to_dict("records")
    for row in sorted(
        rows,
        key=lambda r: (
            r["task"],
            len(r["problem"]),
            r["problem"],
            r["model"],
            strategies.index(r["strategy"]),
        ),
    ):
        about = {name: row[name] for name in ("task", "problem", "question", "expected", "aliases")}
        reply = {name: row[name] for name in ("model", "strategy", "sample", "status", "text")}
        reply |= {name: row[name] for name in ("answer", "disputed", "verifier", "reason")}
        reply["vote"] = row["ballot"]
        reply["marks"] = {rule: row[f"{rule}_correct"] for rule in RULES}
        reply["marks"][row["rule"]] = row["status"] == "correct"
        reply["chat"] = [turns.setdefault(tuple(turn), len(turns)) for turn in row["chat"]]
        key = row["task"], row["problem"]
        problems.setdefault(key, about | {"replies": []})["replies"].append(reply)
    return {"problems": list(problems.values()), "turns": list(turns)}
