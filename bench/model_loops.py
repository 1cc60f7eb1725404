#!/usr/bin/env python3
"""Model the inner loop of each GEMM and depthwise kernel with llvm-mca, for processors that are not at hand.

For each kernel, this takes the innermost loop with the most multiplies. It prints how often that loop moves a vector
to or from the stack, and the share of the modelled multiply rate that it reaches with all data in the first cache.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PROCESSORS = {
    "avxvnni": ["alderlake"],
    "avx512": ["icelake-server"],
    "avx512vnni": ["icelake-server"],
    "neon": ["neoverse-n1", "neoverse-v2", "cortex-a55"],
    "neonfp16": ["neoverse-n1", "neoverse-v2", "cortex-a55"],
    "neondot": ["neoverse-n1", "neoverse-v2", "cortex-a55"],
    "i8mm": ["neoverse-v2"],
}
IN_ORDER = {"cortex-a55"}
LEAST_F32_SHARE = 0.85
FORMATS = ["f32", "f16", "bf16", "bf16_pairs", "fp16", "i16", "i8"]
MULTIPLY = re.compile(r"(\{vex\}\s+)?(vfmadd|vpmadd|vpdp|fmla|smlal|smull|sdot|smmla)")
SPILL = re.compile(r"%[xyz]mm.*\(%r[sb]p\)|\(%r[sb]p\).*%[xyz]mm|^(ld|st)\w+\s+[qds]\d.*\[sp")
BRANCH = re.compile(r"(j\w+|b|b\.\w+|[ct]bn?z)\s.*?0x([0-9a-f]+)$")
ITERATIONS = 100


class Loop(NamedTuple):
    instructions: list[str]

    def multiplies(self) -> list[str]:
        return [line for line in self.instructions if MULTIPLY.match(line)]

    def spills(self) -> int:
        return sum(bool(SPILL.search(line)) for line in self.instructions)


def output_of(*command: str, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def kernel_name(function: str) -> str | None:
    function = re.sub(
        r"weft::|\(anonymous namespace\)::|\(WeightFormat\)|(?<=\d)ul", "", function.replace("weft::", "")
    )
    if found := re.search(r"Depthwise<\w+Pixels(?:<(\w+)>)?, (\d), (\d),.*::tiles<", function):
        element = {None: "i8", "float": "f32"}.get(found[1], "fp16")
        return f"depthwise {element} width {found[2]} stride {found[3]}"
    if found := re.search(r"Gemm<.*?(\w+)Step(?:<(\d)>)?.*, (\d+), \w+>::strips<", function):
        named = {"Byte": "i8", "Nibble": "i4", "Crumb": "i2", "HalfRuns": "fp16"}
        kind = FORMATS[int(found[2])] if found[2] else named.get(found[1], found[1])
        return f"gemm {kind} of {found[3]} vectors"
    return None


def innermost_loops(listing: str) -> list[Loop]:
    lines = [
        (int(at, 16), text.strip()) for at, text in re.findall(r"^ *(\w+):\s+([^<\n]*?)(?:<|//|# |$)", listing, re.M)
    ]
    loops, last_end = [], -1
    for end, text in lines:
        branch = BRANCH.match(text)
        if not branch or (start := int(branch[2], 16)) > end:
            continue
        if start > last_end:
            loops.append(
                Loop([re.sub(r"0x\w+$", "top", t) if BRANCH.match(t) else t for at, t in lines if start <= at <= end])
            )
        last_end = end
    return loops


def main_loops(objects: list[Path]) -> dict[str, Loop]:
    found: dict[str, list[Loop]] = {}
    for path in objects:
        listing = output_of("llvm-objdump-19", "--disassemble", "--demangle", "--no-show-raw-insn", str(path))
        for function in listing.split("\n\n"):
            if name := kernel_name(function.partition("\n")[0]):
                found.setdefault(name, []).extend(innermost_loops(function))
    return {name: max(loops, key=lambda loop: len(loop.multiplies())) for name, loops in sorted(found.items())}


def shares(loops: list[Loop], processor: str) -> list[float]:
    """Compares each loop's cycles with those that its multiplies alone keep their pipes busy for."""
    regions = [lines for loop in loops for lines in (loop.instructions, loop.multiplies())]
    source = "top:\n" + "".join("\n".join(["# LLVM-MCA-BEGIN", *lines, "# LLVM-MCA-END\n"]) for lines in regions)
    triple = "x86_64" if "%" in source else "aarch64"
    options = [f"-mtriple={triple}", f"-mcpu={processor}", f"-iterations={ITERATIONS}", "-all-views=0", "-summary-view"]
    report = output_of("llvm-mca-19", *options, given=source)
    cycles = re.findall(r"Total Cycles: +(\d+)", report)[::2]
    least = re.findall(r"Block RThroughput: +([\d.]+)", report)[1::2]
    return [float(a) * ITERATIONS / int(b) for a, b in zip(least, cycles, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="+", type=Path, help="optimised build folders")
    parser.add_argument("--check", action="store_true", help="fail if a loop spills, or the fp32 GEMM is too slow")
    arguments = parser.parse_args()
    faults, modelled = [], 0
    for level, processors in PROCESSORS.items():
        pattern = f"**/weft_kernels_{level}.dir/**/*.o"
        loops = main_loops(
            [o for build in arguments.builds for o in build.glob(pattern) if re.search("gemm|depthwise|fp16", o.name)]
        )
        if not loops:
            print(f"\n{level}: skipped, since it is not in these builds")
            continue
        modelled += 1
        columns = {processor: shares(list(loops.values()), processor) for processor in processors}
        print(f"\n{level:<34}multiplies spills", *(f"{processor:>15}" for processor in processors))
        for row, (name, loop) in enumerate(loops.items()):
            print(
                f"{name:<34}{len(loop.multiplies()):>10}{loop.spills():>7}",
                *(f"{c[row]:>15.0%}" for c in columns.values()),
            )
            if loop.spills():
                faults.append(f"{level}: {name} spills")
        for processor in set(processors) - IN_ORDER:
            f32 = [share for name, share in zip(loops, columns[processor], strict=True) if name.startswith("gemm f32")]
            if f32 and max(f32) < LEAST_F32_SHARE:
                faults.append(f"{level}: the fp32 GEMM is under {LEAST_F32_SHARE:.0%} on {processor}")
    if not modelled:
        sys.exit("These folders have no kernels to model.")
    if arguments.check and faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
