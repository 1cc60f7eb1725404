"""The rarer arithmetic, and every way in which a file stores or rounds its numbers."""

import numpy as np
from comparison import Comparison
from engines import assert_same, run_program
from flatbuffers import flexbuffers
from models import SAME, Model, blocks, codes, floats, ints, options, pack_codes, scales

X = floats(2, 4, 6, 3)
WINDOW = {"padding": SAME, "strideH": 1, "strideW": 2}


class Arithmetic(Comparison):
    def test_binary(self):
        self.check("ATAN2", [X, floats(2, 4, 6, 3, high=3)])
        self.check("FLOOR_MOD", [np.float32([7.5, -7.5, 1e9, 3]), np.float32([2, 2, -7, -1.5])])
        for dtype in (np.int8, np.uint8, np.int16, np.int32):
            a = codes(40, dtype=np.int16).astype(dtype)
            self.check("BITWISE_XOR", [a, a[::-1].copy()])
            self.check(
                "RIGHT_SHIFT",
                [a, np.arange(-2, 38).clip(0 if dtype != np.int32 else -2, a.itemsize * 8 - 1).astype(dtype)],
            )

    def test_stablehlo_elementwise(self):
        for name in ("STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MINIMUM", "STABLEHLO_MAXIMUM"):
            self.check(name, [X, floats(2, 4, 6, 3, high=3)])
        self.check("STABLEHLO_AND", [ints(12, -1, 5), ints(10, 7, 0)])
        self.check("STABLEHLO_SHIFT_LEFT", [ints(12, -1, 5), ints(3, 7, 0)])

    def test_bitcast(self):
        for dtype in ("int32", "uint8", "int16"):
            self.check("BITCAST", [X], result=(dtype,))

    def test_bucketize(self):
        x = np.float32([[-5, 0, 0.5], [1, 10, 11]])
        self.check("BUCKETIZE", [x], parameters=options("Bucketize", boundaries=[0, 1, 10]), result=("int32",))

    def test_fake_quant(self):
        for low, high, bits in ((-1.1, 1.7, 8), (0.2, 1, 4)):
            self.check("FAKE_QUANT", [X], parameters=options("FakeQuant", min=low, max=high, numBits=bits))

    def test_local_response_norm(self):
        for radius in (1, 20):
            parameters = options("LocalResponseNormalization", radius=radius, bias=1.5, alpha=0.3, beta=0.75)
            self.check("LOCAL_RESPONSE_NORMALIZATION", [floats(2, 3, 2, 7)], parameters=parameters)

    def test_hadamard_rotation(self):
        for size in (8, 256):
            parameters = flexbuffers.Dumps({"hadamard_size": size, "random_binary_vector": [1] * size})
            self.check(
                "aeq.hadamard_rotation", [floats(3, 512)], parameters=parameters, result=("float32", None, (3, 512))
            )

    def test_complex_numbers(self):
        model = Model()
        z = model.add("CAST", [model.input(X)], outputs=[model.tensor("complex64")])
        turned = model.add("MUL", [model.add("RESHAPE", [z, ints(-1, 2)]), np.complex64([1 + 2j, -3j])], options("Mul"))
        model.add("CAST", [model.add("MUL", [turned, turned], options("Mul"))], outputs=[model.tensor()])
        self.compare(model)


class Padding(Comparison):
    def test_values_that_no_float_holds(self):
        margins = ints([1, 0], [0, 2])
        self.check("PADV2", [ints([1, 2])], [margins, np.int32(-(2**31) + 1)])
        self.check("PADV2", [np.int64([[1, 2]])], [margins, np.int64(2**40 + 1)])
        self.check("PADV2", [np.float16([[1, 2]])], [margins, np.float16(0.1)])

    def test_gaps(self):
        self.check("DILATE", [floats(2, 3, 2)], [ints(1, 3, 2), np.float32(9)])
        parameters = options("StablehloPad", edgePaddingLow=[2, -1], edgePaddingHigh=[-2, 1], interiorPadding=[1, 2])
        self.check("STABLEHLO_PAD", [floats(3, 4)], [np.float32(9)], parameters)


class WideActivations(Comparison):
    X16 = (codes(1, 5, 6, 3, dtype=np.int16), scales(1e-4))

    def test_layers(self):
        steps = floats(4, low=0.002, high=0.01)
        for name, filter_shape, parameters in (
            ("CONV_2D", (4, 3, 3, 3), options("Conv2D", **WINDOW, fusedActivationFunction=1)),
            ("FULLY_CONNECTED", (4, 18), options("FullyConnected")),
        ):
            model = Model()
            weights = model.constant(codes(*filter_shape, low=-127), scales(steps))
            bias = model.constant(codes(4, dtype=np.int16).astype(np.int64) * 50, scales(steps * np.float32(1e-4)))
            model.add(name, [model.input(*self.X16), weights, bias], parameters, [model.tensor("int16", scales(7e-4))])
            self.compare(model, steps=1)

    def test_others(self):
        self.check(
            "ADD",
            [self.X16, (codes(3, dtype=np.int16), scales(3e-4))],
            parameters=options("Add", potScaleInt16=False),
            result=("int16", scales(5e-4)),
            steps=1,
        )
        self.check(
            "AVERAGE_POOL_2D",
            [self.X16],
            parameters=options("Pool2D", **WINDOW, filterHeight=2, filterWidth=3),
            steps=1,
        )
        self.check("TRANSPOSE", [self.X16], [ints(3, 1, 0, 2)])
        self.check("QUANTIZE", [self.X16], result=("int8", scales(0.03, -2)), steps=1)
        self.check("QUANTIZE", [self.X16], result=("int32", scales(1e-5, 7)), steps=1)

    def test_a_product_to_int32(self):
        operands = [(codes(2, 3, 300), scales(0.05, -7)), (codes(2, 300, 4), scales(0.1))]
        self.check("BATCH_MATMUL", operands, parameters=options("BatchMatMul"), result=("int32", scales(0.3, 5)))

    def test_pixels_without_a_scale(self):
        self.check("RESIZE_BILINEAR", [codes(1, 4, 4, 3, dtype=np.uint8)], [ints(8, 8)], options("ResizeBilinear"))


