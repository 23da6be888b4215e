# %% [markdown]
# # Sparse parity: the problem and the machine
#
# **The question.** What does it cost to find a few secret bits, if the only thing that costs
# anything is moving data?
#
# **The answer.** Paper 2 turns that question into a benchmark. A program runs on a machine where
# arithmetic is free and each read pays for the distance it travels. So where a value is kept
# matters as much as how often it is used: the same instructions can cost several times less with
# another layout. This notebook sets out the problem and the machine, and steps through a circuit.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
n = 12  # the columns of a row, in tier 1
k = 3  # how many of them are secret; it must be odd
key = "public"  # draws the suite of instances; this one draws the paper's

# %%
from itertools import combinations

import numpy as np
import pandas as pd
from ipywidgets import IntSlider

from memfront import parity, report

run = report.start("20_parity_machine", profile, out)

# %% [markdown]
# ## The problem
#
# A secret is a set $S$ of $k$ out of $n$ columns. A row's label is the *parity* of its secret bits,
# which is 1 if an odd number of them is 1:
#
# $$y = \bigoplus_{c \in S} x_c.$$
#
# A program, called a *circuit*, gets $m$ labelled rows. It must label some test rows, or name the
# secret itself. The benchmark has three sizes, called *tiers*. Each has a public set of instances,
# its *dev suite*, and a cap on the length of a circuit.

# %%
tiers = {name: parity.TASKS[name] for name in ("tier1", "tier2", "tier3")}
tiers["tier1"] = task = tiers["tier1"].at(n, k, key)
dev = {name: parity.suite(tier) for name, tier in tiers.items()}
sizes = pd.DataFrame(
    {"task": name, **tier.spec._asdict(), "candidates": tier.spec.candidates, "line_cap": tier.cap}
    | {"dev_instances": len(dev[name]), "dev_labels": len(dev[name]) * tier.spec.m_test}
    | {"final_instances": tier.final_size[0] * tier.final_size[1]}
    for name, tier in tiers.items()
).set_index("task")
report.table("parity_tasks", sizes)

# %%
m = task.spec.m_train
rows = dev["tier1"].inputs[:, : m * n].reshape(-1, m, n)
labels = dev["tier1"].inputs[:, m * n : m * n + m]
example = 100 % len(rows)
secret = [column in dev["tier1"].secrets[example] for column in range(n)]
picture = parity.plots.bits(
    np.column_stack([rows[example], labels[example]]),
    [*map(str, range(n)), "label"],
    [*secret, False],
    "Each label is the parity of the coloured columns",
)
report.figure("parity_instance", picture, alt="The rows of one instance, with their labels.")

# %% [markdown]
# Training rows are drawn again until only the secret explains them, so a perfect score is always
# possible. Test rows come in complementary pairs, so a constant guess scores exactly one half. That
# makes the *advantage*, $\eta = 2 \cdot \text{accuracy} - 1$, zero for a circuit that knows
# nothing. We check both on all of tier 1's dev suite.

# %%
parities = rows[:, :, list(combinations(range(n), k))].sum(3) % 2  # (instance, row, candidate)
fitting = (parities == labels[:, :, None]).all(1).sum(1)
guess = parity.score(parity.build("mask", task, outputs=0), task)
promises = {"fewest_candidates_that_fit": fitting.min(), "most_that_fit": fitting.max()}
promises["accuracy_of_always_zero"] = guess.accuracy
report.table("parity_promises", pd.DataFrame([promises]), ".2%")

# %% [markdown]
# ## The machine
#
# A program lists its input addresses, then its instructions, then its output addresses. Cells are
# signed bytes. There are no loops, no branches and no computed addresses. Only reads cost energy:
#
# $$E = \sum_{\text{reads of address } a} \lceil \sqrt{a} \rceil$$
#
# These are all the instructions. Each writes one cell, `d`, and a result wraps round as a byte.
#
# | instruction | writes | reads |
# |---|---|---|
# | `set d,K` | the number K | nothing |
# | `copy d,a`, `not d,a`, `abs d,a` | a, its complement, its magnitude | a |
# | `add d,a,b`, and so `sub`, `mul`, `div` | a + b, and so on; `div` rounds down | a, b |
# | `and d,a,b`, and so `or`, `xor` | the same, bit by bit | a, b |
# | `xor d,b`, and so the other six | short for `xor d,d,b` | d, b |
# | `cmp d,a,b,lt` | 1 if a < b, or else 0; also `le`, `eq`, `ne`, `ge`, `gt` | a, b |
# | `select d,c,a,b` | a if c is not 0, or else b | c, a, b |
#
# This interpreter is the whole machine.

