"""The paper's six tasks, made from rows of the real benchmarks."""

import random
import re
from collections.abc import Callable
from string import ascii_uppercase

from memfront.core import datasets
from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.readers import Row
from memfront.guard.logic.fresh import pose
from memfront.guard.problem import Problem, content_id

SMALL_PUZZLES = ("2*2", "2*3", "3*2", "3*3")  # houses*attributes
DISTRACTORS = 1  # HotpotQA sentences that are kept beside the supporting ones
LETTERED = re.compile(r"[(\[]?([A-Za-z])(?: ?[)\]]|[.:](?![A-Z]\.))\s*(.+)", re.DOTALL)
QUANTITY = re.compile(
    r"(?i)\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|dozen"
    r"|half|third|quarter|twice|thrice|double|triple)\b"
)


def word_problem(name: str, question: str, key: str) -> Problem:
    """Its items are the statements that hold a quantity."""
    sentences = re.split(r"(?<!\bM[rs]\.)(?<!\bMrs\.)(?<!\bDr\.)(?<=[.!?])\s+", question.strip())
    items = [sentence for sentence in sentences if QUANTITY.search(sentence)]
    return Problem(name, " ".join(sentences), key, items, "quantities")


def unlabelled(options: list[str]) -> list[str]:
    """Without the letters, if they come as A)40, B)42 and so on."""
    found = [*filter(None, map(LETTERED.fullmatch, options))]
    lettered = "".join(item[1].upper() for item in found) == ascii_uppercase[: len(options)]
    return [item[2] for item in found] if lettered else options


def multiple_choice(name: str, question: str, options: list[str], right: int) -> Problem:
    texts = zip(ascii_uppercase, unlabelled(options), strict=False)
    items = [f"{label}. {text}" for label, text in texts]
    return Problem(name, "\n".join([question, *items]), ascii_uppercase[right], items, "options")


def with_facts(name: str, facts: list[str], question: str, key: str) -> Problem:
    return Problem(name, "\n".join([*facts, "", question]), key, facts, "facts")


def programming(name: str, stub: str, tests: str) -> Problem:
    question = f"Complete this function.\n```python\n{stub.strip()}\n```"
    return Problem(name, question, tests=tests)


def _zebralogic(row: Row) -> Problem | None:
    return pose(row.text("id"), row.text("puzzle"))


def _small_zebralogic(row: Row) -> Problem | None:
    return _zebralogic(row) if row.text("size") in SMALL_PUZZLES else None


def _gsm_hard(row: Row) -> Problem:
    question, key = row.text("input"), row.text("target").removesuffix(".0")
    return word_problem(f"gsm-{content_id(question)}", question, key)


def _arc(row: Row) -> Problem:
    choices = row.fields["choices"]
    right = choices["label"].index(row.text("answerKey"))  # some rows are labelled 1 to 4
    return multiple_choice(row.text("id"), row.text("question"), choices["text"], right)


def _hotpot_qa(row: Row) -> Problem:
    """A short context: the supporting sentences and a distractor, in the order of the source."""
    context, support = row.fields["context"], row.fields["supporting_facts"]
    sentences = {
        (title, index): f"{title}: {' '.join(sentence.split())}"
        for title, paragraph in zip(context["title"], context["sentences"], strict=True)
        for index, sentence in enumerate(paragraph)
    }
    kept = set(zip(support["title"], support["sent_id"], strict=True))
    others = [(title, 0) for title in context["title"] if title not in support["title"]]
    kept |= set(random.Random(row.text("id")).sample(others, min(DISTRACTORS, len(others))))
    facts = [sentence for place, sentence in sentences.items() if place in kept]
    return with_facts(row.text("id"), facts, row.text("question").strip(), row.text("answer"))


def _trivia_qa(row: Row) -> Problem:
    answer = row.fields["answer"]
    question = row.text("question")
    name = f"trivia-{content_id(question)}"
    return Problem(name, question, answer["value"], aliases=answer["aliases"])


def _humaneval(row: Row) -> Problem:
    tests = f"{row.text('test')}\ncheck({row.text('entry_point')})\n"
    return programming(row.text("task_id"), row.text("prompt"), tests)


# task: (benchmark, splits in order of preference, reader)
BENCHMARKS: dict[str, tuple[str, tuple[str, ...], Callable[[Row], Problem | None]]] = {
    "zebralogic": ("zebralogic", ("test",), _zebralogic),
    "zebralogic_small": ("zebralogic", ("test",), _small_zebralogic),
    "gsm_hard": ("gsm_hard", ("train",), _gsm_hard),
    "arc": ("arc_challenge", ("validation",), _arc),
    "hotpot_qa": ("hotpot_qa", ("validation", "train"), _hotpot_qa),
    "trivia_qa": ("trivia_qa", ("validation",), _trivia_qa),
    "humaneval": ("humaneval", ("test",), _humaneval),
}


def source(task: str, data_dir: PathLike | None = None) -> tuple[str, str]:
    """The benchmark and the split that a task is made from."""
    name, preferred, _ = BENCHMARKS[task]
    on_offer = datasets.splits(name, data_dir)
    return name, next((split for split in preferred if split in on_offer), preferred[0])


def load(task: str, data_dir: PathLike | None = None, limit: int | None = None) -> list[Problem]:
    """The first `limit` problems of a task. A question that is repeated counts once.

    Puzzles without a leak-free question are skipped.
    """
    name, _, reader = BENCHMARKS[task]

    def read(row: Row) -> Problem | None:
        try:
            return reader(row)
        except InputError as error:
            raise row.error(error.cause) from None
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise row.error(f"not in the layout of {name} ({error!r})") from None

    problems: dict[str, Problem] = {}
    for problem in filter(None, map(read, datasets.load(*source(task, data_dir), data_dir))):
        if len(problems) == limit:
            break
        problems.setdefault(content_id(problem.question), problem)
    return list(problems.values())
