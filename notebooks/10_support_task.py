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
modulus = 11  # p: each register takes this many values
capacities = [4, 8, 11]  # S: the numbers of slots to compare; p itself is always among them
observe_prob = 0.3  # the share of a program's steps that are observations
seed = 71  # draws the random programs

# %%
from dataclasses import replace

import numpy as np
import pandas as pd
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
# so $p$ pairs $(A, B)$ are possible. The set of possible pairs is the *support*. A step of a
# program is one of two things.
#
# - **Arithmetic**: a register gains or loses a constant, or the other register. This moves every
#   pair, and never merges two.
# - An **observation**, such as `B%3=2`, which reveals a remainder. This deletes the pairs that
#   disagree.
#
# ## The executor, by hand
#
# The *executor* follows a program in $S$ *slots*, each holding one pair. If $S < p$ it cannot hold
# them all, so it spaces its slots evenly and forgets the other starts. Slot $i$ begins at
#
# $$A_i = \lfloor ip/S \rfloor, \qquad B_i = A_i + d.$$
#
# After that, arithmetic maps the list of slots and an observation filters it. Here is the
# smallest memory among the parameters, at $d = 2$, through three steps.

# %%
p, d, S = modulus, 2, min(*capacities, modulus)
slots = [(a, (a + d) % p) for a in (i * p // S for i in range(S))]
by_hand = {"B=A+2": slots}
by_hand["A=A+3"] = slots = [((a + 3) % p, b) for a, b in slots]
by_hand["B%3=2"] = slots = [(a, b) for a, b in slots if b % 3 == 2]
by_hand["B=B-A"] = slots = [(a, (b - a) % p) for a, b in slots]
report.table("support_by_hand", pd.DataFrame(by_hand.items(), columns=["step", "slots"]))

# %% [markdown]
# The library does the same on arrays. `Shift` adds a constant, `Mix` adds the other register, and
# an observation multiplies each pair's weight by 1 or 0. (`Split` and `Move` are for a later
# notebook.)

# %%
report.source(support.Belief.after)

# %% [markdown]
# ## How the paper scores a belief
#
# The executor's *belief* $q$ gives equal probability to the slots that are left. If none is left it
# must guess, and gives all $p^2$ pairs the same. The *belief mass* is the probability that it puts
# on the true support $T$:
#
# $$\text{belief mass} = \sum_{(a, b) \in T} q(a, b).$$
#
# The *query mass* is the same for the answer to one question: $A$, $B$, $A+B$ or $A-B$. The
# *empty-slot rate* is the share of programs that delete every slot.
#
# Take the program two steps further. With four slots at $p = 11$, its last observation is true of a
# pair that no slot holds.

# %%
program = support.parse("A=A+3; B%3=2; B=B-A; A=A+B; A%4=1", modulus=p, offset=d)
followed = support.trace(program, S)
steps = followed.table()
shown = steps[["operation", "possible", "slots", "holding", "belief_mass"]]
report.table("support_example", steps, ".1%", show=shown)

# %%
emptied = steps.slots.iloc[-1] == 0
title = (
    f"{S} slots lose every pair that is still possible" if emptied else f"{S} slots, step by step"
)
report.figure(
    "support_example",
    support.plots.slots_by_step(followed, title),
    alt="The plane of A and B after each step. Observations thin the possible pairs, and the "
    "few that the slots hold run out first.",
)

# %% [markdown]
# ## Your own program
#
# Type steps between semicolons, and choose the number of slots. How few still hold a pair at the
# end? The start is $B = A + 2$.


# %%
def watch(steps, slots):
    own = support.parse(steps, modulus=modulus, offset=2)
    return support.plots.slots_by_step(support.trace(own, slots), f"The memory with S = {slots}")


report.explore(
    watch,
    alt="The possible pairs and the slots, on the plane of A and B, after each step.",
    steps="A=A+B; A%3=1",
    slots=IntSlider(S, min=1, max=modulus),
)

# %% [markdown]
# ## The smoke phase: $p = 7$
#
# The paper scores random programs of $L$ steps, and averages the four questions. We draw the
# programs from the authors' own stream of random numbers, so our figures should equal theirs to
# the last printed digit. This first phase has small settings of its own, and takes only the seed.

# %%
smoke = support.at_full_budget(support.sweep(support.PHASES["smoke"], seed=seed))
metrics = ["query_mass", "belief_mass", "empty_rate"]
keys = ["slot_capacity", "length"]
report.table(
    "support_smoke", tables.with_intervals(smoke, keys, metrics), ".1%", show=smoke[keys + metrics]
)

# %% [markdown]
# ## The pilot phase
#
# This one follows the parameters, and the paper has $p = 11$. The table gives query mass. In the
# figure, bands are 95% intervals over programs, which the paper omits.

# %%
slots = sorted({min(capacity, modulus) for capacity in capacities} | {modulus})
varied = {"modulus": modulus, "capacities": slots, "observe_prob": observe_prob, "seed": seed}
phase = replace(support.PHASES["pilot"], **varied)
paper = report.published("support_cells").query("phase == 'pilot'")
paper = paper if report.as_published() else None

# %%
results = support.sweep(phase)
pilot = support.at_full_budget(results)
shown = support.by_length(results, "query_mass")
shown["empty at the longest"] = support.by_length(results, "empty_rate").iloc[:, -1]
report.table("support_pilot", tables.with_intervals(pilot, keys, metrics), ".1%", show=shown)

# %%
report.figure(
    "support_pilot_query_mass",
    support.plots.by_length(pilot, "query_mass", paper, tables.exact_title(pilot)),
    alt="Query mass against program length. It stays at 100% with p slots, and falls with fewer.",
)

# %% [markdown]
# ## Why $p$ slots are enough
#
# Arithmetic keeps the number of possible pairs, and an observation can only lower it. So the
# support never outgrows its first $p$ pairs. Nor does it empty, since every observation is drawn
# from a pair that is still possible. Here is its size, step by step, over random pilot programs.

# %%
batch = batches.Stream(replace(phase, batch_size=512)).draw(length=12)
sizes = np.array([[len(b) for b in executor.exact(batch.program(i))] for i in range(len(batch))])
growth = {"programs": len(sizes), "largest": sizes.max(), "smallest": sizes.min()}
growth["most_growth_in_a_step"] = np.diff(sizes).max()
report.table("support_sizes", pd.DataFrame([growth]))

# %% [markdown]
# ## What this notebook checked
#
# Every cell of the paper's two tables is a claim. With the paper's seed it must match to the
# printed digit. With another, the two samples must agree within their error.

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Ten slots of eleven miss only one start. Here is a program that finds it. Can you write one that
# empties the memory with observations modulo 3 alone?
#
# ```python
# program = support.parse("A=A+1; A%4=0; B%3=1", modulus=11, offset=2)
# support.plots.slots_by_step(support.trace(program, 10));
# ```
