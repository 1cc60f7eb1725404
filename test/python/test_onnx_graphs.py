"""Whole ONNX graphs against ONNX Runtime: open sizes, control flow, functions, old opsets, fp16 and quantisation.

ONNX's conformance cases have each operator alone, at its newest opset, with its parameters as inputs. Exporters write
them as constants, in older spellings, and on sizes that change between runs.
"""

import numpy as np
import pytest
from models import codes, floats
from numpy.testing import assert_allclose, assert_array_equal

from onnx_graphs import assert_like_onnxruntime, opened, parse

F = np.float32


def test_shapes_are_computed_from_open_sizes():
    text = """g (float[batch, length, 8] x) => (y, positions, mask) {
        shape = Shape(x)  batch = Gather(shape, first)  length = Gather(shape, second)
        heads = Concat <axis = 0> (batch, length, split)  r = Reshape(x, heads)  y = Transpose <perm = [0, 2, 1, 3]> (r)
        count = Squeeze(length)  positions = Range(zero, count, one)
        square = Concat <axis = 0> (length, length)
        ones = ConstantOfShape <value = float[1] {1}> (square)  mask = Trilu <upper = 0> (ones) }"""
    model = parse(text, first=[0], second=[1], split=[2, -1], zero=0, one=1)
    assert_like_onnxruntime(model, *([floats(batch, length, 8)] for batch, length in [(1, 5), (3, 2), (1, 1), (1, 5)]))


def test_shapes_depend_on_values():
    text = """g (float[n] x, int64[1] end) => (picked, head, best, tiled) {
        positive = Greater(x, zero)  places = NonZero(positive)  picked = Gather(x, places)
        head = Slice(x, start, end)  best, where = TopK(x, end)  tiled = Tile(head, end) }"""
    feeds = [[floats(9), [3]], [-floats(4, low=1), [1]], [floats(9, low=-1), [7]]]
    assert_like_onnxruntime(parse(text, zero=F(0), start=[0]), *feeds)


def test_empty_tensors_pass_through():
    text = """g (float[1, past, 4] cache, float[1, new, 4] x) => (joined, total, product) {
        joined = Concat <axis = 1> (cache, x)  total = ReduceSum(cache, axis)  product = MatMul(cache, w) }"""
    model = parse(text, axis=[1], w=floats(4, 3))
    assert_like_onnxruntime(model, *([floats(1, past, 4), floats(1, 2, 4)] for past in (0, 2, 0)))


def test_an_output_may_be_an_input_a_constant_or_read_again():
    text = "g (float[2] x, float[2] unused) => (x, w, a, b) { a = Neg(x)  b = Mul(a, w) }"
    assert_like_onnxruntime(parse(text, w=floats(2, low=0)), [floats(2), floats(2)])


def test_branches_read_outer_names_and_give_other_shapes():
    text = """g (float[n] x, bool c) => (y) {
        doubled = Add(x, x)
        chosen = If <then_branch = t () => (a) { a = Concat <axis = 0> (doubled, w) },
                     else_branch = e () => (b) { b = Identity(x) }> (c)
        y = Neg(chosen) }"""
    feeds = [[floats(size), np.array(condition)] for size, condition in [(3, True), (3, False), (5, True)]]
    assert_like_onnxruntime(parse(text, w=floats(2)), *feeds)


def test_a_branch_not_taken_need_not_fit():
    text = """g (float[n, m] x) => (y) {
        shape = Shape <start = 1> (x)  c = Equal(shape, one)
        y = If <then_branch = t () => (a) { a = Squeeze(x, one) }, else_branch = e () => (b) { b = Neg(x) }> (c) }"""
    assert_like_onnxruntime(parse(text, one=[1]), [floats(2, 3)], [floats(2, 1)])


def test_loops_count_stop_grow_and_collect():
    text = """g (int64 count, float[1] x, float limit) => (grown, sums) {
        grown, sums = Loop <body = b (int64 turn, bool go, float[n] list) => (bool again, float[m] longer, float sum) {
            sum = ReduceSum <keepdims = 0> (list)  next = Unsqueeze(sum, axis)  longer = Concat <axis = 0> (list, next)
            again = Less(sum, limit) }> (count, start, x) }"""
    feeds = [[np.array(count), F([1]), F(limit)] for count, limit in [(3, 100), (50, 20), (1, 0)]]
    assert_like_onnxruntime(parse(text, start=True, axis=[0]), *feeds)


