import numpy as np
from comparison import Comparison
from models import Model, codes, floats, ints, options, pack_nibbles, scales

X = floats(2, 4, 6, 3)
INT8 = (codes(2, 4, 6, 3), scales(0.05, -7))
MARGINS = ints([0, 1], [2, 0], [1, 3], [0, 0])


class Shapes(Comparison):
    def test_views(self):
        self.check("RESHAPE", [X], [ints(4, -1, 3)])
        self.check("RESHAPE", [X], parameters=options("Reshape", newShape=[8, 18]))
        self.check("RESHAPE", [floats(1, 1)], parameters=options("Reshape", newShape=[0]))
        self.check("SQUEEZE", [floats(1, 3, 1)], parameters=options("Squeeze", squeezeDims=[-1]))
        self.check("SQUEEZE", [floats(1, 3, 1)], parameters=options("Squeeze"))
        self.check("EXPAND_DIMS", [X], [np.int32(-2)])
        self.check("TRANSPOSE", [INT8], [ints(2, 0, 3, 1)])
        self.check("SHAPE", [X], parameters=options("Shape", outType=4), result=("int64",))
        self.check("RANK", [X], result=("int32",))

    def test_joining(self):
        self.check("CONCATENATION", [X, floats(2, 4, 1, 3)], parameters=options("Concatenation", axis=-2))
        a, b = (codes(2, 3, dtype=np.uint8), scales(0.1, 100)), (codes(2, 5, dtype=np.uint8), scales(0.03, 7))
        self.check("CONCATENATION", [a, b], parameters=options("Concatenation", axis=1), steps=1)
        self.check("PACK", [X, -X, X * 2], parameters=options("Pack", valuesCount=3, axis=2))
        self.check("UNPACK", [X], parameters=options("Unpack", num=4, axis=1), count=4)
        self.check("SPLIT_V", [X], [ints(1, -1, 2), np.int32(2)], options("SplitV", numSplits=3), count=3)
        model = Model()
        model.add(
            "SPLIT", [np.int32(-2), model.input(X)], options("Split", numSplits=2), [model.tensor(), model.tensor()]
        )
        self.compare(model)

    def test_repeating(self):
        self.check("BROADCAST_TO", [floats(3, 1)], [ints(2, 3, 4)], version=2)
        self.check("TILE", [X], [ints(2, 1, 3, 2)])
        self.check("ZEROS_LIKE", [X])
        model = Model()
        model.add("FILL", [ints(2, 3), model.input(np.array(1.5, np.float32))], outputs=[model.tensor()])
        self.compare(model)

    def test_padding(self):
        self.check("PAD", [X], [MARGINS])
        self.check("PAD", [INT8], [MARGINS.astype(np.int64)])
        self.check("PADV2", [X], [MARGINS, np.float32(-7.5)])
        for mode in (0, 1):
            self.check("MIRROR_PAD", [X], [MARGINS], options("MirrorPad", mode=mode))
        model = Model()
        model.add("PADV2", [model.input(*INT8), MARGINS, model.constant(np.array([99], np.int8), INT8[1])])
        self.compare(model)

    def test_blocks(self):
        self.check("SPACE_TO_DEPTH", [X], parameters=options("SpaceToDepth", blockSize=2))
        self.check("DEPTH_TO_SPACE", [floats(2, 3, 2, 18)], parameters=options("DepthToSpace", blockSize=3))
        self.check("SPACE_TO_BATCH_ND", [X], [ints(3, 2), ints([1, 1], [0, 2])])
        self.check("SPACE_TO_BATCH_ND", [floats(2, 5, 3)], [ints(2), ints([1, 0])])
        self.check("BATCH_TO_SPACE_ND", [floats(12, 2, 4, 3)], [ints(3, 2), ints([1, 2], [1, 0])])
        self.check("BATCH_TO_SPACE_ND", [floats(4, 3, 3)], [ints(2), ints([0, 1])])

    def test_shape_arithmetic_follows_resizes(self):
        model = Model()
        x = model.input(X)
        shape = model.add("SHAPE", [x], options("Shape", outType=2), [model.tensor("int32")])
        batch = model.add(
            "STRIDED_SLICE", [shape, ints(0), ints(1), ints(1)], options("StridedSlice", shrinkAxisMask=1)
        )
        doubled = model.add("MUL", [batch, np.int32(2)], options("Mul"))
        dims = model.add("PACK", [doubled, np.int32(-1)], options("Pack", valuesCount=2))
        model.graph.outputs = [model.add("RESHAPE", [x, dims]), dims]
        self.compare(model, [floats(3, 2, 5, 3)], [X])


