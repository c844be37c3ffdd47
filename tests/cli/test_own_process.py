"""In a process of its own the command does without scikit-learn, and must give the same answers."""

import json
import subprocess
import sys

from tests.commands import words_of
from tests.kinds import MAKERS, mixed_table
from tests.storage.make_fixtures import CURRENT

SCRIPT = """
import contextlib, json, sys
from yanagi.core import process
from yanagi.cli import main
process.own()
for words in sys.argv[1:]:
    with contextlib.suppress(SystemExit):
        main(json.loads(words))
print(json.dumps(sorted(sys.modules)))
"""


def in_own_process(commands):
    commands = [json.dumps(words_of(command)) for command in commands]
    python = [sys.executable, "-X", "utf8"]  # whatever the system's code page
    ran = subprocess.run([*python, "-c", SCRIPT, *commands], capture_output=True, encoding="utf-8", check=True)
    assert "Error" not in ran.stderr
    *printed, imported = ran.stdout.splitlines(keepends=True)
    return "".join(printed), set(json.loads(imported))


def test_every_kind_predicts_and_prints_the_same_without_slow_imports(run):
    rows = CURRENT / "rows.parquet"
    commands = [f"predict '{CURRENT / kind}.yanagi' '{rows}'" for kind in MAKERS]
    commands += [f"inspect '{CURRENT / kind}.yanagi'" for kind in MAKERS]
    printed, imported = in_own_process(commands)
    assert printed == "".join(run(command).out for command in commands)
    assert "numba" in imported and not imported & {"sklearn", "pandas", "scipy.optimize", "formulaic", "altair"}


def test_fit_writes_the_same_models_without_scikit_learn(run, tmp_path, brief_report):
    mixed_table().write_parquet(data := tmp_path / "rows.parquet")
    command = f"fit '{data}' --target price --tune 2 --out '{tmp_path}'"  # the same for both, as a model records it
    assert "sklearn" not in in_own_process([command])[1]
    own = (tmp_path / "model.yanagi").read_bytes()
    (tmp_path / "model.yanagi").unlink()
    assert run(command).status == 0 and (tmp_path / "model.yanagi").read_bytes() == own
