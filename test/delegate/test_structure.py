"""Models of several subgraphs: branches, loops, variables, composites and signatures, and files beside the model."""

import struct
import tempfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from comparison import Comparison
from engines import Delegated, Engine, assert_same, run_file, run_program
from flatbuffers import flexbuffers
from models import Model, floats, ints, options

X = floats(2, 4)


def binary(graph, name, a, b):
    return graph.add(name, [a, b], options(name.title()))


def handle(graph, name):
    return graph.add("VAR_HANDLE", [], options("VarHandle", container="", sharedName=name), [graph.tensor("resource")])


def add_to_variable(graph, variable, x):
    old = graph.add("READ_VARIABLE", [variable], outputs=[graph.tensor(shape=X.shape)])
    total = binary(graph, "ADD", old, x)
    graph.add("ASSIGN_VARIABLE", [variable, total], outputs=[])
    return total


def start_variable(model, name):
    start = model.subgraph()
    start.add("ASSIGN_VARIABLE", [handle(start, name), X * 3], outputs=[])
    model.add("CALL_ONCE", [], options("CallOnce", initSubgraphIndex=start.index), [])
    return handle(model, name)


def counting_loop(model, limit, carried, step):
    """Runs `step(graph, turn, *carried)`, which returns the new ones, `limit` times."""
    condition, body = model.subgraph(), model.subgraph()
    arguments = [model.constant(np.int32(0)), limit, *carried]
    for graph in (condition, body):
        graph.graph.inputs = [graph.copy_of(model, tensor) for tensor in arguments]
    condition.add("LESS", condition.graph.inputs[:2], outputs=[condition.tensor("bool")])
    turn, inner_limit, *rest = body.graph.inputs
    body.graph.outputs = [binary(body, "ADD", turn, np.int32(1)), inner_limit, *step(body, turn, *rest)]
    outputs = [model.copy_of(model, tensor) for tensor in arguments]
    model.add(
        "WHILE", arguments, options("While", condSubgraphIndex=condition.index, bodySubgraphIndex=body.index), outputs
    )
    return outputs[2:]


def composite(model, name, inputs, attributes, decompose):
    inner = model.subgraph()
    inner.graph.inputs = [inner.copy_of(model, tensor) for tensor in inputs]
    decompose(inner, *inner.graph.inputs)
    parameters = options(
        "StableHLOComposite",
        name=name,
        decompositionSubgraphIndex=inner.index,
        compositeAttributes=list(flexbuffers.Dumps(attributes)),
    )
    return model.add("STABLEHLO_COMPOSITE", inputs, parameters)


class Structure(Comparison):
    def same(self, model, *other_values):
        """Every step on one loaded model, so that state counts."""
        oracle, delegated = Engine(model), Delegated(model)
        self.assertEqual(delegated.left, [])
        assert_same(run_program(model, model.values), Engine(model).run(model.values))
        for values in (model.values, *other_values):
            assert_same(delegated.run(values), oracle.run(values))


