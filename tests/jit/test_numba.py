"""Living beside Numba: its releases, its settings, and other people's code."""

import operator
import re
import tomllib
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import codegen, compiler, event

from yanagi.jit.decorators import kernel, subroutine
from yanagi.jit.numba_internals.calls import address_of, call_at

OLDEST_RELEASE = (0, 62)
TESTED_RELEASE = (0, 68)
ADVICE = """yanagi uses private parts of Numba. Before allowing another release, here and in pyproject.toml:
1. Read what the release changed in each name that this file lists, and in `Dispatcher.compile`.
2. Check that the methods which our pipeline overrides are still called, and do what they did.
3. Run the whole suite twice on a new YANAGI_CACHE_DIR: once to compile, and once to load.
4. Compare the time of a first run, and the benchmarks, with those on the old release."""


@subroutine
def doubled(value):
    return 2 * value


def double_first(values):
    values[0] = doubled(values[0])


def test_no_release_later_than_the_tested_one_can_be_installed():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    major, minor = TESTED_RELEASE
    [requirement] = [each for each in project["dependencies"] if re.match(r"numba\b", each)]
    assert requirement == f"numba>=0.{OLDEST_RELEASE[1]},<{major}.{minor + 1}", ADVICE
    assert OLDEST_RELEASE <= numba.version_info.short <= TESTED_RELEASE, ADVICE


def test_the_private_names_that_we_use_are_there():
    function = numba.njit(double_first)
    library = codegen.JITCodeLibrary(function.targetctx.codegen(), "empty")
    used = {
        function: ["_cache.load_overload", "_cache.save_overload", "targetdescr.options._nrt"],
        function.targetctx: ["refresh", "call_conv.call_function", "call_conv.return_status_propagate"],
        library: [
            "_optimize_functions",
            "_optimize_final_module",
            "_finalize_final_module",
            "_finalized",
            "_codegen._data_layout",
            "codegen.set_env",
            "codegen.magic_tuple",
        ],
        compiler: ["CompileResult._reduce", "CompileResult._rebuild", "Compiler.compile_extra"],
    }
    missing = []
    for owner, names in used.items():
        for name in names:
            try:
                operator.attrgetter(name)(owner)
            except AttributeError:
                missing.append(name)
    assert not missing, ADVICE


def test_other_numba_code_is_left_alone(capsys):
    kernel(double_first)(np.ones(1))

    @numba.njit
    def with_a_python_block(x):
        with numba.objmode(y="float64"):
            y = float(str(x))
        return y + 1

    assert with_a_python_block(2.0) == 3
    assert numba.jit(forceobj=True)(lambda n: sum(range(n)))(4) == 6
    with pytest.raises(ZeroDivisionError):
        numba.njit(lambda a, b: a / b)(1.0, 0.0)
    assert capsys.readouterr().err == ""
    listeners = [listener for kind in event._registered.values() for listener in kind]
    assert not any(type(listener).__module__.startswith("yanagi") for listener in listeners)


def test_kernels_compile_where_the_user_has_turned_the_jit_off(monkeypatch):
    @subroutine
    def halved(value):
        return value / 2

    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    compiled = kernel(lambda values: halved(values.sum()))
    assert compiled(np.ones(6, np.int16)) == 3 and compiled.signatures
    assert numba.njit(double_first) is double_first


def test_a_call_by_address_passes_its_error_on():
    @kernel
    def check(values):
        if values[0] < 0:
            raise ValueError("below zero")

    @kernel
    def check_and_count(address, values):
        call_at(address, (values,))
        values[1] += 1

    values = np.array([1, 0])
    check_and_count(address_of(check, values), values)
    values[0] = -1
    with pytest.raises(ValueError, match="below zero"):
        check_and_count(address_of(check, values), values)
    assert values[1] == 1
