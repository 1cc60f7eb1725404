import numpy as np
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from comparison import Comparison
from engines import Engine, captured_stderr
from models import RELU, RELU6, SAME, VALID, Model, codes, floats, ints, options, pack_nibbles, scales

IMAGE = floats(2, 9, 8, 6)
# Weft and LiteRT quantise a float input to 8 bits in different ways.
DYNAMIC_TOLERANCE = 0.03


def window(table, padding=SAME, stride=(2, 1), **fields):
    return options(table, padding=padding, strideH=stride[0], strideW=stride[1], **fields)


def channel_scales(count, axis=0):
    return scales(floats(count, low=0.0005, high=0.001), axis=axis)


# The name, the options, the filter's shape for IMAGE, and its axis of output channels.
FILTERED = (
    ("CONV_2D", window("Conv2D"), (4, 3, 2, 6), 0),
    ("DEPTHWISE_CONV_2D", window("DepthwiseConv2D", depthMultiplier=1), (1, 3, 3, 6), 3),
    ("FULLY_CONNECTED", options("FullyConnected"), (5, 48), 0),
)


class Convolutions(Comparison):
    def test_float(self):
        for padding in (SAME, VALID):
            for extra in (
                {"fusedActivationFunction": RELU6},
                {"stride": (1, 1), "dilationHFactor": 3, "dilationWFactor": 2},
            ):
                for group_channels in (6, 3):
                    self.check(
                        "CONV_2D",
                        [IMAGE],
                        [floats(4, 3, 2, group_channels), floats(4)],
                        window("Conv2D", padding, **extra),
                    )
                parameters = window("DepthwiseConv2D", padding, depthMultiplier=2, **extra)
                self.check("DEPTHWISE_CONV_2D", [IMAGE], [floats(1, 3, 2, 12), floats(12)], parameters)

    def test_transposed(self):
        for padding, size in ((SAME, (18, 24)), (SAME, (17, 22)), (VALID, (19, 25)), (VALID, (20, 27))):
            model = Model()
            inputs = [ints(2, *size, 4), floats(4, 3, 4, 6), model.input(IMAGE), floats(4)]
            parameters = window("TransposeConv", padding, (2, 3), fusedActivationFunction=RELU)
            model.add("TRANSPOSE_CONV", inputs, parameters, [model.tensor()], version=4)
            self.compare(model)

    def test_transposed_to_a_computed_size(self):
        model = Model()
        x = model.input(IMAGE)
        shape = model.add("SHAPE", [x], options("Shape", outType=2), [model.tensor("int32")])
        shape = model.add("MUL", [shape, ints(1, 2, 1, 1)], options("Mul"))
        model.add("TRANSPOSE_CONV", [shape, floats(6, 3, 3, 6), x], window("TransposeConv"), [model.tensor()])
        self.compare(model, [floats(1, 4, 5, 6)])


class Matrices(Comparison):
    def test_fully_connected(self):
        self.check("FULLY_CONNECTED", [IMAGE], [floats(5, 48), floats(5)], options("FullyConnected"))
        parameters = options("FullyConnected", keepNumDims=True, fusedActivationFunction=RELU)
        self.check("FULLY_CONNECTED", [IMAGE], [floats(5, 6), -1], parameters)
        self.check("FULLY_CONNECTED", [floats(3, 7), floats(5, 7), floats(5)], [], options("FullyConnected"))

    def test_batch_matmul(self):
        for adj_x in (False, True):
            for adj_y in (False, True):
                self.check(
                    "BATCH_MATMUL",
                    [floats(2, 1, 4, 4), floats(3, 4, 4)],
                    [],
                    options("BatchMatMul", adjX=adj_x, adjY=adj_y),
                )
        a, b = (codes(2, 3, 7), scales(0.02, 3)), (codes(2, 7, 5), scales(0.01, -4))
        self.check("BATCH_MATMUL", [a, b], [], options("BatchMatMul"), ("int8", scales(0.06, 1)), steps=1)


