# %% [markdown]
# # Best-of-N, with a solver that solves
#
# Instead of giving a model more memory, one can ask it several times and let a **verifier** pick an
# answer. The paper's largest gain comes from four answers to a logic puzzle, picked by a
# "constraint solver". What is such a verifier worth?
#
# **The answer.** The paper's verifier compares each answer with the key, so its Best-of-4 counts a
# puzzle as solved if any of the four is right. In our recording that is a large gain, and a real
# solver, given only the puzzle's text, keeps all of it. A vote keeps far less. But the solver does
# as well with four blind guesses as with the model's four samples, and alone it needs no model.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0

# %%
from dataclasses import replace

import meme_core
import pandas as pd

from memfront import guard, report
from memfront.core import stats
from memfront.guard.analysis import tables
from memfront.guard.analysis.recorded import to_decide

run = report.start("42_guard_best_of_n", profile, out)
N = 4

# %% [markdown]
# ## Best-of-N
#
# Draw answers $a_1, \dots, a_N$, give each a merit $v(a_i)$, and return
#
# $$a^* = \arg\max_i v(a_i).$$
#
# Everything lies in $v$. A **majority vote** takes the share of the answers that agree with $a_i$.
# A **solver** gives 1 to an answer that the clues imply. An **oracle** gives 1 to an answer that
# equals the key, which nobody has outside a benchmark.

# %%
report.source(guard.best_of_n)

# %% [markdown]
# ## A solver that never sees the key
#
# Ours reads each clue as a relation between two houses, and hands them to a SAT solver: a program
# that finds values for yes-or-no variables under given rules. Here is a fresh puzzle, and its grid.

# %%
(puzzle,) = guard.fresh_problems(1, houses=3, attributes=3, seed=seed)
solution = guard.solve(puzzle.question)
print(puzzle.question, "", *map("  ".join, solution.rows), sep="\n")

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
# ## The paper's verifier reads the key
#
# The paper says so itself: it calls its solver "the ground truth", since each puzzle was checked
# to have one solution. This is all that its solver does:

# %%
report.source(guard.ConstraintSolver.score)

# %% [markdown]
# So give the authors' package a false key, and our solver the same. The first line of the table is
# the paper's own opening example, which has no clues at all.

# %%
example = meme_core.guard.Problem(1, "Who is the engineer?", "lawyer")
candidates = ["doctor", "lawyer", "engineer", "lawyer"]
first_pick, first_scores = meme_core.best_of_n(candidates, example)
confidences = [score.confidence for score in first_scores]
rows = [("the paper's example", example.expected, first_pick, "(no clues to read)")]
for case, key in (("the true key", puzzle.expected), ("a false key", wrong)):
    posed = replace(puzzle, expected=key)
    ours, _ = guard.best_of_n(names, posed, selector="solver")
    rows.append((case, key, meme_core.best_of_n(names, posed)[0], ours))
picks = pd.DataFrame(rows, columns=["case", "key", "meme-core picks", "our solver picks"])
report.table("guard_false_key", picks)
print("In the paper's example the candidates score", *confidences)

# %% [markdown]
# ## Four recorded samples, and ways to choose
#
# The recording has a greedy reply to each of its fresh puzzles, and four more drawn at random. No
# single clue gives an answer away.

# %%
recording = guard.Recording.of(run)
puzzles = recording.scores("paper").query("task == 'puzzles'")
drawn = puzzles.query("strategy == 'M0'")
drawn = drawn.assign(sample=(drawn["sample"] - 1) % (N + 1))  # the pool first, then the one apart

# %% [markdown]
# A blind guess is right with probability $c$, one over the number of houses. A verifier therefore
# makes $1 - (1 - c)^4$ of four guesses, and that is the figure to beat. `separate` is the greedy
# reply, drawn apart from the pool, and the others are compared with it. `first` is one of the pool.
# `solver, stopping` draws no more once an answer is verified.

