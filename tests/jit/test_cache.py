"""The cache of compiled kernels, on tiny modules that are added to the package for each test."""

import importlib
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest

import yanagi
from yanagi.jit.decorators import kernel
from yanagi.jit.numba_internals import cache, processors, sources

USER = """
from {jit} import kernel
{statement}

@kernel
def read(values, at):
    return values[at] + {constant}
"""
VALUES = np.zeros(8)[:4]


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The folder of `yanagi.tiny`."""
    folder = tmp_path / "source" / "tiny"
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text("")
    (folder / "constants.py").write_text("STEP = 1\n")
    write_user(folder, "from yanagi.tiny.constants import STEP", "STEP")
    monkeypatch.setattr(yanagi, "__path__", [*yanagi.__path__, str(folder.parent)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("YANAGI_CACHE_DIR", str(tmp_path / "cache"))
    yield folder
    forget()


def write_user(folder, statement, constant):
    (folder / "user.py").write_text(USER.format(jit=kernel.__module__, statement=statement, constant=constant))


def forget():
    for name in [name for name in sys.modules if name.startswith("yanagi.tiny")]:
        del sys.modules[name]
    for remembered in sources.source_digest, sources._source, sources._files:
        remembered.cache_clear()
    cache._settings_compiled_with.clear()
    importlib.invalidate_caches()


def new_run():
    """The kernel, as another process would find it."""
    forget()
    return importlib.import_module("yanagi.tiny.user").read


def was_loaded(read):
    return bool(read.stats.cache_hits)


def test_a_second_run_loads_what_the_first_compiled(package):
    first = new_run()
    assert cache.is_cold(first) and first(VALUES, 0) == 1 and not was_loaded(first)
    second = new_run()
    assert not cache.is_cold(second) and second(VALUES, 0) == 1 and was_loaded(second)


DAMAGE = {
    "zeroed": lambda content: content[:1024] + bytes(512) + content[1536:],
    "one bit": lambda content: content[:700] + bytes([content[700] ^ 1]) + content[701:],
    "cut short": lambda content: content[:-1],
    "empty": lambda content: b"",
    "other bytes": lambda content: b"version https://git-lfs\n",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_replaced(package, damage):
    new_run()(VALUES, 0)
    [file] = cache.cache_folder().iterdir()
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    for loaded in False, True:
        read = new_run()
        assert read(VALUES, 0) == 1 and was_loaded(read) == loaded


def test_one_kernels_file_does_not_pass_for_anothers(package):
    for values in VALUES, VALUES.astype(np.int8):
        new_run()(values, 0)
    first, second = cache.cache_folder().iterdir()
    first.write_bytes(second.read_bytes())
    read = new_run()
    assert read(np.full(2, 5.0), 1) == read(np.full(2, 5, np.int8), 1) == 6
    assert len(read.stats.cache_hits) == 1


def test_a_cache_that_cannot_be_used_costs_time_only(package):
    new_run()(VALUES, 0)
    [file] = cache.cache_folder().iterdir()
    file.unlink()
    file.mkdir()
    assert new_run()(VALUES, 0) == 1
    assert list(cache.cache_folder().iterdir()) == [file]


@pytest.mark.parametrize(
    "statement",
    [
        "from yanagi.tiny import constants",
        "from yanagi.tiny import constants as c",
        "from yanagi.tiny import (\n    between,  # (a remark)\n    constants,\n)",
        "from yanagi.tiny import \\\n    constants",
        "from yanagi.tiny.constants import *",
        "import yanagi.tiny.constants",
        "import math, yanagi.tiny.constants as c",
        "from . import constants",
        "from .constants import STEP",
        "from ..tiny import constants",
        "if True:\n    from yanagi.tiny import constants",
        "import math; from . import constants",
        "import importlib\nc = importlib.import_module('yanagi.tiny.constants')",
        "from yanagi.tiny.inner import STEP",
    ],
)
def test_every_form_of_import_is_followed(package, statement):
    (package / "between.py").write_text("")
    (package / "inner").mkdir()
    (package / "inner" / "__init__.py").write_text("from ..constants import STEP\n")
    write_user(package, statement, "1")
    before = new_run()._cache.stem()
    (package / "unused.py").write_text("STEP = 2\n")
    assert new_run()._cache.stem() == before
    (package / "constants.py").write_text("STEP = 2\n")
    assert new_run()._cache.stem() != before


def test_an_edit_between_import_and_first_call_leaves_no_stale_code(package):
    write_user(package, "from yanagi.tiny import constants", "constants.STEP")
    imported = new_run()
    (package / "constants.py").write_text("STEP = 2\n")
    assert imported(VALUES, 0) == 1
    assert new_run()(VALUES, 0) == 2


def test_code_with_bounds_checks_is_kept_apart_from_code_without(package, monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 0)
    assert new_run()(VALUES, 5) == 1
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    with pytest.raises(IndexError):
        new_run()(VALUES, 5)
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 0)
    read = new_run()
    assert read(VALUES, 5) == 1 and was_loaded(read)


@pytest.mark.parametrize(
    ("setting", "matters"),
    [
        ("OPT", True),
        ("LOOP_VECTORIZE", True),
        ("SLP_VECTORIZE", True),
        ("DEBUGINFO_DEFAULT", True),
        ("DEBUG_JIT", True),
        ("ENABLE_AVX", False),  # it changes the processor, which is the other part of a name
        ("A_SETTING_OF_A_LATER_RELEASE", True),
        ("NUMBA_NUM_THREADS", False),
        ("CACHE_DIR", False),
    ],
)
def test_the_key_follows_the_settings_that_change_code(package, monkeypatch, setting, matters):
    read = new_run()
    before = read._cache.stem()
    monkeypatch.setattr(numba.config, setting, 77, raising=False)
    assert (read._cache.stem() != before) == matters


def test_nothing_is_kept_once_a_process_has_compiled_under_two_settings(package, monkeypatch):
    read = new_run()
    read(VALUES, 0)
    monkeypatch.setattr(numba.config, "LOOP_VECTORIZE", 0)
    read(VALUES.astype(np.int8), 0)
    assert len(list(cache.cache_folder().iterdir())) == 1


def test_the_key_of_a_low_kernel_reads_few_modules():
    script = (
        "import yanagi.data.ranges; from yanagi.jit.numba_internals import sources; "
        "print(sources._source.cache_info().currsize)"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 40


def compile_for(processor, monkeypatch):
    """File the kernel as a process that was started for that processor would."""
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(cache, "own_processor", lambda: processor)
        elsewhere.setattr(cache, "stand_ins", list)
        new_run()(VALUES, 0)


def test_portable_code_stands_in_but_another_processors_does_not(package, monkeypatch):
    compile_for(processors.Processor("another", "+rare"), monkeypatch)
    read = new_run()
    assert read(VALUES, 0) == 1 and not was_loaded(read)
    for portable in processors.portable_processors():
        shutil.rmtree(cache.cache_folder())
        compile_for(portable, monkeypatch)
        read = new_run()
        assert read(VALUES, 0) == 1 and was_loaded(read)


def test_a_processor_that_was_asked_for_by_name_has_no_stand_in(monkeypatch):
    monkeypatch.setattr(numba.config, "CPU_NAME", "znver2")
    assert processors.stand_ins() == []


def test_code_with_wide_vectors_is_not_offered_to_a_processor_without_them(monkeypatch):
    monkeypatch.setattr(processors.codegen, "get_host_cpu_features", lambda: "+sse4.2,+avx,-avx2")
    assert processors.portable_processors.__wrapped__() == [processors.Processor("generic", "")]


def test_the_user_is_told_once_and_told_if_nothing_can_be_kept(package, tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    for folder, words in (tmp_path / "cache", "kept for later"), (tmp_path / "file" / "cache", "again in each run"):
        monkeypatch.setenv("YANAGI_CACHE_DIR", str(folder))
        cache._announce_once.cache_clear()
        for values in VALUES, VALUES.astype(np.int8):
            new_run()(values, 0)
        [said] = capsys.readouterr().err.splitlines()
        assert words in said
