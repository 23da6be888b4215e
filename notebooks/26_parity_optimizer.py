# %% [markdown]
# # An optimiser for any circuit
#
# **The question.** How much of the paper's energy is the algorithm, and how much is where its
# values are kept?
#
# **The answer.** Most of it is layout and repeated work. An optimiser that knows nothing about
# parity cuts every family several times over, and leaves its outputs exactly as they were. This is
# our own work, not the paper's.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
n = 12  # the columns of a row, in tier 1
k = 3  # how many of them are secret; it must be odd
steps = 3  # of the optimiser's local search; the command line takes more by default

# %%
from dataclasses import replace

import pandas as pd

from memfront import parity, report
from memfront.core import cache
from memfront.parity.machine.isa import Op
from memfront.parity.optimizer import constants, copies, graph, placement, schedule, simplify

run = report.start("26_parity_optimizer", profile, out)
tasks = parity.TASKS | {"tier1": parity.TASKS["tier1"].at(n, k)}
search = 0 if run.smoke else steps

# %% [markdown]
# ## What it does
#
# 1. **Forget addresses.** Every result becomes a value with a lifetime.
# 2. **Simplify.** Fold constants, reuse repeated results, drop dead code, and prefer forms that
#    read less, such as a product in place of a select.
# 3. **Schedule.** Try computing each value only when it is needed, and slide instructions about.
# 4. **Write constants again** just before each use, since writing is free.
# 5. **Place.** The $2r - 1$ cells at distance $r$ form a ring. A minimum-cost flow fills each ring
#    in turn with the values that are read most, among those whose lifetimes fit.
# 6. **Copy** a value inward while it is busy and outward while it waits, where that pays.
#
# It keeps a change only if the energy falls, and compares outputs before it returns.
#
# ## A small circuit
#
# This one computes $(x + y)^2$ carelessly. It adds twice, works out a difference that nothing uses,
# and keeps everything at far addresses. Each line is an operation, its destination and its
# operands.

# %%
careless = parity.parse("90,91; add 92,90,91; sub 93,90,91; add 94,91,90; mul 95,92,94; 95")
print(f"{careless.text()}costs {careless.energy}.")

# %% [markdown]
# Without addresses it is a list of values, each made from earlier ones. A value needs a cell from
# when it is written until its last read, and no longer.


# %%
def listed(values):
    made = [
        "input" if op == graph.INPUT else " ".join([Op(op).opcode, *(f"v{v}" for v in operands)])
        for op, *operands in (row[: 1 + graph.ARITY[row[0]]] for row in values.code.tolist())
    ]
    written, free_again, reads = values.lifetimes()
    table = {"made_by": made, "written": written, "free_again": free_again, "reads": reads}
    return pd.DataFrame(table).rename("v{}".format).rename_axis("value")


values, _ = graph.lift(careless)
report.table("parity_optimizer_values", listed(values))

# %% [markdown]
# Simplifying sees that `v4` is `v2` again, and that nothing reads `v3`. Placing then gives each
# value a ring. Values whose lifetimes do not overlap can share the one cell of ring 1.

# %%
placed = placement.placed(simplify.simplified(values, bits=False, horizon=64))
report.table("parity_optimizer_placed", listed(placed.graph).assign(ring=placed.ring))
print(f"{placed.circuit().text()}costs {placed.energy}.")

# %% [markdown]
# ## One of the paper's circuits
#
# Here are the passes on an information-set decoder (ISD), each added to those above it. The values
# are placed anew after each, since only a placed circuit has an energy.


# %%
def pass_by_pass(circuit):
    passes = {
        "place": lambda values: values,
        "simplify": lambda values: simplify.simplified(values, bits=True, horizon=64),
        "compute on demand": schedule.on_demand,
        "write constants again": lambda values: constants.rematerialized(values, room=100_000),
        "copy": lambda values: copies.with_copies(values, placement.placed(values), scale=0.8),
    }
    values, rows = graph.lift(circuit)[0], [("the paper's", circuit.instructions, circuit.energy)]
    for name, rewrite in passes.items():
        values = rewrite(values)
        rows.append((name, values.instructions, placement.placed(values).energy))
    return pd.DataFrame(rows, columns=["pass", "instructions", "energy"])


before = parity.build("isd", tasks["tier1"], 2)
report.table("parity_optimizer_passes", cache.call(pass_by_pass, before))

# %% [markdown]
# A pass can make a circuit dearer, so the optimiser tries several mixtures and keeps the cheapest.
# Each figure shows every read of this circuit: when it happens, and how far it travels.

# %%
after = cache.call(parity.optimize, before, tasks["tier1"], search)
trace = parity.plots.read_trace(before, f"Before: an energy of {before.energy:,}")
report.figure("parity_reads_before", trace, alt="The distance of each read in an ISD circuit.")
trace = parity.plots.read_trace(after, f"After: an energy of {after.energy:,}")
report.figure("parity_reads_after", trace, alt="The distance of each read once it is optimised.")

# %% [markdown]
# ## The paper's families

# %%
point, spec = parity.Point, tasks["tier1"].spec
brute_force = [point(family, min(220, spec.candidates)) for family in ("try-each", "mask")]
settings = {
    "tier1": [*brute_force, point("isd", 4), point("scan", min(15, 2 ** (n - spec.m_train) - 1))],
    "tier2": [point("isd", 1)],
    "tier3": [point("isd", 2), point("enum", 300), point("scan", 127), point("weight-scan", 2)],
}
if run.smoke:
    settings = {"tier1": settings["tier1"]}
gains = {}
for task, chosen in settings.items():
    built = parity.sweep(tasks[task], chosen)
    optimized = [replace(one, optimized=True, steps=search) for one in chosen]
    better = parity.sweep(tasks[task], optimized)
    gains[task] = built[["family", "setting", "energy"]].assign(
        optimized=better.energy,
        gain=built.energy / better.energy,
        same_score=built.correct == better.correct,
    )
gains = pd.concat(gains).droplevel(1).rename_axis("task")
report.table("parity_optimizer", gains, {"gain": ".1f"})

# %% [markdown]
# ## What this notebook checked

# %%
report.finish()

# %% [markdown]
# ## Try this
#
# Where does the optimiser put the mask decoder's busiest cells? Compare this with the picture in
# [the first notebook](20_parity_machine.ipynb) on this paper.
#
# ```python
# better = parity.optimize(parity.build("mask", "tier1"), "tier1", steps=0)
# parity.plots.memory_grid(better);
# ```
