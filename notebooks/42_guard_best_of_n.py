# %% [markdown]
# # Best-of-N, with a solver that solves
#
# Instead of giving a model more memory, one can ask it several times and let a **verifier** pick an
# answer. The paper's largest gain comes from four answers to a logic puzzle, picked by a
# "constraint solver". What is such a verifier worth?

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0  # of the example puzzle; the recorded replies do not depend on it

# %%
from dataclasses import replace

import meme_core
import pandas as pd

from memfront import guard, report
from memfront.core import stats
from memfront.guard import selection
from memfront.guard.analysis import tables
from memfront.guard.analysis.recorded import to_decide
from memfront.guard.studies.experiment import N

run = report.start("42_guard_best_of_n", profile, out)
report.answer()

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
report.source(selection.merits, selection.pick)

# %%
answers = ["Ada", "Boris", "Boris", "Chloe"]
merits = selection.merits("majority", [selection.Candidate(answer) for answer in answers])
print(f"The merits are {merits}, so the vote picks {answers[selection.pick(merits)]}.")

# %% [markdown]
# ## A solver that never sees the key
#
# A **SAT solver** is a program that finds values for yes-or-no variables under given rules, or
# proves that there are none. Ours gets a variable $x_{v,h}$ for "the value $v$ is in house $h$",
# and three kinds of rule:
#
# - each value is in exactly one house;
# - each house has exactly one value of each attribute;
# - each clue says where one value may be, given the other. "Ada is directly left of the baker" is
#   $x_{\text{Ada},h} \Rightarrow x_{\text{baker},h+1}$ for every $h$.
#
# An answer is verified if the rules leave no other. Here is a fresh puzzle, and its grid.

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
# ## What a guesser gains
#
# A blind guess is right with some probability $c$. A verifier makes $1 - (1 - c)^4$ of four
# guesses, with no model at all. So a large gain shows little if the question is easy to guess.

# %%
for task in ("names", "grids"):
    (asked,) = guard.load_task(task, 1, seed=seed)
    c = guard.verify(None, asked.question).chance
    print(f"{asked.ask}\n  One guess is right: {c:.0%}. One of four is: {1 - (1 - c) ** 4:.0%}.")

# %% [markdown]
# ## Four recorded samples, and ways to choose
#
# The recording has a greedy reply to each fresh puzzle, and four more drawn at random. `puzzles`
# ask for one of three people. `grids` ask for the whole arrangement, and only they decide the
# paper's claims. The paper's rule passes wrong grids, so a grid is marked by what it says of each
# house. A task is shown once all its replies are recorded.
#
# `separate` is the greedy reply, drawn apart from the pool, and the others are compared with it.
# `first` is one of the pool. `solver, stopping` draws no more once an answer is verified.

# %%
recordings = guard.Recording.each(run)
recording, name = recordings[0], guard.plots.plain(recordings[0].model)
tasks = [task for task in ("grids", "puzzles") if not recording.lacks(task)]
drawn = recording.scores("planned").query("task in @tasks and strategy == 'M0'")
drawn = drawn.assign(sample=(drawn["sample"] - 1) % (N + 1))  # the pool first, then the one apart

picked = tables.selectors(drawn, N, baseline="separate")
formats = {"accuracy": ".0%", "tokens": ".0f", "p": ".2g", "gained": ".0f", "lost": ".0f"}
formats |= dict.fromkeys(["difference", "low", "high"], "+.0%")
report.table(
    "guard_benchmark_selectors", picked, formats, show=picked[["task", "selector", *formats]]
)
report.figure(
    "guard_best_of_n",
    guard.plots.selectors(picked, f"Accuracy of {name}, by how one of four samples is picked"),
    alt="Accuracy on puzzles of one sample, a majority vote, the solver, the oracle, and the "
    "oracle on blind guesses.",
    key=True,
)

# %% [markdown]
# The oracle reads the key, so nobody can use it. This is what the solver gains without one.

# %%
solved = picked.query("selector == 'solver'")
report.table("guard_separate_baseline", solved, formats, show=solved[["task", *formats]])

# %% [markdown]
# ## How much of the gain is the model's?
#
# Each line is a paired difference in points, beside the **placebo's**: the same difference when
# blind guesses take the place of every reply. The first line of a task is the paper's measure. A
# greedy reply that loops until it is cut off inflates it, so the second compares with one random
# sample instead.

# %%
stated, ledger = report.published("guard_best_of_n"), report.published("claims").set_index("id")
LINES = {
    ("oracle", "M0"): sorted(stated.best_of_n - stated.single),
    ("oracle", "first"): [],
    ("solver", "M0"): [],
    ("majority", "M0"): [ledger.published.guard_vote_gain],
    ("oracle", "majority"): [],
}
pools = [(r, task) for r in recordings for task in ("grids", "puzzles") if not r.lacks(task)]
lines = [(own, task, *pair) for own, task in pools for pair in LINES]
gains = pd.DataFrame(
    {"model": own.model, "task": task, "pick": one, "against": other.replace("M0", "separate")}
    | stats.columns("gain", stats.difference(own.gaps(task, one, other)))
    | {"placebo": own.gaps(task, one, other, "guessers").mean()}
    | {"the paper": ", ".join(f"{100 * gain:+.3g}" for gain in LINES[one, other])}
    for own, task, one, other in lines
)
shown = stats.readable(stats.in_points(gains), "+.1f").assign(placebo=100 * gains.placebo)
report.table("guard_gains", gains, {"placebo": "+.1f"}, show=shown)

