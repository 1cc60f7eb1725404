"""Cases that engines often get wrong, with their right answers, through the delegate and through the program."""

import unittest

import numpy as np
from engines import Delegated, assert_same, run_program
from models import SAME, VALID, Model, floats, ints, options, scales


def row(*values, dtype=np.float32):
    return np.array(values, dtype).reshape(1, 1, -1, 1)


def convolution(padding, stride=1):
    return options("Conv2D", padding=padding, strideH=1, strideW=stride)


class Pitfalls(unittest.TestCase):
    def expect(self, model, *wanted, values=None, tolerance=1e-6):
        values, engine = values or model.values, Delegated(model)
        self.assertEqual(engine.left, [])
        assert_same(engine.run(values), wanted, tolerance)
        assert_same(run_program(model, values), wanted, tolerance)

    def test_a_pad_before_a_convolution(self):
        for value, wanted in ((0, row(6, 7)), (5, row(6, 12))):
            model, margins = Model(), ints([0, 0], [0, 0], [0, 1], [0, 0])
            padded = model.add("PADV2", [model.input(row(1, 2, 3, 4)), margins, np.float32(value)])
            y = model.add("CONV_2D", [padded, row(1, 1, 1), np.float32([0])], convolution(VALID, 2))
            model.add("ABS", [y])
            self.expect(model, wanted)

    def test_a_pad_before_an_average(self):
        model, margins = Model(), ints([0, 0], [1, 1], [1, 1], [0, 0])
        padded = model.add("PAD", [model.input(np.full((1, 2, 2, 1), 4, np.float32)), margins])
        window = options("Pool2D", padding=VALID, strideH=1, strideW=1, filterHeight=3, filterWidth=3)
        model.add("ABS", [model.add("AVERAGE_POOL_2D", [padded], window)])
        self.expect(model, np.full((1, 2, 2, 1), 16 / 9, np.float32))

    def test_a_second_reader(self):
        for count in (1, 2):
            model, filters = Model(), np.float32([[-1], [2]])
            y = model.add("FULLY_CONNECTED", [model.input(np.float32([[1]])), filters, -1], options("FullyConnected"))
            model.graph.outputs = [model.add("ADD", [y, model.add("RELU", [y])], options("Add")), y][:count]
            self.expect(model, *np.float32([[[-1, 4]], [[-1, 2]]])[:count])

    def test_quantised_padding_of_an_even_kernel(self):
        model = Model()
        x = model.input(row(-4, -3, -2, -1, dtype=np.int8), scales(1, -5))
        weights, bias = model.constant(row(1, 1, 1, 1, dtype=np.int8), scales(1)), model.constant(ints(0), scales(1))
        model.add("CONV_2D", [x, weights, bias], convolution(SAME), [model.tensor("int8", scales(1))])
        self.expect(model, row(6, 10, 9, 7, dtype=np.int8))

    def test_padding_under_dynamic_quantisation(self):
        model, signs = Model(), np.float32([1, -1]).reshape(2, 1, 1, 1)
        x = model.input(signs * np.ones((1, 3, 3, 1), np.float32))
        weights = model.constant(np.ones((1, 3, 3, 1), np.int8), scales(1))
        model.add("CONV_2D", [x, weights, np.float32([0])], convolution(SAME))
        self.expect(model, signs * np.float32([4, 6, 4, 6, 9, 6, 4, 6, 4]).reshape(1, 3, 3, 1))

    def test_resize_conventions(self):
        for flags, wanted in (
            ({"alignCorners": True}, row(0, 10 / 3, 20 / 3, 10)),
            ({"halfPixelCenters": True}, row(0, 2.5, 7.5, 10)),
            ({}, row(0, 5, 10, 10)),
            ({"alignCorners": True}, row(0)),
        ):
            model, parameters = Model(), options("ResizeBilinear", **flags)
            model.add("RESIZE_BILINEAR", [model.input(row(0, 10)), ints(1, wanted.size)], parameters)
            self.expect(model, wanted)

    def test_ties_round_to_even(self):
        model, x = Model(), np.tile(np.float32([0.5, 1.5, 2.5, -1.5, 2.7, 300]), 13)
        model.add("QUANTIZE", [model.input(x)], outputs=[model.tensor("int8", scales(1))])
        self.expect(model, np.tile(np.int8([0, 2, 2, -2, 3, 127]), 13))

    def test_special_values(self):
        for name, parameters, x, wanted in (
            ("LOGISTIC", None, row(5e29, -5e29, np.inf, np.nan), row(1, 0, 1, np.nan)),
            ("LOG", None, row(0, -1, 1), row(-np.inf, np.nan, 0)),
            ("SOFTMAX", options("Softmax", beta=1), np.float32([0, -np.inf] * 2), np.float32([0.5, 0] * 2)),
        ):
            model = Model()
            model.add(name, [model.input(x)], parameters)
            self.expect(model, wanted)

    def test_empty_tensors(self):
        model = Model()
        model.add("SUM", [model.input(floats(3, 0)), ints(1)], options("Reducer"))
        self.expect(model, np.zeros(3, np.float32))
        model, a, b = Model(), floats(2, 2, 3), floats(2, 3, 4)
        model.add("BATCH_MATMUL", [model.input(a[:0]), model.input(b[:0])], options("BatchMatMul"))
        self.expect(model, floats(0, 2, 4))
        self.expect(model, a @ b, values=[a, b])

    def test_a_reshape_that_ends_computing_in_place(self):
        model, a, b = Model(), floats(4, 8), floats(4, 8, low=3, high=4)
        model.add("NEG", [model.add("ADD", [model.add("NEG", [model.input(a)]), model.input(b)], options("Add"))])
        engine = Delegated(model)
        for first in (a, a[:1]):
            assert_same(engine.run([first, b]), [first - b])
