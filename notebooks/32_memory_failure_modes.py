# %% [markdown]
# # Six failure modes, provoked on purpose
#
# **The question.** The paper lists six ways for a memory system to fail, each with a diagnostic.
# Does each one fire when its fault is there, and stay quiet when it is not?
#
# **The answer.** All six do, once saturation is measured on the composed controller. The paper's
# own column misses it: on the real benchmarks no single memory reaches its cap, while their sum
# does at many gates. Avoiding saturation does not rescue composition, though.
#
# The paper gives no thresholds, so the rules are ours. Where a reading has a 95% interval, it fires
# when the interval excludes zero. For saturation and cosines we use the levels at which the
# authors' own composition planner warns: 2% of gates, and 0.1. The few rows of the `smoke` profile
# are not enough for every rule to fire.

# %% tags=["parameters"]
profile = None  # MEMFRONT_PROFILE, then "quick"
out = None  # MEMFRONT_OUT, then an ignored folder
seed = 0

# %%
import pandas as pd

from memfront import memory, report
from memfront.core import stats
from memfront.memory import diagnostics, estimates, geometry, plots, study, tables

run = report.start("32_memory_failure_modes", profile, out)
small = memory.run(study.generated_settings(run, seed))
provoked = []


def show(name, contrast):
    provoked.append(contrast)
    shown = estimates.readable(contrast).drop(columns="failure_mode")
    report.table(f"memory_provoked_{name}", contrast, show=shown)


# %% [markdown]
# ## 1. Descriptor lexical failure
#
# A story about pens shares no word with "short counting stories". If hybrid retrieval finds the
# memory and lexical retrieval does not, the retriever is at fault, and not the controller.

# %%
show("lexical_failure", study.provoke_lexical_failure(small))

# %% [markdown]
# ## 2. Wrong-memory harm
#
# A memory of another task can be worse than none. To take the fault away, we fit one task twice, on
# different rows, so that the "wrong" memory is as good as the right one.

# %%
show("wrong_memory_harm", study.provoke_wrong_memory_harm(small))

# %% [markdown]
# ## 3. Composition saturation
#
# The paper adds the memories' log-gates and clips the sum at the cap. It reports the share of
# gates at the cap only for single controllers, though. We measure it on the composed one.

# %%
show("saturation", study.provoke_saturation(small))

# %% [markdown]
# ## 4. Gate collision
#
# This fires when two controllers have a high cosine, and composing them raises the loss of either
# task. We make two tasks that look alike and disagree: one adds its two numbers, and one
# multiplies.

# %%
show("gate_collision", study.provoke_gate_collision(small))

# %% [markdown]
# ## 5. Leakage
#
# This one needs no provoking. The paper's own small command line draws its arithmetic with
# replacement, from about 2,500 sums.

# %%
show("leakage", study.provoke_leakage())

# %% [markdown]
# ## 6. Choice length bias
#
# Summed loss favours short choices, and loss for each token favours long, predictable ones. We
# turn the right choice from " tin" into " tin is a kind of metal". The model knows no more than it
# did, yet the two accuracies part.

# %%
show("choice_length_bias", study.provoke_choice_length_bias(small))

# %% [markdown]
# ## On the real benchmarks
#
# The `full` and `paper` profiles compute this section. The others redo its statistics from a
# recorded run; [the first notebook](30_memory_controllers.ipynb) gives its recipe and its samples.

# %%
real, basis = study.on_benchmarks(run, seed)
readings = diagnostics.failure_modes(real)
report.table("memory_failure_modes", readings, show=estimates.readable(readings))

# %% [markdown]
# ### Composing without saturation
#
# Two rules cannot leave the range of their inputs, and so need no clipping. One is the mean. The
# other lets the sum elect a sign at each gate, and averages only the memories that agree with it,
# after TIES-Merging. Neither beats the clipped sum on average. The sign-elected mean is the
# steadier: it keeps part of the gain on every task, where the sum loses all of it on MBPP.

# %%
singles, composed = geometry.singles(real.memories), geometry.compositions(real.memories)
both = pd.concat([singles.rename(columns={"task_id": "rule"}), composed])
both = both.rename(columns={"rule": "controller"}).reset_index(drop=True)
columns = ["controller", "l2", "mean_abs_active", "clip_frac_active"]
report.table("memory_saturation", both, {"clip_frac_active": ".1%"}, show=both[columns])

# %%
report.figure(
    "memory_saturation",
    plots.saturation(real.memories, "The sum piles gates up at the cap; the two means do not"),
    alt="Histograms of the composed log-gates. The clipped sum has a spike at each cap. The mean "
    "and the sign-elected mean have none.",
)

# %%
shown = ("gold_memory", *estimates.COMPOSITIONS)
report.figure(
    "memory_composition",
    plots.conditions(
        estimates.controls(real), shown, "No composition matches the task's own memory"
    ),
    alt="Change in NLL on five benchmarks under the task's own memory and three compositions of "
    "all five. The own memory is best everywhere, and the sum does nothing for MBPP.",
)

# %% [markdown]
# ### Cosines and leaks

# %%
pairs = geometry.pairs(real.memories)
columns = ["task_i", "task_j", "jaccard", "opposing_overlap_fraction", "gate_cosine"]
report.table("memory_geometry", pairs, ".2f", show=pairs[columns])

# %%
audit = tables.leakage_audit(real)
columns = ["task_id", "exact_train_eval_overlaps", "prompt_overlaps", "max_5gram_jaccard_max"]
report.table("memory_leakage", audit, ".2f", show=audit[columns])

# %% [markdown]
# ## Claims

# %%
ours = {"own_setup": False, "basis": basis}
rescue = diagnostics.lexical_failure(real, "descriptor")
report.claim("memory.embedding_rescues_descriptors", rescue.estimate, **ours)
report.claim("memory.wrong_memory_harms", diagnostics.wrong_memory_harm(real).estimate, **ours)

summed = composed.set_index("rule")["clip_frac_active"]["sum"]
unseen = summed - singles["clip_frac_active"].max()
note = (
    f"The paper's file covers single controllers. Their sum has {summed:.0%} of gates at the cap."
)
report.claim("memory.clip_fraction_shows_saturation", unseen, unseen, unseen, note=note, **ours)

drops = diagnostics.aligned_drops(real)
unmet = None if drops else "No two controllers have a cosine as high as 0.1."
report.claim(
    "memory.collision_goes_with_cosine", estimates.average(drops), inconclusive=unmet, **ours
)
report.claim("memory.audit_finds_leaks", study.paper_arithmetic()["exact"].sum())

choices = real.rows.loc["base"].dropna()
parted = (choices["choice_acc_len_norm"] != choices["choice_acc_sum_loss"]).sum()
report.claim("memory.length_effects_visible", stats.proportion(parted, len(choices)), **ours)

# %%
report.finding(
    "memory.diagnostics_work",
    "Diagnostics, of six, that fire on a provoked fault and are quiet without it",
    sum(list(contrast["fires"]) == [True, False] for contrast in provoked),
)
for rule, name in (("mean", "mean"), ("ties", "sign-elected mean")):
    report.finding(
        f"memory.composed_{rule}",
        f"NLL that the {name} of all memories saves beyond their clipped sum (nats a token)",
        estimates.overall(real, "composed_all_memories", f"composed_{rule}"),
        basis=basis,
    )
report.finish()

# %% [markdown]
# **Try.** Every `memfront memory run` prints these six readings for its own tasks. Raise
# `--max-log-gate` to 0.2, and see whether the sum still saturates.