def test_loops_nest_and_may_never_turn():
    text = """g (int64 count, float[2] x) => (y) {
        y = Loop <body = outer (int64 i, bool go, float[2] a) => (bool on, float[2] b) {
            on = Identity(go)
            b = Loop <body = inner (int64 j, bool more, float[2] c) => (bool further, float[2] d) {
                further = Identity(more)  step = Cast <to = 1> (j)  e = Add(c, step)  d = Add(e, x) }> (i, go, a)
        }> (count, start, x) }"""
    assert_like_onnxruntime(parse(text, start=True), *([np.array(count), floats(2)] for count in (4, 0, 2)))


@pytest.mark.parametrize(
    "layout",
    [
        "",
        ", scan_input_axes = [1], scan_output_axes = [-1]",
        ", scan_input_directions = [1], scan_output_directions = [1]",
    ],
)
def test_scan(layout):
    text = f"""g (float[3] start, float[n, m] x) => (last, all) {{
        last, all = Scan <num_scan_inputs = 1 {layout},
            body = b (float[3] state, float[3] row) => (float[3] next, float[3] out) {{
            half = Mul(state, w)  next = Add(half, row)  out = Neg(next) }}> (start, x) }}"""
    shapes = [(3, 3), (3, 5) if "axes" in layout else (5, 3)]
    assert_like_onnxruntime(parse(text, w=F(0.5)), *([floats(3), floats(*shape)] for shape in shapes))


def test_a_loop_collects_halves_and_a_turn_that_is_a_list():
    text = """g (int64 count, float16[2] x) => (last, all, turns) {
        last, all, turns = Loop <body = b (int64[1] i, bool go, float16[2] s) => (bool on, float16[2] t, p, q) {
            on = Identity(go)  t = Add(s, s)  p = Identity(s)  q = Identity(i) }> (count, start, x) }"""
    assert_like_onnxruntime(parse(text, start=True), [np.array(3), np.float16([1, 2])])


def test_scanned_inputs_must_agree_in_every_run():
    text = """g (float[n] a, float[m] b) => (y) {
        y = Scan <num_scan_inputs = 2, body = f (float p, float q) => (float r) { r = Add(p, q) }> (a, b) }"""
    model = opened(parse(text))
    model.run([floats(3), floats(3)])
    with pytest.raises(Exception, match="differ in length"):
        model.run([floats(3), floats(5)])


def test_a_zero_in_a_later_shape_keeps_the_size():
    model = parse("g (float[n, m] x, int64[2] shape) => (y) { y = Reshape(x, shape) }")
    assert_like_onnxruntime(model, [floats(2, 3), [3, 2]], [floats(2, 0), [0, 0]], [floats(2, 3), [0, -1]])


def test_a_large_result_is_reused_only_once_it_is_gone():
    model = opened(parse("g (float[n] x) => (y) { y = Neg(x) }"))
    ones = np.ones(1 << 21, F)
    view = model.run(ones)["y"][5:]
    address = model.run(2 * ones)["y"].ctypes.data
    third = model.run(3 * ones)["y"]
    assert third.ctypes.data == address
    del model
    assert (view == -1).all()
    assert (third == -3).all()


def test_functions_take_attributes_defaults_and_optional_inputs():
    text = """g (float[n] x) => (float[n] a, float[n] b) { a = local.outer <slope = 0.25> (x, top)  b = local.outer(x) }
        <domain: "local", opset_import: ["" : 21, "local" : 1]>
        outer <slope: float = 0.5> (x, top) => (y) { t = local.inner <alpha: float = @slope> (x)  y = Clip(t, , top) }
        <domain: "local", opset_import: ["" : 21]>
        inner <alpha> (x) => (y) { y = LeakyRelu <alpha: float = @alpha> (x) }"""
    outputs = opened(parse(text, top=F(1))).run(F([-4, 4]))
    assert_array_equal(list(outputs.values()), [[-1, 1], [-2, 4]])


