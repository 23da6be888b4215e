"""A model as the rule. Its judgements are replies like any other, so none is asked for twice."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from memfront.core.errors import InputError, RunError
from memfront.core.files import PathLike
from memfront.guard.backends.sampling import Backend, Reply, Request, Sampling
from memfront.guard.marking import judge
from memfront.guard.marking.extraction import visible
from memfront.guard.problem import Problem
from memfront.guard.prompts.templates import Template
from memfront.guard.studies.defaults import THINKING_TOKENS
from memfront.guard.studies.store import StoredModel


@dataclass(frozen=True)
class ModelJudge:
    """A rule for `score` that asks a model whether each reply is right.

    A reply on which the model gives no verdict is `unjudged`. If the model failed or refused,
    `failures` says why. `notes` say what had to be adapted to it.

    Args:
        model: The judge, a LocalModel or a Server.
        rubric: A template's file that asks a yes-or-no question about `reply`. Without one, the
            judge compares the reply with the key.
        files: Where judgements are kept. New ones go to the first.
        max_tokens: The length at which a judgement is cut off.
    """

    model: Backend
    rubric: Template | PathLike | None = None
    files: Sequence[PathLike] = ()
    max_tokens: int = THINKING_TOKENS
    failures: list[str] = field(default_factory=list, init=False)
    notes: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if self.rubric is not None and not isinstance(self.rubric, Template):
            object.__setattr__(self, "rubric", Template.read(self.rubric))
        if isinstance(self.rubric, Template) and "reply" not in self.rubric.names:
            raise InputError("a rubric must show the judge the {{ reply }}", self.rubric.path)

    @property
    def name(self) -> str:
        rubric = f":{self.rubric.path.name}" if isinstance(self.rubric, Template) else ""
        return f"judge{rubric} by {self.model.name}"

    def request(self, reply: str, problem: Problem) -> Request:
        """It holds nothing of the prompt, the strategy or the model behind the reply."""
        said = visible(reply) or ""
        if isinstance(self.rubric, Template):
            return Request(judge.against_rubric(self.rubric, said, problem), stop=False)
        return Request(judge.against_key(said, problem), stop=False)

    def verdicts(
        self, cases: Sequence[tuple[str, Problem]]
    ) -> list[tuple[bool | None, str | None]]:
        """For each reply and its problem, the verdict and the judge's own words."""
        asked = {case: self.request(*case) for case in cases if (visible(case[0]) or "").strip()}
        model = StoredModel(self.model, *self.files) if self.files else self.model
        said: dict[Request, Reply] = {}
        try:
            requests = list(dict.fromkeys(asked.values()))
            said.update(model.generate(requests, Sampling(0, self.max_tokens)))
        except RunError as error:
            self.failures.append(f"the judge {self.model.name}: {error}")
        self.notes.extend(f"{model.name}: {note}." for note in getattr(model, "notes", ()))
        found = {
            case: (judge.verdict(said[r]), said[r].text) if r in said else (None, None)
            for case, r in asked.items()
        }
        return [found.get(case, (False, None)) for case in cases]  # silence passes nothing
