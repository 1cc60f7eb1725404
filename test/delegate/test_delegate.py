import ctypes
import os
import signal
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from ai_edge_litert import interpreter as litert
from engines import DELEGATE, Delegated, Engine, assert_same, run_program
from models import SAME, Model, floats, ints, options

IMAGE = floats(1, 8, 8, 4)
LARGE_IMAGE = floats(2, 256, 256, 4)  # Enough work to share between threads.
CONVOLUTION = options("Conv2D", padding=SAME, strideH=1, strideW=1)


def convolve(model, x, weights=None):
    weights = floats(4, 3, 3, 4) if weights is None else weights
    return model.add("CONV_2D", [x, weights, floats(4)], CONVOLUTION, [model.tensor(shape=IMAGE.shape)])


def host_only(model, x, shape=IMAGE.shape):
    """Two nodes that change nothing, through a type that Weft lacks."""
    bits = model.add("BITCAST", [x], options("Bitcast"), [model.tensor("uint32", shape=shape)])
    return model.add("BITCAST", [bits], options("Bitcast"), [model.like(x, shape)])


HOST_ONLY = ["BITCAST", "BITCAST"]


def convolution_model():
    model = Model()
    convolve(model, model.input(IMAGE))
    return model


class Loading(unittest.TestCase):
    def test_only_the_plugin_symbols_are_exported(self):
        listing = subprocess.run(["nm", "-D", "--defined-only", DELEGATE], capture_output=True, text=True, check=True)
        names = {line.split()[-1] for line in listing.stdout.splitlines()}
        self.assertEqual(names, {"tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"})

    def test_null_arguments(self):
        library = ctypes.CDLL(DELEGATE)
        library.tflite_plugin_create_delegate.restype = ctypes.c_void_p
        self.assertIsNone(library.tflite_plugin_create_delegate(None, None, ctypes.c_size_t(1), None))
        delegate = library.tflite_plugin_create_delegate(None, None, ctypes.c_size_t(0), None)
        self.assertIsNotNone(delegate)
        library.tflite_plugin_destroy_delegate(ctypes.c_void_p(delegate))
        library.tflite_plugin_destroy_delegate(None)

    def test_bad_options_are_named(self):
        for given, words in (
            ({"threads": "2"}, 'no option "threads"'),
            ({"num_threads": "2x"}, 'num_threads must be .* not "2x"'),
            ({"num_threads": "-1"}, "num_threads must be"),
            ({"num_threads": "99999"}, "num_threads must be"),
            ({"report": "loud"}, "report must be true or false"),
            ({"precision": "fp8"}, "precision must be fp32, bf16 or bf16x3"),
            ({"fp16_arithmetic": "2"}, "fp16_arithmetic must be true or false"),
        ):
            with self.assertRaisesRegex(ValueError, words):
                litert.load_delegate(DELEGATE, given)

    def test_silent_unless_asked(self):
        engine = Delegated(convolution_model(), litert.load_delegate(DELEGATE))
        self.assertEqual((engine.parts, [line for line in engine.log if "Weft" in line]), (1, []))

    def test_one_delegate_serves_two_interpreters(self):
        delegate, other = litert.load_delegate(DELEGATE, {"num_threads": "2"}), Model()
        other.add("TANH", [other.input(IMAGE)])
        pairs = [(Delegated(model, delegate), Engine(model)) for model in (convolution_model(), other)]
        for engine, reference in pairs * 2:
            assert_same(engine.run([IMAGE]), reference.run([IMAGE]))

    def test_fp16_arithmetic_is_taken_on_any_processor(self):
        model = convolution_model()
        engine = Delegated(model, litert.load_delegate(DELEGATE, {"fp16_arithmetic": "true"}))
        assert_same(engine.run([IMAGE]), Engine(model).run([IMAGE]), 0.1)


def own_threads():
    return set(Path("/proc/self/task").iterdir())


class Threads(unittest.TestCase):
    def test_counts(self):
        model, results, before = convolution_model(), [], own_threads()
        engine = Delegated(model, litert.load_delegate(DELEGATE, {"num_threads": "0"}))
        most = 1 + len(own_threads() - before)
        self.assertLessEqual(most, len(os.sched_getaffinity(0)))
        for given, of_interpreter, wanted in (
            ({}, None, 1),
            ({}, 3, 3),
            ({"num_threads": "2", "yield_threadpool": "1"}, 3, 2),
        ):
            before = own_threads()
            engine = Delegated(model, litert.load_delegate(DELEGATE, given), num_threads=of_interpreter)
            self.assertEqual(len(own_threads() - before), min(wanted, most) - 1)
            results.append(engine.run([LARGE_IMAGE])[0].tobytes())
        self.assertEqual(len(set(results)), 1)

    def test_zero_means_no_more_than_may_run(self):
        allowed, before = os.sched_getaffinity(0), own_threads()
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        os.sched_setaffinity(0, {min(allowed)})
        engine = Delegated(convolution_model(), litert.load_delegate(DELEGATE, {"num_threads": "0"}), num_threads=4)
        self.assertEqual((engine.parts, own_threads() - before), (1, set()))

    def test_interpreters_that_share_a_delegate_run_at_once(self):
        model, delegate = Model(), litert.load_delegate(DELEGATE, {"num_threads": "2"})
        convolve(model, convolve(model, model.input(IMAGE)))
        engines = [Delegated(model, delegate) for _ in range(3)]
        wanted = Engine(model).run([LARGE_IMAGE])
        with ThreadPoolExecutor(len(engines)) as threads:
            for results in threads.map(lambda engine: [engine.run([LARGE_IMAGE]) for _ in range(5)], engines):
                for got in results:
                    assert_same(got, wanted, 1e-3)

    def test_a_forked_child_goes_on_without_the_parents_threads(self):
        model, delegate = convolution_model(), litert.load_delegate(DELEGATE, {"num_threads": "2"})
        engine = Delegated(model, delegate)
        wanted = engine.run([LARGE_IMAGE])
        child = os.fork()
        if child == 0:
            signal.alarm(600)  # Only so that a hang ends.
            try:
                assert_same(engine.run([LARGE_IMAGE]), wanted, 0)
                assert_same(Delegated(model, delegate).run([LARGE_IMAGE]), wanted, 0)
                del engine, delegate
                os._exit(0)
            finally:
                os._exit(1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)
        assert_same(engine.run([LARGE_IMAGE]), wanted, 0)


