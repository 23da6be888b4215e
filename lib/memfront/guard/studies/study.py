"""Plan a study, and gather its samples without generating any of them twice."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.guard.backends.sampling import Backend, Reply, Request, Sampling, chat
from memfront.guard.problem import Problem, data_hash
from memfront.guard.prompts import paper
from memfront.guard.prompts.retrieval import Retriever, bm25
from memfront.guard.strategies import GuardedMemory, strategy_names
from memfront.guard.studies import store
from memfront.guard.studies.store import Sample

FACTORIAL = ("M0", "M3", "M3W", "M3G", "M3Q")  # the control, and the paper's main 2x2


@dataclass(frozen=True)
class Study:
    """Every problem under every strategy, `samples` times. Printing it shows what it will cost."""

    problems: Iterable[Problem]
    strategies: str | Iterable[str] = FACTORIAL
    samples: int = 1
    sampling: Sampling = field(default_factory=Sampling)
    task: str = "task"
    retriever: Retriever = bm25
    prompt_set: str = "memfront"

    def __post_init__(self) -> None:
        problems = tuple(self.problems)
        object.__setattr__(self, "problems", problems)
        object.__setattr__(self, "strategies", strategy_names(self.strategies))
        if not problems or self.samples < 1:
            raise InputError("a study needs at least one problem and one sample")
        if len({str(problem.id) for problem in problems}) < len(problems):
            raise InputError("every problem needs an id of its own")
        if unkeyed := [p.id for p in problems if not (p.expected.strip() or p.tests)]:
            raise InputError(f"problem {unkeyed[0]} has no expected answer")

    @cached_property
    def prompts(self) -> dict[str, tuple[str, ...]]:
        """For each strategy, the prompt of each problem."""
        if self.prompt_set == "paper":
            return {
                name: tuple(paper.render(name, p, self.retriever) for p in self.problems)
                for name in self.strategies
            }
        memories = [GuardedMemory(name, self.retriever) for name in self.strategies]
        return {memory.strategy: tuple(map(memory.render, self.problems)) for memory in memories}

    @cached_property
    def requests(self) -> dict[Request, list[tuple[Problem, str, int]]]:
        """Each call to the model, with the (problem, strategy, sample) places that it fills."""
        requests = defaultdict(list)
        for strategy, prompts in self.prompts.items():
            for problem, prompt in zip(self.problems, prompts, strict=True):
                code = bool(problem.tests)
                for number in range(self.samples):
                    drawn = number if self.sampling.temperature else 0  # greedy replies are alike
                    request = Request(chat(prompt, code), drawn, code)
                    if self.prompt_set == "paper":
                        turns = (("system", paper.SYSTEM_PROMPT), ("user", prompt))
                        request = Request(turns, drawn, code, stop=False)
                    requests[request].append((problem, strategy, number))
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
        if bare := sum(not problem.has_structure for problem in self.problems):
            lines.append(f"{bare} of {count} problems have nothing to structure: G and Q use M0")
        if self.samples > 1 and not self.sampling.temperature:
            lines.append("At temperature 0 all samples of a prompt are one and the same")
        return "\n".join(lines)

    def run(
        self,
        backend: Backend,
        path: PathLike | None = None,
        tell: Callable[[str], object] = lambda _: None,
    ) -> list[Sample]:
        """All samples. With a `path`, each is stored as it arrives, and a rerun resumes."""
        facts = backend.identity() | asdict(self.sampling)
        settings = " ".join(f"{name}={value}" for name, value in facts.items())
        with ExitStack() as stack:
            stored = stack.enter_context(store.opened(Path(path))) if path else []
            have = {s.place: s for s in stored if (s.model, s.task) == (backend.name, self.task)}
            if other := next((s.settings for s in have.values() if s.settings != settings), None):
                changed = " ".join(fact for fact in other.split() if fact not in settings.split())
                cause = f"its samples were made with {changed}; use that, or another folder"
                raise InputError(cause, path)
            known = {(sample.prompt_hash, sample.number): sample.reply for sample in have.values()}
            found = {
                request: known.get((request.prompt_hash, request.sample))
                for request in self.requests
            }
            missing = [request for request, reply in found.items() if reply is None]
            if done := len(found) - len(missing):
                tell(f"{backend.name} on {self.task}: {done} stored, {len(missing)} to go")
            fresh = backend.generate(missing, self.sampling) if missing else ()
            fresh = tqdm(fresh, self.task, len(found), False, initial=done, disable=None, delay=1)
            samples = []
            for request, reply in chain(((r, y) for r, y in found.items() if y), fresh):
                for twins in self._samples(backend.name, request, reply, settings):
                    samples += twins
                    if path and (new := [s for s in twins if have.get(s.place) != s]):
                        store.append(Path(path), new)
        return sorted(samples, key=lambda sample: sample.place)

    def _samples(
        self, model: str, request: Request, reply: Reply, settings: str
    ) -> list[list[Sample]]:
        """The places that a reply fills, grouped into those that differ only in strategy."""
        twins = defaultdict(list)
        for problem, strategy, number in self.requests[request]:
            place = (model, self.task, replace(problem, id=str(problem.id)), strategy, number)
            twins[problem.id, number].append(Sample(*place, reply, request.prompt_hash, settings))
        return list(twins.values())
