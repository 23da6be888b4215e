import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st

from memfront.core.errors import InputError
from memfront.memory import Controller, compose, rules
from memfront.memory.analysis import geometry
from memfront.memory.controller import FORMAT, Identity
from memfront.memory.storage import ntkmirror

IDENTITY = Identity("org/model", "a" * 40, "org/model", "a" * 40, 2, 3)


def made(gates, cap=0.05):
    """A controller from {position: log-gate}."""
    raw = np.arctanh(np.array(list(gates.values())) / cap).astype(np.float32)
    return Controller(IDENTITY, np.array(list(gates)), raw, cap)


controllers = st.dictionaries(st.integers(0, 5), st.floats(-0.0499, 0.0499), min_size=1).map(made)
A, B = made({0: 0.04, 1: 0.04, 2: 0.01}), made({0: 0.04, 1: -0.01, 5: -0.02})


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("sum", [0.05, 0.03, 0.01, 0, 0, -0.02]),
        ("mean", [0.04, 0.015, 0.005, 0, 0, -0.01]),
        ("ties", [0.04, 0.04, 0.01, 0, 0, -0.02]),
    ],
)
def test_composition(rule, expected):
    composed = compose([A, B], rule=rule)
    assert list(composed.positions) == [0, 1, 2, 5]
    assert composed.dense.ravel() == pytest.approx(expected, abs=1e-6)


def test_the_sum_is_weighted_and_clipped_once_to_the_largest_cap():
    assert compose([A, A, A], [1, 1, -1.5]).dense[0, 0] == pytest.approx(0.02)
    assert compose([A, made({0: 0.09}, cap=0.1)]).dense[0, 0] == pytest.approx(0.1, abs=1e-6)


@given(st.lists(controllers, min_size=1, max_size=4), st.sampled_from(list(rules.NAMED)))
def test_order_does_not_matter_and_only_the_sum_outgrows_its_inputs(parts, rule):
    size = np.abs(compose(parts, rule=rule).dense)
    bound = 0.05 if rule == "sum" else np.abs([part.dense for part in parts]).max(0)
    assert (size <= bound + 1e-7).all()
    if rule != "ties":  # where a sum is nearly zero, rounding may elect either sign
        assert np.allclose(size, np.abs(compose(parts[::-1], rule=rule).dense), atol=1e-7)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (replace(B, hook_site="layer_input"), "layer_input and of layer_output"),
        (replace(B, identity=replace(IDENTITY, model_name="org/other")), "made for org/other"),
        (replace(B, identity=replace(IDENTITY, model_revision="b" * 40)), "model_revision is b"),
    ],
)
def test_unlike_controllers_do_not_compose(other, message):
    with pytest.raises(InputError, match=message):
        compose([A, other])


def test_geometry():
    pair = geometry.compare(A, B)
    assert [pair[name] for name in geometry.PAIR_COLUMNS[:7]] == [3, 3, 2, 4, 0.5, 1, 0.5]
    assert pair["gate_cosine"] == pytest.approx(12 / np.sqrt(33 * 21), rel=1e-5)
    described = geometry.describe(compose([A, B]))
    assert (described["clip_frac_active"], described["dense_dim"]) == (0.25, 6)
    assert described["mean_abs_active"] == pytest.approx(0.11 / 4, abs=1e-6)


@given(controllers)
def test_a_saved_controller_loads_unchanged(tmp_path, controller):
    controller.save(tmp_path / "c.safetensors")
    loaded = Controller.load(tmp_path / "c.safetensors")
    assert (loaded.digest, loaded.identity) == (controller.digest, IDENTITY)


def test_newer_foreign_and_damaged_files_are_refused(tmp_path):
    path = tmp_path / "c.safetensors"
    safetensors.numpy.save_file({"raw": A.raw}, path, {FORMAT: json.dumps({"version": 2})})
    with pytest.raises(InputError, match="c.safetensors: controller format 2 is newer"):
        Controller.load(path)
    foreign = safetensors.numpy.save({"weight": A.raw})
    A.save(path)
    for content in (foreign, path.read_bytes()[:-4], b""):
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a memfront controller"):
            Controller.load(path)
    with pytest.raises(InputError, match="absent.safetensors: cannot read"):
        Controller.load(tmp_path / "absent.safetensors")


def authors_file(path, **changes):
    state = {"schema_version": 2, "layer_path": "model.layers", "n_layers": 2, "hidden_size": 3}
    state |= {"layer_indices": torch.tensor([1, 0]), "channel_indices": torch.tensor([2, 1])}
    state |= {"raw": torch.tensor([0.5, -1.0]), "max_log_gate": 0.05, "hook_site": "layer_output"}
    state |= {"model_name": "org/model", "model_revision": None, "tokenizer_name": "org/model"}
    torch.save(state | {"tokenizer_revision": "main", "metadata": {}} | changes, path)
    return path


def test_the_authors_format_is_imported(tmp_path):
    controller = ntkmirror.read_controller(authors_file(tmp_path / "c.pt"))
    assert controller.dense == pytest.approx(0.05 * np.tanh([[0, -1, 0], [0, 0, 0.5]]))
    assert compose([controller, A]).dense[0, 0] == pytest.approx(0.04)  # no commit was named


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"schema_version": 3}, "schema 3 is newer"),
        ({"channel_indices": torch.tensor([2, 3])}, "gate outside"),
        ({"layer_indices": torch.tensor([0, 0]), "channel_indices": torch.tensor([1, 1])}, "twice"),
        ({"raw": torch.tensor([0.5, torch.nan])}, "must be finite"),
        ({"raw": torch.tensor([0.5])}, "differ in length"),
        ({"layer_indices": torch.tensor([0.5, 1.0])}, "not an ntkmirror controller"),
        ({"n_layers": 10**9}, "impossible shape"),
        ({"model_name": None}, "does not name its model"),
    ],
)
def test_bad_imports_are_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=f"c.pt: .*{message}"):
        ntkmirror.read_controller(authors_file(tmp_path / "c.pt", **changes))


def test_importing_runs_no_pickled_code(tmp_path):
    marker = tmp_path / "ran"

    class Code:
        def __reduce__(self):
            return open, (str(marker), "w")

    with pytest.raises(InputError, match="nothing in it was run"):
        ntkmirror.read_controller(authors_file(tmp_path / "c.pt", metadata=Code()))
    assert not marker.exists()


@given(st.lists(controllers, min_size=1, max_size=4), st.sampled_from(list(rules.NAMED)))
def test_a_named_rule_is_its_function(some, name):
    by_function = compose(some, rule=rules.NAMED[name]).dense
    assert by_function == pytest.approx(compose(some, rule=name).dense, abs=1e-5)


def test_a_rule_of_ones_own_sees_the_weighted_log_gates():
    def single(*s):
        raw = np.arctanh(np.array(s, "f"))
        return Controller(Identity("m", "", "m", "", 1, 2), np.arange(2), raw, 1.0)

    def broken(s):
        return s[5]

    pair = [single(0.1, 0.4), single(0.2, -0.3)]
    assert compose(pair, [1, 2], lambda s: s.max(0)).dense[0] == pytest.approx([0.4, 0.4])
    assert compose(pair[:1], rule=lambda s: -s[0]).dense[0] == pytest.approx([-0.1, -0.4])
    with pytest.raises(InputError, match="the composition rule broken raised IndexError"):
        compose(pair, rule=broken)
    with pytest.raises(InputError, match=r"rule negative must return .* \(2,\), not .* \(2, 2\)"):
        compose(pair, rule=np.negative)
