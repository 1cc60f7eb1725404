"""docs/onnx.md lists just the operators and opsets that the rules follow."""

import re
from pathlib import Path

import onnx
from onnx import helper

import weft_inference as weft

ROOT = Path(__file__).resolve().parents[2]
RULES = ROOT / "src/onnx/rules"
MANUAL = (ROOT / "docs/onnx.md").read_text()
CONTROL = ["If", "Loop", "Scan"]  # The linker handles these itself.


def listed(heading):
    """The names in the last column of the table with this heading."""
    rows = MANUAL.split(f"| {heading} |\n")[1].split("\n\n")[0].splitlines()
    return [name for row in rows for name in re.findall(r"`(\w+)`", row.split("|")[-2])]


def documented():
    own = [f"com.microsoft.{name}" for name in listed("Operators of com.microsoft")]
    return listed("Standard operators") + own + listed("ONNX Runtime's operators in the standard domain")


def rule_names():
    sources = "".join(path.read_text() for path in RULES.glob("*.cc"))
    tables = re.findall(r"constexpr Rule \w+\[\] = \{(.*?)\};\n", sources, re.DOTALL)
    return re.findall(r'\{(?:\.name = )?"([^"]*)"', "".join(tables))


def is_known(name):
    """Whether the library has a rule, which may still refuse this node for its operands."""
    domain, _, op_type = name.rpartition(".")
    x, y = (helper.make_tensor_value_info(port, onnx.TensorProto.FLOAT, [1]) for port in "xy")
    graph = helper.make_graph([helper.make_node(op_type, ["x"], ["y"], domain=domain)], "g", [x], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
    return "no such operator" not in str(weft.Model(model.SerializeToString(), threads=1).unsupported())


def test_the_tables_have_each_rule_once():
    assert sorted(documented()) == sorted(rule_names() + CONTROL)


def test_each_standard_operator_is_listed_as_run_or_as_refused():
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    assert sorted(listed("Standard operators") + listed("Which")) == sorted(standard)


def test_the_library_knows_what_is_listed_and_not_what_is_refused():
    assert [name for name in documented() if not is_known(name)] == []
    assert [name for name in listed("Which") if is_known(name)] == []


def test_the_opsets_are_those_of_the_rules():
    oldest, newest = re.search(r"kOldestOpset = (\d+), kNewestOpset = (\d+)", (RULES / "rules.h").read_text()).groups()
    assert f"opsets {oldest} to {newest}," in MANUAL