# %%
picked = tables.selectors(drawn, N, baseline="separate")
formats = {"accuracy": ".0%", "tokens": ".0f", "p": ".2g", "gained": ".0f", "lost": ".0f"}
formats |= dict.fromkeys(["difference", "low", "high"], "+.0%")
report.table(
    "guard_benchmark_selectors", picked, formats, show=picked[["model", "selector", *formats]]
)
report.figure(
    "guard_best_of_n",
    guard.plots.selectors(picked, "Accuracy on puzzles, by how one of four samples is picked"),
    alt="Accuracy on puzzles of one sample, a majority vote, the solver, the oracle, and the "
    "oracle on blind guesses.",
    key=True,
)

# %% [markdown]
# The oracle reads the key, so nobody can use it. This is what the solver gains without one.

# %%
solved = picked.query("selector == 'solver'")
report.table("guard_separate_baseline", solved, formats, show=solved[["model", *formats]])

# %% [markdown]
# ## How much of the gain survives?
#
# Each line is a paired difference. The first is the paper's measure. A greedy reply that loops
# until it is cut off inflates it, so the second compares with one random sample instead.

# %%
right = tables.selections(drawn, N).pivot(
    index=["problem", "model"], columns="selector", values="correct"
)
right = right.groupby("problem").mean()
stated, ledger = report.published("guard_best_of_n"), report.published("claims").set_index("id")
lines = [
    (
        "oracle",
        "separate",
        ", ".join(f"{d:+.0%}" for d in sorted(stated.best_of_n - stated.single)),
    ),
    ("oracle", "first", ""),
    ("solver", "separate", ""),
    ("majority", "separate", f"{ledger.published.guard_vote_gain:+.1%}"),
    ("oracle", "majority", ""),
    ("solver", "oracle on guesses", ""),
]
gains = pd.DataFrame(
    {"pick": one, "against": other}
    | stats.columns("gain", stats.difference(right[one] - right[other]))
    | {"the paper": theirs}
    for one, other, theirs in lines
)
report.table("guard_gains", gains, show=stats.readable(gains, "+.0%"))
cut = (drawn.status == "cut_off").groupby(drawn["sample"] == N).mean()
print(f"Cut off: {cut[True]:.0%} of the separate replies, {cut[False]:.0%} of the pool.")
said = recording.replies.query("task == 'puzzles' and strategy == 'M0'")
nameless = ~said.answer.str.contains("|".join(said.expected.unique()), na=False)
print(f"Finished, but naming nobody: {(nameless & (said.status != 'cut_off')).mean():.0%}.")
differently = (said.strict_correct != said.paper_correct).sum()
print(f"Our marking differs from the authors' on {differently} of these {len(said)} replies.")

# %% [markdown]
# A blind guess always names someone. The model does not: it may loop, or answer "the pilot" when
# asked who lives in a house, which every rule marks wrong.
#
# Here is a puzzle that the solver rescues, with the end of each reply.

# %%
rescued = right.index[(right.solver == 1) & (right.separate == 0) & (right.majority == 0)][:1]
texts = recording.replies.query("strategy == 'M0' and problem in @rescued")
print(texts.question.iloc[0] if len(texts) else "The replies on file hold no such puzzle.")
for row in texts.head(N + 1).itertuples():
    print(f"\nSample {row.sample}, {row.status.replace('_', ' ')}: …{row.text.strip()[-160:]}")

# %% [markdown]
# ## Two ways to spend tokens
#
# A memory in the prompt costs tokens, and so does another sample. Blind guesses cost none, so they
# are a level line. The summary draws this table.

