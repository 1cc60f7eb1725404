"""Operators that choose, count or scatter, and those whose shapes depend on the data."""

import numpy as np
from comparison import Comparison
from engines import assert_same, run_program
from models import Model, codes, floats, ints, options, scales

X = floats(2, 4, 6, 3)


class Selection(Comparison):
    def test_top_k(self):
        for x in (
            (floats(3, 20),),
            (codes(2, 50, low=-5, high=5), scales(0.1, 3)),
            (codes(9, dtype=np.int32, low=0, high=4),),
        ):
            for index_type in ("int32", "int16"):
                model = Model()
                values = model.input(*x)
                model.add("TOPK_V2", [values, np.int32(5)], outputs=[model.like(values), model.tensor(index_type)])
                self.compare(model)

    def test_cumulative_sum(self):
        for exclusive in (False, True):
            for reverse in (False, True):
                parameters = options("Cumsum", exclusive=exclusive, reverse=reverse)
                self.check("CUMSUM", [X], [np.int32(-2)], parameters)
                self.check("CUMSUM", [ints([1, 5, -2], [7, 0, 3])], [np.int32(1)], parameters)

    def test_scatter(self):
        self.check("SCATTER_ND", [ints([1], [3], [1]), floats(3, 2)], [ints(4, 2)], result=("float32",))
        self.check("SCATTER_ND", [ints([1, 0], [0, 1]), ints(7, -3)], [ints(2, 2)])
        for indices, shape, values in (
            (ints([0, 1], [2, 0]), ints(3, 2), floats(2)),
            (ints(1, 4), ints(6), np.float32(7)),
            (np.int32(2), ints(4), np.float32(7)),
        ):
            parameters = options("SparseToDense")
            self.check(
                "SPARSE_TO_DENSE", [np.asarray(indices)], [shape, values, np.float32(-1)], parameters, ("float32",)
            )

    def test_unsorted_segments(self):
        for name in ("UNSORTED_SEGMENT_SUM", "UNSORTED_SEGMENT_PROD", "UNSORTED_SEGMENT_MIN", "UNSORTED_SEGMENT_MAX"):
            self.check(name, [floats(5, 3), ints(3, 0, -1, 3, 1)], [np.int32(5)])
            self.check(name, [codes(2, 2, 3, dtype=np.int32, low=-9, high=9), ints([0, 2], [2, 2])], [np.int32(3)])

    def test_diagonals(self):
        self.check("MATRIX_DIAG", [floats(2, 3)])
        for shape in ((2, 3, 3), (2, 3, 5), (2, 5, 3)):
            self.check("MATRIX_SET_DIAG", [floats(*shape), floats(2, 3)])

    def test_reverse_sequence(self):
        self.check(
            "REVERSE_SEQUENCE", [X, ints(6, 0, 1, 4)], parameters=options("ReverseSequence", seqDim=2, batchDim=1)
        )
        self.check("REVERSE_SEQUENCE", [X, ints(2, 0, 1)], parameters=options("ReverseSequence", seqDim=0, batchDim=3))

    def test_soft_suppression(self):
        corners = floats(30, 2, low=0, high=4)
        boxes = np.hstack([corners, corners + floats(30, 2, low=1, high=3)])
        for sigma in (0, 0.5):
            model = Model()
            inputs = [model.input(boxes), model.input(floats(30, low=0, high=1))]
            limits = [np.int32(25), np.float32(0.6), np.float32(0.2), np.float32(sigma)]
            outputs = [model.tensor("int32"), model.tensor(), model.tensor("int32")]
            model.add("NON_MAX_SUPPRESSION_V5", inputs + limits, outputs=outputs)
            self.compare(model)

    def test_lookup_by_key(self):
        for count in (1, 5, 8):
            model = Model()
            inputs = [
                model.input(np.arange(-3, 22, dtype=np.int32)),
                np.arange(count, dtype=np.int32) * 3 - 1,
                floats(count, 2),
            ]
            model.add("HASHTABLE_LOOKUP", inputs, outputs=[model.tensor(), model.tensor("uint8")])
            self.compare(model)

    def test_sparse_lookup(self):
        positions = ints([0, 0, 0], [0, 0, 1], [1, 0, 2], [1, 1, 0], [1, 1, 2])
        for combiner in range(3):
            inputs = [ints(3, 0, 1, 1, 2), positions, ints(2, 2, 3), floats(5, low=0.5)]
            self.check(
                "EMBEDDING_LOOKUP_SPARSE",
                inputs,
                [floats(4, 2, 3)],
                options("EmbeddingLookupSparse", combiner=combiner),
                ("float32",),
            )

    def test_broadcast_args(self):
        self.check("BROADCAST_ARGS", [ints(4, 1, 3), ints(0, 1)])


