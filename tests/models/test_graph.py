import numpy as np
import onnxruntime
import pytest
import safetensors.numpy

from regiontag_core.models.graph import Affine, Graph, quantise_columns
from regiontag_core.vision.siglip_graph import _merge


@pytest.fixture
def graph(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "none")
    return Graph(tmp_path / "none", 1, "Gelu")


def run(graph, *outputs, **inputs):
    model = graph.serialised(dict.fromkeys(inputs, np.float32), *outputs)
    return onnxruntime.InferenceSession(model).run(
        None, {name: np.float32(each) for name, each in inputs.items()}
    )


def test_two_weight_products_fit_sixteen_bits():
    matrix = np.random.default_rng(0).normal(size=(50, 4)) * [1, 1000, 1e-3, 0]
    integers, scales = quantise_columns(matrix)
    assert 2 * 255 * int(np.abs(integers).max()) < 2**15
    assert np.all(np.abs(integers * scales - matrix) <= scales / 2)


@pytest.mark.parametrize("after_gelu", [False, True])
def test_a_huge_token_does_not_round_the_others_away(graph, after_gelu):
    random = np.random.default_rng(0)
    tokens, affine = (
        random.normal(size=(1, 4, 128)),
        Affine(random.normal(size=(128, 64)), random.normal(size=64)),
    )
    tokens[0, 0], tokens[0, 1] = 1000 * tokens[0, 0], 0
    tokens = np.maximum(tokens, -0.17) if after_gelu else tokens
    (found,) = run(graph, graph.linear("tokens", affine, after_gelu=after_gelu), tokens=tokens)
    exact = tokens @ affine.matrix + affine.bias
    assert (np.linalg.norm(found - exact, axis=2) < 0.03 * np.linalg.norm(exact, axis=2)).all()


def test_a_turned_norm_and_product_equal_the_plain_ones(graph):
    random = np.random.default_rng(1)
    tokens, affine = (
        random.normal(size=(1, 5, 128)),
        Affine(random.normal(size=(128, 64)), random.normal(size=64)),
    )
    norm = Affine(random.uniform(-3, 3, 128), random.normal(size=128))
    (found,) = run(graph, graph.normed_linear("tokens", norm, affine), tokens=tokens)
    normed = (tokens - tokens.mean(axis=2, keepdims=True)) / tokens.std(axis=2, keepdims=True)
    exact = (normed * norm.matrix + norm.bias) @ affine.matrix + affine.bias
    assert np.linalg.norm(found - exact) < 0.03 * np.linalg.norm(exact)


def test_the_most_alike_pair_becomes_its_mean_by_size(graph):
    keys = [[[1, 0], [0, 1], [0.1, 1], [1, 1]]]  # The third is nearly the second.
    given = {"tokens": [[[1, 1], [2, 2], [6, 10], [4, 4]]], "sizes": [[1], [3], [1], [1]], "keys": keys}
    tokens, sizes = run(graph, *_merge(graph, *given, count=4, merged=1), **given)
    assert tokens.tolist() == [[[1, 1], [3, 4], [4, 4]]] and sizes.tolist() == [[1], [4], [1]]
