"""Corners in which an operator from a file could be taken to mean something else than it does to LiteRT."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from comparison import Comparison
from engines import Delegated, assert_same, run_program
from models import SAME, VALID, Model, blocks, codes, floats, ints, options, pack_nibbles, scales


def transposed_convolution(x, size, padding):
    model = Model()
    inputs = [ints(len(x), *size, 3), floats(3, 3, 3, 2), model.input(x)]
    model.add(
        "TRANSPOSE_CONV", inputs, options("TransposeConv", padding=padding, strideH=2, strideW=2), [model.tensor()]
    )
    return model


class FrozenSizes(Comparison):
    def expect_resized(self, model, x, wanted):
        early, late = Delegated(model), Delegated(model)
        late.run(model.values)
        for got in (early.run([x]), late.run([x]), run_program(model, [x])):
            assert_same(got, wanted)

    def test_a_transposed_convolution_follows_its_input(self):
        for padding, (height, width) in ((SAME, (8, 8)), (SAME, (7, 8)), (VALID, (9, 9)), (VALID, (10, 9))):
            model = transposed_convolution(floats(1, 4, 4, 2), (height, width), padding)
            x = floats(2, 6, 3, 2)
            wanted = self.by_litert(transposed_convolution(x, (height + 4, width - 2), padding))
            self.expect_resized(model, x, wanted)

    def test_a_slice_of_a_whole_axis_follows_its_input(self):
        x = floats(3, 7, 6)
        for name, limits, parameters in (
            ("SLICE", [ints(0, 0, 2), ints(1, 4, 3)], None),
            ("STRIDED_SLICE", [ints(0, 0, 2), ints(1, 4, 5), ints(1, 1, 1)], options("StridedSlice")),
        ):
            model = Model()
            model.add(name, [model.input(floats(1, 4, 6)), *limits], parameters)
            self.expect_resized(model, x, [x[:, :, 2:5]])

    def test_a_placeholder_is_no_size(self):
        model = Model()
        model.add("SLICE", [model.input(floats(1, 1, 6)), ints(0, 0, 0), ints(1, 1, 6)])
        model.graph.tensors[0].shapeSignature = [1, -1, 6]
        self.compare(model, [floats(1, 5, 6)])

    def test_a_slice_that_leaves_its_input_fails(self):
        model = Model()
        model.add("SLICE", [model.input(floats(8)), ints(2), ints(5)])
        self.assertRaises(RuntimeError, run_program, model, [floats(6)])
        self.assertRaises(RuntimeError, Delegated(model).run, [floats(6)])


class Numbers(Comparison):
    def test_integer_casts_wrap(self):
        for x in (np.int64([2**40 + 5, -(2**33) - 1, 300, -129]), ints(300, -1, 128, 70000), np.uint8([0, 128, 255])):
            for dtype in ("int8", "uint8", "int32"):
                self.check("CAST", [x], result=(dtype,))

    def test_floor_div_floors_the_exact_quotient(self):
        self.check("FLOOR_DIV", [np.arange(-50, 50, dtype=np.float32) * np.float32(0.1)], [np.float32(0.1)])

    def test_nearest_pixels_are_found_in_floats(self):
        for before, after in ((224, 192), (480, 224), (76, 19), (14, 46)):
            for sampling in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
                parameters = options("ResizeNearestNeighbor", **sampling)
                self.check("RESIZE_NEAREST_NEIGHBOR", [floats(1, 2, before, 1)], [ints(2, after)], parameters)

    def test_quantize_reads_the_scale_of_int32(self):
        x = codes(64, dtype=np.int32, low=-15000, high=15000), scales(0.001, 40)
        self.check("QUANTIZE", [x], result=("int8", scales(0.1, 3)), steps=1)

    def test_a_row_with_no_key_gives_nan(self):
        model = Model()
        query, key, value = (model.input(floats(2, rows, 8, high=2.0 + i)) for i, rows in enumerate((4, 6, 6)))
        mask = np.zeros((4, 6), np.float32)
        mask[1] = -np.inf
        scores = model.add(
            "ADD", [model.add("BATCH_MATMUL", [query, key], options("BatchMatMul", adjY=True)), mask], options("Add")
        )
        weights = model.add("SOFTMAX", [scores], options("Softmax", beta=1.0))
        model.add("BATCH_MATMUL", [weights, value], options("BatchMatMul"))
        for (got,) in (Delegated(model).run(model.values), run_program(model, model.values)):
            np.testing.assert_equal(np.isnan(got).all(axis=(0, 2)), [False, True, False, False])


class Ranks(Comparison):
    def test_one_hot_values_add_no_axes(self):
        constants = [np.int32(3), np.float32([[5]]), np.float32([[-1]])]
        self.check("ONE_HOT", [np.array(1, np.int32)], constants, options("OneHot", axis=-1), ("float32",))

    def test_select_of_single_elements_has_the_declared_shape(self):
        operands = [np.array([True]), np.array(1, np.float32), np.array(2, np.float32)]
        for name in ("SELECT", "SELECT_V2"):
            for shape in ((), (1,), (1, 1)):
                self.check(name, operands, result=("float32", None, shape))


class Fields(Comparison):
    def test_blocks_of_any_shape(self):
        x, weights = floats(2, 64), codes(64, 64, low=-8, high=7)
        for block in ((32, 1), (1, 32), (2, 16), (64, 64)):
            block_scales = np.float16(floats(64 // block[0], 64 // block[1], low=0.002, high=0.01))
            model, plain = Model(), Model()
            packed = model.constant(
                pack_nibbles(weights), blocks(model.constant(block_scales), block), "int4", (64, 64)
            )
            model.add("FULLY_CONNECTED", [model.input(x), packed, -1], options("FullyConnected"))
            real = weights * np.kron(np.float32(block_scales), np.ones(block, np.float32))
            plain.add("FULLY_CONNECTED", [plain.input(x), real, -1], options("FullyConnected"))
            assert_same(run_program(model, model.values), self.by_litert(plain), 0.01)
            engine = Delegated(model)
            self.assertEqual(engine.claimed, 1)
            assert_same(engine.run(model.values), self.by_litert(plain), 0.01)

    def test_a_quant_spec_is_refused(self):
        model = Model()
        parameters = options("FullyConnected", quantSpec=[1, 2, 3])
        model.add("FULLY_CONNECTED", [model.input(floats(1, 4)), floats(2, 4), -1], parameters)
        self.assertRaisesRegex(RuntimeError, "quant_spec", run_program, model, model.values)
        self.assertIn("quant_spec", Delegated(model).left[0][1])

    def test_an_external_buffer_is_not_taken_for_the_inner_one(self):
        model = Model()
        model.add("ADD", [model.input(floats(4)), floats(4)], options("Add"))
        model.graph.tensors[1].externalBuffer = 1
        model.file.externalBuffers, model.file.externalBufferGroups = (
            [schema.ExternalBufferT()],
            [schema.ExternalBufferGroupT()],
        )
        model.file.externalBuffers[0].id, model.file.externalBufferGroups[0].name = 1, "missing.bin"
        self.assertRaises(RuntimeError, run_program, model, model.values)
