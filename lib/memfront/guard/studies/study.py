"""A study: every problem of a task under every strategy, and the samples that a model gives."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from memfront.core.errors import InputError, unknown
from memfront.guard.backends.sampling import (
    SYSTEM_PROMPT,
    Backend,
    Chat,
    Reply,
    Request,
    Sampling,
    UnansweredError,
    chat,
)
from memfront.guard.problem import Problem, as_problem, contents, data_hash
from memfront.guard.prompts import paper
from memfront.guard.prompts.retrieval import Retriever, bm25
from memfront.guard.prompts.templates import Function, Template
from memfront.guard.strategies import STRATEGIES, GuardedMemory

FACTORIAL = ("M0", "M3", "M3W", "M3G", "M3Q")  # the control, and the paper's main 2x2
SYSTEM_PROMPTS = {"memfront": SYSTEM_PROMPT, "paper": paper.SYSTEM_PROMPT}  # by set of prompts

Strategy = GuardedMemory | paper.TheirMemory | Template | Function

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sample:
    """One reply in its place. Where there is none, `failure` says why, if the model was asked."""

    model: str
    task: str
    problem: Problem
    strategy: str
    number: int = 0
    reply: Reply | None = None
    prompt_hash: str = ""
    content: str = ""  # which problem it is, whatever its id; see `problem.content_id`
    opening: str = ""  # see `Study.opening`
    chat: Chat = ()
    failure: str = ""

    @property
    def place(self) -> tuple[str, str, str, str, int]:
        return self.model, self.task, str(self.problem.id), self.strategy, self.number

    @property
    def subject(self) -> tuple[str, str]:
        """The problem, by its task and its content."""
        return self.task, self.content or str(self.problem.id)

    @property
    def slot(self) -> tuple[object, ...]:
        return self.model, *self.subject, self.strategy, self.number


Requests = Mapping[Request, list[Sample]]  # each call, and the places that its reply fills


@dataclass(frozen=True)
class Study:
    """Every problem under every strategy, `samples` times. Printing it shows what it will cost.

    Args:
        problems: What is asked. Each needs an id of its own, and a key unless `need_keys` is off.
        strategies: Built-in names, templates' files, or functions from a problem to its prompt.
            Text such as "M0,M3,mine.txt" will do.
        samples: How many replies to draw for each prompt.
        sampling: The temperature, the limit on tokens, and the seed.
        task: The name of these problems in the tables.
        retriever: What picks the items of the strategy B1.
        prompt_set: Whose wording the built-in strategies have, "memfront" or "paper".
        system: A system prompt for every strategy, or "" for none. By default the built-in
            strategies have their own, and a template or a function has none.
        examples: Whether two worked examples come first. By default they do only for the built-in
            strategies in our wording.
        stop: Whether a local model may stop after the answer line of a built-in prompt.
    """

    problems: Iterable[Problem]
    strategies: str | Iterable[Any] = FACTORIAL
    samples: int = 1
    sampling: Sampling = field(default_factory=Sampling)
    task: str = "task"
    retriever: Retriever = bm25
    prompt_set: str = "memfront"
    system: str | None = None
    examples: bool | None = None
    stop: bool = True
    need_keys: bool = True

    def __post_init__(self) -> None:
        problems = tuple(map(as_problem, self.problems))
        object.__setattr__(self, "problems", problems)
        if self.prompt_set not in SYSTEM_PROMPTS:
            raise unknown("set of prompts", self.prompt_set, SYSTEM_PROMPTS)
        object.__setattr__(self, "strategies", choose(self.strategies))
        if not problems or self.samples < 1:
            raise InputError("a study needs at least one problem and one sample")
        if len({str(problem.id) for problem in problems}) < len(problems):
            raise InputError("every problem needs an id of its own")
        if unkeyed := [p.id for p in self.problems if self.need_keys and not p.has_key]:
            raise InputError(f"problem {unkeyed[0]} has no expected answer")

    @cached_property
    def memories(self) -> dict[str, Strategy]:
        """What renders each strategy's prompts, by its name."""
        built_in: Any = paper.TheirMemory if self.prompt_set == "paper" else GuardedMemory
        made = [built_in(s, self.retriever) if isinstance(s, str) else s for s in self.strategies]
        return {memory.strategy: memory for memory in made}

    @cached_property
    def prompts(self) -> dict[str, tuple[str, ...]]:
        """For each strategy, the prompt of each problem."""
        return {name: tuple(map(m.render, self.problems)) for name, m in self.memories.items()}

    @cached_property
    def places(self) -> list[Sample]:
        """Each problem under each strategy, with all that the model is given, and no reply yet."""
        places = []
        names = contents(self.problems)
        for row, problem in enumerate(self.problems):
            for strategy, prompts in self.prompts.items():
                turns = self._chat(strategy, prompts[row], problem)
                about: Any = {"content": names[row], "opening": self.opening, "chat": turns}
                places.append(Sample("", self.task, problem, strategy, **about))
        return places

    def _chat(self, strategy: str, prompt: str, problem: Problem) -> Chat:
        built_in = strategy in STRATEGIES
        usual = SYSTEM_PROMPTS[self.prompt_set] if built_in else ""
        examples = built_in if self.examples is None else self.examples
        examples = examples and self.prompt_set != "paper" and not problem.tests
        return chat(prompt, usual if self.system is None else self.system, examples)

    @cached_property
    def requests(self) -> Requests:
        # Only our own prompts ask for nothing after the answer line.
        ours = self.prompt_set == "memfront" and self.system in (None, SYSTEM_PROMPT)
        stopping = STRATEGIES if self.stop and ours else ()
        return requests_for(self.places, self.samples, self.sampling, stopping)

    @property
    def coinciding(self) -> list[list[str]]:
        """Groups of strategies that send the same on every problem."""
        chats, groups = defaultdict(list), defaultdict(list)
        for place in self.places:
            chats[place.strategy].append(place.chat)
        for strategy, own in chats.items():
            groups[tuple(own)].append(strategy)
        return [group for group in groups.values() if len(group) > 1]

    def __repr__(self) -> str:
        count, strategies = len(list(self.problems)), len(self.prompts)
        lines = [
            f"{self.task} (data hash {data_hash(self.problems)}): {len(self.requests)} calls a "
            f"model (problems: {count}, strategies: {strategies}, samples: {self.samples})",
            "Strategies that coincide on this data: "
            + ("; ".join(" = ".join(group) for group in self.coinciding) or "none"),
        ]
        bare = sum(not problem.has_structure for problem in self.problems)
        if bare and any(name in STRATEGIES and name[-1] in "GQ" for name in self.prompts):
            lines.append(f"{bare} of {count} problems have nothing to structure: G and Q use M0")
        if self.samples > 1 and not self.sampling.temperature:
            lines.append("At temperature 0 all samples of a prompt are one and the same")
        return "\n".join(lines)

    @cached_property
    def opening(self) -> str:
        """How the built-in prompts differ from the default ones. Runs that differ never merge."""
        words = ["prompts=paper"] if self.prompt_set == "paper" else []
        if self.system not in (None, SYSTEM_PROMPTS[self.prompt_set]):
            digest = hashlib.sha256(ascii(self.system).encode()).hexdigest()[:8]
            words.append(f"system={digest if self.system else 'none'}")
        if self.examples is False and self.prompt_set != "paper":
            words.append("examples=none")
        return " ".join(words)

    def run(self, model: Backend) -> list[Sample]:
        """Ask `model`, a LocalModel or a Server, and give the samples for `score`.

        Wrap the model in a StoredModel to keep its replies in a file, and to resume from that.
        """
        return gather(self.requests, model, self.sampling)


