import os
import resource
import subprocess
import sys

import pytest
import torch
import transformers

from memfront import InputError, RunError
from memfront.core import chats, models
from memfront.guard.backends import int8

# Inputs at the ends of their range, against weights of one sign, are what saturates 16-bit sums.
EXACT = """
import torch
from memfront.guard.backends import int8
torch.manual_seed(0)
stored = int8.round_weights(torch.randn(70, 192))
layer, x = int8.Int8Linear(**stored), torch.zeros(33, 192)
ends = torch.randint(2, (33, 192), dtype=torch.uint8) * 254 + 1
int8._round = lambda *_: (ends, torch.ones(33))
wanted = (ends.double() - 128) @ stored["weight"].double() * stored["scales"]
for _ in range(int8.PACK_AFTER + 1):
    assert torch.allclose(layer(x).double(), wanted, rtol=1e-6)
"""

EVERY_LOOP = """
import hashlib, types, torch
from memfront.guard.backends import attention, int8
torch.manual_seed(0)
layer = int8.Int8Linear(**int8.round_weights(torch.randn(1024, 192)))
asked, keys, values = layer(torch.randn(150, 192)).view(1, 8, 150, 128).div(9).split([4, 2, 2], 1)
cache = torch.zeros(1, 2, 2, 150, 128, dtype=torch.bfloat16)
spans, module = attention.table([attention.Span(cache, 0, 150)]), types.SimpleNamespace(layer_idx=0)
found, _ = attention.compiled(module, asked, keys, values, None, spans=spans, scaling=0.1)
print(hashlib.sha256(found.numpy()).hexdigest(), len(attention._attend.stats.cache_hits))
"""


def test_loops_give_the_same_bits_when_just_compiled_and_when_loaded(tmp_path):
    empty = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled, loaded = (
        subprocess.check_output([sys.executable, "-c", EVERY_LOOP], env=empty, text=True).split()
        for _ in range(2)
    )
    assert (compiled[1], loaded[1]) == ("0", "1")
    assert compiled[0] == loaded[0]


@pytest.mark.parametrize("instructions", ["ALL", "AVX2"])
def test_integer_sums_are_exact_with_any_instructions(instructions):
    limited = os.environ | {"ONEDNN_MAX_CPU_ISA": instructions}
    assert subprocess.run([sys.executable, "-c", EXACT], env=limited).returncode == 0


@pytest.mark.parametrize("width", [192, 40, 7])
def test_a_layer_is_close_to_its_original_despite_a_huge_channel(width):
    torch.manual_seed(0)
    linear, x = torch.nn.Linear(width, 50), torch.randn(2, 5, width)
    x[..., 3] *= 30
    x[0, 0] = 0
    found = int8.Int8Linear(**int8.round_weights(linear.weight), bias=linear.bias)(x)
    assert (found - linear(x)).norm() < 0.02 * linear(x).norm()
    assert torch.equal(found[0, 0], linear.bias)


def test_an_input_that_is_changed_in_place_is_read_again():
    layer, x = int8.Int8Linear(**int8.round_weights(torch.ones(4, 64))), torch.ones(1, 64)
    assert torch.allclose(2 * layer(x), layer(x.mul_(2)))


def tiny(family):
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "vocab_size": 64}
    config = transformers.AutoConfig.for_model(family, **sizes)
    return lambda: transformers.AutoModelForCausalLM.from_config(config).eval()


@pytest.mark.parametrize("family", ["mamba", "falcon_mamba"])
def test_a_model_that_reads_its_own_weights_is_refused(family, tmp_path):
    with pytest.raises(InputError, match=f"{family} reads .*--dtype auto"):
        int8.quantised(tiny(family), tmp_path)


@pytest.mark.parametrize("kept", [0, 5, 100, -1])
def test_a_cut_file_is_named_and_can_be_made_again(kept, tmp_path):
    int8.quantised(tiny("llama"), tmp_path)
    cut = tmp_path / "v1.lm_head.safetensors"
    cut.write_bytes(cut.read_bytes()[:kept])
    with pytest.raises(RunError, match=r"lm_head\.safetensors: .*damaged; delete this file"):
        int8.quantised(tiny("llama"), tmp_path)
    cut.unlink()
    assert int8.is_quantised(int8.quantised(tiny("llama"), tmp_path))


def test_no_room_for_the_weights_is_one_line_and_leaves_no_half_file(tmp_path):
    int8.quantised(tiny("llama"), tmp_path / "roomy")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(RunError, match="safetensors: cannot write .*free some space"):
            int8.quantised(tiny("llama"), tmp_path / "full")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.glob("full/*safetensors*"))


def test_a_real_model_stays_close_to_float32(root):
    text, logs = (root / "examples/guard/puzzle.txt").read_text(), []
    for dtype in ("fp32", "int8"):
        spec = models.ModelSpec(models.SMOL_135M, None, "cpu", dtype)
        model, tokenizer = models.load(spec, int8.quantised)
        logs.append(model(torch.tensor([tokenizer.encode(text)])).logits[0].log_softmax(-1))
    assert 0 < (logs[0].exp() * (logs[0] - logs[1])).sum(-1).mean() < 0.025


def test_where_it_cannot_run_it_says_so(monkeypatch):
    with pytest.raises(InputError, match="CPU only"):
        models.resolve(models.ModelSpec(models.SMOL_135M, device="cuda", dtype="int8"))
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    with pytest.raises(InputError, match="arm64.*--dtype auto"):
        int8.require_support()


def test_a_chat_has_no_date_and_survives_a_template_without_system_turns(monkeypatch):
    tokenizer = models.load_tokenizer(models.ModelSpec(models.SMOL_135M))
    template = (
        "{{ strftime_now('%d %b %Y') }}{% for m in messages %}{% if m.role == 'system' %}"
        "{{ raise_exception('System role not supported') }}{% endif %}|{{ m.content }}{% endfor %}"
    )
    monkeypatch.setattr(tokenizer, "chat_template", template)
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi."}]
    assert chats.as_text(tokenizer, turns) == "01 Jan 2026|Be brief.\n\nHi."
