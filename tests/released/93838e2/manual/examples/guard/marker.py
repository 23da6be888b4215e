"""A marker for `--rule`, and a verifier for `--verifier`."""

from memfront import guard


def brief_and_right(reply: str, problem: guard.Problem) -> bool:
    """The key is somewhere in the reply, and the reply fits a text message."""
    return len(reply) <= 160 and guard.is_correct(reply, problem, "contains")


def quotes_the_facts(reply: str, problem: guard.Problem) -> bool:
    """The answer stands in the problem's facts. A verifier gets the problem without its key."""
    answer = guard.extract_answer(reply)
    return bool(answer) and any(answer.lower() in fact.lower() for fact in problem.constraints)