# %% [markdown]
# A blind guess is always a valid answer. A reply need not be: it may loop until it is cut off, give
# half a grid, or say "the pilot" when asked who lives in a house.

# %%
said = recording.replies.query("task in @tasks and strategy == 'M0'")
valid = [
    guard.verify(a, q).value is not None for a, q in zip(said.answer, said.question, strict=True)
]
kinds = said.assign(cut_off=said.status == "cut_off", valid=valid, greedy=said["sample"] == 0)
kinds = kinds.groupby(["task", "greedy"])[["cut_off", "valid"]].mean()
report.table("guard_valid_answers", kinds.reset_index(), ".0%")

# %% [markdown]
# Here is a puzzle that the solver rescues, with the end of each reply.

# %%
right = recording.right(tasks[0])
rescued = right.index[(right.solver == 1) & (right.M0 == 0) & (right.majority == 0)][:1]
texts = said.query("problem in @rescued")
print(texts.question.iloc[0] if len(texts) else "The replies on file hold no such puzzle.")
for row in texts.itertuples():
    print(f"\nSample {row.sample}, {row.status.replace('_', ' ')}: …{row.text.strip()[-160:]}")

# %% [markdown]
# ## Two ways to spend tokens
#
# A memory in the prompt costs tokens, and so does another sample. `puzzles` has both. Blind guesses
# cost none, so they are a level line. The summary draws this table.

# %%
MEMORY, SAMPLES = "one reply, with or without a memory", "1 to 4 samples, and the solver"
greedy = recording.scores().query("task == 'puzzles' and sample == 0")
curves = [tables.accuracy(greedy).query("same_as == ''").assign(series=MEMORY)]
for n in range(2, N + 1):
    more = tables.selectors(drawn.query("task == 'puzzles'"), n)
    more = more.assign(low=more.accuracy_low, high=more.accuracy_high, series=SAMPLES)
    curves.append(more[more.selector.isin(["first", "solver"] if n == 2 else ["solver"])])
spent = pd.concat(curves).rename(columns={"tokens": "memory"}).sort_values(["series", "memory"])
spent = spent[["series", "memory", "accuracy", "low", "high"]]
guessed = recording.right("puzzles", "guessers").solver.mean()
level = pd.DataFrame(
    {"series": "4 blind guesses, and the solver", "memory": [0, spent.memory.max()]}
)
spent = pd.concat([spent, level.assign(accuracy=guessed, low=guessed, high=guessed)])
report.table(
    "guard_tokens", spent, {"memory": ".0f"} | dict.fromkeys(["accuracy", "low", "high"], ".0%")
)
title = f"Memory, samples and guesses at one of three names, for {name}"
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
    note="The authors' package follows a false key, and never reads a constraint. Its docstring "
    "says that it compares with the key, so the name misleads, but nothing is concealed. It "
    "follows that its Best-of-N is pass@4, an upper bound.",
    evidence="guard_false_key",
)
for claim, *pair in [
    ("guard_bon_gains", "oracle", "M0"),
    ("guard_bon_beats_vote", "oracle", "majority"),
    ("guard_vote_gain", "majority", "M0"),
]:
    for own in [r for r in recordings if r.has("grids")]:
        if own.lacks("grids"):
            report.not_run(claim, own.lacks("grids"), own.model)
            continue
        report.claim(
            claim,
            **own.facts("grids", *pair),
            lead=own.lead("grids", *pair),
            own_setup=False,
            note=to_decide(own.gaps("grids", *pair), ledger.loc[claim]),
            evidence="guard_gains",
            row=lines.index((own, "grids", *pair)),
        )
report.not_run("guard_bon_never_loses", "The paper's 27 pairs, which it does not list.")
report.not_run("guard_bon_elsewhere", "Four samples of each problem of the other tasks.")
report.not_run(
    "guard_cheap_axis",
    "The preprint, to learn what it calls cheap, and a task where both memory and samples gain.",
)

# %%
ours, guesses = (recording.right("puzzles", whose).solver for whose in ("model", "guessers"))
ahead = stats.text(stats.in_points(stats.difference(ours - guesses)), "+.0f")
report.finding(
    "guard_over_guessing",
    "Where a puzzle asks for one of three names, what the solver gains from four replies.",
    **recording.facts("puzzles", "solver", "M0"),
    unit="points",
    headline=True,
    note=f"With the model's replies it scores {ahead} points against blind guesses.",
    evidence="guard_gains",
    row=lines.index((recording, "puzzles", "solver", "M0")),
)
report.finding(
    "guard_solver_alone",
    f"With no model, a real solver settles {alone.unique.sum():,} of {len(alone):,} ZebraLogic "
    "puzzles from their text.",
    alone.unique.mean(),
    basis=recording.basis,
    unit="share",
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
