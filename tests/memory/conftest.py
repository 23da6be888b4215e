import importlib.util
import runpy

import pytest

from memfront.core import models
from memfront.core.errors import RunError
from memfront.memory import Settings

LAYERS, HIDDEN = 3, 32
# Its turns end with another token than its texts do, and it thinks unless told not to.
CHAT = (
    "{% for m in messages %}[{{ m.role }}]{{ m.content }}<turn> {% endfor %}"
    "{% if add_generation_prompt %}[assistant]"
    "{% if enable_thinking is not false %}<think>{% endif %}{% endif %}"
)


def _configuration(style):
    import transformers as t

    if style == "recurrent":
        pytest.importorskip("transformers.models.qwen3_5")
    ids = {"vocab_size": 257, "bos_token_id": 256, "eos_token_id": 256, "initializer_range": 0.2}
    sizes = {"hidden_size": HIDDEN, "num_hidden_layers": LAYERS, "num_attention_heads": 4} | ids
    llama = sizes | {"intermediate_size": 48, "num_key_value_heads": 2}
    return {
        "llama": lambda: t.LlamaConfig(**llama),
        "qwen2": lambda: t.Qwen2Config(**llama),
        "gpt2": lambda: t.GPT2Config(**sizes, n_positions=2048),
        "sliding": lambda: t.MistralConfig(**llama, sliding_window=12),
        "alibi": lambda: t.BloomConfig(**sizes),
        "chat": lambda: t.LlamaConfig(**llama | {"vocab_size": 258}),
        "start": lambda: t.LlamaConfig(**llama | {"vocab_size": 258}),
        "fused": lambda: t.Phi3Config(**llama, pad_token_id=0),
        "unlisted": lambda: t.SmolLM3Config(**llama, pad_token_id=0),  # PEFT has no default for it
        "stacked": lambda: t.Gemma3nTextConfig(
            **llama,
            head_dim=8,
            vocab_size_per_layer_input=257,
            hidden_size_per_layer_input=4,
            num_kv_shared_layers=0,
            laurel_rank=2,
            activation_sparsity_pattern=[0.0] * LAYERS,
            layer_types=["sliding_attention", *["full_attention"] * 2],
        ),
        "convolution": lambda: t.Lfm2Config(**llama, layer_types=["conv", *["full_attention"] * 2]),
        "recurrent": lambda: t.Qwen3_5TextConfig(
            **llama, head_dim=16, layer_types=["linear_attention", *["full_attention"] * 2]
        ),
    }[style]()


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a random model of some style, which reads one byte a token."""
    import torch
    import transformers
    from tokenizers import Tokenizer, decoders, pre_tokenizers
    from tokenizers.models import BPE
    from tokenizers.processors import TemplateProcessing

    home = tmp_path_factory.mktemp("models")
    transformers.utils.logging.disable_progress_bar()

    def folder(style="llama"):
        path = home / f"tiny-{style}"
        if not path.exists():
            configuration = _configuration(style)
            letters = sorted(pre_tokenizers.ByteLevel.alphabet())
            core = Tokenizer(BPE({letter: i for i, letter in enumerate(letters)}, []))
            core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
            core.decoder = decoders.ByteLevel()
            fast = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<end>")
            if style == "chat":
                fast.add_special_tokens({"additional_special_tokens": ["<turn>"]})
                fast.chat_template = CHAT
            if style == "start":
                fast.add_special_tokens({"bos_token": "<start>"})
                added = TemplateProcessing("<start> $A", special_tokens=[("<start>", 257)])
                fast.backend_tokenizer.post_processor = added
            fast.save_pretrained(path)
            torch.manual_seed(0)
            model = transformers.AutoModelForCausalLM.from_config(configuration)
            model.save_pretrained(path)
        return str(path)

    return folder


@pytest.fixture(scope="session")
def small(tiny):
    """Settings for a whole run in a second or two, with no embedder."""
    lexical = {"retrieval_method": "lexical", "retrieval_compare_methods": ("lexical",)}
    return Settings.for_profile("smoke", model=tiny(), device="cpu", gates=40, **lexical)


def _downloaded(name):
    try:
        return models.resolve(models.ModelSpec(name, device="cpu"))
    except RunError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def smol():
    return _downloaded(models.SMOL_135M)


@pytest.fixture(scope="session")
def embedder():
    return _downloaded(Settings().retrieval.embedding_model)


@pytest.fixture(scope="session")
def plain(root):
    """The module of the plain padded loop."""
    spec = importlib.util.spec_from_file_location("plain", root / "benchmarks" / "memory_plain.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def skills(root):
    """The names of the module that generates the benchmarks' skills."""
    return runpy.run_path(str(root / "benchmarks" / "memory_skills.py"))


@pytest.fixture(autouse=True)
def no_authors_variables(monkeypatch):
    from memfront.cli.memory import AUTHORS

    for name in AUTHORS:
        monkeypatch.delenv(name.upper(), raising=False)
