# %% [markdown]
# # Sparse parity: the problem and the machine
#
# What does it cost to find a few secret bits, if the only thing that costs anything is moving data?
# Paper 2 turns that question into a benchmark. A program runs on a machine where arithmetic is free
# and each read pays for the distance it travels. So where a value is kept matters as much as how
# often it is used: the same instructions can cost several times less with another layout.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder

# %%
import pandas as pd

from memfront import parity, report
from memfront.parity import studies

run = report.start("20_parity_machine", profile, out)

# %% [markdown]
# ## The problem
#
# A secret is a set $S$ of $k$ out of $n$ columns. A row's label is the parity of its secret bits,
# $y = \bigoplus_{c \in S} x_c$. A circuit gets $m$ labelled rows. It must label some test rows, or
# in tier 3 name the secret itself.

# %%
tiers = {name: parity.TASKS[name] for name in ("tier1", "tier2", "tier3")}
dev = {name: parity.suite(name) for name in tiers}
sizes = pd.DataFrame(
    {"task": name, **task.spec._asdict(), "candidates": task.spec.candidates, "line_cap": task.cap}
    | {"dev_instances": len(dev[name])}
    for name, task in tiers.items()
)
report.table("parity_tasks", sizes)

# %%
first, (n, k, m, _) = dev["tier1"].inputs[100], tiers["tier1"].spec
system = pd.DataFrame(first[: m * n].reshape(m, n)).assign(label=first[m * n : m * n + m])
secret = [column in dev["tier1"].secrets[100] for column in range(n)]
title = "Each label is the parity of the three coloured columns"
picture = parity.plots.bits(system.to_numpy(), list(map(str, system)), [*secret, False], title)
report.figure("parity_instance", picture, alt="Eight rows of twelve bits, with their labels.")

# %% [markdown]
# Training rows are drawn again until only the secret explains them, so a perfect score is always
# possible. Test rows come in complementary pairs, so a constant guess scores exactly one half. That
# makes the advantage, $\eta = 2 \cdot \text{accuracy} - 1$, zero for a circuit that knows nothing.

# %%
guess = parity.score(parity.build("mask", "tier1", outputs=0), "tier1")
report.claim("parity_constant_guess", guess.accuracy, by_construction=True)
unique = (studies.fitting_candidates(dev["tier1"]) == 1).all()
report.claim("parity_identifiable", unique, by_construction=True)
for tier, name in ("t1", "tier1"), ("t2", "tier2"):
    report.claim(f"parity_{tier}_candidates", tiers[name].spec.candidates)
    report.claim(f"parity_{tier}_instances", len(dev[name]), by_construction=True)
    report.claim(f"parity_{tier}_labels", dev[name].targets.size, by_construction=True)
report.claim("parity_final_instances", len(parity.suite("tier3", final=True)), by_construction=True)
guess

# %% [markdown]
# ## The machine
#
# A program lists its input addresses, then its instructions, then its output addresses. Cells are
# signed bytes. There are no loops, no branches and no computed addresses. Only reads cost energy:
#
# $$E = \sum_{\text{reads of address } a} \lceil \sqrt{a} \rceil$$
#
# This program multiplies two bytes. It reads addresses 1 and 2, and then 3 for the output.

# %%
outputs, energy = parity.interpret("1,2; mul 3,1,2; 3", [12, 11])
f"outputs {outputs}, energy {energy}"

# %% [markdown]
# A builder writes such programs from Python. Cells get addresses in the order that they are asked
# for, so this function can put its accumulator before the inputs or after them.


# %%
def parity_of_bits(count, accumulator_first):
    b = parity.Builder()
    if accumulator_first:
        total, bits = b.cell("total"), b.cells("bit", count)
    else:
        bits, total = b.cells("bit", count), b.cell("total")
    with b.phase("sum"):
        b.copy(total, bits[0])
        for bit in bits[1:]:
            b.xor(total, bit)
    return b.finish(inputs=bits, outputs=[total])


parity_of_bits(100, accumulator_first=False), parity_of_bits(100, accumulator_first=True)

# %% [markdown]
# ## Where the energy goes
#
# The rule is a distance. Cells fill a half-plane, and the $2r - 1$ cells that cost $r$ lie $r$
# steps from the processor. Here is the paper's best circuit for tier 1. Its busiest cells are
# scratch space, which the authors placed after all the inputs.

# %%
decoder = parity.build("mask", "tier1")
grid = parity.plots.memory_grid(
    decoder, "The mask decoder's busiest cells lie far from the processor"
)
report.figure("parity_memory_grid", grid, alt="A triangle of memory cells, coloured by reads.")

# %%
share = {"share": ".1%"}
report.table("parity_profile_phase", parity.energy_profile(decoder, "phase"), share)
report.table("parity_profile_opcode", parity.energy_profile(decoder, "opcode"), share)
by_address = parity.energy_profile(decoder, "address")
report.table("parity_profile_address", by_address.nlargest(5, "energy"), share)

# %% [markdown]
# ## Claims
#
# Try it: build another family with `parity.build("isd", "tier1", 4)`, and draw its memory grid.

# %%
report.finish()
