"""Plan a study, and gather its samples without generating any of them twice."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from memfront.core.errors import InputError, unknown
from memfront.core.files import PathLike
from memfront.core.waiting import progress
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
from memfront.guard.studies import store
from memfront.guard.studies.store import Sample

FACTORIAL = ("M0", "M3", "M3W", "M3G", "M3Q")  # the control, and the paper's main 2x2
PROMPT_SETS = ("memfront", "paper")

Strategy = GuardedMemory | paper.TheirMemory | Template | Function


@dataclass(frozen=True)
class Study:
    """Every problem under every strategy, `samples` times. Printing it shows what it will cost.

    A strategy is a built-in name, a template's file or a function of a problem. The built-in ones
    use our wording, or with `prompt_set="paper"` the authors'. `system` replaces the system prompt
    ("" for none), and `examples=False` leaves out the two worked examples.
    """

    problems: Iterable[Problem]
    strategies: str | Iterable[Any] = FACTORIAL
    samples: int = 1
    sampling: Sampling = field(default_factory=Sampling)
    task: str = "task"
    retriever: Retriever = bm25
    prompt_set: str = "memfront"
    system: str | None = None
    examples: bool = True
    stop: bool = True  # whether a local model may stop after the answer line of a built-in prompt
    need_keys: bool = True  # which a rubric or a rule of your own may do without

    def __post_init__(self) -> None:
        problems = tuple(map(as_problem, self.problems))
        object.__setattr__(self, "problems", problems)
        if self.prompt_set not in PROMPT_SETS:
            raise unknown("set of prompts", self.prompt_set, PROMPT_SETS)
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

    def chat(self, prompt: str, problem: Problem) -> Chat:
        """All that the model is given with a prompt."""
        theirs = self.prompt_set == "paper"
        usual = paper.SYSTEM_PROMPT if theirs else SYSTEM_PROMPT
        examples = self.examples and not theirs and not problem.tests
        return chat(prompt, usual if self.system is None else self.system, examples)

    @cached_property
    def requests(self) -> dict[Request, list[tuple[Problem, str, int]]]:
        """Each call to the model, with the (problem, strategy, sample) places that it fills."""
        requests = defaultdict(list)
        for strategy, prompts in self.prompts.items():
            for problem, prompt in zip(self.problems, prompts, strict=True):
                # Only our own prompts ask for nothing after the answer line.
                ours = isinstance(self.memories[strategy], GuardedMemory) and self.system is None
                code, turns = bool(problem.tests), self.chat(prompt, problem)
                for number in range(self.samples):
                    drawn = number if self.sampling.temperature else 0  # greedy replies are alike
                    request = Request(turns, drawn, code, self.stop and ours and not code)
                    twin = request._replace(stop=not request.stop)
                    requests[twin if twin in requests else request].append(
                        (problem, strategy, number)
                    )
        return dict(requests)

    @property
    def coinciding(self) -> list[list[str]]:
        """Groups of strategies whose prompts are the same on every problem."""
        groups = defaultdict(list)
        for strategy, prompts in self.prompts.items():
            groups[prompts].append(strategy)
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

    @property
    def opening(self) -> dict[str, Any]:
        """How the prompts differ from the default ones, whatever the strategy."""
        system = self.system and hashlib.sha256(ascii(self.system).encode()).hexdigest()[:8]
        theirs = self.prompt_set == "paper"
        return (
            ({"prompts": "paper"} if theirs else {})
            | ({} if system is None else {"system": system or "none"})
            | ({} if self.examples or theirs else {"examples": "none"})
        )

    def made_by(self, backend: Backend) -> store.Settings:
        """All that decides the replies, beside their prompts."""
        return backend.identity() | asdict(self.sampling) | self.opening

    def run(
        self,
        backend: Backend,
        path: PathLike | None = None,
        tell: Callable[[str], object] = lambda _: None,
        *,
        keep_problems: bool = True,
    ) -> list[Sample]:
        """All samples. With a `path`, each is stored as it arrives, and a rerun resumes.

        Without `keep_problems` the file holds no question or key, so that it can be published.
        """
        with ExitStack() as stack:
            stored = stack.enter_context(store.opened(Path(path))) if path else []
            store.resume(stored, backend, self.task)
            settings = self.made_by(backend)
            store.check_settings(stored, backend.name, self.task, settings, path)
            blank = Sample(
                backend.name, self.task, Problem("", ""), "", 0, Reply("", 0, 0), "", settings
            )
            own = [sample for sample in stored if sample.place[:2] == blank.place[:2]]
            have = {sample.slot: sample for sample in store.current(stored)}
            known = {(sample.prompt_hash, sample.number): sample.reply for sample in own}
            found = {r: known.get((r.prompt_hash, r.sample)) for r in self.requests}
            missing = [request for request, reply in found.items() if reply is None]
            if done := len(found) - len(missing):
                tell(f"{backend.name} on {self.task}: {done} stored, {len(missing)} to go")
            fresh = backend.generate(missing, self.sampling) if missing else ()
            fresh = progress(fresh, self.task, len(found), done)
            samples = []
            try:
                for request, reply in chain(((r, y) for r, y in found.items() if y), fresh):
                    for twins in self._samples(replace(blank, reply=reply), request):
                        samples += twins
                        kept = twins if keep_problems else map(Sample.without_problem, twins)
                        if path and (new := [s for s in kept if have.get(s.slot) != s]):
                            store.append(Path(path), new)
            except UnansweredError as error:
                places = [place for request in error.failures for place in self.requests[request]]
                names = dict.fromkeys(f"problem {p.id} under {name}" for p, name, _ in places)
                raise UnansweredError(error.failures, [*names]) from None
        return sorted(samples, key=lambda sample: sample.place)

    @cached_property
    def _contents(self) -> dict[Any, str]:
        return dict(zip([p.id for p in self.problems], contents(self.problems), strict=True))

    def _samples(self, blank: Sample, request: Request) -> list[list[Sample]]:
        """The places that a reply fills, grouped into those that differ only in strategy."""
        twins = defaultdict(list)
        for problem, strategy, number in self.requests[request]:
            version = getattr(self.memories[strategy], "version", "")
            sample = replace(blank, strategy=strategy, number=number, version=version)
            named = problem if isinstance(problem.id, str) else replace(problem, id=str(problem.id))
            sample = replace(sample, problem=named, content=self._contents[problem.id])
            sample = replace(sample, prompt_hash=request.prompt_hash, chat=request.chat)
            twins[problem.id, number, version].append(sample)
        return list(twins.values())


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