class Partitions(unittest.TestCase):
    def check(self, model, claimed, parts, left, *resized):
        engine, reference = Delegated(model), Engine(model)
        self.assertEqual((engine.claimed, engine.parts, [name for name, _ in engine.left]), (claimed, parts, left))
        for values in [model.values, *resized]:
            assert_same(engine.run(values), reference.run(values), 1e-4)
        return [reason for _, reason in engine.left]

    def test_the_host_runs_the_rest(self):
        model = Model()
        convolve(model, host_only(model, convolve(model, model.input(IMAGE))))
        reasons = self.check(model, 2, 2, HOST_ONLY, [floats(3, 5, 9, 4)], [IMAGE])
        self.assertIn("UINT32", reasons[0])

    def test_an_unsupported_type_is_named(self):
        model = Model()
        model.add("CAST", [model.input(floats(5))], outputs=[model.tensor("float64")])
        self.assertIn("FLOAT64", self.check(model, 0, 0, ["CAST"])[0])

    def test_folded_weights_reach_every_part(self):
        model = Model()
        weights = model.add("DEQUANTIZE", [np.float16(floats(4, 3, 3, 4))], outputs=[model.tensor(shape=(4, 3, 3, 4))])
        convolve(model, host_only(model, convolve(model, model.input(IMAGE), weights)), weights)
        self.check(model, 3, 2, HOST_ONLY)

    def test_the_host_keeps_the_constants_that_it_needs(self):
        for read_by_host in (False, True):
            model = Model()
            stored = np.float16(floats(4, 3, 3, 4))
            weights = model.add("DEQUANTIZE", [stored], outputs=[model.tensor(shape=stored.shape)])
            y = convolve(model, model.input(IMAGE), weights)
            model.graph.outputs = [y, host_only(model, weights, stored.shape) if read_by_host else weights]
            self.check(model, 2 - read_by_host, 1, ["DEQUANTIZE", *HOST_ONLY] * read_by_host)

    def test_a_shape_may_come_from_another_part(self):
        model = Model()
        x = model.input(IMAGE)
        shape = model.add("SHAPE", [x], options("Shape", outType=2), [model.tensor("int32", shape=(4,))])
        y = model.add("RESHAPE", [host_only(model, convolve(model, x)), shape], outputs=[model.like(x, IMAGE.shape)])
        convolve(model, y)
        self.check(model, 4, 2, HOST_ONLY, [floats(2, 3, 5, 4)])

    def test_shapes_that_depend_on_data(self):
        model = Model()
        found = model.add("WHERE", [model.input(floats(4, 5) > 0)], outputs=[model.tensor("int64", shape=(1, 2))])
        model.add("SQUARE", [model.add("CAST", [found], outputs=[model.tensor()])])
        masks = [[floats(4, 5) > limit] for limit in (1, 9, 9, -1, 9)]
        self.check(model, 3, 1, [], *masks)
        model.graph.outputs = [model.add("NEG", [host_only(model, model.graph.outputs[0], (1, 2))])]
        self.check(model, 4, 2, HOST_ONLY, *masks)


class Resizing(unittest.TestCase):
    def test_a_new_rank_is_mapped_anew(self):
        model = Model()
        model.add("MEAN", [model.input(floats(3, 4)), ints(-1)], options("Reducer"))
        engine, reference = Delegated(model), Engine(model)
        for x in (floats(3, 4), floats(2, 3, 4), floats(5)):
            assert_same(engine.run([x]), reference.run([x]))

    def test_a_reshape_to_batch_1_takes_batches(self):
        model = Model()
        model.add("RESHAPE", [convolve(model, model.input(IMAGE)), ints(1, 64, 4)])
        batch, reference = floats(3, 8, 8, 4), Engine(model)
        wanted = [np.concatenate([reference.run([image[None]])[0] for image in batch])]
        assert_same(Delegated(model).run([batch]), wanted)
        assert_same(run_program(model, [batch]), wanted)
        with self.assertRaisesRegex(RuntimeError, "do not fit"):
            run_program(model, [floats(1, 16, 8, 4)])

    def test_a_bad_shape_is_an_error_that_can_be_mended(self):
        model = convolution_model()
        engine = Delegated(model)
        engine.run([IMAGE])
        with self.assertRaisesRegex(RuntimeError, "Weft: .*CONV_2D.* cannot run"):
            engine.run([floats(1, 8, 8, 5)])
        assert_same(engine.run([IMAGE]), Engine(model).run([IMAGE]))

    def test_bad_data_is_an_error(self):
        model = Model()
        model.add("GATHER", [floats(4, 3), model.input(ints(1, 4))], options("Gather"))
        with self.assertRaisesRegex(RuntimeError, "Weft: .*gather"):
            Delegated(model).run(model.values)
