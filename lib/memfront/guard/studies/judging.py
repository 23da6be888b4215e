"""A model as the rule. Its judgements are stored as replies are, so none is asked for twice."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.waiting import progress
from memfront.guard.backends.sampling import Backend, Reply, Request, Sampling
from memfront.guard.marking import judge
from memfront.guard.marking.extraction import visible
from memfront.guard.problem import Problem
from memfront.guard.prompts.templates import Template
from memfront.guard.studies import store
from memfront.guard.studies.store import Sample

FILE = "judgements.jsonl"
SAMPLING = Sampling(temperature=0, max_tokens=256)


@dataclass(frozen=True)
class ModelJudge:
    """Asks `model` whether a reply gives the key's answer or, with a `rubric`, meets that.

    A rubric is a template that sees the row, `expected` and `reply`. New judgements go to the
    first of `files`. With only a model's name, it can use what they hold and ask nothing more.
    """

    model: Backend | str
    rubric: Template | PathLike | None = None
    files: Sequence[PathLike] = ()

    def __post_init__(self) -> None:
        if self.rubric is not None and not isinstance(self.rubric, Template):
            object.__setattr__(self, "rubric", Template.read(self.rubric))
        if isinstance(self.rubric, Template) and "reply" not in self.rubric.names:
            raise InputError("a rubric must show the judge the {{ reply }}", self.rubric.path)

    @property
    def model_name(self) -> str:
        return self.model if isinstance(self.model, str) else self.model.name

    @property
    def name(self) -> str:
        rubric = f":{self.rubric.path.name}" if isinstance(self.rubric, Template) else ""
        return f"judge{rubric} by {self.model_name}"

    def request(self, reply: str, problem: Problem) -> Request:
        """It holds nothing of the prompt, the strategy or the model behind the reply."""
        said = visible(reply) or ""
        if isinstance(self.rubric, Template):
            return Request(judge.against_rubric(self.rubric, said, problem), stop=False)
        return Request(judge.against_key(said, problem), stop=False)

    def judgements(self, cases: Iterable[tuple[str, Problem]]) -> list[Reply]:
        """What the judge says of each reply to its problem."""
        asked, paths = [self.request(*case) for case in cases], [*map(Path, self.files)]
        known = {
            sample.prompt_hash: sample.reply
            for path in paths
            for sample in store.every_sample(path)
            if sample.model == self.model_name
        }
        if missing := [r for r in dict.fromkeys(asked) if r.prompt_hash not in known]:
            known |= self._ask(missing, paths[0] if paths else None)
        return [known[request.prompt_hash] for request in asked]

    def _ask(self, requests: list[Request], path: Path | None) -> dict[str, Reply]:
        if isinstance(self.model, str):
            raise InputError(
                f"{len(requests)} replies have not been judged in this way yet: give "
                "--judge-model, and --judge-url if it is on a server"
            )
        with ExitStack() as stack:
            stored = stack.enter_context(store.opened(path)) if path else []
            store.resume(stored, self.model, "judge")
            settings, found = self.model.identity() | asdict(SAMPLING), {}
            store.check_settings(stored, self.model.name, "judge", settings, path)
            fresh = progress(self.model.generate(requests, SAMPLING), "judging", len(requests))
            for request, reply in fresh:
                found[name := request.prompt_hash] = reply
                place = (self.model.name, "judge", Problem(name, ""), "judge", 0)
                if path:
                    store.append(
                        path, [Sample(*place, reply, name, settings, name, "", request.chat)]
                    )
        return found
