"""The authors' own prompts, rendered by their package, meme-core."""

from meme_core import guard as theirs

from memfront.guard.problem import Problem
from memfront.guard.prompts.retrieval import Retriever

SYSTEM_PROMPT: str = theirs.SYSTEM_PROMPT


def render(strategy: str, problem: Problem, retriever: Retriever) -> str:
    items = list(problem.constraints)
    keyless = theirs.Problem(0, problem.question, "", items, problem.structure_kind)
    retrieved = list(retriever(problem.ask, items, 3)) if strategy == "B1" else None
    return str(theirs.render_prompt(strategy, keyless, retrieved=retrieved, n=len(items)))
