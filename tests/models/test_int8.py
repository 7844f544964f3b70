"""The int8 kernels, on every instruction set that this processor has, and the cached weights."""

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from counterspeech.models.int8 import weights
from counterspeech.models.int8.attention import attend
from counterspeech.models.int8.layers import Int8Linear
from counterspeech.models.int8.layout import DECODING_BITS
from counterspeech.models.int8.matrix import Matrix, packed
from counterspeech.models.int8.model import load_int8_model
from counterspeech.models.int8.processor import instruction_sets
from tests.families import write_model

every_instruction_set = pytest.mark.parametrize(
    "isa", instruction_sets(), ids=lambda isa: isa.features[-1]
)


def matrix(weight, isa=None):
    return Matrix(packed(weight), *weight.shape, isa)


def error(found, exact):
    return float((found - exact).norm() / exact.norm())


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@every_instruction_set
@pytest.mark.parametrize("shape", [(64, 512), (45, 300), (600, 64)])
def test_products_are_right_for_any_shape_and_number_of_rows(isa, shape):
    weight = torch.randn(shape)
    weights = matrix(weight, isa)
    for count in range(1, 27):
        rows = torch.randn(count, shape[1])
        assert error(weights.times(rows), rows @ weight.T) < 0.025
        assert 0.03 < error(weights.times(rows, DECODING_BITS), rows @ weight.T) < 0.08


@every_instruction_set
@pytest.mark.parametrize(
    ("bits", "count"), [(8, 1), (DECODING_BITS, 1), (DECODING_BITS, 8), (DECODING_BITS, 21)]
)
def test_the_largest_values_do_not_overflow(isa, bits, count):
    # The rotation turns one channel into 256 equal ones, each at the limit.
    one = torch.eye(256)[:1]
    found = matrix(one, isa).times(torch.cat([one, -one] * count), bits)
    assert found.flatten().tolist() == pytest.approx([1, -1] * count, rel=0.04)


def test_more_rows_than_the_cache_holds_give_the_same_product(monkeypatch):
    weights, rows = matrix(torch.randn(45, 300)), torch.randn(1, 23, 300)
    whole = weights.times(rows)
    monkeypatch.setattr("counterspeech.models.int8.matrix.CACHED_VALUES", 5 * 300)
    assert torch.equal(weights.times(rows), whole)


def test_a_huge_channel_does_not_drown_the_others():
    weight, rows = torch.randn(96, 256), torch.randn(5, 256)
    rows[:, 7], weight[:, 7] = 60, 0.01
    exact, unrotated = rows @ weight.T, (rows / 60 * 127).round() / 127 * 60 @ weight.T
    assert error(matrix(weight).times(rows), exact) < error(unrotated, exact) / 3


def test_a_row_is_the_same_alone_in_a_batch_and_on_three_threads():
    weights, rows = matrix(torch.randn(160, 512)), torch.randn(17, 512) * torch.rand(17, 1) * 100
    rows[3] = 0
    alone, before = torch.cat([weights.times(row[None]) for row in rows]), torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        assert torch.equal(weights.times(rows), alone)
    finally:
        torch.set_num_threads(before)
    assert not alone[3].any()


def test_what_the_kernels_would_misread_is_refused():
    weight = torch.randn(32, 256)
    for rows in (torch.randn(2, 255), torch.randn(2, 256).half()):
        with pytest.raises(ValueError, match="256 float32"):
            matrix(weight).times(rows)
    with pytest.raises(ValueError, match="64 × 256"):
        Matrix(packed(weight), 64, 256)


@every_instruction_set
@pytest.mark.parametrize(("heads", "tokens", "keys"), [(2, 1, 1), (6, 7, 45), (8, 20, 33)])
def test_attention_matches_torchs(isa, heads, tokens, keys):
    query = 3 * torch.randn(1, heads, tokens, 24)
    key = torch.randn(1, 2, keys + 5, 24)[:, :, :keys]
    value = torch.randn(1, keys, 2, 24).transpose(1, 2)
    visible = (torch.rand(tokens, keys) < 0.2) | torch.eye(tokens, keys, dtype=torch.bool)
    mask = torch.where(visible, 0, torch.finfo().min)[None, None]
    exact = scaled_dot_product_attention(query, key, value, mask, scale=0.3, enable_gqa=True)
    torch.testing.assert_close(attend(query, key, value, mask, 0.3, isa), exact.transpose(1, 2))
    with pytest.raises(ValueError, match="a mask of"):
        attend(query, key, value, mask[..., 1:], 0.3, isa)


@every_instruction_set
def test_gradients_pass_through_a_layer(isa):
    weight, rows = torch.randn(96, 64), torch.randn(1, 5, 64, requires_grad=True)
    gradient = torch.randn(1, 5, 96)
    Int8Linear(matrix(weight, isa), None, matrix(weight.T, isa))(rows).backward(gradient)
    assert error(rows.grad, gradient @ weight) < (0.025 if isa.vnni else 0.08)


def test_a_model_is_converted_once_and_again_when_it_changes(tmp_path, monkeypatch):
    conversions, convert = [], weights._convert
    monkeypatch.setattr(weights, "_convert", lambda *a: conversions.append(convert(*a)))
    monkeypatch.setattr(weights.constants, "HF_HOME", tmp_path / "cache")
    folder = write_model(tmp_path / "model", "llama")
    load_int8_model(folder)
    load_int8_model(folder)
    assert len(conversions) == 1
    next((tmp_path / "cache").glob("*/*/0.pt")).write_bytes(b"PK\3\4 cut short")
    with pytest.raises(ValueError, match=r"damaged\. Delete .*int8-v"):
        load_int8_model(folder)
    load_int8_model(write_model(folder, "llama", intermediate_size=96))
    assert len(conversions) == 2
