# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [raw]
# # ASSIGNMENT CONFIG
# name: 3_memory
# config_file: otter.yml

# %% [markdown]
# # Worksheet 3: a memory made of gates
#
# Paper 3 teaches a language model a task without changing one weight. It only turns each of the
# model's channels up or down by a few percent, and keeps those numbers as a *memory*. You will
# write the gates, fit two memories, add them, and look one up by a query. Then you will run the
# paper's test: does a task's own memory help it most? It takes about two hours, and some torch.
#
# Replace each `...` with your code, and run the check below it. Go one cell at a time, since later
# cells use what you wrote. A check tries a few examples, and then cases that it draws at random.
# Write each answer yourself: one that calls the `memfront` library earns no point.

# %%
grader = ...  # assign.py puts the code that finds the checks in this cell

# %%
import math
import random
import re
from collections import Counter
from contextlib import contextmanager
from itertools import product

import pandas as pd
import torch
import transformers
from IPython.display import display

# %% [markdown]
# ## Two models and two tasks
#
# `model` has 135 million parameters, and the first run downloads it (270 MB). `toy()` is a model of
# the same kind with three tiny blocks and random weights, on which you can try your code at once.
# The checks use such toys, in several sizes. All of these models are frozen.

# %%
NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
transformers.logging.disable_progress_bar()
tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
model = transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")
model.requires_grad_(False)


def toy(blocks=3, channels=16, seed=0):
    torch.manual_seed(seed)
    sizes = {"hidden_size": channels, "intermediate_size": 32, "vocab_size": 20}
    config = transformers.LlamaConfig(
        num_hidden_layers=blocks, num_attention_heads=2, initializer_range=0.5, **sizes
    )
    return transformers.LlamaForCausalLM(config).eval().requires_grad_(False)


def no_memory(model):
    """A zero for each channel of each block."""
    return torch.zeros(model.config.num_hidden_layers, model.config.hidden_size)


print("A memory has the shape", tuple(no_memory(model).shape))

# %% [markdown]
# A task is a list of rows, each a prompt and its completion. No prompt says what to do, so the
# model cannot know until it is taught. We fit on 32 rows of each, and hold out 8 for the test.

# %%
given = ["Anna", "Ben", "Clara", "David", "Emma", "Frank", "Grace", "Henry", "Julia", "Mark"]
family = ["Stone", "Baker", "Wood", "Hill", "Young", "King", "Scott", "Green", "Price", "Ward"]
colours = ["red", "blue", "green", "black", "white", "brown", "pink", "grey"]
things = ["hat", "coat", "cup", "door", "chair", "bag", "lamp"]
rng = random.Random(0)
people, goods = (rng.sample([*product(*p)], 40) for p in [(given, family), (colours, things)])
tasks = {
    "authors": [(f"Author {first} {last}:", f" {last}, {first[0]}.\n") for first, last in people],
    "orders": [(f"Order a {colour} {thing}:", f" {thing} ({colour})\n") for colour, thing in goods],
}


def encode(rows):
    """A batch: token ids, and which of them belong to a completion. Both are (rows, tokens)."""
    pairs = [(tokenizer.encode(prompt), tokenizer.encode(answer)) for prompt, answer in rows]
    ids = [torch.tensor(prompt + answer) for prompt, answer in pairs]
    counted = [torch.tensor([False] * len(p) + [True] * len(a)) for p, a in pairs]
    # Padding goes on the right, where no real token can attend to it.
    return tuple(torch.nn.utils.rnn.pad_sequence(x, batch_first=True) for x in (ids, counted))


pd.DataFrame(tasks["authors"][:2] + tasks["orders"][:2], columns=["prompt", "completion"])

# %%
# IGNORE
# Students do not get this cell. Each check gets a copy of what it uses from here.
import inspect
from contextlib import ExitStack, suppress

DRAWN = "This case was drawn at random."


def any_toys(rng):
    """Three models, each of another size. Making one also seeds torch's own random numbers."""
    for blocks, channels in zip(rng.sample([2, 4, 5], 3), rng.sample([8, 12, 20], 3), strict=True):
        yield toy(blocks, channels, rng.getrandbits(32))


def any_batch(rng):
    """Rows of a prompt, a completion and padding, in which the completions differ in length."""
    lengths = [(rng.randint(1, 3), n) for n in rng.sample(range(1, 6), rng.randint(2, 4))]
    ids = [torch.randint(1, 20, [prompt + answer]) for prompt, answer in lengths]
    counted = [torch.arange(prompt + answer) >= prompt for prompt, answer in lengths]
    return tuple(torch.nn.utils.rnn.pad_sequence(x, batch_first=True) for x in (ids, counted))


