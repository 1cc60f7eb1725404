import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from engines import BUILD, ROOT
from models import Model, floats


class Samples(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        model = Model()
        model.add("LOGISTIC", [model.input(floats(1, 4))])
        (self.folder / "model.tflite").write_bytes(model.serialize())
        (self.folder / "build").symlink_to(BUILD)

    def execute(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def test_python(self):
        sample = re.search("```python\n(.*?)```", (ROOT / "docs/litert.md").read_text(), re.DOTALL).group(1)
        self.assertIn("claimed 1 of 1 nodes", self.execute(sys.executable, "-c", sample).stderr)

    def test_c(self):
        libraries = ["-lweft_tflite", "-lweft", "-lpthreadpool", "-lcpuinfo", "-lstdc++", "-lm", "-pthread"]
        flags = ["-std=c99", "-Wall", "-Werror", f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}"]
        self.execute("cc", *flags, ROOT / "examples/tflite_model.c", "-o", "sample", *libraries)
        self.assertAlmostEqual(float(self.execute("./sample").stdout), 0.5, places=5)


class Coverage(unittest.TestCase):
    def test_every_rule_is_compared_and_documented(self):
        rules = "".join(path.read_text() for path in (ROOT / "src/tflite/mapping").glob("*_rules.cc"))
        names = re.findall(r"\{Builtin::(?!CUSTOM)(\w+),", rules)
        names += re.findall(r'Builtin::(?:CUSTOM|STABLEHLO_COMPOSITE),[^"]*"([\w.]+)"', rules)
        tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
        manual = (ROOT / "docs/tflite.md").read_text()
        self.assertGreater(len(names), 100)
        self.assertEqual([name for name in names if f'"{name}"' not in tests or f"`{name}`" not in manual], [])
