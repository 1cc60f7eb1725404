"""ONNX Runtime's own operators, against its kernels, or against NumPy where it has none for CPUs."""

import itertools
import math
import unittest

import numpy as np
from onnx import TensorProto, helper
from sessions import Graph, assert_same, assignment, floats, open_session, ort

BATCH, TOKENS, HEADS, WIDTH = 2, 5, 4, 16
HIDDEN = HEADS * WIDTH
X = floats(BATCH, TOKENS, HIDDEN)


def integers(*shape, high, dtype=np.int32, seed=0):
    return ((floats(*shape, seed=seed) + 1) / 2 * high).astype(dtype)


class Given:
    """Marks an operand as an input of the model. Any other is a constant."""

    def __init__(self, array):
        self.array = array


def one_node(operator, *operands, **attributes):
    graph = Graph()
    names = [graph.input(x.array) if isinstance(x, Given) else x for x in operands]
    graph.add(operator if operator.startswith(".") else f"com.microsoft.{operator}", *names, **attributes)
    return graph


class Case(unittest.TestCase):
    def session(self, graph):
        session = open_session(graph.model(*filter(None, graph.nodes[-1].output)), {})
        parts, left = assignment(session)
        self.assertEqual((len(parts), left), (1, []))
        return session

    def compare(self, graph, tolerance=1e-4, wanted=None):
        node = graph.nodes[-1]
        with self.subTest(node=helper.printable_node(node), shapes=[x.shape for x in graph.feed.values()]):
            wanted = wanted or open_session(graph.model(*filter(None, node.output))).run(None, graph.feed)
            assert_same(self.session(graph).run(None, graph.feed), wanted, tolerance)

    def check(self, operator, *operands, tolerance=1e-4, wanted=None, **attributes):
        self.compare(one_node(operator, *operands, **attributes), tolerance, wanted)


def gelu(x):
    return (x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2).astype(np.float32)


class Fusions(Case):
    def test_skip_norms(self):
        scale, shift, bias = (floats(HIDDEN, seed=seed) for seed in range(3))
        for skip in (floats(BATCH, TOKENS, HIDDEN, seed=1), floats(TOKENS, HIDDEN)):
            for operator, extras in (
                ("SkipLayerNormalization", ()),
                ("SkipLayerNormalization", (shift, bias)),
                ("SkipSimplifiedLayerNormalization", ()),
                ("SkipSimplifiedLayerNormalization", (bias,)),
            ):
                graph = one_node(operator, Given(X), Given(skip), scale, *extras, epsilon=0.01, results=4)
                graph.nodes[-1].output[1:3] = ["", ""]
                self.compare(graph)

    def test_simplified_norm(self):
        self.check(".SimplifiedLayerNormalization", Given(X), floats(HIDDEN))
        self.check(".SimplifiedLayerNormalization", Given(X), floats(TOKENS, HIDDEN), axis=1, epsilon=0.1)

    def test_embedding_norm(self):
        words, segments = Given(integers(BATCH, TOKENS, high=9)), Given(integers(BATCH, TOKENS, high=2))
        tables, norm = (floats(9, HIDDEN), floats(8, HIDDEN)), (floats(HIDDEN), floats(HIDDEN, seed=1))
        mask, positions = Given(np.int32([[1, 1, 1, 0, 0], [1] * 5])), Given(integers(1, TOKENS, high=8))
        self.check("EmbedLayerNormalization", words, "", *tables, "", *norm, results=2)
        operands = (words, segments, *tables, floats(2, HIDDEN), *norm, mask, positions)
        self.check("EmbedLayerNormalization", *operands, results=3, epsilon=0.01)

    def test_activations(self):
        for operator in ("Gelu", "FastGelu", "QuickGelu"):
            self.check(operator, Given(X * 3))
        for operator in ("BiasGelu", "FastGelu"):
            self.check(operator, Given(X * 3), floats(HIDDEN))
        self.check("QuickGelu", Given(X * 3), alpha=1.0)

    def test_those_of_diffusion_models(self):
        bias = floats(HIDDEN)
        first, second = np.split(X + bias, 2, -1)
        self.check("BiasSplitGelu", Given(X), bias, wanted=[first * gelu(second)])
        self.check("BiasAdd", Given(X), bias, Given(X * 2), wanted=[X * 3 + bias])

        def normalise(x):
            groups = x.reshape(2, -1, 2, 3)
            groups = (groups - groups.mean((1, 3), keepdims=True)) / np.sqrt(groups.var((1, 3), keepdims=True) + 0.1)
            return groups.reshape(x.shape) * scale + shift

        x, skip, scale, shift = floats(2, 3, 4, 6), floats(2, 6), floats(6), floats(6, seed=1)
        planes, wanted = (array.transpose(0, 3, 1, 2).copy() for array in (x, normalise(x)))
        common = {"groups": 2, "epsilon": 0.1}
        self.check("GroupNorm", Given(planes), scale, shift, activation=0, channels_last=0, wanted=[wanted], **common)
        total = x + skip[:, None, None] + scale
        wanted = [normalise(total) / (1 + np.exp(-normalise(total))), total]
        operands = (Given(x), scale, shift, Given(skip), scale)
        self.check("SkipGroupNorm", *operands, activation=1, results=2, wanted=wanted, **common)

    def test_fused_products(self):
        for flags in itertools.product((0, 1), repeat=4):
            attributes = dict(zip(("transA", "transB", "transBatchA", "transBatchB"), flags, strict=True))
            self.check(
                "FusedMatMul", Given(floats(3, 3, 3, 3)), Given(floats(3, 3, 3, 3, seed=1)), alpha=0.5, **attributes
            )
        self.check("FusedMatMul", Given(floats(4)), floats(2, 5, 4), transA=1, transB=1)
        self.check("FusedMatMul", Given(floats(2, 5, 4)), floats(4), transB=1)