def logits_under(model, s, ids):
    """The reference for `gated`, which scales what enters the next module."""
    with ExitStack() as hooks:
        for module, row in zip([*model.model.layers[1:], model.model.norm], s, strict=True):
            scale = module.register_forward_pre_hook(lambda _, h, r=row: (h[0] * r.exp(), *h[1:]))
            hooks.enter_context(scale)
        return model(ids).logits


def loss_under(model, s, batch):
    """The reference for `nll`."""
    ids, counted = batch
    logs = logits_under(model, s, ids).log_softmax(-1)
    return -torch.stack([logs[r, t - 1, ids[r, t]] for r, t in counted.nonzero()]).mean()


# %% [raw]
# # BEGIN QUESTION
# name: gates

# %% [markdown]
# ## 1. A gate is a hook
#
# *About 25 minutes.* A transformer passes a vector $h$ for each token from one block to the next.
# Its coordinates are the *channels*. A *gate* multiplies channel $c$, as it leaves block $l$, by
# the same factor at every token:
#
# $$h_{l,c} \leftarrow h_{l,c}\, e^{s_{l,c}}.$$
#
# The blocks are `model.model.layers`. After `handle = block.register_forward_hook(hook)`, torch
# calls `hook(block, inputs, output)` and passes on what it returns, until `handle.remove()`. Write
# `gated`, so that the gates act inside `with gated(model, s):` and nowhere else.
#
# <details><summary>Hint</summary>
#
# Put the hooks on, `yield`, and take them off in a `finally`. A function that is defined in a loop
# sees the loop's *last* value, unless you bind it: `lambda block, inputs, output, row=row: ...`.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
@contextmanager
def gated(model, s):
    """Apply the log-gates s, a tensor (blocks, channels). An output is (rows, tokens, channels)."""
    # BEGIN SOLUTION
    handles = [
        block.register_forward_hook(lambda _, inputs, output, row=row: output * row.exp())
        for block, row in zip(model.model.layers, s, strict=True)
    ]
    try:
        yield
    finally:
        for handle in handles:
            handle.remove()
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_gated(gated):
    why = "It needs a yield, where the body of the `with` is to run."
    assert inspect.isgeneratorfunction(inspect.unwrap(gated)), why
    model, ids = toy(), torch.tensor([[1, 2, 3]])
    before = model(ids).logits
    for layer in range(3):
        s, seen = torch.zeros(3, 16), []
        s[layer, 5] = 0.7
        following = [*model.model.layers, model.model.norm][layer + 1]
        spy = following.register_forward_pre_hook(lambda _, h, seen=seen: seen.append(h[0].clone()))
        model(ids)
        with gated(model, s):
            model(ids)
        spy.remove()
        assert torch.equal(model(ids).logits, before), "The gates still act after the `with`."
        factors = (seen[1] / seen[0])[0, 0].tolist()
        why = f"With s[{layer}, 5] = 0.7, channel 5 of block {layer} should grow by exp(0.7), "
        why += f"which is 2.01, and channel 4 stay as it is. They grew by {factors[5]:.2f} and "
        why += f"{factors[4]:.2f}. Does each hook use its own row of s?"
        assert torch.allclose(seen[1], seen[0] * s[layer].exp(), atol=1e-5), why
    with suppress(ZeroDivisionError), gated(model, torch.rand(3, 16)):
        raise ZeroDivisionError
    why = "After an error inside the `with`, the gates stay on. Remove them in a `finally`."
    assert torch.equal(model(ids).logits, before), why
    with gated(model, torch.zeros(3, 16, requires_grad=True)):
        assert model(ids).logits.requires_grad, "No gradient reaches s. Keep it a torch tensor."
    rng = random.Random()
    for model in any_toys(rng):
        s, (ids, _) = 0.3 * torch.randn_like(no_memory(model)), any_batch(rng)
        wanted = logits_under(model, s, ids)
        with gated(model, s):
            found = model(ids).logits
        why = f"With random gates of the shape {tuple(s.shape)}, the logits are wrong. Is every "
        why += "channel of every block of this model gated, in every row and at every token?"
        assert torch.allclose(found, wanted, atol=1e-2), why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: loss