class Weights(Comparison):
    def quantised_layer(self, name, parameters, x, weights, channels):
        """`weights` holds the arguments of Model.constant()."""
        model, zero_point = Model(), 130 if x.dtype == np.uint8 else 2
        bias = model.constant(codes(channels, dtype=np.int32, low=-900, high=900), scales(weights[1].scale * 0.02))
        inputs = [model.input(x, scales(0.02, zero_point + 5)), model.constant(*weights), bias]
        model.add(name, inputs, parameters, [model.tensor(x.dtype, scales(0.01, zero_point))])
        self.compare(model, steps=1)

    def test_int8_by_channel(self):
        for name, parameters, shape, axis in FILTERED:
            weights = (codes(*shape, low=-127), channel_scales(shape[axis], axis))
            self.quantised_layer(name, parameters, codes(*IMAGE.shape), weights, shape[axis])

    def test_uint8(self):
        for name, parameters, shape, axis in FILTERED:
            weights = (codes(*shape, dtype=np.uint8), scales(0.001, 119))
            self.quantised_layer(name, parameters, codes(*IMAGE.shape, dtype=np.uint8), weights, shape[axis])

    def test_int4(self):
        for name, parameters, shape, axis in (*FILTERED, ("FULLY_CONNECTED", options("FullyConnected"), (5, 9), 0)):
            by_channel = scales(floats(shape[axis], low=0.01, high=0.02), axis=axis)
            weights = (pack_nibbles(codes(*shape, low=-7, high=7)), by_channel, "int4", shape)
            self.quantised_layer(name, parameters, codes(*IMAGE.shape), weights, shape[axis])

    def test_dynamic_range(self):
        for name, parameters, shape, axis in FILTERED:
            model = Model()
            weights = model.constant(codes(*shape, low=-127), channel_scales(shape[axis], axis))
            model.add(name, [model.input(IMAGE), weights, floats(shape[axis])], parameters)
            self.compare(model, tolerance=DYNAMIC_TOLERANCE)

    def test_int4_in_blocks(self):
        x, weights, block_scales = (
            floats(3, 96),
            codes(5, 96, low=-8, high=7),
            np.float16(floats(5, 3, low=0.002, high=0.01)),
        )
        model, plain = Model(), Model()
        blocks = schema.QuantizationParametersT()
        blocks.detailsType, blocks.details = (
            schema.QuantizationDetails.BlockwiseQuantization,
            schema.BlockwiseQuantizationT(),
        )
        blocks.details.scales, blocks.details.zeroPoints, blocks.details.blockSize = (
            model.constant(block_scales),
            -1,
            32,
        )
        packed = model.constant(pack_nibbles(weights), blocks, "int4", weights.shape)
        model.add("FULLY_CONNECTED", [model.input(x), packed, floats(5)], options("FullyConnected"))
        real = weights * np.float32(block_scales).repeat(32, axis=1)
        plain.add("FULLY_CONNECTED", [plain.input(x), real, floats(5)], options("FullyConnected"))
        self.compare(model, reference=plain, tolerance=DYNAMIC_TOLERANCE)

    def test_dequantised_constants(self):
        for stored in ((np.float16(floats(4, 3, 2, 6)),), (codes(4, 3, 2, 6), channel_scales(4))):
            model = Model()
            weights = model.add("DEQUANTIZE", [model.constant(*stored)], outputs=[model.tensor(shape=(4, 3, 2, 6))])
            bias = model.add("DEQUANTIZE", [np.float16(floats(4))], outputs=[model.tensor(shape=(4,))])
            y = model.add("CONV_2D", [model.input(IMAGE), weights, bias], window("Conv2D"))
            model.add("MUL", [y, model.add("RESHAPE", [bias, ints(1, 4)])], options("Mul"))
            self.compare(model)

    def test_sparse_blocks(self):
        dense = floats(6, 4, 2) * (floats(6, 4, 1) > 0)
        kept = dense.any(axis=2)
        levels = [schema.DimensionMetadataT() for _ in range(3)]
        levels[0].denseSize, levels[1].format, levels[2].denseSize = 6, 1, 2
        rows = levels[1]
        rows.arraySegmentsType, rows.arraySegments = schema.SparseIndexVector.Uint16Vector, schema.Uint16VectorT()
        rows.arrayIndicesType, rows.arrayIndices = schema.SparseIndexVector.Uint8Vector, schema.Uint8VectorT()
        rows.arraySegments.values = [0, *kept.sum(axis=1).cumsum()]
        rows.arrayIndices.values = list(kept.nonzero()[1])
        layout = schema.SparsityParametersT()
        layout.traversalOrder, layout.blockMap, layout.dimMetadata = [0, 1, 2], [1], levels

        model = Model()
        stored = model.constant(np.float16(dense[kept]), shape=(6, 8))
        model.graph.tensors[stored].sparsity = layout
        weights = model.add("DENSIFY", [stored], outputs=[model.like(stored, (6, 8))])
        weights = model.add("DEQUANTIZE", [weights], outputs=[model.tensor(shape=(6, 8))])
        model.add("FULLY_CONNECTED", [model.input(floats(3, 8)), weights, -1], options("FullyConnected"))
        self.compare(model)


class Images(Comparison):
    def test_pooling(self):
        for padding in (SAME, VALID):
            parameters = window("Pool2D", padding, filterHeight=2, filterWidth=3, fusedActivationFunction=RELU)
            for name in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
                self.check(name, [IMAGE], parameters=parameters)
                self.check(name, [(codes(2, 9, 8, 6), scales(0.1, -20))], parameters=parameters, steps=1)
            self.check("L2_POOL_2D", [IMAGE], parameters=parameters)

    def test_resize(self):
        for name, table in (
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        ):
            for flags in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
                for size in (ints(17, 5), ints(18, 4)):
                    self.check(name, [IMAGE], [size], options(table, **flags))


class MediaPipe(Comparison):
    """Only LiteRT's XNNPACK delegate has these operators, and it needs every shape declared."""

    def compare_with_xnnpack(self, model):
        reference = Engine(model, litert.OpResolverType.BUILTIN)
        with captured_stderr():
            reference.interpreter.allocate_tensors()
        self.compare(model, reference=reference)

    def test_pooling_and_unpooling(self):
        for image in (IMAGE, np.round(IMAGE)):  # The second is full of ties.
            model, parameters = Model(), ints(2, 2, 3, 2, 3, 0, 0, 0, 0, 0).tobytes()
            pooled = [model.tensor(shape=(2, 3, 4, 6)) for _ in range(2)]
            model.add("MaxPoolingWithArgmax2D", [model.input(image)], parameters, pooled)
            negated = model.add("NEG", pooled[:1], outputs=[model.tensor(shape=(2, 3, 4, 6))])
            model.add("MaxUnpooling2D", [negated, pooled[1]], parameters, [model.tensor(shape=IMAGE.shape)])
            self.compare_with_xnnpack(model)

    def test_transposed_convolution(self):
        for padding, size in ((1, (18, 24)), (2, (19, 25))):
            model = Model()
            inputs = [model.input(IMAGE), floats(4, 3, 4, 6), floats(4)]
            model.add(
                "Convolution2DTransposeBias", inputs, ints(padding, 3, 2).tobytes(), [model.tensor(shape=(2, *size, 4))]
            )
            self.compare_with_xnnpack(model)
