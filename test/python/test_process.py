"""Threads, signals and forks."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import files
import weft_inference as weft

# On `endless`, the large matrix takes half an hour and the small one a moment.
SMALL, LARGE = np.eye(4, dtype=np.float32), np.eye(4000, dtype=np.float32)


@pytest.fixture
def endless():
    model = weft.Model(files.repeated_product(4000), threads=2)
    model.run(SMALL)
    signal.alarm(300)  # Ends the tests if a run ignores its interruption.
    yield model
    signal.alarm(0)


def interrupt_after(seconds):
    """The timer's thread can only run if the GIL is released."""
    threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT]).start()


@pytest.fixture
def set_handler():
    earlier = signal.getsignal(signal.SIGINT)
    yield lambda handler: signal.signal(signal.SIGINT, handler)
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("into", [None, {"y": np.empty_like(LARGE)}])
def test_ctrl_c_ends_a_run_and_the_model_still_works(endless, set_handler, into):
    set_handler(signal.default_int_handler)
    interrupt_after(0.5)
    with pytest.raises(KeyboardInterrupt):
        endless.run(LARGE, into=into)
    assert_array_equal(endless.run(SMALL)["y"], SMALL)


def test_a_run_goes_on_if_the_programs_own_handler_returns(endless, set_handler):
    calls = []

    def exit_the_second_time(*_):
        calls.append(True)
        if len(calls) == 2:
            sys.exit()
        interrupt_after(0.5)

    set_handler(exit_the_second_time)
    interrupt_after(0.5)
    with pytest.raises(SystemExit):
        endless.run(LARGE)
    assert len(calls) == 2


def test_threads_share_a_model():
    model = weft.Model(files.sum_and_difference(), threads=2)

    def work(number):
        for turn in range(200):
            a = np.full((1 + turn % 2, 3), number + turn, np.float32)
            assert_array_equal(model.run([a, a])["total"], 2 * a)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_can_run_a_model_that_was_busy_at_the_fork():
    model, x = weft.Model(files.repeated_product(4), threads=2), np.eye(200, dtype=np.float32)
    stop = threading.Event()

    def keep_busy():
        while not stop.is_set():
            model.run(x)

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        try:
            for _ in range(5):
                time.sleep(0.01)
                if (child := os.fork()) == 0:
                    try:
                        signal.alarm(60)
                        os._exit(not np.array_equal(model.run(x)["y"], x))
                    finally:
                        os._exit(2)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            stop.set()
        busy.result()


def test_python_exits_cleanly_while_a_daemon_thread_runs(tmp_path):
    (path := tmp_path / "model.tflite").write_bytes(files.dense())
    script = """
import sys, threading, time, numpy, weft_inference
def work(model=weft_inference.Model(sys.argv[1]), x=numpy.zeros((9, 3), "f")):
    while True:
        model.run(x)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
