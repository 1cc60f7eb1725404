import unittest

from engines import Delegated, Engine, assert_same, run_program
from models import Model


class Comparison(unittest.TestCase):
    """Checks the operator mapping against LiteRT's kernels, through both front ends."""

    def by_litert(self, model):
        return Engine(model).run(model.values)

    def compare(self, model, *resized, reference=None, **limits):
        """Each of `resized` is a list of inputs with other shapes. `reference` is an equivalent model or an engine."""
        with self.subTest(operators=model.operator_names, shapes=[array.shape for array in model.values]):
            oracle = reference if isinstance(reference, Engine) else Engine(reference or model)
            delegated = Delegated(model)
            self.assertEqual(delegated.left, [])
            self.assertEqual((delegated.claimed, delegated.parts), (len(model.operator_names), 1))
            for values in [model.values, *resized]:
                wanted = oracle.run(values)
                assert_same(delegated.run(values), wanted, **limits)
                assert_same(run_program(model, values), wanted, **limits)

    def check(self, name, inputs, constants=(), parameters=None, result=None, count=1, version=1, **limits):
        """One operator. An input may be a pair of codes and scales, and `result` the arguments of Model.tensor()."""
        model = Model()
        ids = [model.input(*x) if isinstance(x, tuple) else model.input(x) for x in inputs]
        outputs = [model.tensor(*result) if result else model.like(ids[0]) for _ in range(count)]
        model.add(name, [*ids, *constants], parameters, outputs, version)
        self.compare(model, **limits)
