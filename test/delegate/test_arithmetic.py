import numpy as np
from comparison import Comparison
from models import RELU, RELU6, RELU_N1_TO_1, TANH, Model, codes, floats, ints, options, scales

WIDE = floats(2, 3, 11, low=-8, high=8)
POSITIVE = floats(2, 3, 11, low=0.1, high=5)
INT8 = (codes(2, 3, 11), scales(0.05, -7))


class Elementwise(Comparison):
    def test_unary(self):
        for name in ("ABS", "NEG", "SQUARE", "FLOOR", "CEIL", "SIGN", "EXP", "SIN", "COS", "TANH", "LOGISTIC", "ELU"):
            self.check(name, [WIDE])
        for name in ("HARD_SWISH", "RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1"):
            self.check(name, [WIDE])
        for name in ("SQRT", "RSQRT", "LOG"):
            self.check(name, [POSITIVE])
        self.check("ROUND", [np.arange(-4, 4, 0.25, np.float32)])
        self.check("LOGICAL_NOT", [WIDE > 0])
        self.check("LEAKY_RELU", [WIDE], parameters=options("LeakyRelu", alpha=0.3))
        for approximate in (False, True):
            self.check("GELU", [WIDE], parameters=options("Gelu", approximate=approximate))

    def test_quantised_unary(self):
        self.check("LOGISTIC", [INT8], result=("int8", scales(1 / 256, -128)), steps=1)
        self.check("TANH", [INT8], result=("int8", scales(1 / 128)), steps=1)
        for name in ("RELU", "RELU6", "HARD_SWISH"):
            self.check(name, [INT8], result=("int8", scales(0.03, -100)), steps=1)

    def test_conversions(self):
        self.check("QUANTIZE", [WIDE], result=("int8", scales(0.05, 3)))
        self.check("QUANTIZE", [INT8], result=("uint8", scales(0.07, 120)), steps=1)
        self.check("DEQUANTIZE", [INT8], result=("float32",))
        self.check("DEQUANTIZE", [WIDE.astype(np.float16)], result=("float32",))
        for source in (POSITIVE, codes(9, dtype=np.uint8), codes(9, dtype=np.int32, low=0, high=3), WIDE > 0):
            for dtype in ("float32", "int32", "int64", "uint8", "bool"):
                self.check("CAST", [source], result=(dtype,))

    def test_binary(self):
        b = floats(3, 1, low=0.5, high=3)
        for name in ("ADD", "SUB", "MUL", "DIV"):
            for activation in (0, RELU, RELU_N1_TO_1, RELU6):
                self.check(name, [WIDE, b], parameters=options(name.title(), fusedActivationFunction=activation))
        for name in ("MINIMUM", "MAXIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV"):
            self.check(name, [WIDE, b])
        self.check("POW", [POSITIVE, b])
        self.check("PRELU", [WIDE], [b])
        self.check("ADD_N", [WIDE, POSITIVE, -WIDE * 3])

    def test_integer_binary(self):
        a, b = codes(4, 5, dtype=np.int32, low=-50, high=50), ints(7, -3, 2, 11, -1)
        for name in ("ADD", "SUB", "MUL", "DIV"):
            self.check(name, [a, b], parameters=options(name.title()))
        for name in ("FLOOR_DIV", "FLOOR_MOD", "MINIMUM", "MAXIMUM"):
            self.check(name, [a, b])

    def test_quantised_binary(self):
        b, result = (codes(3, 1), scales(0.02, 11)), ("int8", scales(0.08, 5))
        for name in ("ADD", "SUB", "MUL"):
            parameters = options(name.title(), fusedActivationFunction=RELU)
            self.check(name, [INT8, b], parameters=parameters, result=result, steps=1)

    def test_fused_tanh(self):
        # LiteRT's kernels ignore this activation, so the reference spells it out.
        fused, plain = Model(), Model()
        fused.add("ADD", [fused.input(WIDE), POSITIVE], options("Add", fusedActivationFunction=TANH))
        plain.add("TANH", [plain.add("ADD", [plain.input(WIDE), POSITIVE], options("Add"))])
        self.compare(fused, reference=plain)

    def test_comparisons(self):
        a, b = np.round(floats(4, 9)), np.round(floats(9))
        for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
            self.check(name, [a, b], result=("bool",))
            self.check(name, [a.astype(np.int32), b.astype(np.int32)], result=("bool",))
        for name in ("LOGICAL_AND", "LOGICAL_OR"):
            self.check(name, [a > 0, b > 0])

    def test_select(self):
        a, b, condition = floats(3, 3), floats(3, 3, low=5, high=6), np.array([True, False, True])
        self.check("SELECT", [a > 0, a, b], result=("float32",))
        self.check("SELECT", [condition, a, b], result=("float32",))
        self.check("SELECT_V2", [condition, a, b[:, :1]], result=("float32",))


class Reductions(Comparison):
    def test_axes(self):
        for name in ("SUM", "MEAN", "REDUCE_PROD", "REDUCE_MIN", "REDUCE_MAX"):
            for axes, keep in ((ints(1), False), (ints(0, -1), True), (ints(2, -1, 2), False), (ints(), False)):
                self.check(name, [floats(2, 3, 5)], [axes], options("Reducer", keepDims=keep))

    def test_logical(self):
        for name, threshold in (("REDUCE_ANY", 3), ("REDUCE_ALL", -3)):
            self.check(name, [threshold < WIDE], [ints(1)], options("Reducer", keepDims=True))

    def test_quantised_mean(self):
        x = (codes(2, 5, 5, 6), scales(0.05, -7))
        self.check("MEAN", [x], [ints(1, 2)], options("Reducer"), ("int8", scales(0.02, 4)), steps=1)

    def test_positions(self):
        for name, table in (("ARG_MIN", "ArgMin"), ("ARG_MAX", "ArgMax")):
            self.check(name, [WIDE], [np.int32(1)], options(table, outputType=2), ("int32",))
            self.check(name, [INT8], [ints(-1)], options(table, outputType=4), ("int64",))

    def test_normalisations(self):
        self.check("SOFTMAX", [WIDE], parameters=options("Softmax", beta=0.7))
        result = ("int8", scales(1 / 256, -128))
        self.check("SOFTMAX", [INT8], parameters=options("Softmax", beta=1.0), result=result, steps=1)
        self.check("LOG_SOFTMAX", [WIDE])
        self.check("L2_NORMALIZATION", [np.concatenate([WIDE, WIDE * 1e-9])], parameters=options("L2Norm"))
