#!/usr/bin/env python3
"""Run models through Weft and compare with recorded outputs.

    check_models.py --weft build/weft float quantized speed
    check_models.py --weft "qemu-aarch64 -L /usr/aarch64-linux-gnu build-aarch64/weft" float
    check_models.py --delegate build/libweft_litert.so float partial
    check_models.py --package converted published

Each argument is a group or a name in the models folder, or a path to either. Beside NAME.tflite, NAME.case.npz holds:

    input_N, output_N       One run. With `steps`, later runs of the same loaded model have the prefix stepK_.
    zero_points, limits     One for each output, or one for all.
    signature               If there is one, names_in and names_out name the inputs and outputs.
    leading                 Only that many entries of the second axis count.
    pooled                  The error is taken over all steps together.

An output's error is its L2 distance from the recorded one over the recorded one's size, or for int64 the share of
elements that differ. The program runs the first step alone. The delegate must take the whole of a model, unless that
is in the group `partial` or --allow-parts is given.
"""

import argparse
import importlib
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_files import ModelFolder, add_folder_option
from peers import litert_interpreter

SUFFIX = ".case.npz"
Arrays = list[NDArray[Any]]


@dataclass
class Step:
    inputs: Arrays
    outputs: Arrays
    limits: NDArray[Any]
    signature: str
    names_in: list[str]
    names_out: list[str]

    def named_inputs(self) -> dict[str, NDArray[Any]]:
        return dict(zip(self.names_in, self.inputs, strict=True))


def read_steps(case: dict[str, NDArray[Any]]) -> list[Step]:
    def arrays(prefix: str) -> Arrays:
        return [case[f"{prefix}{index}"] for index in range(sum(key.startswith(prefix) for key in case))]

    def step(prefix: str) -> Step:
        names_in, names_out = (list(map(str, case.get(prefix + key, []))) for key in ("names_in", "names_out"))
        limits, signature = case.get(f"{prefix}limits", case["limits"]), str(case.get(f"{prefix}signature", ""))
        return Step(arrays(f"{prefix}input_"), arrays(f"{prefix}output_"), limits, signature, names_in, names_out)

    return [step(f"step{number}_" if number else "") for number in range(int(case.get("steps", 1)))]


def find_cases(word: str, models: ModelFolder) -> list[Path]:
    for folder in (Path(word), models.path / word):
        if cases := sorted(folder.glob("*" + SUFFIX)):
            return cases
    if word.endswith(".tflite"):
        return [Path(word).with_suffix(SUFFIX)]
    return sorted(models.path.glob(f"*/{word}{SUFFIX}"))


def run_program(
    program: str, model: Path, step: Step, threads: int, isa: str | None = None, options: Sequence[str] = ()
) -> Arrays:
    with tempfile.TemporaryDirectory() as folder:
        command = [*shlex.split(program), "run", str(model), "--threads", str(threads), "--output-dir", folder]
        command += options
        command += ["--signature", step.signature] * bool(step.signature)
        for index, array in enumerate(step.inputs):
            name = f"{step.names_in[index]}=" if step.signature else ""
            np.save(f"{folder}/input_{index}.npy", array)
            command += ["--input", f"{name}{folder}/input_{index}.npy"]
        environment = os.environ | ({"WEFT_ISA": isa} if isa else {})
        done = subprocess.run(command, capture_output=True, text=True, timeout=1800, env=environment, check=False)
        if done.returncode:
            raise RuntimeError(f"exit {done.returncode}: {done.stderr.strip()[-200:]}")
        count = len(list(Path(folder).glob("output_*.npy")))
        return [np.load(f"{folder}/output_{index}.npy") for index in range(count)]


def run_delegate(args: argparse.Namespace, model: Path, steps: list[Step]) -> list[Arrays]:
    engine, results = litert_interpreter(model, args.threads, args.delegate, allocate=False), []
    for step in steps:
        if step.signature:
            named = engine.get_signature_runner(step.signature)(**step.named_inputs())
            results.append([np.array(named[name]) for name in step.names_out])
            continue
        pairs = list(zip(engine.get_input_details(), step.inputs, strict=True))
        resized = [(port, array) for port, array in pairs if tuple(port["shape"]) != array.shape]
        for port, array in resized:
            engine.resize_tensor_input(port["index"], array.shape)
        if resized or not results:  # Allocating again would reset a recurrent model's state.
            engine.allocate_tensors()
        for port, array in pairs:
            engine.set_tensor(port["index"], array)
        engine.invoke()
        results.append([engine.get_tensor(port["index"]) for port in engine.get_output_details()])
    parts = [set(op["outputs"]) for op in engine._get_ops_details() if op["op_name"] == "DELEGATE"]
    whole = len(parts) == 1 and parts[0] >= {port["index"] for port in engine.get_output_details()}
    if not whole and not args.allow_parts and model.parent.name != "partial":
        raise RuntimeError(f"the delegate did not take the whole model ({len(parts)} parts)")
    return results


def run_package(args: argparse.Namespace, model: Path, steps: list[Step]) -> list[Arrays]:
    loaded, results = importlib.import_module("weft_inference").Model(model, threads=args.threads), []
    for step in steps:
        named = loaded.run(step.named_inputs() if step.signature else step.inputs, signature=step.signature or None)
        results.append([named[name] for name in (step.names_out if step.signature else named)])
    return results


