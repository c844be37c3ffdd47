import functools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.export import engines


def require(found, what):
    """A developer may lack a server or Node.js. CI may not."""
    if not found:
        (pytest.fail if os.environ.get("YANAGI_TEST_ALL_ENGINES") else pytest.skip)(f"{what} is not installed")
    return found


@pytest.fixture(scope="session")
def postgres():
    """A connection to a new server on loopback, with its default settings."""
    import psycopg

    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = Path(require(shutil.which("initdb") or next(iter(debian), None), "PostgreSQL")).resolve()
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        if user:
            shutil.chown(folder, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        run = functools.partial(subprocess.run, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)
        run([initdb, "-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"])
        control = [initdb.with_name("pg_ctl"), "-D", "data", "-w"]
        run([*control, "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F", "start"])
        try:
            with psycopg.connect(host="127.0.0.1", port=port, user="tester", dbname="postgres") as connection:
                yield connection
        finally:
            run([*control, "-m", "immediate", "stop"])


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def engine(request):
    """A dialect, and the function that runs a query of it on a table."""
    run = getattr(engines, f"run_{request.param}")
    if request.param == "postgres":
        run = functools.partial(run, request.getfixturevalue("postgres"))
    return request.param, run


@pytest.fixture(params=["onnx", "duckdb", "sqlite", "postgres"])
def check(request, tmp_path):
    """Exports a model, and compares the engine's answers for a table with `predict`."""
    target = request.param
    if target == "onnx":
        return functools.partial(engines.check_onnx, folder=tmp_path)
    run = getattr(engines, f"run_{target}")
    if target == "postgres":
        run = functools.partial(run, request.getfixturevalue("postgres"))
    return functools.partial(engines.check_sql, folder=tmp_path, dialect=target, run=run)
