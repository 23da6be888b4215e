"""The authors' own prompts, rendered by their package, meme-core."""

from dataclasses import dataclass

from meme_core import guard as theirs

from memfront.guard.problem import Problem
from memfront.guard.prompts.retrieval import Retriever

SYSTEM_PROMPT: str = theirs.SYSTEM_PROMPT


@dataclass(frozen=True)
class TheirMemory:
    strategy: str
    retriever: Retriever

    def render(self, problem: Problem) -> str:
        items = list(problem.constraints)
        keyless = theirs.Problem(0, problem.question, "", items, problem.structure_kind)
        retrieved = list(self.retriever(problem.ask, items, 3)) if self.strategy == "B1" else None
        return str(theirs.render_prompt(self.strategy, keyless, retrieved=retrieved, n=len(items)))