def requests_for(
    places: Iterable[Sample], samples: int, sampling: Sampling, stopping: Collection[str] = ()
) -> Requests:
    """Equal chats share their calls. The strategies in `stopping` may end at an answer line."""
    requests, stops = defaultdict(list), dict[Chat, bool]()
    for place in places:
        stop = stops.setdefault(place.chat, place.strategy in stopping and not place.problem.tests)
        for number in range(samples):
            drawn = number if sampling.temperature else 0  # greedy replies are all alike
            request = Request(place.chat, drawn, stop=stop)
            requests[request].append(replace(place, number=number, prompt_hash=request.prompt_hash))
    return dict(requests)


def gather(requests: Requests, model: Backend, sampling: Sampling) -> list[Sample]:
    """A sample for every place. A prompt that the model refuses does not stop the others."""
    replies, failures = dict[Request, Reply](), dict[Request, str]()
    try:
        replies.update(model.generate(list(requests), sampling))
    except UnansweredError as error:
        failures = error.failures
        log.warning("%s: %s", model.name, error)
    samples = [
        replace(
            place, model=model.name, reply=replies.get(request), failure=failures.get(request, "")
        )
        for request, places in requests.items()
        for place in places
    ]
    return sorted(samples, key=lambda sample: sample.place)


def choose(strategies: str | Iterable[Any]) -> tuple[Any, ...]:
    """Built-in names, templates and functions, each once, from a list or text like "m0,my.txt"."""
    if isinstance(strategies, str):
        parts = [part.strip() for part in strategies.split(",")]
        strategies = [name for part in parts for name in ([part] if "." in part else part.split())]
    chosen: dict[str, Any] = {}
    for given in strategies:
        for each in _strategies(given):
            name = each if isinstance(each, str) else each.strategy
            if not isinstance(each, str) and name.upper() in STRATEGIES:
                raise InputError(f"{name} is the name of a built-in strategy; rename yours")
            if chosen.setdefault(name, each) != each:
                raise InputError(f"two strategies are named {name}; rename one")
    if not chosen:
        raise InputError("name at least one strategy")
    return tuple(chosen.values())


def _strategies(given: Any) -> Iterable[Any]:
    if isinstance(given, Template | Function):
        return [given]
    if callable(given):
        return [Function(given)]
    if str(given).lower() == "all":
        return STRATEGIES
    if Path(given).suffix or (str(given).upper() not in STRATEGIES and Path(given).is_file()):
        return [Template.read(given)]
    return [GuardedMemory(given).strategy]