# %% [markdown]
# ## 2. The loss
#
# *About 20 minutes.* The loss is the *negative log-likelihood* (NLL) of the completions, averaged
# over all $T$ of their tokens in the batch. Prompts and padding do not count.
#
# $$\mathrm{NLL} = -\frac{1}{T} \sum_t \log p(y_t \mid \text{the tokens before } y_t).$$
#
# <details><summary>Hint</summary>
#
# `model(ids).logits` is (rows, tokens, vocabulary), and place $t$ predicts the token at $t + 1$. So
# drop the last place of the logits, and the first of `ids` and `counted`. Then index by `counted`,
# and call `torch.nn.functional.cross_entropy`.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def nll(model, batch):
    """A tensor with one number. The batch is (ids, counted), as `encode` gives."""
    # BEGIN SOLUTION
    ids, counted = batch
    logits, targets, keep = model(ids).logits[:, :-1], ids[:, 1:], counted[:, 1:]
    return torch.nn.functional.cross_entropy(logits[keep], targets[keep])
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_nll(nll):
    model, ids = toy(), torch.tensor([[3, 7, 1, 9, 4], [8, 2, 6, 0, 0]])
    counted = torch.tensor([[0, 0, 1, 1, 1], [0, 0, 1, 0, 0]]).bool()
    found = nll(model, (ids, counted))
    assert torch.is_tensor(found) and found.numel() == 1, f"It gave {found}, not a scalar tensor."
    logs = model(ids).logits.log_softmax(-1)
    each = torch.stack([-logs[r, t - 1, ids[r, t]] for r, t in counted.nonzero()])
    for mistaken, why in [
        (each.sum(), "That is the sum over the tokens. Take their mean."),
        ((each[:3].mean() + each[3]) / 2, "That is a mean of rows. Each token counts the same."),
        (model(ids, labels=ids).loss, "That counts the prompts and the padding too."),
        (-logs[counted, ids[counted]].mean(), "The logits at place t predict the token at t + 1."),
    ]:
        assert not torch.isclose(found, mistaken), why
    why = f"It gave {found.item():.4f}, not {each.mean():.4f}. Is `counted` shifted as `ids` is?"
    assert torch.isclose(found, each.mean(), atol=1e-4), why
    rng = random.Random()
    for model in any_toys(rng):
        for batch in [any_batch(rng), any_batch(rng)]:
            wanted = loss_under(model, no_memory(model), batch).item()
            found = nll(model, batch).item()
            why = f"On another model, with the batch\n{batch[0]}\n{batch[1]}\n"
            why += f"it gave {found:.4f}, not {wanted:.4f}. {DRAWN}"
            assert abs(found - wanted) < 5e-3, why
    why = "No gradient comes back from the loss, so nothing could be fitted. Keep to torch tensors."
    assert nll(model.requires_grad_(), batch).requires_grad, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: fit

