"""What the delegate shares with its host, and between subgraphs: variables, state, calls and packed weights."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from engines import DELEGATE, Delegated, Engine, assert_same
from models import TANH, Model, floats, options
from test_delegate import HOST_ONLY, host_only
from test_structure import X, add_to_variable, binary, composite, counting_loop, handle, start_variable


def declared(model, tensor):
    model.graph.tensors[tensor].shape = list(X.shape)
    return tensor


def add_signature(graph, name):
    def ports(tensors, prefix):
        return [schema.TensorMapT(name=f"{prefix}{i}", tensorIndex=tensor) for i, tensor in enumerate(tensors)]

    signature = schema.SignatureDefT(signatureKey=name, subgraphIndex=graph.index)
    signature.inputs, signature.outputs = ports(graph.graph.inputs, "x"), ports(graph.graph.outputs, "y")
    graph.file.signatureDefs = [*(graph.file.signatureDefs or []), signature]


class Case(unittest.TestCase):
    def same(self, model, left, *steps):
        engine, reference = Delegated(model), Engine(model)
        self.assertEqual(sorted(name for name, _ in engine.left), sorted(left))
        for values in (model.values, *steps):
            assert_same(engine.run(values), reference.run(values))
        return engine


class Variables(Case):
    def test_weft_keeps_them_across_parts(self):
        model = Model()
        variable = start_variable(model, "sum")
        first = declared(model, add_to_variable(model, variable, model.input(X)))
        model.graph.outputs = [add_to_variable(model, variable, host_only(model, first, X.shape))]
        self.assertEqual(self.same(model, HOST_ONLY, [-X], [X * 2]).parts, 2)

    def test_the_host_keeps_them_if_its_loop_needs_one(self):
        def add_once(body, _turn, variable, x):
            add_to_variable(body, variable, host_only(body, x, X.shape))
            return [variable, x]

        model = Model()
        carried = [start_variable(model, "sum"), model.input(X)]
        variable, x = counting_loop(model, model.input(np.array(3, np.int32)), carried, add_once)
        model.graph.outputs = [add_to_variable(model, variable, x)]
        left = ["CALL_ONCE", "WHILE", *HOST_ONLY, *["VAR_HANDLE", "READ_VARIABLE"] * 2, *["ASSIGN_VARIABLE"] * 3]
        self.same(model, left, [-X, np.array(2, np.int32)])

    def test_signatures_share_them(self):
        model = Model()
        model.graph.outputs = [add_to_variable(model, start_variable(model, "sum"), model.input(X))]
        other = model.subgraph()
        total = other.add("READ_VARIABLE", [handle(other, "sum")], outputs=[other.tensor(shape=X.shape)])
        other.graph.outputs = [binary(other, "MUL", total, other.input(X))]
        add_signature(model, "add")
        add_signature(other, "scale")
        engine, reference = Delegated(model), Engine(model)
        self.assertEqual((engine.left, engine.parts), ([], 1))
        for name in ("add", "scale", "add", "add", "scale"):
            got, wanted = (each.interpreter.get_signature_runner(name)(x0=X)["y0"] for each in (engine, reference))
            assert_same([got], [wanted])

    # LiteRT undoes all delegates at a resize if one of them, as its default may, wants fixed shapes.
    def test_they_outlast_a_resize_beside_the_default_delegate(self):
        model = Model()
        total = add_to_variable(model, start_variable(model, "sum"), model.input(X))
        binary(model, "MUL", total, model.input(floats(1, 1, 1)))
        engine, reference = Delegated(model, resolver=litert.OpResolverType.AUTO), Engine(model)
        for count in (1, 3, 3, 2):
            values = [X, floats(count, 1, 1)]
            assert_same(engine.run(values), reference.run(values))

    def test_each_interpreter_has_its_own(self):
        model, delegate = Model(), litert.load_delegate(DELEGATE)
        model.graph.outputs = [add_to_variable(model, start_variable(model, "sum"), model.input(X))]
        kept = Delegated(model, delegate)
        for runs in range(1, 4):
            assert_same(kept.run([X]), [X * (3 + runs)])
            assert_same(Delegated(model, delegate).run([X]), [X * 4])

    def test_the_host_resets_recurrent_state(self):
        model = Model()
        state = model.tensor(shape=(2, 3))
        model.graph.tensors[state].isVariable = True
        inputs = [model.input(X), floats(3, 4), floats(3, 3), floats(3), state]
        model.add("RNN", inputs, options("RNN", fusedActivationFunction=TANH))
        engine, reference = self.same(model, []), Engine(model)
        reference.run([X])
        for reset in (False, False, True, False):
            results = []
            for interpreter in (engine.interpreter, reference.interpreter):
                if reset:
                    interpreter.reset_all_variables()
                interpreter.set_tensor(inputs[0], X)
                interpreter.invoke()
                results.append([interpreter.get_tensor(tensor) for tensor in (model.graph.outputs[0], state)])
            assert_same(*results)


class Calls(Case):
    def test_operands_keep_the_files_order(self):
        model = Model()
        a, b = model.input(X), model.input(floats(2, 4, low=0))
        composite(model, "any", [a, b], {}, lambda graph, a, b: binary(graph, "SUB", a, b))
        model.file.subgraphs[1].inputs.reverse()
        # Without a constant, the file cannot be reached.
        self.same(model, ["any"])
        model.graph.outputs = [binary(model, "ADD", model.graph.outputs[0], X)]
        self.assertEqual(self.same(model, []).parts, 1)

    def test_a_call_of_a_node_that_is_left_is_left(self):
        def decompose(graph, x):
            binary(graph, "MUL", host_only(graph, x, X.shape), X)

        model = Model()
        composite(model, "any", [model.input(X)], {}, decompose)
        self.assertEqual(self.same(model, ["any", *HOST_ONLY]).claimed, 1)


def private_megabytes():
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["RssAnon"].split()[0]) / 1024


def dense(graph, weights):
    x = graph.input(np.ones((1, graph.graph.tensors[weights].shape[1]), np.float32))
    graph.graph.outputs = [graph.add("FULLY_CONNECTED", [x, weights, -1], options("FullyConnected"))]


class Weights(unittest.TestCase):
    def test_signatures_pack_them_once(self):
        model, side = Model(), 2048
        weights = model.constant(np.ones((side, side), np.float32))
        dense(model, weights)
        add_signature(model, "s0")
        for number in range(1, 5):
            other = model.subgraph()
            same = other.copy_of(model, weights)
            other.graph.tensors[same].buffer = model.graph.tensors[weights].buffer
            dense(other, same)
            add_signature(other, f"s{number}")
        engine = Delegated(model)
        self.assertEqual(engine.claimed, 5)
        before = private_megabytes()
        for number in range(5):
            got = engine.interpreter.get_signature_runner(f"s{number}")(x0=model.values[0])["y0"]
            assert_same([got], [np.full((1, side), side, np.float32)])
        self.assertLess(private_megabytes() - before, 2 * 16)

    def test_a_cache_never_serves_other_weights(self):
        with tempfile.TemporaryDirectory() as folder:
            for weight in (1, 2, 1):
                model = Model()
                dense(model, model.constant(np.full((64, 64), weight, np.float32)))
                engine = Delegated(model, litert.load_delegate(DELEGATE, {"cache_folder": folder}))
                assert_same(engine.run(model.values), [np.full((1, 64), 64 * weight, np.float32)])
                self.assertEqual(engine.parts, 1)
                self.assertTrue(any(Path(folder).iterdir()))
