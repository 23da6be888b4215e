"""Packed losses, gate scores and fits, against the plain padded loop."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from memfront.core import models
from memfront.core.errors import InputError, RunError
from memfront.memory import Controller, Example
from memfront.memory.model import evaluation, fitting, gated, packing
from memfront.memory.settings import Recipe

STYLES = ["llama", "qwen2", "gpt2", "sliding", "alibi"]
EXAMPLES = (
    Example("Name a metal:", " tin", (" tin", " tinsel", " a bus")),
    Example("Name a metal:", " iron ore"),
    Example("Name a fruit, any fruit at all:", " plum"),
    Example("ñ", "u"),
    Example("Name a metal:", " tin"),
)
PAIRS = [(e.prompt, text) for e in EXAMPLES for text in e.choices or [e.completion]]


def load(folder, **changes):
    spec = models.resolve(models.ModelSpec(folder, device="cpu", **changes))
    return spec, gated.load(spec)


def some_controller(identity, site="layer_output"):
    raw = np.random.default_rng(0).normal(size=identity.size).astype(np.float32)
    return Controller(identity, np.arange(identity.size), raw, 0.3, site)


@st.composite
def sequences(draw):
    ids = draw(st.lists(st.integers(0, 2), min_size=2, max_size=9))
    return packing.Tokens(tuple(ids), draw(st.integers(1, len(ids) - 1)))


@given(st.lists(sequences(), min_size=1, max_size=12), st.integers(0, 30), st.booleans())
def test_each_scored_token_sees_exactly_its_own_prefix(rows, budget, share):
    found = []
    for pack in packing.packs(rows, budget, share):
        for owner, head, target in zip(pack.owner, pack.head, pack.target, strict=True):
            seen = pack.visible[pack.heads[head]]
            assert list(pack.depth[seen]) == list(range(seen.sum()))
            found.append((owner, (*pack.ids[seen], target)))
    wanted = [(i, r.ids[: n + 1]) for i, r in enumerate(rows) for n in range(r.start, len(r.ids))]
    assert sorted(found) == wanted


@given(st.lists(sequences(), min_size=1, max_size=12))
def test_one_pack_has_a_node_for_each_different_prefix(rows):
    (pack,) = packing.packs(rows, 1000)
    assert len(pack.ids) == len({r.ids[:n] for r in rows for n in range(1, len(r.ids))})


@pytest.mark.parametrize("site", ["layer_output", "layer_input"])
@pytest.mark.parametrize("style", STYLES)
def test_losses_equal_the_plain_loop(tiny, plain, style, site):
    _, model = load(tiny(style))
    assert model.packable == (style != "alibi")
    reference = plain.Plain(model.model, model.tokenizer, site)
    rows, controller = [model.encode(*p, 99) for p in PAIRS], some_controller(model.identity, site)
    found = {}
    for c, s in ((controller, torch.tensor(controller.dense).float()), (None, None)):
        found[c], hits = model.losses(rows, c)
        loss, tokens, expected_hits = reference.evaluate(PAIRS, s)
        np.testing.assert_allclose(found[c], loss, atol=1e-4)
        assert list(hits) == expected_hits.tolist()
        assert [row.scored for row in rows] == tokens.tolist()
    assert np.abs(found[controller] - found[None]).min() > 1e-3


@pytest.mark.parametrize("site", ["layer_output", "layer_input"])
@pytest.mark.parametrize("style", STYLES[:3])
def test_selection_and_fit_equal_the_plain_loop(tiny, plain, monkeypatch, style, site):
    monkeypatch.setattr(gated, "CPU_PACK", 30)  # so that a step spans several packs
    monkeypatch.setattr(fitting, "STAGE_CHARACTERS", 100)  # and a fit several stages
    spec, model = load(tiny(style))
    recipe = Recipe(gates=20, steps=7, lr=0.2, l2=30, train_batch_size=3, hook_site=site)
    recipe = replace(recipe, lr_decay=style == "qwen2")
    (fit,) = fitting.fit_all([fitting.Job("t", spec, recipe, EXAMPLES)])
    reference = plain.Plain(model.model, model.tokenizer, site)
    np.testing.assert_allclose(fit.controller.dense, reference.fit(EXAMPLES, recipe), atol=1e-5)
    assert len(fit.controller.positions) == 20 and len(fit.losses) == 7
    rows = [model.encode(e.prompt, e.completion, 99) for e in EXAMPLES]
    scores = reference.scores(EXAMPLES, replace(recipe, train_batch_size=5))
    np.testing.assert_allclose(model.saliency(rows, site), scores, rtol=1e-3)


@pytest.mark.parametrize(
    ("layers", "expected"),
    [("last", {2}), ("last:2", {1, 2}), ("0, -1", {0, 2}), ("last:9", {0, 1, 2})],
)
def test_gates_stay_within_the_chosen_layers(tiny, layers, expected):
    job = fitting.Job("t", load(tiny())[0], Recipe(layers=layers, steps=1), EXAMPLES)
    positions = fitting.fit_all([job])[0].controller.positions
    assert set(positions // 32) == expected and len(positions) == 32 * len(expected)


def test_a_layer_that_the_model_lacks_is_refused(tiny):
    with pytest.raises(InputError, match="not all within the model's 3"):
        fitting.fit_all([fitting.Job("t", load(tiny())[0], Recipe(layers="3"), EXAMPLES)])


def test_a_loss_that_turns_nan_names_its_task_and_leaves_no_hook(tiny):
    spec, model = load(tiny())
    with pytest.raises(RunError, match="metals: the loss turned NaN at step 2"):
        fitting.fit_all([fitting.Job("metals", spec, Recipe(max_log_gate=200, lr=5), EXAMPLES)])
    wild = replace(some_controller(model.identity), cap=80.0, raw=np.full(96, 9, np.float32))
    with pytest.raises(RunError, match="metals: the loss turned NaN on the row that starts 'Name"):
        evaluation.evaluate([evaluation.Request("c", "metals", wild, EXAMPLES)], spec, 99)
    assert not any(block._forward_hooks for block in model.blocks)


def test_bfloat16_follows_float32(tiny):
    losses = []
    for dtype in ("fp32", "bf16"):
        _, model = load(tiny(), dtype=dtype)
        rows = [model.encode(*pair, 99) for pair in PAIRS]
        losses.append(model.losses(rows, some_controller(model.identity))[0])
        assert model.packable
    np.testing.assert_allclose(*losses, rtol=0.03)


@pytest.mark.parametrize("dtype", ["fp32", "bf16"])
@pytest.mark.parametrize("style", ["convolution", "recurrent"])
def test_the_rows_of_a_hybrid_model_never_leak_into_each_other(tiny, style, dtype):
    _, model = load(tiny(style), dtype=dtype)
    rows = [model.encode(*pair, 99) for pair in PAIRS]
    assert not model.packable
    assert list(model.losses(rows)[0]) == [model.losses([row])[0][0] for row in rows]


@pytest.mark.parametrize("style", STYLES[:3])
def test_batched_generation_is_the_argmax_token_by_token(tiny, plain, style):
    _, model = load(tiny(style))
    controller, prompts = some_controller(model.identity), ["A much longer prompt", "Hi", "Mid one"]
    expected = []
    with plain.Plain(model.model, model.tokenizer).gates(torch.tensor(controller.dense).float()):
        for prompt in prompts:
            ids = model.tokenizer.encode(prompt)
            for _ in range(5):
                ids.append(int(model.model(torch.tensor([ids])).logits[0, -1].argmax()))
            expected.append(model.tokenizer.decode(ids[-5:]).partition("<end>")[0])
    assert [reply.text for reply in model.generate(prompts, controller, 5)] == expected


def test_another_models_controller_is_refused_by_name(tiny):
    controller = some_controller(load(tiny("qwen2"))[1].identity)
    _, model = load(tiny("llama"))
    with pytest.raises(InputError, match="made for tiny-qwen2.*not for tiny-llama"):
        model.losses([model.encode("a", "b", 9)], controller)