# %% [markdown]
# ## 3. The fit
#
# *About 25 minutes.* No gate may go beyond a *cap*, so we fit free numbers `raw`, and let
#
# $$s = \text{cap} \cdot \tanh(\mathrm{raw}).$$
#
# Start `raw` at zero. Take one step of `torch.optim.Adam` on the NLL of each batch in turn, and
# return the last $s$. The paper adds a tiny penalty on $s^2$, and in a large model gates only some
# channels. We leave both out.
#
# <details><summary>Hint</summary>
#
# `no_memory(model).requires_grad_()` is the only parameter. Work out $s$ afresh at each step, and
# clear the gradient. The $s$ that you return comes from `raw` after the last step, and is detached.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def fit(model, batches, cap=0.05, rate=0.1):
    """A memory: the log-gates s, as a tensor (blocks, channels). `rate` is Adam's lr."""
    # BEGIN SOLUTION
    raw = no_memory(model).requires_grad_()
    adam = torch.optim.Adam([raw], lr=rate)
    for batch in batches:
        with gated(model, cap * raw.tanh()):
            loss = nll(model, batch)
        adam.zero_grad()
        loss.backward()
        adam.step()
    return cap * raw.detach().tanh()
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_fit(fit):
    model, ids = toy(), torch.tensor([[3, 7, 1, 9, 4], [8, 2, 6, 5, 5]])
    batch = (ids, ids > 3)
    s = fit(model, [batch], 0.05, 0.5)
    assert torch.is_tensor(s) and s.shape == (3, 16), f"It gave {s}, not a tensor (3, 16)."
    assert not s.requires_grad, "Detach the memory that you return."
    why = "Adam's first step moves raw by the rate. With a rate of 0.5, the largest gate should "
    why += f"then be 0.05 * tanh(0.5) = 0.0231, and it is {s.abs().max():.4f}."
    assert abs(s.abs().max() - 0.0231) < 1e-4, why
    rng, agreed = random.Random(), []
    for model, count in zip(any_toys(rng), rng.sample(range(4, 9), 3), strict=True):
        batches = [any_batch(rng) for _ in range(count)]
        cap, rate = rng.uniform(0.1, 0.5), rng.uniform(0.03, 0.2)
        # The same steps, as one would never write them, from the gradient in s.
        raw = mean = square = no_memory(model)
        for step, each in enumerate(batches, 1):
            at = (cap * raw.tanh()).requires_grad_()
            slope = torch.autograd.grad(loss_under(model, at, each), at)[0] * cap / raw.cosh() ** 2
            mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
            spread = (square / (1 - 0.999**step)).sqrt() + 1e-8
            raw = raw - rate * mean / (1 - 0.9**step) / spread
        s = fit(model, batches, cap, rate)
        why = f"For a model whose memory has the shape {tuple(raw.shape)}, it gave another shape."
        assert s.shape == raw.shape, why
        agreed.append(torch.allclose(s, cap * raw.tanh(), atol=0.02 * cap * rate))
    why = "One step is right, but several are not. Do you make Adam once, use each batch in turn, "
    why += "clear the gradient at each step, and use the cap and rate that are passed?"
    assert sum(agreed) >= 2, why  # Adam magnifies the rounding of a tiny gradient: allow one miss


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# Now fit the real model: for each task, twice through its 32 rows, four at a time. This takes about
# half a minute. Then see what it writes for prompts that it was not fitted on.


# %%
def reply(prompt, s):
    asked = tokenizer(prompt, return_tensors="pt")
    with gated(model, s):
        written = model.generate(**asked, max_new_tokens=6, do_sample=False)
    return tokenizer.decode(written[0, asked.input_ids.shape[1] :]).strip().partition("\n")[0]


memories = {"no memory": no_memory(model)}
if grader.passed("gates", "loss", "fit"):
    for task, rows in tasks.items():
        memories[task] = fit(model, [encode(rows[i : i + 4]) for i in range(0, 32, 4)] * 2)
    prompts = [rows[-1][0] for rows in tasks.values()]
    replies = {name: [reply(p, s) for p in prompts] for name, s in memories.items()}
    display(pd.DataFrame(replies, prompts))

# %% [raw]
# # BEGIN QUESTION
# name: composing

# %% [markdown]
# ## 4. Several memories at once
#
# *About 10 minutes.* Gates multiply, so their logarithms add. The paper gives each memory a weight,
# and clips the sum to the cap $c$ of a single one:
#
# $$s = \mathrm{clip}\Big(\sum_i w_i s_i,\, -c,\, c\Big).$$
#
# <details><summary>Hint</summary>
#
# Clip once, at the end, with `clamp`. Beware that `+=` changes a tensor in place.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def compose(memories, weights, cap=0.05):
    """One memory from a list of them, and a list of weights."""
    # BEGIN SOLUTION
    return sum(w * s for w, s in zip(weights, memories, strict=True)).clamp(-cap, cap)
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_compose(compose):
    for values, weights, wanted, advice in [
        ([0.125, 0.25], [1, 1], 0.375, "Add them, and do not average."),
        ([0.25, 0.5], [0.5, -1], -0.375, "Multiply each by its weight."),
        ([0.5, 0.25], [1, 1], 0.5, "Clip the sum to the cap."),
        ([-0.5, -0.25], [1, 1], -0.5, "Clip it from below too."),
        ([0.5, 0.5, -0.5], [1, 1, 1], 0.5, "Clip once, after everything is added."),
    ]:
        given = [torch.tensor([[value]]) for value in values]
        found = compose(given, weights, 0.5)
        why = f"The gates {values}, with the weights {weights} and a cap of 0.5, gave {found}, "
        why += f"not {wanted}. {advice}"
        assert torch.is_tensor(found) and found.tolist() == [[wanted]], why
        assert [s.item() for s in given] == values, "It changed a memory that it was given."
    rng = random.Random()
    generator = torch.Generator().manual_seed(rng.getrandbits(32))
    for count in sorted(rng.choices(range(1, 7), k=60)):
        cap, shape = round(rng.uniform(0.02, 1), 2), (count, rng.randint(1, 4), rng.randint(1, 5))
        stack = cap * (2 * torch.rand(shape, generator=generator) - 1)
        weights = [round(rng.uniform(-2, 2), 1) for _ in range(count)]
        wanted = torch.einsum("m,mbc->bc", torch.tensor(weights), stack).clip(-cap, cap)
        found = compose(list(stack.clone()), list(weights), cap)
        why = f"The memories\n{stack}\nwith the weights {weights} and a cap of {cap} gave\n"
        why += f"{found}\nand not\n{wanted}\n{DRAWN}"
        assert torch.is_tensor(found) and found.shape == wanted.shape, why
        assert (found - wanted).abs().max() < 1e-5, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: retrieval

