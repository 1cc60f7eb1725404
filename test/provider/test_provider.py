"""ONNX Runtime hides a provider's failures by running the nodes itself, so every test asserts who took them."""

import re
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from sessions import LIBRARY, NAME, ROOT, Graph, assert_same, assignment, floats, open_session, ort

ROWS = floats(3, 64)


def dense(graph, x, seed=0):
    return graph.add("MatMul", x, floats(64, 64, seed=seed) / 4)


def host_only(graph, x):
    return graph.add("ai.onnx.ml.Binarizer", x, threshold=0.1)


def dense_graph():
    graph = Graph()
    graph.add("Tanh", dense(graph, graph.input(ROWS)))
    return graph


def feed_of(graph, *arrays):
    return dict(zip(graph.feed, arrays, strict=True))


class Case(unittest.TestCase):
    def check(self, graph, parts, left=(), feeds=(), outputs=(), tolerance=1e-4):
        model = graph.model(*outputs)
        session, reference = open_session(model, {}), open_session(model)
        self.assertEqual(assignment(session), (sorted(map(sorted, parts)), sorted(left)))
        for feed in [graph.feed, *(feed_of(graph, *arrays) for arrays in feeds)]:
            assert_same(session.run(None, feed), reference.run(None, feed), tolerance)
        return session

    def folder(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return Path(folder.name)


class Loading(Case):
    def test_only_the_plugin_symbols_are_exported(self):
        listing = subprocess.run(["nm", "-D", "--defined-only", LIBRARY], capture_output=True, text=True, check=True)
        names = {line.split()[-1] for line in listing.stdout.splitlines()}
        self.assertEqual(names, {"CreateEpFactories", "ReleaseEpFactory"})

    def test_it_offers_one_device(self):
        self.assertEqual([device.ep_name for device in ort.get_ep_devices()].count(NAME), 1)

    def test_bad_options_are_named(self):
        for given, words in (({"threads": "2"}, 'no option "threads"'), ({"num_threads": "2x"}, "must be a number")):
            with self.assertRaisesRegex(Exception, words):
                open_session(dense_graph().model(), given)

    def test_the_manuals_sample_reports_what_is_left(self):
        folder, graph = self.folder(), Graph()
        host_only(graph, dense(graph, graph.input(ROWS)))
        onnx.save(graph.model(), folder / "model.onnx")
        (folder / "build").symlink_to(LIBRARY.parent)
        samples = re.findall("```python\n(.*?)```", (ROOT / "docs/provider.md").read_text(), re.DOTALL)
        command = [sys.executable, "-c", next(sample for sample in samples if "libweft_ort.so" in sample)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        self.assertIn("Weft: claimed 1 of 2 nodes; parts: 1\nWeft: left node 1 (", done.stderr)


class Parts(Case):
    def test_a_whole_graph_follows_its_inputs(self):
        self.check(dense_graph(), [["MatMul", "Tanh"]], feeds=[[floats(rows, 64)] for rows in (1, 0, 50, 3)])

    def test_the_host_runs_the_rest(self):
        graph = Graph()
        first = dense(graph, graph.input(ROWS))
        graph.add("Add", dense(graph, host_only(graph, first), 1), first)
        self.check(graph, [["MatMul"], ["MatMul", "Add"]], ["Binarizer"], [[floats(7, 64)]])

    def test_branches_beside_a_host_node_stay_in_one_part(self):
        graph = Graph()
        x = graph.input(ROWS)
        graph.add("Sub", dense(graph, x), dense(graph, x, 1))
        self.check(
            graph,
            [["MatMul", "MatMul", "Sub"]],
            ["Binarizer"],
            outputs=[graph.nodes[-1].output[0], host_only(graph, x)],
        )

    def test_a_light_part_is_left_unless_it_is_everything(self):
        graph = Graph()
        y = graph.add("Tanh", graph.input(ROWS))
        self.check(graph, [["Tanh"]])
        dense(graph, host_only(graph, y))
        self.check(graph, [["MatMul"]], ["Tanh", "Binarizer"])

    def test_quantised_weights_stay_beside_their_reader(self):
        graph = Graph()
        weights = graph.add("DequantizeLinear", (floats(64, 64) * 127).astype(np.int8), np.float32(0.01))
        graph.add("MatMul", host_only(graph, dense(graph, graph.input(ROWS))), weights)
        self.check(graph, [["MatMul"], ["DequantizeLinear", "MatMul"]], ["Binarizer"], tolerance=0.05)

    def test_the_host_keeps_the_conversions_around_its_node(self):
        graph, scale = Graph(), np.float32(0.25)
        codes = graph.add("QuantizeLinear", dense(graph, graph.input(ROWS)), scale, np.uint8(128))
        y = host_only(graph, graph.add("DequantizeLinear", codes, scale, np.uint8(128)))
        graph.add("QuantizeLinear", y, scale, np.uint8(0))
        self.check(graph, [["MatMul", "QuantizeLinear"]], ["DequantizeLinear", "Binarizer", "QuantizeLinear"])

    def test_types_that_cannot_be_passed_are_left(self):
        for dtype, element in ((np.float64, onnx.TensorProto.DOUBLE), (np.uint32, onnx.TensorProto.UINT32)):
            graph = Graph()
            y = dense(graph, graph.add("Cast", graph.input(np.abs(ROWS * 9).astype(dtype)), to=onnx.TensorProto.FLOAT))
            graph.add("Cast", graph.add("Floor", graph.add("Abs", y)), to=element)
            self.check(graph, [["MatMul", "Abs", "Floor"]], ["Cast", "Cast"])

    def test_a_wrong_declared_shape_is_not_held_against_a_run(self):
        graph = Graph()
        y = host_only(graph, graph.input(ROWS))
        graph.declare(y, [1, 64])
        dense(graph, y)
        self.check(graph, [["MatMul"]], ["Binarizer"])

    def test_shapes_that_depend_on_data(self):
        graph = Graph()
        graph.add("NonZero", graph.add("Greater", dense(graph, graph.input(ROWS)), graph.input(np.float32(0.5))))
        self.check(
            graph, [["MatMul", "Greater", "NonZero"]], feeds=[[ROWS, np.array(x, np.float32)] for x in (99, -99)]
        )

    def test_every_kind_of_attribute(self):
        graph = Graph()
        x = graph.add("LeakyRelu", graph.input(ROWS), alpha=0.3)
        filled = graph.add(
            "ConstantOfShape", graph.add("Shape", x), value=onnx.numpy_helper.from_array(np.float32([2]))
        )
        x = graph.add("Transpose", graph.add("Concat", x, filled, axis=0), perm=[1, 0])
        x = graph.add("Pad", x, np.int64([1, 2, 0, 0]), mode="reflect")
        x = graph.add("Unsqueeze", x, np.int64([1]))
        graph.add(
            "RNN",
            x,
            floats(2, 4, 8),
            floats(2, 4, 4),
            hidden_size=4,
            direction="bidirectional",
            activations=["Relu", "Tanh"],
        )
        self.check(graph, [[node.op_type for node in graph.nodes]])


class Bodies(Case):
    def branch(self, with_host_node):
        graph, then, otherwise = Graph(), Graph("t"), Graph("e")
        x, shared = graph.input(ROWS), graph.constant(floats(64, 64, seed=5))
        y = then.add("MatMul", dense(then, x), shared)
        if with_host_node:
            host_only(then, y)
        otherwise.add("Neg", x)
        chosen = graph.add("If", graph.input(True), then_branch=then.proto(), else_branch=otherwise.proto())
        graph.add("MatMul", chosen, shared)
        return graph

    def test_a_branch_is_taken_with_its_bodies(self):
        self.check(self.branch(False), [["If", "MatMul"]], feeds=[[floats(2, 64), np.array(False)]])

    def test_a_body_with_a_host_node_is_cut(self):
        parts, left = [["MatMul", "MatMul"], ["MatMul"]], ["If", "Binarizer", "Neg"]
        self.check(self.branch(True), parts, left, [[floats(2, 64), np.array(x)] for x in (False, True)])

    def test_a_loop(self):
        graph, body = Graph(), Graph("b")
        body.input(np.int64(0))
        going = body.add("Identity", body.input(True))
        carried = body.add("Tanh", dense(body, body.input(ROWS)))
        proto = body.proto(going, carried, body.add("Neg", carried))
        graph.add("Loop", graph.input(np.int64(3)), np.array(True), graph.input(ROWS), body=proto, results=2)
        self.check(graph, [["Loop"]], feeds=[[np.array(1), floats(2, 64)]])


class Weights(Case):
    def test_an_initialiser_that_is_an_input_can_be_overridden(self):
        graph = Graph()
        weights = graph.input(floats(64, 64), [64, 64])
        graph.initializers.append(onnx.numpy_helper.from_array(floats(64, 64, seed=1), weights))
        x = graph.input(ROWS)
        graph.add("MatMul", x, weights)
        session = self.check(graph, [["MatMul"]])
        assert_same(session.run(None, {x: ROWS}), [ROWS @ floats(64, 64, seed=1)])

    def test_external_data(self):
        graph, path = dense_graph(), self.folder() / "model.onnx"
        wanted = open_session(graph.model()).run(None, graph.feed)
        onnx.save(graph.model(), path, save_as_external_data=True)
        session = open_session(path, {})
        self.assertEqual(assignment(session), ([["MatMul", "Tanh"]], []))
        assert_same(session.run(None, graph.feed), wanted)

    def test_a_cache_never_serves_other_weights(self):
        folder = self.folder()
        for seed in (0, 1, 0):
            graph = Graph()
            dense(graph, graph.input(ROWS), seed)
            session = open_session(graph.model(), {"cache_folder": str(folder)})
            assert_same(session.run(None, graph.feed), [ROWS @ floats(64, 64, seed=seed) / 4])
            self.assertTrue(any(folder.iterdir()))


class Running(Case):
    def test_it_starts_no_thread_and_any_count_gives_the_same_bits(self):
        graph, results = dense_graph(), set()
        for threads, given in ((1, {}), (2, {}), (5, {}), (1, {"num_threads": "3"})):
            session = open_session(graph.model(), given, threads)
            before = set(Path("/proc/self/task").iterdir())
            results.add(session.run(None, feed_of(graph, floats(2000, 64)))[0].tobytes())
            self.assertLessEqual(set(Path("/proc/self/task").iterdir()), before)
            self.assertEqual(assignment(session), ([["MatMul", "Tanh"]], []))
        self.assertEqual(len(results), 1)

    def test_threads_run_one_session_at_once(self):
        graph = Graph()
        dense(graph, host_only(graph, dense(graph, graph.input(ROWS))), 1)
        session = open_session(graph.model(), {}, threads=2)
        self.assertEqual(assignment(session), ([["MatMul"], ["MatMul"]], ["Binarizer"]))
        feeds = [feed_of(graph, floats(500 + 100 * (i % 5), 64)) for i in range(40)]
        wanted = [session.run(None, feed) for feed in feeds]
        with ThreadPoolExecutor(4) as threads:
            for got, expected in zip(threads.map(lambda feed: session.run(None, feed), feeds), wanted, strict=True):
                assert_same(got, expected, 0)

    def test_an_output_may_be_bound_to_the_buffer_of_an_input(self):
        graph = Graph()
        x = graph.input(floats(64, 64))
        y = graph.add("MatMul", graph.add("Transpose", x), x)
        session, buffer = self.check(graph, [["Transpose", "MatMul"]]), ort.OrtValue.ortvalue_from_numpy(floats(64, 64))
        binding = session.io_binding()
        binding.bind_ortvalue_input(x, buffer)
        binding.bind_ortvalue_output(y, buffer)
        session.run_with_iobinding(binding)
        assert_same([buffer.numpy()], [floats(64, 64).T @ floats(64, 64)])

    def test_bad_data_is_an_error_that_leaves_the_session_usable(self):
        graph = Graph()
        graph.add("Gather", ROWS, graph.input(np.int64([2, -1])))
        session = self.check(graph, [["Gather"]])
        with self.assertRaisesRegex(Exception, "Weft: .*(index|indices)"):
            session.run(None, feed_of(graph, np.int64([2, 3])))
        assert_same(session.run(None, graph.feed), [ROWS[[2, -1]]])
