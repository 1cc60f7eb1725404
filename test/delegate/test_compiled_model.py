import subprocess
import tempfile
import unittest
from pathlib import Path

import ai_edge_litert
from engines import BUILD, ROOT
from models import Model, floats


class CompiledModel(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.program, cls.model = Path(folder.name) / "program", Path(folder.name) / "model.tflite"
        model = Model()
        x = model.input(floats(1, 4))
        model.add("SQUARE", [x], outputs=[model.like(x, (1, 4))])
        cls.model.write_bytes(model.serialize())
        command = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include", "-o", cls.program]
        command += [Path(__file__).with_name("compiled_model.c"), "-pthread"]
        for place, library in ((BUILD, "weft_litert"), (Path(ai_edge_litert.__file__).parent, "LiteRt")):
            command += [f"-L{place}", f"-Wl,-rpath,{place}", f"-l{library}"]
        subprocess.run(command, check=True)

    def execute(self, *option):
        return subprocess.run([self.program, self.model, *option], capture_output=True, text=True, check=False)

    def test_the_delegate_takes_the_graph(self):
        done = self.execute("report", "true")
        self.assertEqual((done.returncode, done.stdout.split()), (0, ["0", "1", "4", "9"]), done.stderr)
        self.assertIn("claimed 1 of 1 nodes", done.stderr)

    def test_a_bad_option_is_named(self):
        done = self.execute("colour", "red")
        self.assertEqual(done.returncode, 1)
        self.assertIn('no option "colour"', done.stderr)