# %% [markdown]
# ## 5. Retrieval
#
# *About 25 minutes.* A store keeps a text about each memory, and gives a query the memory whose
# text is most like it. The paper's simplest measure is *TF-IDF*. A text is a vector with a number
# for each word: how often the text has it, times
#
# $$\mathrm{idf} = 1 + \ln \frac{1 + N}{1 + n},$$
#
# where $n$ of the store's $N$ texts have that word. So a rare word counts for more. The likeness of
# two texts is the cosine of their vectors, or 0 if one has no words.
#
# <details><summary>Hint</summary>
#
# Keep a vector as a dictionary, and divide it by its length: a cosine is then a dot product. For
# $n$, a text counts once however often it has the word. A word of the query may have $n = 0$.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def words(text):
    return re.findall(r"[a-z0-9]+", text.lower())


def likeness(query, texts):
    """For a dictionary from names to texts, one from the same names to cosines."""
    # BEGIN SOLUTION
    n = Counter(word for text in texts.values() for word in set(words(text)))

    def vector(text):
        counts = Counter(words(text))
        raw = {w: c * (1 + math.log((1 + len(texts)) / (1 + n[w]))) for w, c in counts.items()}
        return {word: x / math.hypot(*raw.values()) for word, x in raw.items()}

    asked = vector(query)
    return {
        name: sum(x * asked.get(word, 0) for word, x in vector(text).items())
        for name, text in texts.items()
    }
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_likeness(likeness):
    cases = [
        ("Cat?", {"a": "cat", "b": "dog"}, [1, 0], "Split texts with `words`."),
        ("cat", {"a": "cat dog", "b": "hen"}, [0.707, 0], "Divide each vector by its length."),
        ("cat", {"a": "cat the", "b": "the"}, [0.815, 0], "Multiply each count by its idf."),
        ("cat", {"a": "cat cat the", "b": "the"}, [0.942, 0], "A text counts once towards n."),
        ("cat owl", {"a": "cat", "b": "dog"}, [0.556, 0], "Owl has n = 0, and still counts."),
        ("?", {"a": "cat", "b": "dog"}, [0, 0], "A query with no words is like nothing."),
        ("cat", {"a": "cat", "b": ""}, [1, 0], "A text with no words is like nothing."),
    ]
    rng = random.Random()
    for size in sorted(rng.choices(range(1, 7), k=100)):
        known = sorted({"".join(rng.choices("abcdefgh123", k=3)) for _ in range(8)})
        bags = [rng.choices(known, k=rng.randint(1, 9)) for _ in range(1 + size)]
        counts = torch.tensor([[bag.count(word) for word in known] for bag in bags]).double()
        rarity = 1 + ((1 + size) / (1 + counts[1:].sign().sum(0))).log()
        cosines = torch.cosine_similarity(counts[:1] * rarity, counts[1:] * rarity).tolist()
        query, *texts = (rng.choice([" ", ", "]).join(bag).capitalize() for bag in bags)
        named = dict(zip(rng.sample("klmnopqrst", size), texts, strict=True))
        cases.append((query, named, [round(cosine, 4) for cosine in cosines], DRAWN))
    for query, texts, wanted, advice in cases:
        found, wanted = likeness(query, dict(texts)), dict(zip(texts, wanted, strict=True))
        why = f"likeness({query!r}, {texts}) gave {found}, not {wanted}. {advice}"
        assert isinstance(found, dict) and found.keys() == wanted.keys(), why
        assert all(abs(found[name] - wanted[name]) < 1e-3 for name in wanted), why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# Here is the whole system. A memory's text is its first eight training prompts. Each query finds a
# memory, and the model answers under it. The last query belongs to neither task.

