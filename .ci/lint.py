"""lint.py BUILD_FOLDER: run clang-tidy over the compile commands there.

The kernel families are one source for all instruction sets, so they are checked once. For every other set, the small
file that gathers its table brings in its wrapper.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FULLY_CHECKED_LEVEL = "avx2"
ARM_LEVELS = ["neon", "neondot", "i8mm", "sme2"]


def tidy_arguments(build: Path) -> list[list[str]]:
    """For each run: the file, then the compiler's options."""
    runs = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if "nanobind-static.dir" in entry["command"]:
            continue
        options = shlex.split(re.sub(r" -o \S+ -c \S+$", "", entry["command"]))[1:]
        level = re.search(r"-DWEFT_LEVEL=(\w+)", entry["command"])
        if level and level[1] != FULLY_CHECKED_LEVEL and "/families/" in entry["file"]:
            continue
        runs.append([entry["file"], "--", *options])
        if level and level[1] == "scalar":
            cross = ["--target=aarch64-linux-gnu", "-march=armv8.2-a+dotprod+i8mm"]
            runs += [[entry["file"], "--", *(o.replace("scalar", arm) for o in options), *cross] for arm in ARM_LEVELS]
    # The batches take longest, so they start first.
    return sorted(runs, key=lambda run: -Path(run[0]).read_text().count(".cc"))


def tidy(arguments: list[str]) -> bool:
    command = ["clang-tidy-14", "--quiet", *arguments, "-Wno-unknown-warning-option"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(tidy, tidy_arguments(Path(sys.argv[1]))))
    print(f"clang-tidy: {sum(clean)} of {len(clean)} translation units are clean")
    sys.exit(not clean or not all(clean))


if __name__ == "__main__":
    main()