class Control(Structure):
    def test_branches(self):
        model = Model()
        branches = [model.subgraph(), model.subgraph()]
        branches[0].add("TANH", [branches[0].input(X)])
        branches[1].add("SLICE", [branches[1].input(X), ints(0, 1), ints(1, 2)])
        parameters = options("If", thenSubgraphIndex=branches[0].index, elseSubgraphIndex=branches[1].index)
        model.add("IF", [model.input(np.array(True)), model.input(X)], parameters, [model.tensor()])
        self.same(model, [np.array(False), X], [np.array(True), -X])

    def test_cases(self):
        model = Model()
        branches = [model.subgraph() for _ in range(5)]
        for number, branch in enumerate(branches):
            binary(branch, "MUL", branch.input(X), np.float32(number))
        parameters = options("StablehloCase", branchSubgraphIndices=[branch.index for branch in branches])
        model.add(
            "STABLEHLO_CASE",
            [model.input(np.array(1, np.int32)), model.input(X)],
            parameters,
            [model.tensor(shape=X.shape)],
        )
        self.same(model, *([np.array(index, np.int32), X] for index in range(-2, 7)))

    def test_random_numbers_go_on_from_their_seed(self):
        for name in ("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"):
            model = Model()
            noise = model.add(name, [ints(3, 2, 1)], options("Random", seed=87654321, seed2=-5), [model.tensor()])
            binary(model, "ADD", model.input(X), noise)
            self.same(model, [X], [X])
            model.graph.operators[0].builtinOptions = options("Random")
            self.assertFalse(np.array_equal(run_program(model, [X]), run_program(model, [X])))

    def test_a_loop_whose_value_grows(self):
        def append_row(body, turn, rows, x):
            row = body.add("GATHER", [x, body.add("FLOOR_MOD", [turn, np.int32(2)])], options("Gather"))
            return [body.add("CONCATENATION", [rows, row], options("Concatenation")), x]

        model = Model()
        limit = model.input(np.array(5, np.int32))
        model.graph.outputs = counting_loop(model, limit, [model.input(X[0]), model.input(X)], append_row)[:1]
        self.same(model, [np.array(0, np.int32), X[0], X], [np.array(3, np.int32), X[1], X])

    def test_a_variable_lasts_from_run_to_run(self):
        model = Model()
        model.graph.outputs = [add_to_variable(model, start_variable(model, "sum"), model.input(X))]
        self.same(model, [-X * 5], [X])

    def test_a_handle_passes_through_a_loop(self):
        def add_once(body, _turn, variable, x):
            add_to_variable(body, variable, x)
            return [variable, x]

        model = Model()
        carried = [start_variable(model, "sum"), model.input(X)]
        variable, _ = counting_loop(model, model.input(np.array(3, np.int32)), carried, add_once)
        model.add("READ_VARIABLE", [variable], outputs=[model.tensor(shape=X.shape)])
        self.same(model, [X, np.array(2, np.int32)])

    def test_calls_that_never_end_or_lead_nowhere_are_refused(self):
        for target, words in ((0, "calls itself"), (7, "calls subgraph 7"), (-1, "calls subgraph -1")):
            model = Model()
            model.add("CALL_ONCE", [], options("CallOnce", initSubgraphIndex=target), [])
            model.add("NEG", [model.input(X)])
            self.assertRaisesRegex(RuntimeError, words, run_program, model, [X])

    def test_calls_nest_only_so_deep(self):
        def nested(depth):
            def negate(graph, x):
                return composite(graph, "deep", [x], {}, nested(depth - 1)) if depth else graph.add("NEG", [x])

            return negate

        shallow, deep = Model(), Model()
        nested(12)(shallow, shallow.input(X))
        nested(40)(deep, deep.input(X))
        assert_same(run_program(shallow, [X]), [-X])
        self.assertRaisesRegex(RuntimeError, "nest", run_program, deep, [X])


def normalise(graph, x, reduction, axes, epsilon):
    squares = graph.add(reduction, [binary(graph, "MUL", x, x), axes], options("Reducer", keepDims=True))
    return binary(graph, "MUL", x, graph.add("RSQRT", [binary(graph, "ADD", squares, np.float32(epsilon))]))


class Composites(Structure):
    def test_rms_norm(self):
        def decompose(graph, x, scale):
            binary(graph, "MUL", normalise(graph, x, "MEAN", ints(-1), 0.1), scale)

        model = Model()
        composite(model, "odml.rms_norm", [model.input(X), model.constant(floats(4))], {"epsilon": 0.1}, decompose)
        self.same(model)

    def test_the_decomposition_counts_and_not_the_name(self):
        def decompose(graph, x, scale):
            binary(graph, "MUL", normalise(graph, x, "MEAN", ints(-1), 0.1), binary(graph, "ADD", scale, np.float32(1)))

        for name in ("odml.rms_norm", "odml.group_norm", "another"):
            model = Model()
            composite(model, name, [model.input(X), model.constant(floats(4))], {"epsilon": 0.1}, decompose)
            self.same(model)

    def test_l2_norm(self):
        for axis in (-1, 0):
            model = Model()
            attributes = {"epsilon": 0.1, "axis": axis}
            composite(
                model,
                "odml.l2_norm",
                [model.input(X)],
                attributes,
                lambda graph, x, axis=axis: normalise(graph, x, "SUM", ints(axis), 0.1),
            )
            self.same(model)

    def test_group_norm(self):
        def decompose(graph, x, scale, shift):
            groups = graph.add("RESHAPE", [x, ints(2, 15, 2, 3)])
            mean = graph.add("MEAN", [groups, ints(1, 3)], options("Reducer", keepDims=True))
            normal = normalise(graph, binary(graph, "SUB", groups, mean), "MEAN", ints(1, 3), 0.1)
            binary(graph, "ADD", binary(graph, "MUL", graph.add("RESHAPE", [normal, ints(2, 3, 5, 6)]), scale), shift)

        model = Model()
        inputs = [model.input(floats(2, 3, 5, 6)), model.constant(floats(6)), model.constant(floats(6, low=0))]
        composite(model, "odml.group_norm", inputs, {"epsilon": 0.1, "num_groups": 2, "channel_axis": -1}, decompose)
        self.same(model)

    def test_attention(self):
        def decompose(graph, *operands):
            query, key, value = (graph.add("TRANSPOSE", [x, ints(0, 2, 1, 3)]) for x in operands[:3])
            key, value = (graph.add("GATHER", [x, ints(0, 0, 1, 1)], options("Gather", axis=1)) for x in (key, value))
            scores = binary(
                graph,
                "MUL",
                graph.add("BATCH_MATMUL", [query, key], options("BatchMatMul", adjY=True)),
                np.float32(0.3),
            )
            weights = graph.add("SOFTMAX", [binary(graph, "ADD", scores, operands[3])], options("Softmax", beta=1))
            graph.add(
                "TRANSPOSE", [graph.add("BATCH_MATMUL", [weights, value], options("BatchMatMul")), ints(0, 2, 1, 3)]
            )

        model = Model()
        values = (floats(1, 3, 4, 8), floats(1, 5, 2, 8), floats(1, 5, 2, 8, low=0), floats(1, 1, 3, 5))
        composite(
            model, "odml.scaled_dot_product_attention", [model.input(x) for x in values], {"scale": 0.3}, decompose
        )
        self.same(model)


