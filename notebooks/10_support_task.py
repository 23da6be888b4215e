# %% [markdown]
# # Tracking two hidden numbers in a few slots
#
# **The question.** Two hidden numbers are shuffled by arithmetic, and now and then a clue rules
# some values out. How much memory does it take never to lose the truth?
#
# **The paper's answer.** One slot for each possible starting value. With fewer, a clue can delete
# every slot, and the memory is left to guess. This notebook sets out the task, lets you watch
# the slots, and reproduces the paper's two small phases.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 71

# %%
import numpy as np
from ipywidgets import IntSlider

from memfront import report, support
from memfront.support import batches, executor, tables

run = report.start("10_support_task", profile, out)

# %% [markdown]
# ## The task
#
# Registers $A$ and $B$ hold numbers modulo $p$. At the start only their relation is known,
#
# $$B = A + d \pmod p,$$
#
# so $p$ pairs are possible. The set of possible pairs is the *support*. A step of a program is
#
# - **arithmetic**: a register gains or loses a constant, or the other register. This moves every
#   pair, and never merges two;
# - or an **observation**, such as `B%5=2`. This deletes the pairs that disagree.
#
# The executor has $S$ slots, each holding one pair. If $S < p$, slot $i$ starts at
# $A = \lfloor ip/S \rfloor$, and the other starts are forgotten. Its belief is uniform over the
# slots that are left, or over all $p^2$ pairs if none is.

# %%
program = support.parse("A=A+3; B%3=2; B=B-A; A=A+B; A%4=1", modulus=11, offset=2)
followed = support.trace(program, 4)
report.table("support_example", followed.table())

# %%
report.figure(
    "support_example",
    support.plots.slots_by_step(followed, "Four slots can lose every pair that is still possible"),
    alt="The plane of A and B after each step. Observations thin the possible pairs, and the "
    "few that the slots hold run out first.",
)

# %% [markdown]
# ## Your own program
#
# Type steps between semicolons, and move the slider through them. The modulus is 11, and the
# start is $B = A + 2$.


# %%
def watch(steps, slots, step):
    own = support.parse(steps, modulus=11, offset=2)
    return support.plots.slots_at(support.trace(own, slots), step)


report.explore(
    watch,
    alt="The possible pairs and the slots, on the plane of A and B, at the chosen step.",
    steps="A=A+3; B%5=2; B=B-A",
    slots=IntSlider(4, min=1, max=11),
    step=IntSlider(2, min=0, max=24),
)

# %% [markdown]
# ## How the paper scores a belief
#
# The *belief mass* is the probability that the executor puts on pairs that are really possible at
# the end. The *query mass* is the same for the answer to one question: $A$, $B$, $A+B$ or $A-B$.
# The *empty-slot rate* is the share of programs that delete every slot. Tables average the four
# questions.
#
# We draw the programs from the authors' own stream of random numbers, so our figures should equal
# theirs to the last printed digit. Bands are 95% intervals over programs, which the paper omits.
#
# ## The smoke phase: $p = 7$

# %%
paper = report.published("support_cells")
smoke = support.at_full_budget(support.sweep(support.PHASES["smoke"], seed=seed))
metrics = ["query_mass", "belief_mass", "empty_rate"]
keys = ["slot_capacity", "length"]
report.table(
    "support_smoke", tables.with_intervals(smoke, keys, metrics), ".1%", show=smoke[keys + metrics]
)

# %% [markdown]
# ## The pilot phase: $p = 11$

# %%
results = support.sweep(support.PHASES["pilot"], seed=seed)
pilot = support.at_full_budget(results)
shown = support.by_length(results, "query_mass")
shown["empty at the longest"] = support.by_length(results, "empty_rate").iloc[:, -1]
report.table("support_pilot", tables.with_intervals(pilot, keys, metrics), ".1%", show=shown)

# %%
report.figure(
    "support_pilot_query_mass",
    support.plots.by_length(
        pilot, "query_mass", paper.query("phase == 'pilot'"), "At p = 11, only 11 slots stay exact"
    ),
    alt="Query mass against program length. It stays at 100% with 11 slots, and falls with fewer.",
)

# %% [markdown]
# ## The claims
#
# Every cell of the two tables is a claim. So are two properties of the task, which we check on
# fresh pilot programs, step by step: the support never grows, and it is never empty.

# %%
same_sample = seed == support.PHASES["pilot"].seed
for phase, rows in {"smoke": smoke, "pilot": pilot}.items():
    for claim, measured in tables.cells(rows, paper[paper.phase == phase], same_sample).items():
        report.claim(claim, measured, own_setup=same_sample)

batch = batches.Stream(support.Settings(seed=seed)).draw(length=12)
sizes = np.array([[len(b) for b in executor.exact(batch.program(i))] for i in range(len(batch))])
report.claim("support.task.bounded", np.diff(sizes).max(), by_construction=True)
report.claim("support.task.never_empty", sizes.min(), by_construction=True)
report.finish()

# %% [markdown]
# **Try it.** Find the shortest program that empties ten slots at $p = 11$. Then see the
# [main result](11_support_main.ipynb).
