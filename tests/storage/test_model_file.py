import os
import random
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import yanagi as yg
from tests.kinds import CLASSES, MAKERS, fitted, mixed_table, quietly
from tests.storage.damage import damaged, load_and_use, pack, unpack
from yanagi import storage
from yanagi.core.atomic import writing


@pytest.fixture
def saved(tmp_path):
    fitted("TreeRegressor").save(path := tmp_path / "model.yanagi")
    return path


def test_state_comes_back_as_it_went(tmp_path):
    arrays = [np.arange(6, dtype=">i4").reshape(2, 3).T, np.array([True]), np.empty((0, 2)), np.array(1.5)]
    state = {
        "$odd": {1: -np.inf, (1, 2): None},
        "text": "\ud800髙",
        "number": np.float32(0.5),
        "words": np.array(["a"]),
    }
    storage.write([state, arrays], tmp_path / "file")
    state_again, arrays_again = storage.read(tmp_path / "file")
    assert state_again == {**state, "words": ["a"]}
    for array, again in zip(arrays, arrays_again, strict=True):
        assert np.array_equal(array, again) and again.dtype.isnative and again.flags.writeable


def test_saving_a_loaded_model_gives_the_same_bytes(saved, tmp_path):
    yg.load(saved).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("kind", MAKERS)
def test_damage_gives_a_yanagi_error_and_never_a_crash(kind, tmp_path):
    fitted(kind).save(path := tmp_path / "model.yanagi")
    tree, members, data, below = *unpack(path), mixed_table(1, 5), random.Random(0).randrange
    loaded = [load_and_use(pack(path, *damaged(tree, members, below)), data) for _ in range(80)]
    assert loaded.count(False) > 20


def calibrated_blend():
    return quietly(fitted("Blend").calibrate, mixed_table(2, 300))


def nested_blend_of_classifiers():
    inner = yg.Blend({"tree": yg.TreeClassifier(max_depth=2), "boosting": yg.BoostingClassifier(n_estimators=2)})
    blend = yg.Blend(
        {"inner": inner, "logistic": yg.LogisticRegression()}, {"inner": 2, "logistic": 1}, formula=CLASSES
    )
    return quietly(blend.fit, mixed_table())


@pytest.mark.parametrize(
    ("make", "within"),
    [
        (calibrated_blend, "calibration"),
        (nested_blend_of_classifiers, "weights"),
        (nested_blend_of_classifiers, "models"),
    ],
)
def test_damage_to_a_calibration_or_a_blend_gives_a_yanagi_error(make, within, tmp_path):
    make().save(path := tmp_path / "model.yanagi")
    tree, members, data, below = *unpack(path), mixed_table(1, 5), random.Random(0).randrange
    loaded = [load_and_use(pack(path, *damaged(tree, members, below, within)), data) for _ in range(60)]
    assert loaded.count(False) > 15


def test_a_file_cut_short_or_with_a_flipped_bit_is_never_misread(saved):
    content, data, below = saved.read_bytes(), mixed_table(), random.Random(0).randrange
    expected = yg.load(saved).predict(data)
    for length in range(0, len(content), 97):
        saved.write_bytes(content[:length])
        assert not load_and_use(saved, data)
    for _ in range(200):
        flipped = bytearray(content)
        flipped[below(len(content))] ^= 1 << below(8)
        saved.write_bytes(flipped)
        assert not load_and_use(saved, data[:1]) or np.array_equal(yg.load(saved).predict(data), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tree: tree.update(version=3), "newer format 3"),
        (lambda tree: tree.update(model=[1]), "holds no model"),
        (lambda tree: tree["model"].update({"$kind": "Popen"}), "does not know"),
        (lambda tree: tree["model"]["state"]["outcome"].update(expression="eval('1') + price"), "damaged"),
        (lambda tree: tree["model"]["state"]["factors"]["formula"]["terms"].append(["open(x)"]), "damaged"),
        (lambda tree: tree.update(model={"$array": 0, "dtype": "<f8", "shape": [10**12]}), "wrong length"),
    ],
)
def test_each_fault_is_named(saved, change, message):
    tree, members = unpack(saved)
    change(tree)
    with pytest.raises(yg.YanagiError, match=message):
        yg.load(pack(saved, tree, members))


def test_a_file_that_unpacks_past_the_limit_is_refused_unread(saved):
    with zipfile.ZipFile(saved, "a") as archive:
        archive.writestr("padding", b"")
        archive.getinfo("padding").file_size = 2**40
    with pytest.raises(yg.YanagiError, match="bytes in the unpacked model"):
        yg.load(saved)


def test_no_such_file_or_folder(tmp_path):
    with pytest.raises(yg.YanagiError, match="No such file"):
        yg.load(tmp_path / "absent")
    with pytest.raises(yg.YanagiError, match="its folder does not exist"):
        fitted("TreeRegressor").save(tmp_path / "absent" / "model.yanagi")


def test_ctrl_c_while_writing_leaves_the_earlier_file_and_no_litter(saved):
    before = saved.read_bytes()
    with pytest.raises(KeyboardInterrupt), writing(saved) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


@pytest.mark.skipif(os.name != "posix", reason="it needs signals and resource limits")
def test_a_full_disk_or_a_kill_leaves_earlier_files_whole(tmp_path):
    names = ["model.yanagi", "out.csv", "out.parquet", "out.xlsx", "killed"]
    for name in names:
        (tmp_path / name).write_text("earlier")
    script = f"""
import os, resource, signal, numpy as np, polars as pl, pytest, yanagi as yg
from yanagi import storage
from yanagi.core import atomic
from yanagi.io.writing import table_writer
os.chdir({str(tmp_path)!r})
numbers = np.random.default_rng(0).normal(size=5000)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
with pytest.raises(yg.YanagiError, match="Cannot write"):
    storage.write(numbers, "model.yanagi")
for name in {names[1:4]}:
    with pytest.raises(yg.YanagiError, match="Cannot write"), table_writer(name) as write:
        write(pl.DataFrame(numbers))
assert len(os.listdir()) == 5
with atomic.writing("killed") as file:
    file.write(b"half"); file.flush()
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-B", "-c", script], check=False).returncode == -signal.SIGKILL
    assert {(tmp_path / name).read_text() for name in names} == {"earlier"}


@pytest.mark.skipif(os.name != "posix", reason="it needs links and modes")
def test_a_link_and_a_private_mode_are_kept(saved):
    saved.chmod(0o600)
    (link := saved.with_name("latest")).symlink_to(saved)
    with writing(link) as file:
        file.write(b"new")
    assert link.is_symlink() and saved.read_bytes() == b"new" and saved.stat().st_mode & 0o777 == 0o600
