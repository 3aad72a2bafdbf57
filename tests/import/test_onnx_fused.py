"""What ONNX Runtime's optimiser and quantizers write, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest

from tests.support.model_server import assert_match

RNG = np.random.default_rng(0)
SHAPES = {
    "kernel": (4, 2, 3),
    "four": (4,),
    "matrix": (16, 16),
    "bias": (16,),
    "gain": (16,),
    "qkv": (16, 48),
    "qkv_bias": (48,),
    "words": (9, 16),
    "places": (12, 16),
    "segments": (2, 16),
    "past": (2, 2, 4, 3, 4),
    "past_keys": (2, 4, 3, 4),
}
# Without VNNI, ONNX Runtime's sums saturate for weights of more than seven bits.
CONSTANTS = {name: RNG.normal(0, 0.5, shape).astype("f4") for name, shape in SHAPES.items()} | {
    "levels": RNG.integers(-63, 64, (16, 48), "i1"),
    "steps": RNG.uniform(0.005, 0.01, 48).astype("f4"),
    "step": np.float32(0.007),
    "on_input": RNG.integers(-63, 64, (1, 16, 12), "i1"),
    "on_hidden": RNG.integers(-63, 64, (1, 3, 12), "i1"),
    "gate_step": np.float32([0.007]),
    "gate_zero": np.int8([0]),
    "nibbles": RNG.integers(0, 256, (5, 2, 8), "u1"),
    "block_steps": RNG.uniform(0.05, 0.1, 10).astype("f4"),
    "block_zeros": RNG.integers(0, 256, 5, "u1"),
    "ends": np.int32([3, 2]),
    "last": np.int64([-1]),
    "zero": np.float32(0),
}
MASK = "m = ReduceMax<keepdims = 0>(x, last) s = Sin(m) g = Greater(s, zero) mask = Cast<to = 6>(g)"
IDS = f"{MASK} ids = Add(mask, mask)"
WIDE = "wide = Concat<axis = 2>(x, x)"
DYNAMIC = "q, d, z = DynamicQuantizeLinear(x)"
BITS = "com.microsoft.MatMulNBits<K = 32, N = 5, block_size = 16, bits = {}>"

# Each computes y from x, which is [2, length, 16]. M stands for ONNX Runtime's domain.
GRAPHS = {
    "conv": """t = Transpose<perm = [1, 0, 2]>(x)
        y = M.FusedConv<activation = "LeakyRelu", activation_params = [0.2]>(t, kernel, four)""",
    "conv and sum": """t = Transpose<perm = [1, 0, 2]>(x) c = Conv(t, kernel)
        y = M.FusedConv<activation = "Clip",
                        activation_params = [-1.0, 2.0]>(t, kernel, four, c)""",
    "gemm": """f = Flatten<axis = 2>(x)
        y = M.FusedGemm<activation = "HardSigmoid", activation_alpha = 0.3, activation_beta = 0.4,
                        transB = 1, alpha = 0.5>(f, matrix, bias)""",
    "matmul": "y = M.FusedMatMul<alpha = 0.5, transB = 1>(x, x)",
    "matmul of batches": """t = Transpose<perm = [1, 0, 2]>(x)
        y = M.FusedMatMul<transA = 1, transBatchB = 1>(x, t)""",
    "gelu": "y = M.Gelu(x)",
    "bias gelu": "y = M.BiasGelu(x, bias)",
    "fast gelu": "y = M.FastGelu(x, bias)",
    "quick gelu": "y = M.QuickGelu<alpha = 1.5>(x)",
    "skip norm": """r = Relu(x)
        n, , , s = M.SkipLayerNormalization<epsilon = 0.1>(x, r, gain, bias, bias) y = Mul(n, s)""",
    "skip RMS norm": "r = Relu(x) y = M.SkipSimplifiedLayerNormalization(x, r, gain)",
    "embedding": f"""{IDS} e, n = M.EmbedLayerNormalization(ids, mask, words, places, segments,
        gain, bias) y = Neg(e)""",
    "attention": "y = M.Attention<num_heads = 4>(x, qkv, qkv_bias)",
    "attention with a mask": f"{MASK} y = M.Attention<num_heads = 2>(x, qkv, qkv_bias, mask)",
    "attention with ends": "y = M.Attention<num_heads = 4, scale = 0.3>(x, qkv, qkv_bias, ends)",
    "causal attention": """a, present = M.Attention<num_heads = 4, unidirectional = 1>(
        x, qkv, qkv_bias, , past) s = ReduceSum<keepdims = 0>(present) y = Add(a, s)""",
    "heads": f"""{MASK} k = MatMul(x, matrix) v = Relu(x)
        y = M.MultiHeadAttention<num_heads = 4>(x, k, v, qkv_bias, mask)""",
    "heads with a past": """k = MatMul(x, matrix)
        a, keys, values = M.MultiHeadAttention<num_heads = 4>(x, k, x, , , , past_keys, past_keys)
        s = ReduceSum<keepdims = 0>(keys) y = Add(a, s)""",
    "four bits": f"{WIDE} y = {BITS.format(4)}(wide, nibbles, block_steps)",
    "four bits with zeros": f"{WIDE} y = {BITS.format(4)}(wide, nibbles, block_steps, block_zeros)",
    "dynamic matmul": "y = M.DynamicQuantizeMatMul(x, levels, steps, , qkv_bias)",
    "integer matmul": f"{DYNAMIC} y = M.MatMulIntegerToFloat(q, levels, d, step, z)",
    "integer attention": f"""{DYNAMIC} {MASK}
        y = M.QAttention<num_heads = 4>(q, levels, qkv_bias, d, steps, mask, z)""",
}


def used_by(body):
    words = body.replace(",", " ").replace("(", " ").replace(")", " ").split()
    return {name: array for name, array in CONSTANTS.items() if name in words}


@pytest.mark.parametrize("length", ["5", "length"])
@pytest.mark.parametrize("name", GRAPHS)
def test_matches_onnx_runtime(server, save, name, length):
    body = GRAPHS[name].replace("M.", "com.microsoft.")
    model = save(f"g (float[2, {length}, 16] x) => (y) {{ {body} }}", **used_by(body))
    x = RNG.normal(0, 1, (2, 5, 16)).astype("f4")
    expected = onnxruntime.InferenceSession(model).run(None, {"x": x})
    assert_match(server.run(model, x), expected, atol=5e-5)


def test_a_dynamic_lstm_has_the_precision_of_eight_bits(server, save):
    body = """y = com.microsoft.DynamicQuantizeLSTM<hidden_size = 3>(x, on_input, on_hidden,
        , , , , , gate_step, gate_zero, gate_step, gate_zero)"""
    model = save(f"g (float[2, 5, 16] x) => (y) {{ {body} }}", **used_by(body))
    x = RNG.normal(0, 1, (2, 5, 16)).astype("f4")
    expected = onnxruntime.InferenceSession(model).run(None, {"x": x})
    assert abs(expected[0]).max() > 0.3
    assert_match(server.run(model, x), expected, atol=0.01)
