#!/usr/bin/env python3
"""Race Weft's Python package and LiteRT on language models from Google's converter: race_tflite_llm.py MODEL...

A round reads one prompt and then takes 64 single steps. Engines take turns, and each one's best round counts. Weft
then starts in a process of its own, without and with a cache of weights, for its memory and its first token.
"""

import argparse
import importlib
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import weft_inference as weft

Arrays = dict[str, NDArray[Any]]
Run = Callable[[str, Arrays], object]  # (signature, the inputs that are no caches)
STEPS = 64


def is_cache(name: str) -> bool:
    return "kv_cache" in name


def shape_of(port: weft.Port) -> list[int]:
    return [size if isinstance(size, int) else 1 for size in port.shape or ()]


def text(model: weft.Model, signature: str, past: int) -> Arrays:
    shapes = {port.name: shape_of(port) for port in model.signatures[signature].inputs}
    positions = past + np.arange(shapes["input_pos"][0], dtype=np.int32)
    inputs: dict[str, NDArray[Any]] = {"tokens": (300 + positions)[None], "input_pos": positions}
    if "mask" in shapes:
        seen = np.arange(shapes["mask"][-1]) <= positions[:, None]
        inputs["mask"] = np.where(seen, 0, -np.inf).astype(np.float32)[None, None]
    return inputs


def empty_caches(model: weft.Model) -> Arrays:
    ports = model.signatures["decode"].inputs
    return {port.name: np.zeros(shape_of(port), port.dtype) for port in ports if is_cache(port.name)}


def weft_runner(model: weft.Model) -> Run:
    caches = empty_caches(model)
    return lambda signature, inputs: model.run(inputs | caches, signature=signature, into=caches)


def litert_runner(path: Path, threads: int) -> Run:
    """The caches stay in the interpreter's own tensors, so that no copy from Python counts against it."""
    interpreter = importlib.import_module("ai_edge_litert.interpreter").Interpreter(str(path), num_threads=threads)
    runners = {name: interpreter.get_signature_runner(name) for name in interpreter.get_signature_list()}
    ports = {name: runner.get_input_details() for name, runner in runners.items()}
    for name, runner in runners.items():
        runner(**{key: np.zeros(port["shape"], port["dtype"]) for key, port in ports[name].items()})

    def run(signature: str, inputs: Arrays) -> None:
        subgraph = runners[signature]._subgraph_index
        for name, array in inputs.items():
            interpreter._interpreter.SetTensor(ports[signature][name]["index"], array, subgraph)
        interpreter._interpreter.Invoke(subgraph)

    return run


def prefill_of(model: weft.Model) -> str:
    return next(name for name in model.signatures if name.startswith("prefill"))


def one_round(run: Run, model: weft.Model) -> tuple[float, float]:
    prompt = text(model, prefill_of(model), 0)
    length = len(prompt["input_pos"])
    steps = [text(model, "decode", length + step) for step in range(STEPS)]
    start = time.perf_counter()
    run(prefill_of(model), prompt)
    middle = time.perf_counter()
    for inputs in steps:
        run("decode", inputs)
    return length / (middle - start), STEPS / (time.perf_counter() - middle)


def start_alone(path: Path, cache: str | None) -> tuple[float, float, float]:
    """Returns the seconds until a first token, the peak of the whole process in MB, and the caches' MB."""
    start = time.perf_counter()
    model = weft.Model(path, cache=cache)
    run = weft_runner(model)
    run("decode", text(model, "decode", 0))
    first_token = time.perf_counter() - start
    one_round(run, model)
    peak_kilobytes = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return first_token, peak_kilobytes * 1024 / 1e6, sum(array.nbytes for array in empty_caches(model).values()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path, metavar="MODEL")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--need-decode", type=float, default=0, help="exit 1 unless every row reaches this ratio")
    args = parser.parse_args()
    ratios = []
    for path in args.models:
        for threads in args.threads:
            model = weft.Model(path, threads=threads)
            runs = {"weft": weft_runner(model), "litert": litert_runner(path, threads)}
            best = {name: np.zeros(2) for name in runs}
            for _ in range(args.rounds):
                for name, run in runs.items():
                    best[name] = np.maximum(best[name], one_round(run, model))
                    time.sleep(0.1)  # Lets this engine's threads stop spinning.
            ratios.append(best["weft"][1] / best["litert"][1])
            rates = [f"{name} prompt {prompt:5.0f}/s decode {decode:5.1f}/s" for name, (prompt, decode) in best.items()]
            print(f"{path.stem} {threads}t ", *rates, f"decode x {ratios[-1]:.2f}", sep="  ", flush=True)
        with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1, None, (), 1) as pool:
            for label, cache in [("no cache", None), ("writing the cache", folder), *[("from the cache", folder)] * 2]:
                seconds, peak, caches = pool.apply(start_alone, (path, cache))
                sizes = f"peak {peak:.0f} MB for a file of {path.stat().st_size / 1e6:.0f} and caches of {caches:.0f}"
                print(f"{path.stem}  {label}: first token after {seconds:.2f} s, {sizes}", flush=True)
    sys.exit(bool(min(ratios) < args.need_decode))


if __name__ == "__main__":
    main()
