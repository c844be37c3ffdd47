import gc
import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.registry import CPUDispatcher

import yanagi as yg
from yanagi.arrays.columns import Columns
from yanagi.compiling import filling, jobs
from yanagi.data.ranges import ranges
from yanagi.jit.numba_internals.processors import portable_processors

ROOT = Path(__file__).parents[2]


def print_kernels_left_out():
    """For a new process, in which no other test has called a kernel."""
    for job in jobs.JOBS:
        jobs.run(job)
    package = Path(yg.__file__).parent
    for file in package.rglob("*.py"):
        if "@kernel" in file.read_text(encoding="utf-8"):
            importlib.import_module(".".join(file.relative_to(package.parent).with_suffix("").parts))
    kernels = [each for each in gc.get_objects() if type(each) is CPUDispatcher]
    ours = [each for each in kernels if each.__module__.startswith("yanagi")]
    assert len(ours) > 50
    print(*(f"{each.__module__}.{each.__name__}" for each in ours if not each.signatures))


def test_no_kernel_is_left_out():
    script = "from tests.compiling.test_compile import print_kernels_left_out as go; go()"
    left_out = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert not left_out, "Add what calls each to compiling/jobs.py, or delete it if nothing does."


def scan_a_table(_):
    assert ranges(Columns(np.arange(6.0).reshape(3, 2))).sum() == 10


def fail(job):
    raise OSError(f"No space left for {job}")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("YANAGI_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setattr(filling, "JOBS", ["one job"])
    return tmp_path / "kernels"


def test_a_portable_cache_serves_a_process_that_sets_only_its_folder(folder, monkeypatch):
    monkeypatch.setattr(filling, "run", scan_a_table)
    assert yg.compile(portable=True) == folder
    filled = set(folder.iterdir())
    assert len(filled) == len(portable_processors())
    script = "from tests.compiling.test_compile import scan_a_table; scan_a_table(None)"
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (ran.returncode, ran.stderr) == (0, b"") and set(folder.iterdir()) == filled
    yg.compile()
    assert len(set(folder.iterdir()) - filled) == 1  # this processor's own code is added beside it


def test_a_failure_is_reported_with_its_cause(folder, monkeypatch):
    monkeypatch.setattr(filling, "run", fail)
    with pytest.raises(yg.YanagiError, match="No space left for one job"):
        yg.compile()


def test_a_folder_that_cannot_be_written_is_refused_at_once(folder):
    folder.touch()
    with pytest.raises(yg.YanagiError, match="Set YANAGI_CACHE_DIR"):
        yg.compile()