# %%
MEMORY, SAMPLES = "one reply, with or without a memory", "1 to 4 samples, and the solver"
memories = tables.accuracy(puzzles.query("sample == 0")).query("same_as == ''")
curves = [memories.assign(series=MEMORY)]
for n in range(2, N + 1):
    more = tables.selectors(drawn, n).query("selector in ['first', 'solver']")
    more = more.assign(low=more.accuracy_low, high=more.accuracy_high, series=SAMPLES)
    curves.append(more if n == 2 else more.query("selector == 'solver'"))
spent = pd.concat(curves).rename(columns={"tokens": "memory"})
spent = spent[spent.model == spent.model.iloc[0]].sort_values(["series", "memory"])
spent = spent[["series", "memory", "accuracy", "low", "high"]]
best, guessed = spent.groupby("series").accuracy.max(), right["oracle on guesses"].mean()
level = pd.DataFrame(
    {"series": "4 blind guesses, and the solver", "memory": [0, spent.memory.max()]}
)
spent = pd.concat([spent, level.assign(accuracy=guessed, low=guessed, high=guessed)])
title = "Samples, memory and guesses"
if best[MEMORY] < best[SAMPLES] <= guessed:
    title = "Checked samples beat memory, but not checked guesses"
report.table(
    "guard_tokens", spent, {"memory": ".0f"} | dict.fromkeys(["accuracy", "low", "high"], ".0%")
)
report.tradeoff(spent, title, xlabel="tokens a puzzle", ylabel="accuracy")

# %% [markdown]
# ## The solver alone
#
# A solver that can check an answer can also find it. These are all of ZebraLogic's puzzles.

# %%
alone = pd.read_csv(recording.folder / "solver.csv")
by_size = alone.groupby(alone["size"].str[0].rename("houses"))
counted = by_size.agg(puzzles=("id", "size"), unique=("unique", "sum"), most_clues=("clues", "max"))
report.table("guard_solver_alone", counted.reset_index())

# %% [markdown]
# ## Claims

# %%
as_printed = (first_pick, confidences) == ("lawyer", [0, 100, 0, 100])
report.claim("guard_quick_start", as_printed, evidence="guard_false_key")
report.claim(
    "guard_solver_solves",
    picks["meme-core picks"].iloc[-1] == puzzle.expected,
    note="The authors' package follows a false key, and never reads a constraint. The paper does "
    "call its solver the ground truth. It follows that its Best-of-N is pass@4, an upper bound.",
    evidence="guard_false_key",
)
for claim, one, other in [
    ("guard_bon_gains", "oracle", "separate"),
    ("guard_bon_never_loses", "oracle", "separate"),
    ("guard_bon_beats_vote", "oracle", "majority"),
    ("guard_vote_gain", "majority", "separate"),
]:
    found = right[one] - right[other]
    facts = {"basis": recording.basis, "note": to_decide(found, ledger.loc[claim])}
    report.claim(claim, stats.difference(found), own_setup=False, evidence="guard_gains", **facts)

# %%
lead = stats.difference(right.solver - right["oracle on guesses"])
model = ", ".join(name.rpartition("/")[2] for name in drawn.model.unique())
report.finding(
    "guard_over_guessing",
    f"When a solver picks, four samples from {model} score {100 * lead.value:+.0f} points "
    "against four blind guesses.",
    lead,
    basis=recording.basis,
    headline=True,
    note="On puzzles of three houses, where a guess is often right.",
    evidence="guard_gains",
)
report.finding(
    "guard_solver_alone",
    f"With no model, a real solver settles {alone.unique.sum():,} of {len(alone):,} ZebraLogic "
    "puzzles from their text.",
    alone.unique.mean(),
    basis=recording.basis,
    headline=True,
    note="Its sentence patterns were written for this benchmark; it does not read free English.",
    evidence="guard_solver_alone",
)
report.finish()

# %% [markdown]
# ## Try this
#
# With six houses a guess is worth far less. Make such puzzles, and check that each has one
# solution and that no single clue gives its answer away.
#
# ```python
# guard.leak_audit(guard.fresh_problems(5, houses=6, attributes=4))
# ```
