#!/usr/bin/env python3
"""Run the race, save its results, and write them as a Markdown table and an SVG chart.

    report.py --weft build/weft --save race.json --table docs/performance.md --chart docs/performance.svg [MODEL ...]
    report.py --load race.json --chart docs/performance.svg
    report.py --load race.json --need best 1.25 --floor 1 mobilenet_v2_fp32 resnet50_fp32

It takes race.py's options. With --load nothing is timed, and MODEL, --threads and --peers choose among the saved rows.
If the table's file has the lines <!-- race --> and <!-- /race -->, only the text between them is replaced.
"""

import argparse
import importlib.metadata
import json
import os
import platform
import re
import statistics
import sys
from dataclasses import asdict
from pathlib import Path

from chart import draw_chart
from model_files import model_name
from peers import PEERS
from race import Row, chosen_models, judge, make_parser, mean_ratios, race

OPENING, CLOSING = "<!-- race -->\n", "<!-- /race -->"


def describe_setup(args: argparse.Namespace) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(r"^model name\s*: (.*)$", cpuinfo.read_text() if cpuinfo.exists() else "", re.MULTILINE)
    parts = [f"{found[1] if found else platform.machine()}, {len(os.sched_getaffinity(0))} cores"]
    for name in args.peers:
        for package in importlib.metadata.distributions(name=PEERS[name].package):
            parts.append(f"{PEERS[name].title} {package.version}")
    return "; ".join([*parts, f"medians of {args.rounds} interleaved rounds of {args.seconds:g} s"])


def markdown_table(rows: list[Row], setup: str) -> str:
    """Times in milliseconds, with Weft's speed relative to each peer."""
    means = mean_ratios(rows)
    peers = [name for name in PEERS if name in means]

    def time_cell(row: Row, name: str) -> str:
        if name not in row.times:
            return "-"
        ms, ratio = statistics.median(row.times[name]), row.ratios().get(name)
        return f"{ms:.{3 if ms < 1 else 2 if ms < 10 else 1}f}" + (f" ({ratio:.2f}x)" if ratio else "")

    def best_cell(ratio: float | None) -> str:
        return f"**{ratio:.2f}x**" if ratio else "-"

    lines = [
        ["Model", "Threads", "Weft, ms", *(f"{PEERS[name].title}, ms" for name in peers), "Against the best"],
        ["---", *["---:"] * (len(peers) + 3)],
    ]
    for row in rows:
        times = [time_cell(row, name) for name in ["weft", *peers]]
        lines.append([row.model, str(row.threads), *times, best_cell(row.ratios().get("best"))])
    lines.append(["Geometric mean", "", "", *(f"{means[name]:.2f}x" for name in peers), best_cell(means.get("best"))])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{setup}.\n"


def write_table(path: Path, table: str) -> None:
    before, opening, rest = (path.read_text() if path.exists() else OPENING + CLOSING + "\n").partition(OPENING)
    _, closing, after = rest.partition(CLOSING)
    if not closing:
        sys.exit(f"{path} has no lines {OPENING.strip()} and {CLOSING} to put the table between")
    path.write_text(before + opening + table + closing + after)


def saved_rows(parser: argparse.ArgumentParser, args: argparse.Namespace) -> tuple[list[Row], str]:
    saved = json.loads(args.load.read_text())
    rows = [Row(**row) for row in saved["rows"] if row["threads"] in args.threads]
    if args.models:
        names = {model_name(model) for model in chosen_models(args)}
        if missing := names - {row.model for row in rows}:
            parser.error(f"{args.load} has no result for {', '.join(sorted(missing))}")
        rows = [row for row in rows if row.model in names]
    if not rows:
        parser.error(f"{args.load} has no result for these thread counts")
    for row in rows:
        row.times = {name: times for name, times in row.times.items() if name in ["weft", *args.peers]}
        print(row)
    return rows, saved["setup"]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--save", type=Path, help="write every round's times to this JSON file")
    parser.add_argument("--load", type=Path, help="use saved results instead of racing")
    parser.add_argument("--table", type=Path, help="the Markdown file to write or update")
    parser.add_argument("--chart", type=Path, help="the SVG file to write")
    args = parser.parse_args()
    if not (args.load or args.weft or args.delegate):
        parser.error("give --weft, --delegate or --load")

    rows, setup = saved_rows(parser, args) if args.load else (race(parser, args), describe_setup(args))
    if args.save:
        lines = ",\n".join(json.dumps(asdict(row)) for row in rows)
        args.save.write_text(f'{{"setup": {json.dumps(setup)}, "rows": [\n{lines}\n]}}\n')
    if args.chart:
        args.chart.write_text(draw_chart(rows, setup))
    if args.table:
        write_table(args.table, markdown_table(rows, setup))
    sys.exit(not judge(rows, args))


if __name__ == "__main__":
    main()
