#!/usr/bin/env python3
"""Run models through Weft and compare with recorded outputs.

    check_models.py --weft build/weft float quantized speed
    check_models.py --weft "qemu-aarch64 -L /usr/aarch64-linux-gnu build-aarch64/weft" float
    check_models.py --delegate build/libweft_litert.so float partial

Each argument is a group or a name in the models folder, or a path to either. Beside NAME.tflite, NAME.case.npz holds
input_N, output_N, and for each output one of `zero_points` and one of `limits`; with `leading`, only that many entries
of the second axis count. An output's error is its L2 distance from the recorded one over the recorded one's size, or
for an int64 class map the share of elements that differ. The delegate must take the whole of a model, unless that is in
the group `partial`.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_files import ModelFolder, add_folder_option
from peers import litert_interpreter

SUFFIX = ".case.npz"
Arrays = list[NDArray[Any]]


def find_cases(word: str, models: ModelFolder) -> list[Path]:
    for folder in (Path(word), models.path / word):
        if cases := sorted(folder.glob("*" + SUFFIX)):
            return cases
    if word.endswith(".tflite"):
        return [Path(word).with_suffix(SUFFIX)]
    return sorted(models.path.glob(f"*/{word}{SUFFIX}"))


def run_program(
    program: str, model: Path, inputs: Arrays, threads: int, isa: str | None = None, fp16: bool = False
) -> Arrays:
    with tempfile.TemporaryDirectory() as folder:
        command = [*shlex.split(program), "run", str(model), "--threads", str(threads), "--output-dir", folder]
        command += ["--fp16"] * fp16
        for index, array in enumerate(inputs):
            np.save(f"{folder}/input_{index}.npy", array)
            command += ["--input", f"{folder}/input_{index}.npy"]
        environment = os.environ | ({"WEFT_ISA": isa} if isa else {})
        done = subprocess.run(command, capture_output=True, text=True, timeout=1800, env=environment, check=False)
        if done.returncode:
            raise RuntimeError(f"exit {done.returncode}: {done.stderr.strip()[-200:]}")
        count = len(list(Path(folder).glob("output_*.npy")))
        return [np.load(f"{folder}/output_{index}.npy") for index in range(count)]


def run_delegate(delegate: str, model: Path, inputs: Arrays, threads: int) -> Arrays:
    engine = litert_interpreter(model, threads, delegate)
    outputs = [port["index"] for port in engine.get_output_details()]
    parts = [set(op["outputs"]) for op in engine._get_ops_details() if op["op_name"] == "DELEGATE"]
    if model.parent.name != "partial" and (len(parts) != 1 or not parts[0] >= set(outputs)):
        raise RuntimeError(f"the delegate did not take the whole model ({len(parts)} parts)")
    for port, array in zip(engine.get_input_details(), inputs, strict=True):
        engine.set_tensor(port["index"], array)
    engine.invoke()
    return [engine.get_tensor(index) for index in outputs]


def require_same_bits(args: argparse.Namespace, model: Path, inputs: Arrays, outputs: Arrays) -> None:
    integer_ports = inputs[0].dtype.kind != "f" and outputs[0].dtype.kind != "f"
    static_int8 = model.stem.endswith("int8") and "dynamic" not in model.stem and integer_ports
    others: list[tuple[str, str, int, str | None]] = []
    if args.same_bits:
        others += [(f"on {threads} threads", args.weft, threads, None) for threads in (1, 5)]
        others += [("on the scalar kernels", args.weft, args.threads, "scalar")] * static_int8
    if args.same_bits_as and static_int8:
        others.append((f"from {args.same_bits_as}", args.same_bits_as, args.threads, None))
    for where, program, threads, isa in others:
        again = run_program(program, model, inputs, threads, isa, args.fp16)
        if [array.tobytes() for array in again] != [array.tobytes() for array in outputs]:
            raise RuntimeError(f"other bits {where}")


def error(got: NDArray[Any], wanted: NDArray[Any], zero_point: int, leading: int) -> float:
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        raise RuntimeError(f"got {got.dtype}{list(got.shape)}, wanted {wanted.dtype}{list(wanted.shape)}")
    if leading and wanted.ndim > 1:
        got, wanted = got[:, :leading], wanted[:, :leading]
    if wanted.dtype == np.int64:
        return float((got != wanted).mean())
    wanted = wanted.astype(float)
    return float(np.linalg.norm(got - wanted)) / max(float(np.linalg.norm(wanted - zero_point)), 1e-9)


def check(args: argparse.Namespace, path: Path) -> tuple[bool, str]:
    case, model = np.load(path), path.with_name(path.name.removesuffix(SUFFIX) + ".tflite")
    inputs = [case[f"input_{index}"] for index in range(sum(key.startswith("input_") for key in case))]
    model = model if model.exists() else args.folder.locate(model.name, ".tflite") or model
    if args.delegate:
        outputs = run_delegate(args.delegate, model, inputs, args.threads)
    else:
        outputs = run_program(args.weft, model, inputs, args.threads, fp16=args.fp16)
    if len(outputs) != len(case["limits"]):
        raise RuntimeError(f"{len(outputs)} outputs, wanted {len(case['limits'])}")
    require_same_bits(args, model, inputs, outputs)
    leading = int(case.get("leading", 0))
    limits = np.maximum(case["limits"], float(dict(args.limit).get(model.stem, 0)))
    pairs = [
        (error(got, case[f"output_{index}"], case["zero_points"][index], leading), limits[index])
        for index, got in enumerate(outputs)
    ]
    detail = "  ".join(f"{found:.1e} (limit {limit:.1e})" for found, limit in pairs)
    return all(found <= limit for found, limit in pairs), detail


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    add_folder_option(parser)
    entry = parser.add_mutually_exclusive_group(required=True)
    entry.add_argument("--weft", help="the weft program, with any launcher before it")
    entry.add_argument("--delegate", help="the LiteRT delegate library")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--same-bits",
        action="store_true",
        help="with --weft: equal bits on other thread counts and, for static int8, on the portable kernels",
    )
    parser.add_argument("--same-bits-as", metavar="PROGRAM", help="for static int8, equal bits from this other build")
    parser.add_argument("--fp16", action="store_true", help="with --weft: allow fp16 arithmetic")
    parser.add_argument(
        "--limit", nargs=2, action="append", default=[], metavar=("MODEL", "ERROR"), help="raise one model's limits"
    )
    args = parser.parse_args()
    if (args.same_bits or args.fp16) and not args.weft:
        parser.error("--same-bits and --fp16 need --weft")
    verdicts = []
    for word in args.models:
        for path in find_cases(word, args.folder) or parser.error(f"no model {word} in {args.folder.path}"):
            try:
                passed, detail = check(args, path)
            except (RuntimeError, ValueError, OSError, subprocess.TimeoutExpired) as problem:
                passed, detail = False, str(problem)
            verdicts.append(passed)
            print("ok  " if passed else "FAIL", f"{path.name.removesuffix(SUFFIX):36}", detail, flush=True)
    print(f"{sum(verdicts)} passed, {len(verdicts) - sum(verdicts)} failed")
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
