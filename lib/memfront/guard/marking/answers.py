"""Is an answer the key? First decide what kind of thing the key is, then compare in that way."""

import re
from functools import lru_cache, partial
from string import ascii_lowercase
from types import ModuleType

from memfront.core.errors import InputError, unknown
from memfront.guard.logic import grids
from memfront.guard.marking import extraction, paper_rule
from memfront.guard.marking.extraction import LONGEST_ANSWER, tidy
from memfront.guard.marking.kinds import (
    literal,
    mathematics,
    moment,
    option,
    quantity,
    words,
    yes_no,
)
from memfront.guard.marking.shortening import ASIDE, fold, readings
from memfront.guard.problem import Problem, as_problem

RULES = ("strict", "paper", "contains")
KINDS = (yes_no, moment, quantity, literal, mathematics, words)  # a key's is the first that fits
UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]")  # Thai, Lao, Japanese and Chinese


def check_rule(rule: str) -> None:
    if rule not in RULES:
        raise unknown("rule", rule, RULES)


def extract_answer(text: str | None, rule: str = "strict") -> str | None:
    """The last answer that a reply states outside its think blocks, or None.

    `rule="paper"` is the authors' rule, with its faults. "contains" takes all of the reply.
    """
    check_rule(rule)
    if rule == "contains":
        return (extraction.visible(text or "") or "").strip() or None
    return (paper_rule.extract if rule == "paper" else extraction.extract)(text or "")


def is_correct(answer: str | None, problem: Problem, rule: str = "strict") -> bool:
    """Whether an extracted answer is the key or one of its aliases.

    Markup, a reason and a restated question are let through. A negation, a hedge, another sign or
    unit, and a longer value that holds the key are not. `rule="paper"` is the authors' rule, and
    "contains" asks only that the key stands somewhere in the text.
    """
    check_rule(rule)
    problem = as_problem(problem)
    keys = [key for key in (problem.expected, *problem.aliases) if key.strip()]
    if not keys:
        raise InputError(f"problem {problem.id} has no expected answer")
    if answer is None:
        return False
    answer = str(answer)
    if rule == "paper":
        return any(paper_rule.normalize_for_comparison(answer, key) for key in keys)
    if rule == "strict" and (puzzle := grids.asked(problem.question)):
        given = grids.read(answer, puzzle)
        return given is not None and any(given == grids.read(key, puzzle) for key in keys)
    keys = [*map(final_value, keys)]
    listed = _labelled(problem)
    if rule == "contains":
        return any(_contains(answer, key, listed) for key in keys)
    if listed and (wanted := {_chosen(key, listed) for key in keys} - {None}):
        picked = _chosen(answer, listed, problem.ask)
        return picked in wanted or (not picked and fold(answer) in map(fold, problem.aliases))
    letters = {fold(key) for key in map(tidy, keys) if re.fullmatch("[A-Z]", key)}
    if letters and _chosen(answer, dict.fromkeys(ascii_lowercase, "")) in letters:
        return True  # the options may be anywhere in the question
    return any(states(answer, key, problem.ask) for key in keys)


@lru_cache(maxsize=4096)
def final_value(key: str) -> str:
    """A key may come with its working, as GSM8K's and MATH's do."""
    worked = re.search(r"(?<!\S)#### |\\boxed", key)
    return (extraction.extract(key[worked.start() :]) if worked else None) or key.strip()


@lru_cache(maxsize=4096)
def kind_of(key: str) -> ModuleType:
    return next(kind for kind in KINDS if kind.fits(key))


def states(answer: str, key: str, ask: str = "") -> bool:
    """Whether `answer` gives `key`, and nothing else, in reply to the question `ask`."""
    if answer.strip() == key.strip():
        return bool(key.strip())
    answer, key = answer[:LONGEST_ANSWER], tidy(key)
    if not key:
        return False
    if (bare := ASIDE.sub("", key)) != key and not ASIDE.search(answer):
        return states(answer, bare, ask) or kind_of(key).matches(answer, key, ask)  # Io (moon)
    return any(kind_of(key).matches(said, key, ask) for said in readings(answer) if said)


def vote(answer: str, problem: Problem) -> str:
    """A form that equivalent answers share, for a majority vote. It does not read the key."""
    if (listed := _labelled(problem)) and (label := _chosen(answer, listed, problem.ask)):
        return f"option {label}"
    *_, said = readings(answer[:LONGEST_ANSWER])
    if (meaning := yes_no.meaning(said)) is not None:
        return str(meaning)
    if kind_of(said) is moment:
        return moment.spelt(said)
    if not re.match(r"[A-Z]\w* \d", said) and (found := quantity.stated(said, problem.ask)):
        return str(found.number.value)
    if kind_of(said) is not words:
        return literal.squeezed(said if kind_of(said) is mathematics else said.casefold())
    halves = re.split(r" (?:is|are|was|were) ", said)
    asked = set(words.tokens(problem.ask))
    news = [half for half in halves if not set(words.tokens(half)) <= asked]
    return words.normalise(news[0] if len(news) == 1 else said) or said


def _labelled(problem: Problem) -> dict[str, str]:
    return {label.casefold(): text for label, text in problem.options.items()}


def _chosen(answer: str, listed: dict[str, str], ask: str = "") -> str | None:
    return option.chosen(answer[:LONGEST_ANSWER], listed, partial(states, ask=ask))


def _contains(text: str, key: str, listed: dict[str, str]) -> bool:
    if fold(key) in listed:  # any "a" would do otherwise
        label = re.search(rf"(?<!\w){re.escape(key.upper())}(?![\w']| [a-z])", text)
        return bool(label) or _contains(text, listed[fold(key)], {})
    if not (wanted := words.normalise(key)) or UNSPACED.search(key):
        return key in text
    return f" {wanted} " in f" {' '.join(words.tokens(text))} "