class Indexing(Comparison):
    def strided(self, begin, end, strides, **masks):
        self.check("STRIDED_SLICE", [X], [ints(*begin), ints(*end), ints(*strides)], options("StridedSlice", **masks))

    def test_slices(self):
        self.check("SLICE", [X], [ints(1, 0, 2, 1), ints(1, -1, 3, -1)])
        self.check("REVERSE_V2", [X], [ints(1, 2)])
        self.check("REVERSE_V2", [X], [ints(-1)])

    def test_strided_slices(self):
        self.strided([0, 1, -5, 0], [2, 99, -1, 3], [1, 2, 3, 1])
        self.strided([1, 3], [0, 0], [1, -2], endMask=1)
        self.strided([1, 1, 1], [1, 1, 1], [1, -1, -2], beginMask=0b011, endMask=0b110)
        self.strided([-1, 1, 2], [0, 3, 3], [1, 1, 1], shrinkAxisMask=0b101)
        self.strided([1, 0, 1], [2, 0, 3], [1, 1, 1], ellipsisMask=0b010)
        self.strided(
            [1, 0, 0, 0, 2], [2, 0, 0, 0, 3], [1] * 5, newAxisMask=0b1010, ellipsisMask=0b100, shrinkAxisMask=0b10001
        )
        self.strided([0, 1, 2, 0], [2, 2, 3, 1], [1, 1, 1, 1], offset=True)

    def test_limits_computed_from_shapes(self):
        model = Model()
        x = model.input(X)
        shape = model.add("SHAPE", [x], options("Shape", outType=2), [model.tensor("int32")])
        end = model.add("SUB", [shape, ints(1, 1, 2, 0)], options("Sub"))
        begin = model.add("FLOOR_DIV", [shape, np.int32(3)])
        masks = options("StridedSlice", beginMask=0b100, endMask=0b1)
        model.graph.outputs = [
            model.add("STRIDED_SLICE", [x, begin, end, ints(1, 1, 2, 1)], masks),
            model.add("SLICE", [x, begin, ints(1, -1, 2, -1)]),
        ]
        self.compare(model, [floats(3, 7, 9, 4)])

    def test_gathers(self):
        self.check("GATHER", [X, ints([3, 0], [1, 1])], parameters=options("Gather", axis=-2))
        for batch_dims in (1, -1):
            self.check(
                "GATHER", [INT8, ints([3, 0], [1, 2])], parameters=options("Gather", axis=1, batchDims=batch_dims)
            )
        self.check("GATHER_ND", [X, ints([1, 3], [0, 2], [1, 0]).astype(np.int64)])

    def test_embedding_lookup(self):
        rows = scales(floats(5, low=0.01, high=0.1))
        for table in (
            (floats(5, 8),),
            (codes(5, 8), scales(0.1)),
            (codes(5, 8), rows),
            (pack_nibbles(codes(5, 8, low=-7, high=7)), rows, "int4", (5, 8)),
        ):
            model = Model()
            model.add(
                "EMBEDDING_LOOKUP", [model.input(ints(4, 0, 2)), model.constant(*table)], outputs=[model.tensor()]
            )
            self.compare(model)

    def test_one_hot(self):
        for axis in (-1, 0, 1):
            constants = [np.int32(4), np.float32(2), np.float32(-1)]
            self.check("ONE_HOT", [ints([0, 3, -1], [2, 7, 1])], constants, options("OneHot", axis=axis), ("float32",))

    def test_update_is_moved_inside(self):
        for start in (ints(1, 1, 2, 0), ints(-4, 9, 5, 1)):
            self.check("DYNAMIC_UPDATE_SLICE", [X, floats(1, 2, 3, 3), start])

    def test_suppression(self):
        corners = floats(30, 2, low=0, high=4)
        boxes = np.hstack([corners, corners + floats(30, 2, low=1, high=3)])
        limits = [np.int32(20), np.float32(0.3), np.float32(-1)]
        self.check("NON_MAX_SUPPRESSION_V4", [boxes, floats(30)], limits, result=("int32",), count=2)
        # These overlap by exactly the threshold.
        boxes, limits = np.float32([[0, 0, 2, 2], [0, 0, 2, 1]]), [np.int32(2), np.float32(0.5), np.float32(0)]
        self.check("NON_MAX_SUPPRESSION_V4", [boxes, np.float32([1, 2])], limits, result=("int32",), count=2)