def require_same_bits(args: argparse.Namespace, model: Path, step: Step, outputs: Arrays) -> None:
    integer_ports = step.inputs[0].dtype.kind != "f" and outputs[0].dtype.kind != "f"
    static_int8 = model.stem.endswith("int8") and "dynamic" not in model.stem and integer_ports
    others: list[tuple[str, str, int, str | None]] = []
    if args.same_bits:
        others += [(f"on {threads} threads", args.weft, threads, None) for threads in (1, 5)]
        others += [("on the scalar kernels", args.weft, args.threads, "scalar")] * static_int8
    if args.same_bits_as and static_int8:
        others.append((f"from {args.same_bits_as}", args.same_bits_as, args.threads, None))
    for where, program, threads, isa in others:
        again = run_program(program, model, step, threads, isa, args.options)
        if [array.tobytes() for array in again] != [array.tobytes() for array in outputs]:
            raise RuntimeError(f"other bits {where}")


def error(got: NDArray[Any], wanted: NDArray[Any], zero_point: int, leading: int) -> float:
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        raise RuntimeError(f"got {got.dtype}{list(got.shape)}, wanted {wanted.dtype}{list(wanted.shape)}")
    if leading and wanted.ndim > 1:
        got, wanted = got[:, :leading], wanted[:, :leading]
    if wanted.dtype == np.int64:
        return float((got != wanted).sum() / max(wanted.size, 1))
    got, wanted = (array.astype(np.result_type(array, float)) for array in (got, wanted))
    finite = np.isfinite(wanted)
    if not np.array_equal(got[~finite], wanted[~finite], equal_nan=True) or not np.isfinite(got[finite]).all():
        raise RuntimeError("NaN or infinity in other places than recorded")
    distance, size = np.linalg.norm(got[finite] - wanted[finite]), np.linalg.norm(wanted[finite] - zero_point)
    return float(distance) / max(float(size), 1e-9)


def stacked(runs: list[Arrays]) -> Arrays:
    return [np.stack(turns) for turns in zip(*runs, strict=True)]


def check(args: argparse.Namespace, path: Path) -> tuple[bool, str]:
    case, model = dict(np.load(path)), path.with_name(path.name.removesuffix(SUFFIX) + ".tflite")
    model = model if model.exists() else args.folder.locate(model.name, ".tflite") or model
    steps = read_steps(case)
    if args.weft:
        results = [run_program(args.weft, model, steps[0], args.threads, options=args.options)]
        require_same_bits(args, model, steps[0], results[0])
        if "pooled" in case:
            return True, "it ran; only all steps together can be compared"
    else:
        results = (run_delegate if args.delegate else run_package)(args, model, steps)
    if "pooled" in case:
        results, steps[0].outputs = [stacked(results)], stacked([step.outputs for step in steps])

    leading, least_limit, pairs = int(case.get("leading", 0)), float(dict(args.limit).get(model.stem, 0)), []
    for outputs, step in zip(results, steps, strict=False):
        if len(outputs) != len(step.outputs):
            raise RuntimeError(f"{len(outputs)} outputs, wanted {len(step.outputs)}")
        limits, zero_points = (np.resize(values, len(outputs)) for values in (step.limits, case["zero_points"]))
        for got, wanted, zero_point, limit in zip(outputs, step.outputs, zero_points, limits, strict=True):
            pairs.append((error(got, wanted, zero_point, leading), max(limit, least_limit)))
    found, limit = max(pairs, key=lambda pair: pair[0] / max(pair[1], 1e-30))
    return found <= limit, f"{found:.1e} (limit {limit:.1e})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    add_folder_option(parser)
    entry = parser.add_mutually_exclusive_group(required=True)
    entry.add_argument("--weft", help="the weft program, with any launcher before it")
    entry.add_argument("--delegate", help="the LiteRT delegate library")
    entry.add_argument("--package", action="store_true", help="the Python package")
    parser.add_argument("--allow-parts", action="store_true", help="with --delegate: it may leave nodes to LiteRT")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--same-bits",
        action="store_true",
        help="with --weft: equal bits on other thread counts and, for static int8, on the portable kernels",
    )
    parser.add_argument("--same-bits-as", metavar="PROGRAM", help="for static int8, equal bits from this other build")
    parser.add_argument("--fp16", action="store_true", help="with --weft: allow fp16 arithmetic")
    parser.add_argument("--precision", default="", help="with --weft: its option of that name")
    parser.add_argument(
        "--limit", nargs=2, action="append", default=[], metavar=("MODEL", "ERROR"), help="raise one model's limits"
    )
    args = parser.parse_args()
    args.options = ["--fp16"] * args.fp16 + ["--precision", args.precision] * bool(args.precision)
    if (args.same_bits or args.options) and not args.weft:
        parser.error("--same-bits, --fp16 and --precision need --weft")
    verdicts = []
    for word in args.models:
        for path in find_cases(word, args.folder) or parser.error(f"no model {word} in {args.folder.path}"):
            try:
                passed, detail = check(args, path)
            except (RuntimeError, TypeError, ValueError, OSError, subprocess.TimeoutExpired) as problem:
                passed, detail = False, str(problem)
            verdicts.append(passed)
            print("ok  " if passed else "FAIL", f"{path.name.removesuffix(SUFFIX):36}", detail, flush=True)
    print(f"{sum(verdicts)} passed, {len(verdicts) - sum(verdicts)} failed")
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
