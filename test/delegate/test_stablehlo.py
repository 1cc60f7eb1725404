"""The general gathers, scatters and windows of StableHLO."""

import numpy as np
from comparison import Comparison
from engines import assert_same, run_program
from models import Model, floats, ints, options

X = floats(3, 4, 5)


def body(model, name):
    """Without a name, it gives its second argument."""
    graph = model.subgraph()
    graph.graph.inputs = [graph.tensor(), graph.tensor()]
    graph.graph.outputs = [graph.add(name, graph.graph.inputs) if name else graph.graph.inputs[1]]
    return graph.index


class StableHlo(Comparison):
    def gather(self, indices, wanted, **fields):
        model = Model()
        model.add(
            "STABLEHLO_GATHER",
            [model.input(X), model.input(indices)],
            options("StablehloGather", **fields),
            [model.tensor(shape=wanted.shape)],
        )
        assert_same(run_program(model, model.values), [wanted])
        return model

    def test_gather(self):
        rows = {"collapsedSliceDims": [0], "startIndexMap": [1, 0], "indexVectorDim": 1, "sliceSizes": [1, 2, 5]}
        wanted = np.stack([X[1, 0:2], X[0, 2:4]])
        self.compare(self.gather(ints([0, 1], [2, 0]), wanted, offsetDims=[1, 2], **rows))
        self.gather(ints([-4, 1], [9, 0]), wanted.transpose(1, 0, 2), offsetDims=[0, 2], **rows)
        columns = {"offsetDims": [0, 2], "collapsedSliceDims": [1], "startIndexMap": [1], "sliceSizes": [3, 1, 4]}
        self.gather(ints(2, 0, 1, 1), X[:, [2, 0, 1, 1], :4], indexVectorDim=1, **columns)
        self.gather(ints([2, 0, 1, 1]), X[:, [2, 0, 1, 1], :4], indexVectorDim=0, **columns)

    def test_scatter(self):
        for name in (None, "STABLEHLO_ADD", "STABLEHLO_MAXIMUM"):
            model = Model()
            parameters = options(
                "StablehloScatter",
                updateWindowDims=[1, 2],
                insertedWindowDims=[0],
                scatterDimsToOperandDims=[0, 1],
                indexVectorDim=1,
                updateComputationSubgraphIndex=body(model, name),
            )
            inputs = [X, ints([0, 1], [2, 0], [0, 2], [7, 0]), floats(4, 2, 5)]
            model.add("STABLEHLO_SCATTER", [model.input(x) for x in inputs], parameters)
            model.constant(np.float32(0))  # Lets the delegate reach the file, for the order of the body's inputs.
            self.compare(model)

    def test_reduce_window(self):
        for name, start in (("STABLEHLO_ADD", 0.5), ("STABLEHLO_MAXIMUM", -1)):
            model = Model()
            parameters = options(
                "StablehloReduceWindow",
                windowDimensions=[1, 3, 2],
                windowStrides=[2, 1, 3],
                baseDilations=[1, 2, 1],
                windowDilations=[1, 1, 2],
                padding=[0, 0, 1, 2, -1, 3],
                bodySubgraphIndex=body(model, name),
            )
            model.add("STABLEHLO_REDUCE_WINDOW", [model.input(X), np.float32(start)], parameters)
            self.compare(model)