class StoredWeights(Comparison):
    def against_floats(self, name, x, stored, real, parameters, tolerance):
        """`stored` adds the filter to a model."""
        model, plain = Model(), Model()
        model.add(name, [model.input(x), stored(model), floats(len(real))], parameters)
        plain.add(name, [plain.input(x), np.float32(real), floats(len(real))], parameters)
        assert_same(run_program(model, [x]), self.by_litert(plain), tolerance)

    def test_widths_zero_points_and_signs(self):
        steps = np.float32([0.02, 0, -0.03, 0.01, 0.04])
        for dtype, bits, low in (("int2", 2, -2), ("int4", 4, -8), ("uint4", 4, 0), ("int8", 8, -128)):
            for name, x, shape, parameters in (
                ("FULLY_CONNECTED", floats(3, 35), (5, 35), options("FullyConnected")),
                ("CONV_2D", X, (5, 3, 3, 3), options("Conv2D", **WINDOW)),
            ):
                weights = codes(*shape, low=low, high=low + 2**bits - 1)
                zero_points = codes(5, low=low, high=low + 2**bits - 1)
                real = (weights.T.astype(np.float32) - zero_points) * steps / 2 ** (bits - 2)
                packed = (pack_codes(weights, bits), scales(steps / 2 ** (bits - 2), zero_points), dtype, shape)

                def as_filter(model, packed=packed):
                    return model.constant(*packed)

                def dequantised(model, packed=packed):
                    return model.add("DEQUANTIZE", [model.constant(*packed)], outputs=[model.tensor()])

                with self.subTest(dtype=dtype, name=name):
                    self.against_floats(name, x, as_filter, real.T, parameters, 0.01)
                    self.against_floats(name, x, dequantised, real.T, parameters, 1e-5)

    def test_blocks_with_zero_points(self):
        weights, steps, zero_points = codes(4, 48), floats(4, 3, low=1e-4, high=1e-3), codes(4, 3)
        real = (weights - np.float32(zero_points).repeat(16, 1)) * steps.repeat(16, 1)

        def stored(model):
            return model.constant(weights, blocks(model.constant(steps), (1, 16), model.constant(zero_points)))

        self.against_floats("FULLY_CONNECTED", floats(2, 48), stored, real, options("FullyConnected"), 0.01)

    def test_small_floats(self):
        for dtype, stored, real in (
            ("float8_e4m3fn", [0x38, 0xC4, 0x01, 0x7E], [1, -3, 2**-9, 448]),
            ("float8_e5m2", [0x3C, 0xC2, 0x01, 0x7C], [1, -3, 2**-16, np.inf]),
        ):
            model = Model()
            values = model.add("DEQUANTIZE", [model.constant(np.uint8(stored), dtype=dtype)], outputs=[model.tensor()])
            model.add("MUL", [model.input(np.ones(4, np.float32)), values], options("Mul"))
            assert_same(run_program(model, model.values), [np.float32(real)], 0)

    def test_a_table_gives_half_floats(self):
        model = Model()
        table = model.constant(codes(5, 8), scales(floats(5, low=0.01, high=0.1)))
        model.add("EMBEDDING_LOOKUP", [model.input(ints(4, 0)), table], outputs=[model.tensor("float16")])
        self.compare(model, tolerance=1e-3)

    def test_rounding_to_codes_that_weft_holds_as_floats(self):
        x = floats(3, 8)
        for dtype, steps, low, high in (
            ("int4", np.float32([0.2]), -8, 7),
            ("int8", np.float32([0.01, 0.1, 0.02]), -128, 127),
        ):
            model = Model()
            rounded = model.add("QUANTIZE", [model.input(x)], outputs=[model.tensor(dtype, scales(steps, 1))])
            model.add("DEQUANTIZE", [rounded], outputs=[model.tensor()])
            wanted = ((np.round(x / steps[:, None]) + 1).clip(low, high) - 1) * steps[:, None]
            assert_same(run_program(model, [x]), [wanted])

    def test_movement_keeps_real_values_between_unlike_scales(self):
        x = codes(4, 6)
        wanted = (np.round((x + 6.0) * 0.02 / 0.03) + 11).astype(np.int8)
        for name, constants, expected in (
            ("RESHAPE", [ints(-1)], wanted.ravel()),
            ("SLICE", [ints(1, 2), ints(2, 3)], wanted[1:3, 2:5]),
            ("TRANSPOSE", [ints(1, 0)], wanted.T),
            ("GATHER", [ints(3, 0)], wanted[[3, 0]]),
            ("PAD", [ints([0, 1], [0, 0])], np.pad(wanted, ((0, 1), (0, 0)), constant_values=11)),
        ):
            model = Model()
            model.add(
                name, [model.input(x, scales(0.02, -6)), *constants], outputs=[model.tensor("int8", scales(0.03, 11))]
            )
            assert_same(run_program(model, [x]), [expected])