def adding_model(group=None):
    """Adds X. With a group, X is at offset 8 in the file of that name."""
    model = Model()
    binary(model, "ADD", model.input(X), X)
    if group is not None:
        model.graph.tensors[1].buffer, model.graph.tensors[1].externalBuffer = 0, 5
        model.file.externalBuffers = [schema.ExternalBufferT(id=5, group=0, offset=8, length=X.nbytes)]
        model.file.externalBufferGroups = [schema.ExternalBufferGroupT(name=group)]
    return model


def container(sections):
    """A .litertlm file. Each section is its type, its model's type and its bytes."""
    builder, spacing, entries = flatbuffers.Builder(), 1024, []

    def table(*fields):
        builder.StartObject(len(fields))
        for slot, (kind, value) in enumerate(fields):
            getattr(builder, f"Prepend{kind}Slot")(slot, value, 0)
        return builder.EndObject()

    def vector(offsets):
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    child = "UOffsetTRelative"
    for number, (kind, name, data) in enumerate(sections, 1):
        key, value = builder.CreateString("model_type"), table((child, builder.CreateString(name)))
        items = vector([table((child, key), ("Uint8", 9), (child, value))])
        entries.append(
            table(
                (child, items), ("Uint64", number * spacing), ("Uint64", number * spacing + len(data)), ("Uint8", kind)
            )
        )
    builder.Finish(table((child, 0), (child, table((child, vector(entries))))))
    index = bytes(builder.Output())
    header = b"LITERTLM" + struct.pack("<4IQ", 1, 5, 0, 0, 32 + len(index)) + index
    return b"".join(part.ljust(spacing, b"\0") for part in (header, *(data for _, _, data in sections)))


class Files(Comparison):
    WEIGHTS = bytes(8) + X.tobytes()

    def setUp(self):
        outer = tempfile.TemporaryDirectory()
        self.addCleanup(outer.cleanup)
        self.outer = Path(outer.name)
        self.folder = self.outer / "model"
        self.folder.mkdir()

    def run_bytes(self, data, *arguments):
        (self.folder / "model").write_bytes(data)
        return run_file(self.folder / "model", [X], *arguments)

    def test_an_external_buffer(self):
        (self.folder / "weights.bin").write_bytes(self.WEIGHTS)
        assert_same(self.run_bytes(adding_model("weights.bin").serialize()), [X * 2])
        (self.folder / "weights.bin").write_bytes(self.WEIGHTS[:-1])
        self.assertRaisesRegex(RuntimeError, "past the end", self.run_bytes, adding_model("weights.bin").serialize())

    def test_external_buffers_stay_in_the_models_folder(self):
        (self.outer / "other.bin").write_bytes(self.WEIGHTS)
        (self.folder / "link.bin").symlink_to(self.outer / "other.bin")
        for name in ("../other.bin", str(self.outer / "other.bin"), "link.bin"):
            self.assertRaisesRegex(RuntimeError, "folder", self.run_bytes, adding_model(name).serialize())

    def test_signatures(self):
        model = adding_model()
        other = model.subgraph()
        binary(other, "MUL", other.input(X), X)
        model.file.signatureDefs = [
            schema.SignatureDefT(signatureKey=name, subgraphIndex=index) for name, index in (("scale", 1), ("shift", 0))
        ]
        assert_same(self.run_bytes(model.serialize()), [X * 2])
        assert_same(self.run_bytes(model.serialize(), "--signature", "scale"), [X * X])

    def test_a_container(self):
        helper = Model()
        binary(helper, "ADD", helper.input(X), X * 5)
        data = container(
            [
                (3, "tf_lite_embedder", helper.serialize()),
                (4, "", b"a tokenizer"),
                (3, "tf_lite_prefill_decode", adding_model("any").serialize()),
                (7, "tf_lite_prefill_decode", self.WEIGHTS),
            ]
        )
        assert_same(self.run_bytes(data), [X * 2])
        assert_same(self.run_bytes(data, "--signature", "tf_lite_embedder"), [X * 6])
        for size in (9, 40, 2000, 4100):
            self.assertRaisesRegex(RuntimeError, "damaged", self.run_bytes, data[:size])
        self.assertRaisesRegex(RuntimeError, "no TFLite model", self.run_bytes, container([(4, "", b"a tokenizer")]))