# %%
report.source(parity.interpret)

# %% [markdown]
# The next program multiplies two bytes. It reads addresses 1 and 2, and then 3 for the output, so
# it costs $1 + 2 + 2$. The product wraps round, as a byte does.

# %%
(product,), energy = parity.interpret("1,2; mul 3,1,2; 3", [12, 11])
print(f"12 times 11 gives {product}, for an energy of {energy}.")

# %% [markdown]
# A builder writes such programs from Python. Cells get addresses in the order that they are asked
# for, so this function can put its running total before the inputs or after them.


# %%
def parity_of_bits(count, total_first):
    b = parity.Builder()
    if total_first:
        total, bits = b.cell("total"), b.cells("bit", count)
    else:
        bits, total = b.cells("bit", count), b.cell("total")
    with b.phase("sum"):
        b.copy(total, bits[0])
        for bit in bits[1:]:
            b.xor(total, bit)
    return b.finish(inputs=bits, outputs=[total])


layouts = pd.DataFrame(
    {"total_first": first, "instructions": circuit.instructions, "energy": circuit.energy}
    for first in (False, True)
    for circuit in [parity_of_bits(100, first)]
)
report.table("parity_layouts", layouts)

# %% [markdown]
# ## Stepping through a circuit
#
# `parity.watch` runs one instance and shows what named cells hold, after each instruction or after
# each phase. It is the way to find out why a circuit is wrong.

# %%
watched = parity.watch(parity_of_bits(4, True), [1, 0, 1, 1], ["bit", "total"], by="instruction")
report.table("parity_watch", watched)

# %% [markdown]
# Here is a larger circuit, on the instance drawn above. It copies the first $m$ columns and the
# labels into a matrix. Then it adds rows to one another until a column has a single 1, one column
# at a time. [Tier 2](22_parity_tier2.ipynb) explains why. Once you run this notebook, a slider
# steps through the columns.

# %%
states = parity.watch(parity.build("isd", task), dev["tier1"].inputs[example], "matrix")
matrices = states.matrix[states.phase.isin(["load", "add rows"])].iloc[-1 - m :]


def elimination(columns_done):
    return parity.plots.bits(
        np.reshape(matrices.iloc[columns_done], (m, m + 1)),
        [*map(str, range(m)), "label"],
        [column < columns_done for column in range(m + 1)],
        f"The cells named matrix, with {columns_done} of {m} columns done",
    )


alt = "A matrix of bits, whose first columns have been cleared."
report.explore(elimination, alt=alt, columns_done=IntSlider(3, min=0, max=m))

# %% [markdown]
# ## Where the energy goes
#
# The cost of a read is a distance. Cells fill a half-plane, and the $2r - 1$ cells that cost $r$
# lie $r$ steps from the processor. Here is the paper's best circuit for tier 1. Its busiest cells
# are scratch space, which the authors placed after all the inputs.

# %%
decoder = parity.build("mask", task)
by_address = parity.energy_profile(decoder, "address")
busiest = by_address.loc[by_address.reads.idxmax()]
title = f"The busiest cell lies {busiest.energy / busiest.reads:.0f} steps from the processor"
grid = parity.plots.memory_grid(decoder, title)
report.figure("parity_memory_grid", grid, alt="A triangle of memory cells, coloured by reads.")

# %% [markdown]
# The same energy, added up by phase, by operation, and for the five dearest addresses:

# %%
share = {"share": ".1%"}
report.table("parity_profile_phase", parity.energy_profile(decoder, "phase"), share)
report.table("parity_profile_opcode", parity.energy_profile(decoder, "opcode"), share)
report.table("parity_profile_address", by_address.nlargest(5, "energy"), share)

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Build a circuit of another family. Are its busiest cells better placed?
#
# ```python
# parity.plots.memory_grid(parity.build("isd", "tier1", 4));
# ```
