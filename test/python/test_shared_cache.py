"""Processes that share a cache folder, fill its disk, or die while they write to it. None may get a wrong result."""

import json
import resource
import subprocess

import numpy as np
import pytest
from engines import BUILD
from models import floats
from numpy.testing import assert_array_equal

import files

ROWS, CHANNELS = 2, 3
WEIGHTS = floats(1 << 20, CHANNELS)


class Starts:
    """Runs of the program on one model and one cache folder."""

    def __init__(self, folder):
        self.folder, self.cache, self.count = folder, folder / "cache", 0
        (folder / "model").write_bytes(files.dense(WEIGHTS))
        np.save(folder / "x.npy", floats(ROWS, CHANNELS))

    def start(self, *words, cached=True, **options):
        self.count += 1
        results = self.folder / f"results{self.count}"
        command = [BUILD / "weft", "run", self.folder / "model", "--input", self.folder / "x.npy", *words]
        command += ["--output-dir", results, *(["--cache", self.cache] if cached else [])]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, **options), results

    def result(self, process, results):
        assert process.wait() == 0
        return np.load(results / "output_0.npy")

    def assert_right(self):
        assert_array_equal(self.result(*self.start()), self.result(*self.start(cached=False)))

    def sizes(self, pattern):
        return [path.stat().st_size for path in self.cache.glob(pattern)]


@pytest.fixture
def starts(tmp_path):
    return Starts(tmp_path)


def test_many_processes_start_at_once(starts):
    """Each level has layouts of its own, so they keep replacing the file that others have mapped."""
    levels = [(), ("--isa", "scalar")]
    wanted = {level: starts.result(*starts.start(*level, cached=False)) for level in levels}
    for _ in range(3):
        running = [(level, starts.start(*level)) for level in levels * 3]
        for level, started in running:
            assert_array_equal(starts.result(*started), wanted[level])
    assert len(starts.sizes("*.weights")) == 1
    assert starts.sizes("*.draft") == []


@pytest.mark.parametrize("room", [0, 10, 4096, WEIGHTS.nbytes // 2])
def test_a_full_disk_costs_only_the_cache(starts, room):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command = [BUILD / "weft", "bench", starts.folder / "model", "--cache", starts.cache, "--seconds", "0", "--json"]
    report = subprocess.run(command, preexec_fn=fill_disk, capture_output=True, check=True).stdout
    assert json.loads(report)["weight_bytes"] >= WEIGHTS.nbytes
    assert starts.sizes("*.weights") == starts.sizes("*.draft") == []
    starts.assert_right()
    assert starts.sizes("*.weights")[0] >= WEIGHTS.nbytes


@pytest.mark.parametrize("has_older_file", [False, True])
def test_a_writer_is_killed(starts, has_older_file):
    if has_older_file:
        starts.result(*starts.start("--isa", "scalar"))
    older = {path: path.read_bytes() for path in starts.cache.glob("*.weights")}
    for _ in range(100):
        process, _ = starts.start()
        while process.poll() is None and not any(starts.cache.glob("*.draft")):
            pass
        process.kill()
        process.wait()
        if any(starts.cache.glob("*.draft")):
            break
        # It was too quick. Put the folder back, and try again.
        for path in starts.cache.glob("*.weights"):
            path.unlink()
        for path, contents in older.items():
            path.write_bytes(contents)
    assert len(starts.sizes("*.draft")) == 1
    assert {path: path.read_bytes() for path in starts.cache.glob("*.weights")} == older
    starts.assert_right()
    assert starts.sizes("*.draft") == []
