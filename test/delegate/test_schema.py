"""Fails when the installed LiteRT knows a field, an enumerator or an operator's version that Weft has not classed.

A field is classed by standing in schema.fbs, where `deprecated` marks those that cannot change a result, or by its
table standing in UNREAD. A version is classed by its rule.
"""

import inspect
import re
import unittest

from ai_edge_litert import schema_py_generated as schema
from engines import ROOT, Engine
from models import Model

OURS = re.sub("//.*", "", (ROOT / "src/tflite/schema.fbs").read_text())
RULES = "".join(path.read_text() for path in (ROOT / "src/tflite/mapping").glob("*_rules.cc"))

# Our name for a table, where it is not LiteRT's without "Options".
RENAMED = {
    "BlockwiseQuantization": "Blockwise",
    "DimensionMetadata": "SparseLevel",
    "Int32Vector": "Ints",
    "MultiAxisQuantization": "MultiAxis",
    "QuantizationParameters": "Quantization",
    "SparsityParameters": "Sparsity",
    "SubGraph": "Subgraph",
    "Uint16Vector": "Shorts",
    "Uint8Vector": "Bytes",
}

# Tables that are never read, with their number of fields.
REPEAT_A_TENSOR = {"ArgMax": 1, "ArgMin": 1, "Cast": 2, "Shape": 1, "Split": 1, "SplitV": 1, "Unique": 1}
WITHOUT_EFFECT = {"SparseToDense": 1}
OF_WHAT_IS_REFUSED = {
    "Call": 1,
    "ConcatEmbeddings": 3,
    "CustomQuantization": 1,
    "Hashtable": 3,
    "LSHProjection": 1,
    "ReduceWindow": 1,
    "SkipGram": 3,
    "StablehloBroadcastInDim": 1,
    "StablehloCompare": 2,
    "StablehloConcatenate": 1,
    "StablehloConvolution": 17,
    "StablehloCustomCall": 6,
    "StablehloDotGeneral": 5,
    "StablehloDynamicSlice": 1,
    "StablehloIota": 1,
    "StablehloReduce": 2,
    "StablehloRngBitGenerator": 1,
    "StablehloSlice": 3,
    "StablehloSort": 3,
    "StablehloTranspose": 1,
    "StablehloWhile": 2,
    "VariantSubType": 3,
}
UNREAD = REPEAT_A_TENSOR | WITHOUT_EFFECT | OF_WHAT_IS_REFUSED


def their_tables():
    """The number of slots of each table that has any."""
    starts = re.findall(r"def (\w+)Start\(builder\):\s*builder.StartObject\((\d+)\)", inspect.getsource(schema))
    return {RENAMED.get(name, name.removesuffix("Options")): int(slots) for name, slots in starts if slots != "0"}


def our_tables():
    unions = re.findall(r"union (\w+)", OURS)
    tables = {
        name: re.findall(r":(\[?\w+)", body) for name, body in re.findall(r"table (\w+) \{(.*?)\}", OURS, re.DOTALL)
    }
    return {name: sum(2 if kind in unions else 1 for kind in kinds) for name, kinds in tables.items()}


def enumerators(enumeration):
    return {name: value for name, value in vars(enumeration).items() if not name.startswith("_")}


def our_body(name):
    return re.search(rf"(?:enum|union) {name}\b[^{{]*\{{(.*?)\}}", OURS, re.DOTALL).group(1)


def litert_has(name, version):
    model = Model()
    model.add(name, [model.tensor()], version=version)
    try:
        Engine(model)
    except (ValueError, RuntimeError) as error:
        return "Didn't find op" not in str(error)
    return True


class Schema(unittest.TestCase):
    maxDiff = None

    def test_every_field_is_classed(self):
        self.assertEqual(their_tables(), our_tables() | UNREAD)

    def test_enumerators_have_their_numbers(self):
        for ours, theirs in (
            ("Type", schema.TensorType),
            ("Builtin", schema.BuiltinOperator),
            ("Padding", schema.Padding),
            ("Activation", schema.ActivationFunctionType),
        ):
            names = re.findall(r"\w+", our_body(ours))
            self.assertEqual({name: number for number, name in enumerate(names)}, enumerators(theirs))
        for ours, theirs in (("Options", schema.BuiltinOptions), ("LaterOptions", schema.BuiltinOptions2)):
            for name, number in re.findall(r"(\w+) = (\d+)", our_body(ours)):
                self.assertEqual(int(number), getattr(theirs, name + "Options"), name)

    def test_enumerations_that_are_read_as_numbers_have_not_grown(self):
        sizes = {"DimensionType": 2, "FullyConnectedOptionsWeightsFormat": 2, "LSTMKernelType": 2, "MirrorPadMode": 2}
        self.assertEqual({name: len(enumerators(getattr(schema, name))) for name in sizes}, sizes)

    def test_every_version_is_classed(self):
        self.assertTrue(litert_has("ADD", 2))
        self.assertFalse(litert_has("ADD", 99))
        rules = re.findall(r"\{Builtin::(\w+), (\d+),", RULES)
        self.assertGreater(len(rules), 100)
        self.assertEqual(
            [name for name, version in rules if name != "CUSTOM" and litert_has(name, int(version) + 1)], []
        )