class ShapesFromData(Comparison):
    def test_where(self):
        model = Model()
        x = model.input(floats(4, 5))
        chosen = model.add("GREATER", [x, np.float32(0.5)], outputs=[model.tensor("bool")])
        found = model.add("WHERE", [chosen], outputs=[model.tensor("int64")])
        model.graph.outputs = [found, model.add("NEG", [model.add("GATHER_ND", [x, found])])]
        self.compare(model, [floats(4, 5, low=-9)], [floats(3, 3)])
        empty = [np.zeros((0, 2), np.int64), np.zeros(0, np.float32)]
        assert_same(run_program(model, [floats(4, 5, high=0)]), empty)

    def test_unique(self):
        for x in (ints(5, -1, 5, 2, -1), np.float32([0.5, 0, -0.0, 0.5, 3]), np.int8([3, 3, 3])):
            model = Model()
            values = model.input(x)
            model.add("UNIQUE", [values], options("Unique", idxOutType=2), [model.like(values), model.tensor("int32")])
            self.compare(model)

    def test_sorted_segments(self):
        self.check("SEGMENT_SUM", [floats(5, 3), ints(0, 0, 1, 2, 2)])

    def test_range(self):
        for dtype, limits in ((np.int32, (9, -3, -4)), (np.int64, (0, 100, 1)), (np.float32, (0.5, 3, 0.3))):
            self.check("RANGE", [np.array(limit, dtype) for limit in limits])

    def test_sizes_and_positions_as_inputs(self):
        self.check("RESHAPE", [X, ints(6, -1)])
        self.check("PAD", [X, ints([0, 1], [2, 0], [1, 3], [0, 0])])
        self.check("TILE", [floats(2, 3), ints(2, 3)])
        self.check("TRANSPOSE", [X, ints(3, 1, 0, 2)])
        self.check("SUM", [X, ints(1, 3)], parameters=options("Reducer"))
        self.check("RESIZE_BILINEAR", [X, ints(5, 9)], parameters=options("ResizeBilinear"))
        self.check("SPACE_TO_BATCH_ND", [X, ints(3, 2), ints([1, 1], [0, 2])])
        self.check("BATCH_TO_SPACE_ND", [floats(12, 2, 4, 3), ints(3, 2), ints([1, 2], [1, 0])])

    def test_a_slice_at_a_given_position(self):
        model = Model()
        model.add("SLICE", [model.input(floats(6, 5)), model.input(ints(1, 2)), model.input(ints(2, -1))])
        self.compare(model, [floats(6, 5), ints(4, 0), ints(2, 3)])
        for begin in (ints(5, 0), ints(-3, 0)):
            self.assertRaises(RuntimeError, run_program, model, [floats(6, 5), begin, ints(2, 3)])

    def test_a_strided_slice_at_a_given_position(self):
        for masks, end, wanted in (
            ({"shrinkAxisMask": 0b101, "endMask": 0b10}, ints(2, 0, 99), X[1, :, -2]),
            ({"ellipsisMask": 0b10}, ints(2, 0, 99), X[1:2, ..., -2:]),
            ({"newAxisMask": 0b10}, ints(2, 0, -1), X[1:2, None, -2:-1]),
            ({"offset": True}, ints(1, 3, 2), X[1:2, 0:3, -2:]),
        ):
            model = Model()
            inputs = [model.input(X), model.input(ints(1, 0, -2)), model.input(end), ints(1, 1, 1)]
            model.add("STRIDED_SLICE", inputs, options("StridedSlice", **masks))
            assert_same(run_program(model, model.values), [wanted])