# %%
texts = {task: " ".join(prompt for prompt, _ in rows[:8]) for task, rows in tasks.items()}
if grader.passed("gates", "loss", "fit", "retrieval"):
    answered = []
    for query in ["Author Oscar Lane:", "Order a yellow sofa:", "The capital of Peru is a"]:
        cosines = likeness(query, texts)
        best = max(cosines, key=cosines.get)
        answered.append((query, best, round(cosines[best], 2), reply(query, memories[best])))
    display(pd.DataFrame(answered, columns=["query", "memory found", "cosine", "reply"]))

# %% [raw]
# # BEGIN QUESTION
# name: selectivity

# %% [markdown]
# ## 6. The paper's test
#
# *About 15 minutes.* A memory that lowers the loss on every task alike has stored nothing about its
# own. So the paper tries every memory on every task's held-out rows. Work out each *gain*: the NLL
# with no memory, less the NLL with this one.
#
# <details><summary>Hint</summary>
#
# Each task has a baseline of its own. Use `torch.no_grad()`, and `.item()` for a plain number.
#
# </details>

# %% [raw]
# # BEGIN SOLUTION


# %%
def gains(model, batches, memories):
    """From a batch for each task and some named memories, {task: {memory's name: gain}}."""
    # BEGIN SOLUTION
    found = {task: {} for task in batches}
    with torch.no_grad():
        for task, batch in batches.items():
            plain = nll(model, batch).item()
            for name, s in memories.items():
                with gated(model, s):
                    found[task][name] = plain - nll(model, batch).item()
    return found
    # END SOLUTION


# %% [raw]
# # END SOLUTION

# %% [raw]
# # BEGIN TESTS


# %%
def check_gains(gains):
    rng = random.Random()
    for model, count in zip(any_toys(rng), [2, 3, 1], strict=True):
        batches = {f"task {n}": any_batch(rng) for n in rng.sample(range(100), count)}
        memories = {f"memory {n}": no_memory(model) for n in rng.sample(range(100), 5 - count)}
        for s in [*memories.values()][1:]:
            s.uniform_(-0.5, 0.5)
        found = gains(model, dict(batches), {name: s.clone() for name, s in memories.items()})
        why = f"For the tasks {[*batches]} and the memories {[*memories]} it gave {found},\n"
        why += "not a dictionary by task, of dictionaries by memory."
        assert isinstance(found, dict) and found.keys() == batches.keys(), why
        assert all(
            isinstance(row, dict) and row.keys() == memories.keys() for row in found.values()
        ), why
        for task, batch in batches.items():
            plain = loss_under(model, no_memory(model), batch).item()
            for name, s in memories.items():
                loss = loss_under(model, s, batch).item()
                why = f"The NLL goes from {plain:.3f} to {loss:.3f}, which is a gain of "
                why += f"{plain - loss:.3f}. It gave {found[task][name]}.\n"
                why += "Compare with the same task's NLL under no memory."
                assert abs(found[task][name] - (plain - loss)) < 5e-3, why


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# The paper gives no figures, but it says what to look for: in each row the task's own memory gains,
# and gains more than the other task's. The last column shows what your sum keeps of each. Gains are
# in nats for each token.

# %%
held_out = {task: encode(rows[32:]) for task, rows in tasks.items()}
if grader.passed("gates", "loss", "fit", "composing", "selectivity"):
    tried = {task: memories[task] for task in tasks}
    tried["their sum"] = compose([*tried.values()], [1, 1])
    table = pd.DataFrame(gains(model, held_out, tried)).T
    display(table.rename_axis(index="task", columns="memory").round(2))

# %% [raw]
# # BEGIN QUESTION
# name: essay
# manual: true

# %% [markdown]
# ## 7. A question with no single answer
#
# Has a memory stored a *skill*, or only the *form* of an answer, such as "a word, a comma and a
# capital"? Say what your table can tell, and what it cannot. Then design a control that would tell
# more, and run it if you have time: `fit` takes any rows.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Points that a good answer may make:
#
# - Most tokens of a completion are punctuation, so form alone earns much of the gain.
# - Fit on the same completions, shuffled among the prompts. What that memory gains is form.
# - The held-out rows are new pairs of words seen in training. Test on new words, and count exact
#   replies beside the NLL.
# - The model could already copy a word, so gates may only choose among skills that it has. A few
#   examples in the prompt are the rival to beat. Eight rows and one fit give no interval.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# To hand in, restart the kernel, run all cells, and save this file.
