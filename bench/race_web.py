#!/usr/bin/env python3
"""Time the npm package in Node against the native sse41 kernels, on one thread, in interleaved rounds.

    race_web.py --weft build/weft --package build-web/package [--floor 0.75] MODEL ...

A ratio is the native time over the package's, for each of its two instruction sets. It exits 1 if one is under --floor.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from model_files import add_folder_option

WEB_LEVELS = ["simd128", "relaxed"]


def milliseconds(program: list[str], model: Path, isa: str, seconds: float) -> float:
    command = [*program, "bench", str(model), "--threads", "1", "--seconds", str(seconds), "--json"]
    report = json.loads(subprocess.check_output(command, env=os.environ | {"WEFT_ISA": isa}))
    if report["isa"] != isa:
        sys.exit(f"{program[0]} ran at {report['isa']}, not at {isa}")
    return float(report["median_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+")
    add_folder_option(parser)
    parser.add_argument("--weft", required=True, help="the weft program")
    parser.add_argument("--package", required=True, help="the folder that scripts/build-web makes")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.4, help="length of one slot")
    parser.add_argument("--floor", type=float, default=0)
    args = parser.parse_args()
    in_node = ["node", str(Path(__file__).with_name("web_program.js")), args.package]

    ratios: dict[str, list[float]] = {level: [] for level in WEB_LEVELS}
    for name in args.models:
        model = args.folder.locate(name, ".tflite") or parser.error(f"no model {name} in {args.folder.path}")
        rounds: dict[str, list[float]] = {level: [] for level in WEB_LEVELS}
        for _ in range(args.rounds):
            native = milliseconds([args.weft], model, "sse41", args.seconds)
            for level in WEB_LEVELS:
                rounds[level].append(native / milliseconds(in_node, model, level, args.seconds))
        for level in WEB_LEVELS:
            ratios[level].append(statistics.median(rounds[level]))
        print(f"{name:28}", *(f"{level} {ratios[level][-1]:.2f}" for level in WEB_LEVELS), flush=True)
    print(
        f"{'geometric mean':28}", *(f"{level} {statistics.geometric_mean(ratios[level]):.2f}" for level in WEB_LEVELS)
    )
    sys.exit(min(min(each) for each in ratios.values()) < args.floor)


if __name__ == "__main__":
    main()