CONSTANTS = {
    "w": floats(4, 3, 3, 3),
    "depthwise": floats(6, 1, 3, 3),
    "transposed": floats(3, 2, 3, 3),
    "bias": floats(4),
    "gain": floats(3, low=0.5),
    "shift": floats(3),
    "slopes": floats(3, 1, 1),
    "matrix": floats(5, 6),
    "scales": F([1, 1, 2, 1.5]),
    "none": F([]),
    "two": [2],
    "last": [-1],
    "far": [-(2**63) + 1],
    "margins": [0, 0, 1, -1, 0, 0, 2, 1],
}


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (7, "y = Clip <min = -0.5, max = 1.0> (x)"),
        (7, "y = Slice <starts = [1, -4], ends = [1000, -1], axes = [2, 3]> (x)"),
        (7, 'y = Pad <pads = [0, 0, 1, 2, 0, 0, 2, 1], mode = "reflect"> (x)'),
        (7, "y = Pad <pads = [0, 1, 0, 0, 0, 0, 0, 1], value = 3.0> (x)"),
        (7, "u = Unsqueeze <axes = [0, 3]> (x)  y = Squeeze <axes = [0]> (u)"),
        (7, "a, y = Split <axis = 3, split = [2, 4]> (x)"),
        (7, "y = Softmax(x)"),
        (7, "y = LogSoftmax <axis = 2> (x)"),
        (7, "y = Hardmax <axis = 2> (x)"),
        (7, "y = ReduceSum <axes = [1, 3], keepdims = 0> (x)"),
        (7, "y = ReduceL2 <axes = [-1]> (x)"),
        (7, "v, y = TopK <k = 2, axis = 2> (x)"),
        (7, 'y = Upsample <scales = [1.0, 1.0, 2.0, 2.0], mode = "linear"> (x)'),
        (7, "y = Dropout <ratio = 0.3> (x)"),
        (7, "y = BatchNormalization <spatial = 1> (x, gain, shift, shift, gain)"),
        (7, "y = PRelu(x, slopes)"),
        (7, "y = AveragePool <kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 1> (x)"),
        (9, "y = Upsample(x, scales)"),
        (9, "y = MeanVarianceNormalization(x)"),
        (10, 'y = Resize <mode = "linear"> (x, scales)'),
        (10, "y = MaxPool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (x)"),
        (11, "y = Slice(x, last, far, two, last)"),
        (11, "y = Pad(x, margins)"),
        (11, "y = Resize(x, none, scales)"),
        (11, "y = Softmax <axis = 1> (x)"),
        (11, "f = Flatten <axis = -1> (x)  y = Gemm <transB = 1, alpha = 0.5> (f, matrix)"),
        (11, 'y = Conv <auto_pad = "SAME_LOWER", strides = [2, 2]> (x, w, bias)'),
        (11, "y = Conv <group = 3, dilations = [2, 1], pads = [2, 0, 1, 3]> (x, depthwise)"),
        (11, "y = ConvTranspose <strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 1]> (x, transposed)"),
        (12, "y = ArgMax <axis = 1, select_last_index = 1> (x)"),
        (13, "y = Softmax <axis = 1> (x)"),
        (13, "y = ReduceMean <axes = [2, 3]> (x)"),
        (13, "y = InstanceNormalization(x, gain, shift)"),
        (17, "t = Transpose <perm = [0, 2, 3, 1]> (x)  y = LayerNormalization(t, gain, shift)"),
        (18, "y = ReduceMax(x, two)"),
        (18, "a, y = Split <axis = 2, num_outputs = 2> (x)"),
        (21, "y = GroupNormalization <num_groups = 1> (x, gain, shift)"),
        (21, "c = Conv(x, w, bias)  r = Relu(c)  p = GlobalAveragePool(r)  y = Flatten(p)"),
    ],
)
def test_spellings_of_each_opset(opset, body):
    model = parse(f"g (float[batch, 3, height, 6] x) => (y) {{ {body} }}", opset, **CONSTANTS)
    assert_like_onnxruntime(model, [floats(1, 3, 5, 6)], [floats(2, 3, 8, 6)], tolerance=1e-4)


def test_an_fp16_file():
    text = """g (float16[batch, 3, 5, 6] x) => (float16[batch, 4, 3, 4] y, float[batch, 4, 3, 4] wide) {
        c = Conv(x, w, bias)  t = Tanh(c)  y = Softmax(t)  wide = Cast <to = 1> (y) }"""
    model = parse(text, w=floats(4, 3, 3, 3).astype(np.float16) / 8, bias=floats(4).astype(np.float16))
    assert_like_onnxruntime(model, [floats(2, 3, 5, 6).astype(np.float16)], tolerance=3e-3)