class Blocks(Case):
    def test_products(self):
        rows, block = 9, 32
        for bits, depth, points in itertools.product((2, 4, 8), (96, 80), (None, "packed", "real")):
            if points == "real" and bits != 4:
                continue  # ONNX Runtime has no such kernel.
            codes = integers(rows, 3, block * bits // 8, high=256, dtype=np.uint8)
            zero_points = {
                None: "",
                "packed": integers(rows, -(-3 * bits // 8), high=256, dtype=np.uint8),
                "real": floats(rows, 3) + 7,
            }[points]
            operands = (
                Given(floats(2, 3, depth)),
                codes,
                floats(rows, 3, seed=1) / 2**bits,
                zero_points,
                "",
                floats(rows),
            )
            sizes = {"K": depth, "N": rows, "bits": bits, "block_size": block}
            graph = one_node("MatMulNBits", *operands, **sizes)
            exact = open_session(graph.model()).run(None, graph.feed)
            self.compare(graph, wanted=exact)
            self.check("MatMulNBits", *operands, accuracy_level=4, tolerance=0.05, wanted=exact, **sizes)

    def test_one_set_of_codes_with_two_sets_of_scales(self):
        graph, sizes = Graph(), {"K": 256, "N": 64, "block_size": 32}
        x, codes = graph.input(floats(2, 256)), graph.constant(integers(64, 8, 16, high=256, dtype=np.uint8))
        graph.add(
            "Sub", *(graph.add("com.microsoft.MatMulNBits", x, codes, floats(512, seed=i), **sizes) for i in (0, 1))
        )
        self.compare(graph, 1e-3)

    def test_gathers(self):
        indices = Given(np.int64([[0, 6], [-1, 3]]))
        for bits, has_points in itertools.product((4, 8), (False, True)):
            codes = integers(7, 48 * bits // 8, high=256, dtype=np.uint8)
            points = [integers(7, -(-3 * bits // 8), high=256, dtype=np.uint8)] * has_points
            self.check("GatherBlockQuantized", codes, indices, floats(7, 3), *points, bits=bits, block_size=16)
        for element, low in ((TensorProto.INT4, -8), (TensorProto.UINT4, 0)):
            dtype = helper.tensor_dtype_to_np_dtype(element)
            codes, points = ((integers(7, size, high=16) + low).astype(dtype) for size in (41, 3))
            self.check("GatherBlockQuantized", codes, indices, floats(7, 3), block_size=16)
            self.check("GatherBlockQuantized", codes, indices, floats(7, 3), points, block_size=16)
            self.check("GatherBlockQuantized", codes, Given(np.int64([7, -8, 1])), floats(7, 3), block_size=16)


def by_head(tokens, seed, heads=HEADS, batch=BATCH):
    return floats(batch, heads, tokens, WIDTH, seed=seed)


def masks(keys):
    flags = np.int32(np.arange(keys) < [[keys - 2], [keys]])
    return [
        "",
        Given(flags),
        Given(np.int32([keys - 2, keys])),
        Given(integers(BATCH, TOKENS, keys, high=2) | flags[:, None]),
    ]


class Attention(Case):
    def test_self_attention(self):
        weights, bias = floats(HIDDEN, 3 * HIDDEN) / 4, floats(3 * HIDDEN)
        for mask, causal in itertools.product([*masks(TOKENS), Given(np.int32([4, 5, 0, 0]))], (0, 1)):
            self.check("Attention", Given(X), weights, bias, mask, num_heads=HEADS, unidirectional=causal)
        self.check("Attention", Given(X), weights, bias, Given(np.int32([4, 5, 1, 2])), num_heads=HEADS)
        extra = Given(floats(1, HEADS, TOKENS, TOKENS))
        self.check(
            "Attention",
            Given(X),
            weights,
            bias,
            "",
            "",
            extra,
            num_heads=HEADS,
            qkv_hidden_sizes=[32, 32, 128],
            scale=0.3,
        )
        past = Given(floats(2, BATCH, HEADS, 3, WIDTH))
        for mask in masks(TOKENS + 3)[:2]:
            self.check("Attention", Given(X), weights, bias, mask, past, num_heads=HEADS, unidirectional=1, results=2)

    def test_quantized_self_attention(self):
        x, weights = (
            integers(*X.shape, high=256, dtype=np.uint8),
            integers(HIDDEN, 3 * HIDDEN, high=100, dtype=np.int8) - 50,
        )
        scales = (np.float32(0.01), np.abs(floats(3 * HIDDEN)) / 200)
        operands = (Given(x), weights, floats(3 * HIDDEN), *scales, masks(TOKENS)[2], np.uint8(120), np.int8(2))
        self.check("QAttention", *operands, num_heads=HEADS)

    def test_multi_head_attention(self):
        query, bias = Given(X), floats(3 * HIDDEN)
        key, value = (Given(floats(BATCH, 7, HIDDEN, seed=seed)) for seed in (1, 2))
        for mask in masks(7):
            self.check("MultiHeadAttention", query, key, value, bias, mask, num_heads=HEADS, mask_filter_value=-3.0)
        self.check(
            "MultiHeadAttention",
            query,
            key,
            value,
            "",
            "",
            Given(floats(BATCH, 1, TOKENS, 7)),
            num_heads=HEADS,
            scale=0.5,
        )
        self.check("MultiHeadAttention", query, Given(by_head(7, 1)), Given(by_head(7, 2)), bias, num_heads=HEADS)
        for tokens in (1, TOKENS):
            operands = [Given(floats(BATCH, tokens, HIDDEN, seed=seed)) for seed in range(3)]
            self.check("MultiHeadAttention", operands[0], key, value, num_heads=HEADS, unidirectional=1)
            past = (Given(by_head(3, 1)), Given(by_head(3, 2)))
            self.check(
                "MultiHeadAttention", *operands, bias, "", "", *past, num_heads=HEADS, unidirectional=1, results=3
            )

    def test_packed_multi_head_attention(self):
        packed = floats(BATCH, TOKENS, HEADS, 3, WIDTH)
        parts = [Given(packed[:, :, :, i].reshape(X.shape)) for i in range(3)]
        plain = one_node("MultiHeadAttention", *parts, num_heads=HEADS)
        wanted = open_session(plain.model()).run(None, plain.feed)
        self.check("MultiHeadAttention", Given(packed), num_heads=HEADS, wanted=wanted)
        self.check("MultiHeadAttention", parts[0], Given(packed[:, :, :, 1:].copy()), num_heads=HEADS, wanted=wanted)

    def test_rotary_embedding(self):
        layouts, places = (X, by_head(TOKENS, 0)), (np.int64([3]), integers(BATCH, TOKENS, high=9, dtype=np.int64))
        for x, positions, interleaved in itertools.product(layouts, places, (0, 1)):
            for width, attributes in ((WIDTH, {}), (4, {"rotary_embedding_dim": 4, "num_heads": HEADS})):
                angles = (floats(9, width // 2, seed=seed) for seed in (1, 2))
                self.check(
                    "RotaryEmbedding", Given(x), Given(positions), *angles, interleaved=interleaved, **attributes
                )


SHARED_HEADS, LONGEST = 2, 80


def grouped_attention(batch, packed=False, rotary=0, extras=(), **attributes):
    """Its inputs are the new tokens in one or three parts, the two pasts, the last keys' places and the total."""
    widths = [HIDDEN + 2 * SHARED_HEADS * WIDTH] if packed else [HIDDEN, *[SHARED_HEADS * WIDTH] * 2]
    tokens = [Given(floats(batch, 1, width)) for width in widths] + ["", ""] * packed
    pasts = [Given(by_head(0, 0, SHARED_HEADS, batch)) for _ in range(2)]
    angles = [floats(LONGEST, rotary // 2, seed=seed) if rotary else "" for seed in (1, 2)]
    operands = (*tokens, *pasts, Given(np.zeros(batch, np.int32)), Given(np.int32(1)), *angles, *extras)
    attributes |= {"num_heads": HEADS, "kv_num_heads": SHARED_HEADS, "do_rotary": int(rotary > 0)}
    return one_node("GroupQueryAttention", *operands, results=3, **attributes), widths


def step_feed(graph, widths, count, pasts, lengths, total):
    tokens = [floats(len(lengths), count, width, seed=total + i) for i, width in enumerate(widths)]
    return dict(zip(graph.feed, [*tokens, *pasts, np.int32(lengths) - 1, np.array(total, np.int32)], strict=False))


class GroupedAttention(Case):
    def generate(self, prompts, room=0, **arguments):
        """A prompt for each batch, padded at its end, and then more tokens. With `room`, the past never grows."""
        with self.subTest(prompts=prompts, room=room, arguments=arguments):
            graph, widths = grouped_attention(len(prompts), **arguments)
            sessions = (self.session(graph), open_session(graph.model()))
            pasts = [np.zeros((len(prompts), SHARED_HEADS, room, WIDTH), np.float32)] * 2
            lengths, total = np.array(prompts), max(prompts)
            for step, count in enumerate([total, 1, 1] + [3, 1] * (len(prompts) == 1)):
                if step:
                    lengths, total = lengths + count, total + count
                got, wanted = (
                    each.run(None, step_feed(graph, widths, count, pasts, lengths, total)) for each in sessions
                )
                self.assertEqual([x.shape for x in got], [x.shape for x in wanted])
                for row, length in enumerate(lengths):
                    assert_same([got[0][row, :length]], [wanted[0][row, :length]])
                    assert_same(*([x[row, :, :length] for x in results[1:]] for results in (got, wanted)))
                pasts = got[1:]

    def test_caches_that_grow_and_that_do_not(self):
        for prompts, room, packed in itertools.product(([6], [1], [63], [6, 3]), (0, LONGEST), (False, True)):
            self.generate(prompts, room, packed=packed, rotary=WIDTH)

    def test_variants(self):
        for prompts, room in itertools.product(([6], [6, 4]), (0, LONGEST)):
            self.generate(prompts, room, scale=0.7, local_window_size=3)
            self.generate(prompts, room, softcap=0.5, rotary=WIDTH, rotary_interleaved=1)
            self.generate(prompts, room, smooth_softmax=1)
            self.generate(prompts, room, extras=("", "", floats(HEADS)))
            self.generate(prompts, room, causal=0)

    def test_a_bias_and_given_positions(self):
        for count, past in ((4, 0), (1, 3)):
            extras = (Given(integers(1, count, high=20, dtype=np.int64)), Given(floats(1, HEADS, count, 4)))
            graph, widths = grouped_attention(1, rotary=WIDTH, extras=extras)
            pasts = [by_head(past, seed, SHARED_HEADS, 1) for seed in (1, 2)]
            graph.feed |= step_feed(graph, widths, count, pasts, [4], 4)
            self.compare(graph)

    def test_norms_of_queries_and_keys(self):
        scales = [floats(WIDTH, seed=seed) for seed in (1, 2)]
        graph, widths = grouped_attention(1, extras=(*[""] * 5, *scales), qk_norm_epsilon=0.1)
        graph.feed = step_feed(graph, widths, 4, [by_head(0, 0, SHARED_HEADS, 1)] * 2, [4], 4)
        plain, feed = grouped_attention(1)[0], dict(graph.feed)
        for name, scale in zip(feed, scales, strict=False):
            heads = feed[name].reshape(1, 4, -1, WIDTH)
            feed[name] = (heads / np.sqrt((heads**2).mean(-1, keepdims=True) + 0.1) * scale).reshape(1, 4, -1)
        self.compare(graph, wanted=open_session(plain.model()).run(None, feed))

    def test_past_and_present_may_share_a_buffer(self):
        graph, widths = grouped_attention(1, rotary=WIDTH)
        session, reference = self.session(graph), open_session(graph.model())
        shape = (1, SHARED_HEADS, LONGEST, WIDTH)
        buffers = [ort.OrtValue.ortvalue_from_numpy(np.full(shape, np.nan, np.float32)) for _ in range(2)]
        pasts, total, outputs = [by_head(0, 0, SHARED_HEADS, 1)] * 2, 0, graph.nodes[-1].output
        for count in (5, 1, 1):
            total += count
            feed, binding = step_feed(graph, widths, count, pasts, [total], total), session.io_binding()
            for name, array in feed.items():
                binding.bind_cpu_input(name, array)
            binding.bind_output(outputs[0])
            for past, present, buffer in zip(list(feed)[3:5], outputs[1:], buffers, strict=True):
                binding.bind_ortvalue_input(past, buffer)
                binding.bind_ortvalue_output(present, buffer)
            session.run_with_iobinding(binding)
            wanted, *pasts = reference.run(None, feed)
            assert_same(
                [binding.get_outputs()[0].numpy(), *(x.numpy()[:, :, :total] for x in buffers)], [wanted, *pasts]
            )
