"""The experiment that decides paper 4: which problems are asked, under which prompts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from memfront.core.files import PathLike
from memfront.guard.backends.sampling import Sampling
from memfront.guard.logic.fresh import fresh_problems
from memfront.guard.problem import Problem
from memfront.guard.prompts import paper
from memfront.guard.prompts.retrieval import bm25
from memfront.guard.strategies import EMPTY, render_prompt
from memfront.guard.studies.study import SYSTEM_PROMPTS, Study
from memfront.guard.tasks import benchmarks

N = 4  # the paper's Best-of-N
TEMPERATURE = 0.7  # of its samples
SCREEN = "trivia_screen"
KNOWN = "known_trivia"  # the questions of the screen that the model gets right
# The generated tasks, as arguments of `fresh_problems`. A task's two kinds take turns.
PUZZLES: dict[str, list[dict[str, Any]]] = {
    "puzzles": [{"attributes": 2}, {"attributes": 3}],
    "names": [{"attributes": size, "seed": 1, "ask": "name"} for size in (2, 3)],
    "grids": [{"attributes": 2, "seed": 2, "ask": "grid"}],
    "direct": [{"houses": 5, "attributes": 2, "seed": 3, "ask": "name", "direct": True}],
}
NEUTRAL = """Here is the next item for you to work on:

Question: {question}

Taking each part in turn, reason step by step.
Your very last line must start with `Answer:` followed by the final value.
"""


def blank_block(problem: Problem) -> str:
    """Our M3, with a block that is left blank, as the authors' is."""
    return render_prompt("M3", problem).replace(EMPTY, "", 1)


def none_block(problem: Problem) -> str:
    """The authors' M3, with a block that says "(none)", as ours does."""
    heading, _, rest = paper.TheirMemory("M3", bm25).render(problem).partition("\n")
    return f"{heading}\n{EMPTY}{rest}"


def neutral(problem: Problem) -> str:
    """The authors' M0, reworded to the length of their M3, with no block and no word of facts."""
    return NEUTRAL.format(question=problem.question)


SWAPPED = {"blank_block": blank_block, "none_block": none_block, "neutral": neutral}


def name_of(task: str, prompts: str) -> str:
    return task if prompts == "paper" else f"{task}, our prompts"


@dataclass(frozen=True)
class Part:
    """One row of the plan. Each strategy is greedy, and a `pool` adds N samples of M0."""

    name: str  # its task in the scores
    task: str
    problems: int  # at most
    strategies: str
    max_tokens: int = 512
    prompts: str = "paper"
    pool: bool = False
    skip: int = 0  # rows of a benchmark

    @property
    def each(self) -> int:
        """Replies to a problem."""
        return len(self.strategies.split(",")) + N * self.pool

    def at_most(self, problems: int | None) -> "Part":
        return replace(self, problems=min(self.problems, problems or self.problems))

    def load(self, data_dir: PathLike | None, known: Sequence[Problem] = ()) -> list[Problem]:
        if self.task == KNOWN:
            return list(known[: self.problems])
        if self.task not in PUZZLES:
            return benchmarks.load(self.task, data_dir, self.skip + self.problems)[self.skip :]
        kinds = [fresh_problems(self.problems, **kind) for kind in PUZZLES[self.task]]
        return [problem for turn in zip(*kinds, strict=True) for problem in turn][: self.problems]

    def studies(self, problems: Sequence[Problem]) -> list[Study]:
        strategies: list[Any] = [SWAPPED.get(name, name) for name in self.strategies.split(",")]
        cells = [(strategies, 1, 0.0), (["M0"], N, TEMPERATURE)][: 1 + self.pool]
        stop = "blank_block" not in self.strategies  # which cannot stop, so its M3 does not
        return [
            Study(
                problems,
                chosen,
                samples,
                Sampling(temperature, self.max_tokens),
                self.name,
                prompt_set=self.prompts,
                system=SYSTEM_PROMPTS[self.prompts],  # for the swapped prompts too
                examples=True,
                stop=stop,
            )
            for chosen, samples, temperature in cells
        ]


PLAN = (
    Part("trivia_qa", "trivia_qa", 300, "M0,M3,M3W"),
    Part("trivia_qa, our prompts", "trivia_qa", 300, "M0,M3", prompts="memfront"),
    Part("puzzles", "puzzles", 60, "M0,M3G,M3Q", 768, pool=True),
    Part("hotpot_qa", "hotpot_qa", 100, "M0,M3,M3G"),
    Part("arc", "arc", 60, "M0,M3"),
    Part("gsm_hard", "gsm_hard", 40, "M0,M3", 768),
    Part("grids", "grids", 80, "M0", 768, pool=True),
    Part("names", "names", 150, "M3G,M3Q", 768),
    Part(SCREEN, "trivia_qa", 700, "M0", prompts="memfront", skip=300),
    Part(KNOWN, KNOWN, 700, "M0,M3,M3W"),
    Part("blocks", KNOWN, 200, "none_block"),
    Part("blocks, our prompts", KNOWN, 200, "M3,blank_block", prompts="memfront"),
    Part("direct", "direct", 240, "M3G,M3Q", 768),
    Part("direct_best_of_n", "direct", 80, "M0", 768, pool=True),
    Part("rewording", KNOWN, 700, "neutral"),
)
SECOND = (  # for a second model, which no pilot has seen on any question
    Part(SCREEN, "trivia_qa", 1000, "M0", prompts="memfront"),
    Part(KNOWN, KNOWN, 1000, "M0,M3,M3W"),
)
