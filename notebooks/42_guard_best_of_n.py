# %% [markdown]
# # Best-of-N, with a solver that solves
#
# The paper's largest gain comes from drawing four answers to a logic puzzle and letting a
# "constraint solver" pick one. What is such a verifier worth?
#
# **The answer.** The paper's solver compares each answer with the key, so its Best-of-N is pass@4.
# A real solver, given only the puzzle's text, does as well. But on small puzzles it does at least
# as well with four blind guesses as with our small models, and on its own it needs no model at all.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0
allow_code = False  # in `full` and `paper`, also run HumanEval's generated code

# %%
from dataclasses import replace

import pandas as pd

from memfront import guard, report
from memfront.core import stats
from memfront.guard.analysis import plots
from memfront.guard.analysis import tables as analysis
from memfront.guard.studies import plans

run = report.start("42_guard_best_of_n", profile, out)

# %% [markdown]
# ## The paper's quick start
#
# Only the import has changed. The problem has no constraints, and yet the "solver" finds the
# answer, because it is handed `expected`. Our scores say so.

# %%
problem = guard.Problem(id=1, question="Who is the engineer?", expected="lawyer")
answers = ["doctor", "lawyer", "engineer", "lawyer"]
winner, marks = guard.best_of_n(answers, problem, use_solver=True)
as_printed = (winner, [mark.confidence for mark in marks]) == ("lawyer", [0, 100, 0, 100])
report.claim("guard_quick_start", as_printed)
marks

# %% [markdown]
# ## A solver that never sees the key
#
# Ours reads each clue as a relation between two houses, and hands them to a SAT solver. It proves
# that there is one solution, and refuses a sentence that it cannot read. Here is a fresh puzzle.

# %%
(puzzle,) = guard.fresh_problems(1, houses=3, attributes=3, seed=seed)
solution = guard.solve(puzzle.question)
print(puzzle.question, "", solution.status, *map("  ".join, solution.rows), sep="\n")

# %% [markdown]
# For a wrong answer it names clues that cannot all hold, with none to spare.

# %%
names = [row[1] for row in solution.rows]
wrong = next(name for name in names if name != puzzle.expected)
report.explore(
    lambda answer: guard.verify(answer, puzzle.question).feedback or "Verified.",
    alt="The clues that an answer to the puzzle breaks.",
    answer=[wrong, *(name for name in names if name != wrong)],
)

# %% [markdown]
# Now give both verifiers a false key. A solver should not notice.

# %%
framed = replace(puzzle, expected=wrong)
by_paper, _ = guard.best_of_n(names, framed, use_solver=True)
by_solver, _ = guard.best_of_n(names, framed, selector="solver")
print(f"True: {puzzle.expected}. False key: {wrong}. The paper's: {by_paper}. Ours: {by_solver}.")
report.claim(
    "guard_solver_solves",
    by_paper == puzzle.expected,
    note="It compares candidates with the answer key and never reads a constraint, so it follows "
    "a false key. We restate it from meme-core 0.2.0. The paper's Best-of-N is thus pass@4.",
)

# %% [markdown]
# ## Fresh puzzles that do not leak
#
# A question is no test of reasoning if one clue settles it, outright or by elimination. The audit
# tries every clue alone.

# %%
study = plans.standin_study(run, "puzzles", "M0", samples=plans.N, seed=seed)
print(study)
checks = guard.leak_audit(study.problems)[["unique", "key_holds", "leaks"]]
report.table("guard_leak_audit", checks.sum().to_frame().T.assign(puzzles=len(checks)))

# %% [markdown]
# ## Four samples, and ways to choose
#
# A guess is right with probability $c$, one over the number of houses, so a verifier makes
# $1 - (1 - c)^4$ of four blind guesses. That is the figure to beat. `solver, stopping` draws no
# further sample once one is verified: the same answers for fewer tokens.

# %%
picked = analysis.selectors(guard.score(plans.run(study, run)))
formats = {"accuracy": ".0%", "tokens": ".0f", "p": ".2g", "p_holm": ".2g"}
formats |= dict.fromkeys(["difference", "low", "high"], "+.0%") | {"gained": ".0f", "lost": ".0f"}


def short(table):
    return table.assign(model=table.model.map(plots.plain))[["model", "selector", *formats]]


report.table("guard_selectors", picked, formats, show=short(picked))