def kernels_of(model, *inputs):
    return " ".join(step.kernel for step in opened(model).profile(list(inputs), runs=1) if step.multiply_adds)


QUANTIZED = {
    "scale": F(1 / 64),
    "zero": np.uint8(128),
    "wide": F(1 / 8),
    "filter": codes(8, 4, 3, 3, low=-63, high=63),
    "matrix": codes(32, 8, low=-63, high=63),
    "scales": floats(8, low=0.005, high=0.01),
    "zeros": np.zeros(8, np.int8),
    "nibbles": codes(8, 1, 16, dtype=np.uint8),
}
QUANTIZE, DEQUANTIZE = "q = QuantizeLinear(x, scale, zero)", "y = DequantizeLinear(r, wide, zero)"
PAIRS = f"{QUANTIZE}  d = DequantizeLinear(q, scale, zero)"


@pytest.mark.parametrize(
    "body",
    [
        f"""{PAIRS}  w = DequantizeLinear <axis = 0> (filter, scales, zeros)  c = Conv(d, w)
            r = QuantizeLinear(c, wide, zero)  {DEQUANTIZE}""",
        f"""{PAIRS}  w = DequantizeLinear <axis = 1> (matrix, scales, zeros)  c = MatMul(d, w)
            r = QuantizeLinear(c, wide, zero)  {DEQUANTIZE}""",
        f"{QUANTIZE}  r = QLinearConv(q, scale, zero, filter, scales, zeros, wide, zero)  {DEQUANTIZE}",
        f"{QUANTIZE}  r = QLinearMatMul(q, scale, zero, matrix, scales, zeros, wide, zero)  {DEQUANTIZE}",
        """q, s, z = DynamicQuantizeLinear(x)  sums = MatMulInteger(q, matrix, z, zeros)  f = Cast <to = 1> (sums)
           both = Mul(s, scales)  y = Mul(f, both)""",
        """q, s, z = DynamicQuantizeLinear(x)  sums = ConvInteger(q, filter, z)  f = Cast <to = 1> (sums)
           both = Mul(s, scale)  y = Mul(f, both)""",
        """y = com.microsoft.MatMulNBits <K = 32, N = 8, bits = 4, block_size = 32, accuracy_level = 4>
               (x, nibbles, scales)""",
    ],
)
def test_each_spelling_of_quantisation_reaches_integer_kernels(body):
    model, x = parse(f"g (float[1, 4, 5, 32] x) => (y) {{ {body} }}", **QUANTIZED), floats(1, 4, 5, 32)
    assert_like_onnxruntime(model, [x], tolerance=0.13)  # One step of the widest scale.
    kernels = kernels_of(model, x)
    assert kernels
    assert "gemm_f32" not in kernels


@pytest.mark.parametrize("product", ["MatMulInteger(q, matrix, z)", "ConvInteger(q, filter, z)"])
def test_a_dynamic_layer_rounds_its_whole_input_with_one_scale(product):
    text = f"""g (float[2, 4, 5, 32] x) => (y) {{ q, s, z = DynamicQuantizeLinear(x)  sums = {product}
        f = Cast <to = 1> (sums)  both = Mul(s, scale)  y = Mul(f, both) }}"""
    x = floats(2, 4, 5, 32)
    x[1, 0, 0, 0] = 40  # It coarsens every other row and image.
    assert_like_onnxruntime(parse(text, **QUANTIZED), [x])


def test_the_phase_of_a_spectrum_is_that_of_atan2():
    text = """g (float[3, 20, 1] x) => (phase) {
        bins = DFT <onesided = 1> (x)  re = Gather <axis = 2> (bins, first)  im = Gather <axis = 2> (bins, second)
        ratio = Div(im, re)  t = Atan(ratio)  above = Greater(im, zero)  left = Less(re, zero)
        up = Add(t, pi)  down = Sub(t, pi)  turned = Where(above, up, down)  phase = Where(left, turned, t) }"""
    model = parse(text, first=0, second=1, zero=F(0), pi=F(np.pi))
    x = floats(3, 20, 1)
    x[0] = 0
    x[1, ::2] -= 3  # The first and last bins are real and negative.
    (phase,) = opened(model).run([x]).values()
    assert_allclose(phase, np.angle(np.fft.rfft(x[..., 0].astype(float)) + 0.0j), atol=1e-4)
