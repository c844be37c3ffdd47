import json

import pytest

from yanagi.cli import main


def test_the_demo_models_diamonds(tmp_path):
    with pytest.raises(SystemExit) as stop:
        main(["demo", "--out", str(tmp_path)])
    saved, report = json.loads((tmp_path / "metrics.json").read_text()), (tmp_path / "report.html").read_text("utf-8")
    assert stop.value.code == 0 and saved["outcome"] == "log(price)" and saved["metrics"]["rmse"] < 0.095
    assert "The trend of clarity reverses" in report and "Average error" in report
    assert len(report.encode()) < 5e6
