"""Checks the docs against the code.

Every link leads to a file, every C or C++ sample is an excerpt of a file that the tests build, and every operation is
described.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def without_space(text: str) -> str:
    return "".join(text.split())


def problems(page: Path, built: list[str]) -> list[str]:
    text = page.read_text()
    prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.DOTALL)
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    samples = re.findall(r"^```(?:c|cpp|c\+\+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    return [f"the link to {link} is broken" for link in links if not (page.parent / link).exists()] + [
        f"no built file has the sample that starts: {sample.splitlines()[0]}"
        for sample in samples
        if not any(without_space(sample) in source for source in built)
    ]


def undescribed_operations() -> list[str]:
    names = re.findall(r"^  WEFT_OP_(\w+)", (ROOT / "include/weft.h").read_text(), re.MULTILINE)
    page = (ROOT / "docs/operators.md").read_text()
    return [f"docs/operators.md lacks {name.lower()}" for name in names if f"`{name.lower()}`" not in page]


def main() -> None:
    sources = [path for folder in ["examples", "include", "src", "test"] for path in (ROOT / folder).rglob("*")]
    built = [without_space(path.read_text()) for path in sources if path.suffix in {".c", ".cc", ".h"}]
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    found = [f"{page.relative_to(ROOT)}: {problem}" for page in pages for problem in problems(page, built)]
    sys.exit("\n".join(found + undescribed_operations()) or 0)


if __name__ == "__main__":
    main()
