from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers

from memfront import memory
from memfront.core.errors import InputError
from memfront.memory import gates
from memfront.memory.model import gated as torch_side

IDS = torch.tensor([[5, 6, 7, 8]])
ROWS = [memory.Example("Name a metal:", " tin")]


def load(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder)


def fitted(small, folder, **changes):
    return memory.fit(ROWS, small.change(model=folder, max_log_gate=1.0, gates=999, **changes))


@pytest.mark.parametrize("site", ["layer_output", "layer_input"])
@pytest.mark.parametrize("style", ["llama", "gpt2"])
def test_it_equals_the_plain_gates_and_leaves_the_model_as_it_was(tiny, small, plain, style, site):
    model, controller = load(tiny(style)), fitted(small, tiny(style), hook_site=site)
    before = model(IDS).logits
    with plain.Plain(model, None, site).gates(torch.tensor(controller.dense).float()):
        expected = model(IDS).logits
    with pytest.raises(KeyError), memory.attach(model, controller):
        found = model(IDS).logits
        raise KeyError
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-4)
    assert not torch.allclose(found, before, atol=0.01) and torch.equal(model(IDS).logits, before)
    assert all(weight.requires_grad for weight in model.parameters())


def test_offloaded_embeddings_change_nothing(tiny, small):
    accelerate = pytest.importorskip("accelerate")
    model, controller = load(tiny()), fitted(small, tiny())
    with memory.attach(model, controller):
        expected = model(IDS).logits
    accelerate.cpu_offload(model.model.embed_tokens, torch.device("cpu"))
    assert next(model.parameters()).is_meta
    with memory.attach(model, controller):
        assert torch.equal(model(IDS).logits, expected)


def test_gates_scale_every_copy_of_a_stacked_stream(tiny, small):
    """Gemma 3n passes four copies of the residual stream from block to block."""
    settings = small.change(model=tiny("stacked"), max_log_gate=1.0, lr=0.05)
    model, ids = (
        load(tiny("stacked")),
        torch_side.load(settings.model).encode("Name a metal:", " tin", 99).ids,
    )
    labels = torch.tensor([[-100] * (len(ids) - 4) + list(ids[-4:])])
    before = model(torch.tensor([ids]), labels=labels).loss
    with memory.attach(model, memory.fit(ROWS, settings)):
        assert model(torch.tensor([ids]), labels=labels).loss < before


def test_a_pipeline_writes_what_generate_does(tiny, small):
    pipe, controller = transformers.pipeline("text-generation", tiny()), fitted(small, tiny())

    def written():
        return pipe("Name a metal:", max_new_tokens=4, do_sample=False)[0]["generated_text"]

    with memory.attach(pipe, controller):
        gated = written()
    with memory.attach(pipe.model, controller):
        batch = pipe.tokenizer("Name a metal:", return_tensors="pt")
        ids = pipe.model.generate(**batch, max_new_tokens=4, do_sample=False)
    assert gated == pipe.tokenizer.decode(ids[0], skip_special_tokens=True) != written()


def test_another_model_is_refused_though_its_shape_or_its_name_is_the_same(tiny, small, tmp_path):
    controller, retrained = fitted(small, tiny()), load(tiny())
    retrained.lm_head.weight.data += 1
    retrained.save_pretrained(tmp_path / "tiny-llama")
    cases = [(load(tiny("qwen2")), "model_name"), (load(tmp_path / "tiny-llama"), "model_revision")]
    for model, message in [*cases, ("a name", "needs a transformers model")]:
        with pytest.raises(InputError, match=message), memory.attach(model, controller):
            pass
    assert not any(block._forward_hooks for block in gates.blocks(cases[0][0]))


def test_a_model_from_the_hub_is_known_by_its_name(smol):
    model = transformers.AutoModelForCausalLM.from_pretrained(smol.name, revision=smol.revision)
    identity = gates.identify(model)
    assert identity.model_name == smol.name and identity.model_revision in ("", smol.revision)
    model.name_or_path = f"/hub/models--{smol.name.replace('/', '--')}/snapshots/{smol.revision}"
    assert gates.identify(model) == replace(identity, model_revision=smol.revision)
    other = replace(identity, model_name="another/" + smol.name.partition("/")[2])
    controller = memory.Controller(other, np.arange(1), np.ones(1, "f"), 0.05)
    with pytest.raises(InputError, match="made for another/"), memory.attach(model, controller):
        pass
