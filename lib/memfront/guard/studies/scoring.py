"""From replies to marks, under a built-in rule or any other."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, Protocol, runtime_checkable

import pandas as pd

from memfront.core.errors import InputError, unknown
from memfront.guard import selection
from memfront.guard.analysis.marks import COLUMNS, PLACE
from memfront.guard.backends.sampling import Reply
from memfront.guard.logic import grids
from memfront.guard.marking import sandbox
from memfront.guard.marking.answers import RULES, extract_answer, is_correct
from memfront.guard.marking.code import extract_code
from memfront.guard.marking.extraction import last_paragraph, visible
from memfront.guard.marking.kinds.mathematics import TooSlow
from memfront.guard.problem import Problem
from memfront.guard.studies import own_code
from memfront.guard.studies.own_code import Function
from memfront.guard.studies.study import Sample

# A reply that is nothing but an answer, such as "Paris." or "3.5 km", needs no answer line to vote.
BARE_ANSWER = re.compile(r"(?:[\w $%'-]|(?<=\d)[.,:](?=\d)){1,40}[.!]?")
SILENCE = Reply("", 0, 0)


@runtime_checkable
class Marker(Protocol):
    """A rule that marks many replies at once, as a judge does."""

    @property
    def name(self) -> str: ...

    def verdicts(
        self, cases: Sequence[tuple[str, Problem]]
    ) -> Sequence[tuple[bool | None, str | None]]:
        """For each reply and its problem: whether it passes (None if unknown), and why."""


Rule = str | Function | Marker


class Grade(NamedTuple):
    status: str
    strict_correct: float  # NaN without a key
    paper_correct: float  # under the authors' extraction and comparison
    contains_correct: float
    answer: str | None
    ballot: str | None
    verified: float  # by the solver; NaN if it cannot read the problem
    chance: float  # of a blind guess; 0 if the answer is open


def choose_rule(rule: Rule) -> str | Marker:
    if isinstance(rule, Marker):
        return rule
    if isinstance(rule, str) and ".py" not in rule:
        if rule not in RULES:
            raise unknown("rule", rule, [*RULES, "judge", "judge:FILE", "file.py:function"])
        return rule
    return own_code.load(rule)


def is_finished(reply: Reply) -> bool:
    """Otherwise it holds no answer under any rule: the model might have gone on to change it."""
    return not reply.cut_off and visible(reply.text) is not None


def final_answer(reply: Reply, problem: Problem) -> str | None:
    """What the strict rule reads. A grid may run on over the lines below its marker."""
    line = extract_answer(reply.text) if is_finished(reply) else None
    puzzle = grids.asked(problem.question)
    if line and puzzle and not grids.read(line, puzzle):
        return last_paragraph(reply.text)
    return line


def grade(
    reply: Reply, problem: Problem, allow_code: bool = False, rule: str | bool | None = "strict"
) -> Grade:
    """`rule` is a built-in rule's name, or another rule's verdict: None if it gave none."""
    if isinstance(rule, str) and not problem.has_key:
        raise InputError(f"problem {problem.id} has no key, so give a rubric or a rule of your own")
    finished = is_finished(reply)
    text = reply.text if finished else ""
    marks: dict[str, float]
    verified, chance = math.nan, 1 / len(problem.options) if problem.options else 0.0
    if problem.tests:
        code = extract_code(text) if finished else None
        answers = dict.fromkeys(RULES, code)
        marks = dict.fromkeys(RULES, code is not None and sandbox.passes(code, problem, allow_code))
        ballot = code and " ".join(code.split())
    else:
        answers = {"strict": final_answer(reply, problem)}
        answers |= {name: extract_answer(text, name) for name in RULES[1:]}
        marks = {name: _mark(answers[name], problem, name) for name in RULES}
        voted = answers["strict"]
        if not voted and rule not in ("strict", "paper"):
            bare = BARE_ANSWER.fullmatch(answers["contains"] or "")
            voted = bare[0] if bare else None
        ballot, verdict = selection.ballot(voted, problem.without_key())
        if verdict:
            verified, chance = float(verdict.verified), verdict.chance
    if not finished:
        status = "cut_off"
    elif rule is None or (isinstance(rule, str) and math.isnan(marks[rule])):
        status = "unjudged"
    elif marks[rule] if isinstance(rule, str) else rule:
        status = "correct"
    else:
        answered = answers[rule] is not None if rule in ("strict", "paper") else text.strip()
        status = "wrong" if answered else "no_answer"
    answer = answers["paper" if rule == "paper" else "strict"]
    return Grade(
        status, marks["strict"], marks["paper"], marks["contains"], answer, ballot, verified, chance
    )


def _mark(answer: str | None, problem: Problem, rule: str) -> float:
    """NaN where the rule cannot tell."""
    try:
        return is_correct(answer, problem, rule) if problem.has_key else math.nan
    except TooSlow:
        return math.nan


def score(
    samples: Iterable[Sample],
    allow_code: bool = False,
    rule: Rule = "strict",
    verifier: str | Function | None = None,
) -> pd.DataFrame:
    """Mark every sample, and give a table with a row for each, for `summarise`.

    Its column `vote` numbers a problem's distinct answers, and is -1 where none can be read.

    Args:
        samples: What `Study.run` gave.
        allow_code: Whether generated programs may be run against their tests.
        rule: "strict", "paper", "contains", a ModelJudge, or a function that takes a whole reply
            and its problem, and returns whether the reply is right.
        verifier: A function that scores a whole reply for Best-of-N, given the problem without
            its key.
    """
    return mark(samples, allow_code, rule, verifier)[[*COLUMNS, "correct"]]


def mark(
    samples: Iterable[Sample],
    allow_code: bool = False,
    rule: Rule = "strict",
    verifier: str | Function | None = None,
) -> pd.DataFrame:
    """The scores, with the texts of each row's problem, chat, reply, answer, vote and judgement."""
    chosen = choose_rule(rule)
    verify = cache(own_code.load(verifier)) if verifier else None
    samples = sorted(samples, key=lambda sample: sample.place)
    verdicts = {}
    if not isinstance(chosen, str):
        finished = [(s.reply.text, s.problem) for s in samples if s.reply and is_finished(s.reply)]
        verdicts = dict(zip(finished, chosen.verdicts(finished), strict=True))
    graded = cache(grade)  # strategies that coincide share their replies
    ballots: dict[tuple[object, ...], dict[str, int]] = defaultdict(dict)
    rows = []
    for sample in samples:
        reply, problem = sample.reply or SILENCE, sample.problem
        verdict, reason = verdicts.get((reply.text, problem), (False, None))
        found = graded(reply, problem, allow_code, chosen if isinstance(chosen, str) else verdict)
        seen, merit = ballots[sample.slot[:-1]], math.nan
        if verify:
            usable = sample.reply and is_finished(reply)
            merit = verify(reply.text, problem.without_key()) if usable else -math.inf
        rows.append(
            dict(zip(PLACE, sample.place, strict=True))
            | found._asdict()
            | {
                "status": found.status if sample.reply else "missing",
                "prompt": sample.prompt_hash[:8],
                "vote": -1 if found.ballot is None else seen.setdefault(found.ballot, len(seen)),
                "prompt_tokens": reply.prompt_tokens,
                "tokens": reply.tokens,
                "still_thinking": visible(reply.text) is None,
                "verifier": merit,
                "content": sample.subject[1],
                "opening": sample.opening,
                "rule": chosen if isinstance(chosen, str) else chosen.name,
                "reason": reason,
                "question": problem.question,
                "expected": problem.expected or problem.tests,
                "aliases": problem.aliases,
                "chat": sample.chat,
                "text": sample.reply and reply.text,
            }
        )
    return labelled(pd.DataFrame(rows, columns=None if rows else COLUMNS))


def labelled(frame: pd.DataFrame) -> pd.DataFrame:
    """Give each problem one label, its first id, which no other problem of its task has."""
    label = frame.groupby(["task", "content"]).problem.transform("first")
    shared = frame.content.groupby([frame.task, label]).transform("nunique") > 1
    label = label.mask(shared, label + " (" + frame.content + ")") if shared.any() else label
    return frame.assign(problem=label, correct=frame.status == "correct")