# %% [markdown]
# ## Does it help to say what was wrong?
#
# A real solver can do what a key cannot: tell the model which clues its answer broke. Each retry
# then reads a longer prompt. The table counts the puzzles verified by each attempt.

# %%
rows = []
for backend in plans.backends(run):
    for feedback in (False, True):
        tried = guard.until_verified(
            study.problems, backend, plans.N, feedback, "M0", study.sampling
        )
        solved = {
            f"by {n}": tried[tried.attempt <= n].verified.sum() for n in range(1, plans.N + 1)
        }
        cost = {"calls": len(tried), "tokens": (tried.prompt_tokens + tried.tokens).sum()}
        rows.append({"model": plots.plain(backend.name), "feedback": feedback} | solved | cost)
report.table("guard_feedback", pd.DataFrame(rows).assign(puzzles=len(checks)))

# %% [markdown]
# ## The real puzzles
#
# These are ZebraLogic's smallest, with two or three houses. Their keys come from our solver, whose
# grids match the SHA-256 digests of the benchmark's withheld solutions.

# %%
real, basis = plans.benchmark_scores(run, seed, allow_code)
real = real.query("task == @plans.PUZZLES and strategy == 'M0'")
print(f"These numbers are {basis}.")
real_picked = analysis.selectors(real, plans.N)
report.table("guard_benchmark_selectors", real_picked, formats, show=short(real_picked))

# %%
alone = plans.solver_results(run)
report.table(
    "guard_solver_alone",
    alone.groupby(alone["size"].str[0].rename("houses"))
    .agg(puzzles=("id", "size"), unique=("unique", "sum"), most_clues=("clues", "max"))
    .reset_index(),
)
share = stats.proportion(alone.unique.sum(), len(alone))
report.finding(
    "guard_solver_alone",
    f"With no model, a real solver settles {alone.unique.sum():,} of {len(alone):,} ZebraLogic "
    "puzzles from their text.",
    share.value,
    basis=basis,
    headline=True,
    note="Its sentence patterns were written for this benchmark; it does not read free English.",
)

# %%
numbers = dict(zip(["accuracy", "accuracy_low", "accuracy_high"], share, strict=True))
no_model = real_picked.query("selector == 'first'").assign(selector="solver alone", **numbers)
report.figure(
    "guard_best_of_n",
    plots.selectors(
        pd.concat([real_picked, no_model]),
        "A verifier lifts even blind guesses, and a solver needs no model",
    ),
    alt="Accuracy on real puzzles of the first sample, a majority vote, the solver, the oracle, "
    "the oracle on blind guesses, and the solver with no model.",
    key=True,
)

# %% [markdown]
# The first sample is in the pool, so a verifier cannot lose to it. The paper's p-value implies a
# baseline that was drawn apart (see the next notebook), so we compare with a fifth sample too.

# %%
apart = analysis.selectors(real, plans.N, baseline="separate").query("selector == 'solver'")
report.table("guard_separate_baseline", apart, formats, show=short(apart))

# %% [markdown]
# ## Claims
#
# If no model beats guessing, a gain shows what a verifier does with guesses, and says nothing of
# the paper's models. The verdict is then `inconclusive`.

# %%
able = analysis.above_floor(real)
judged = real[real.model.isin(able)] if able else real
floor = None if able else "No model is clearly above guessing on these puzzles."
for claim, selector, baseline in [
    ("guard_bon_gains", "solver", "separate"),
    ("guard_bon_beats_vote", "solver", "majority"),
    ("guard_vote_gain", "majority", "separate"),
]:
    estimate = analysis.pooled_selectors(judged, plans.N, selector, baseline)
    report.claim(claim, estimate, own_setup=False, basis=basis, inconclusive=floor)
report.claim(
    "guard_bon_never_loses",
    real_picked.query("selector == 'oracle'").lost.sum(),
    basis=basis,
    by_construction=True,
    note="An oracle cannot lose to a sample that is in its pool.",
)
lead = analysis.pooled_selectors(real, plans.N, "solver", "oracle on guesses")
report.finding(
    "guard_over_guessing",
    f"When a solver picks, four samples from our models score {100 * lead.value:+.0f} points "
    "against four blind guesses.",
    lead,
    basis=basis,
    headline=True,
    note="On puzzles of two or three houses. A model repeats its mistakes, and guesses do not.",
)

# %% [markdown]
# Try `guard.fresh_problems(20, houses=6, attributes=4)`, where guessing is worth far less, or pass
# your own function as `selector=`.

# %%
report.finish()
