#!/usr/bin/env python3
"""Time Weft and its peers on the same models, in turn, and print speed ratios.

    race.py --weft build/weft [--threads 1 2] [--peers litert openvino onnxruntime] [MODEL ...]

MODEL is a path, or a group or a name in the models folder; the default is `speed`. Each engine has its own process and
only one runs at a time. A round gives each engine one short slot and keeps its median. "x PEER" is the median over
rounds of peer time / Weft time, so above 1 Weft is faster, and "x best" is the smallest of those. Peers that are not
installed are named and left out, which fails --need. ONNX Runtime runs the .onnx twin, where there is one.
"""

import argparse
import json
import math
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from model_files import add_folder_option, model_name
from peers import PEERS, Invoke

# Under 50 microseconds a run: Python's call overhead would count against the peers.
TOO_SMALL = {"text_sentiment_fp32", "autoencoder_toycar_int8", "dtln_stage1_dynamic_range"}


@dataclass
class Row:
    model: str
    threads: int
    times: dict[str, list[float]]  # Each engine's median in every round, in milliseconds.

    def ratios(self) -> dict[str, float]:
        ratios = {
            name: statistics.median(peer / weft for peer, weft in zip(rounds, self.times["weft"], strict=True))
            for name, rounds in self.times.items()
            if name != "weft" and "weft" in self.times
        }
        return ratios | {"best": min(ratios.values())} if ratios else {}

    def __str__(self) -> str:
        times = [f"{name} {statistics.median(rounds):8.3f} ms" for name, rounds in self.times.items()]
        ratios = [f"x {name} {ratio:.2f}" for name, ratio in self.ratios().items()]
        return "  ".join([f"{self.model:34} {self.threads}t", *times, *ratios])


def median_ms(invoke: Invoke, seconds: float) -> float:
    invoke()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        invoke()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def serve(pipe: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    while True:
        request = pipe.recv()
        try:
            if isinstance(request, tuple):
                invoke = request[0](*request[1:])
                pipe.send(None)
            else:
                pipe.send(median_ms(invoke, request))
        except Exception as error:
            pipe.send(f"{type(error).__name__}: {error}".splitlines()[0])


class Worker:
    """One engine's process: send it (loader, arguments...) or a slot's length. A reply that is a string is an error."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self.pipe, far_end = multiprocessing.Pipe()
        multiprocessing.Process(target=serve, args=(far_end,), daemon=True).start()
        far_end.close()

    def ask(self, request: object) -> Any:
        try:
            self.pipe.send(request)
            return self.pipe.recv()
        except (EOFError, BrokenPipeError):
            self.start()
            return "its process died"


def weft_ms(program: str, path: Path, threads: int, seconds: float, precision: str | None) -> float | str:
    command = [program, "bench", str(path), "--threads", str(threads), "--seconds", str(seconds), "--json"]
    command += ["--precision", precision] if precision else []
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    if done.returncode:
        return done.stderr.strip()[-200:] or "failed"
    return float(json.loads(done.stdout)["median_ms"])


def race_model(model: str, threads: int, workers: dict[str, Worker], args: argparse.Namespace) -> Row:
    runners: dict[str, Callable[[float], float | str]] = {}
    if args.weft:
        file = args.folder.locate(model, ".tflite")
        runners["weft"] = lambda seconds: weft_ms(args.weft, file, threads, seconds, args.precision)
    for name, worker in workers.items():
        peer = PEERS["litert" if name == "weft" else name]
        if path := args.folder.locate(model, peer.suffix):
            more = {"weft": [args.delegate], "openvino": [None, "bf16" if args.precision == "bf16" else "f32"]}
            if error := worker.ask((peer.load, path, threads, *more.get(name, []))):
                print(f"# {name} left out of {model}: {error}", file=sys.stderr)
            else:
                runners[name] = worker.ask
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(args.rounds):
        for name in list(times):
            result = runners[name](args.seconds)
            if isinstance(result, str):
                print(f"# {name} failed on {model}: {result}", file=sys.stderr)
                del times[name]
            else:
                times[name].append(result)
            time.sleep(0.1 if threads > 1 else 0)  # Lets the last engine's threads stop spinning.
    return Row(model_name(model), threads, times)


def chosen_models(args: argparse.Namespace) -> list[str]:
    words = args.models or ["speed"]
    return [model for word in words for model in [m for m in args.folder.group(word) if m not in TOO_SMALL] or [word]]


def race(parser: argparse.ArgumentParser, args: argparse.Namespace) -> list[Row]:
    """Prints each row as it is measured."""
    models = chosen_models(args)
    for model in models:
        if not args.folder.locate(model, ".tflite"):
            parser.error(f"no model {model} in {args.folder.path}")
    workers = {name: Worker() for name in (["weft"] if args.delegate else []) + args.peers}
    rows = []
    for model in models:
        for threads in args.threads:
            rows.append(race_model(model, threads, workers, args))
            print(rows[-1], flush=True)
    return rows


def mean_ratios(rows: list[Row]) -> dict[str, float]:
    """Geometric means, each over the rows where that peer ran."""
    ratios = [row.ratios() for row in rows]
    return {
        name: math.exp(statistics.fmean(math.log(row[name]) for row in ratios if name in row))
        for name in [*PEERS, "best"]
        if any(name in row for row in ratios)
    }


def judge(rows: list[Row], args: argparse.Namespace) -> bool:
    """Prints the means, and tells whether every race ran and --need and --floor are met."""
    means = mean_ratios(rows)
    judged, wanted = args.need or ("best", 0)
    worst = min(row.ratios().get(judged, 0) for row in rows)
    absent = [f"no {name}" for name in args.peers if name not in means and args.need and judged == "best"]
    passed = not absent and worst > 0 and worst >= args.floor and means[judged] >= float(wanted)
    parts = [f"x {name} {mean:.2f}" for name, mean in means.items()]
    print("geometric mean:", "  ".join([*parts, f"worst row x {judged} {worst:.2f}", *absent]))
    if args.need:
        verdict = "PASS" if passed else "FAIL"
        print(f"{verdict}: needed a mean of x {judged} {wanted}, no row below {args.floor}, and no peer absent")
    return passed


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*")
    add_folder_option(parser)
    entry = parser.add_mutually_exclusive_group()
    entry.add_argument("--weft", help="the weft program")
    entry.add_argument("--delegate", help="time Weft as this LiteRT delegate library instead")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=list(PEERS))
    parser.add_argument("--precision", choices=["bf16", "bf16x3"], help="for --weft; bf16 is asked of OpenVINO too")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.25, help="length of one slot")
    parser.add_argument("--need", nargs=2, metavar=("PEER|best", "RATIO"), help="fail below that geometric mean")
    parser.add_argument("--floor", type=float, default=0, help="with --need: the least ratio of any one row")
    return parser


def main() -> None:
    parser = make_parser(__doc__)
    args = parser.parse_args()
    rows = race(parser, args)
    if (args.weft or args.delegate) and not judge(rows, args):
        sys.exit(1)


if __name__ == "__main__":
    main()
