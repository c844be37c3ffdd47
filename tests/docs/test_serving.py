"""The manual's web service answers over a real connection, and what it logs to MLflow comes back."""

import json
import socket
import threading
import urllib.error
import urllib.request
from types import SimpleNamespace

import pytest
import uvicorn

from tests.docs.test_manual import ROOT, few_diamonds_in_an_empty_folder, run_page  # noqa: F401

ROW = {"carat": 0.7, "cut": "Ideal", "color": "G", "clarity": "VS1"}


def test_the_service_and_the_logged_model(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # the page sets it, and it must not outlive the test
    monkeypatch.setattr(
        "yanagi.report.building.build_report", lambda *_, **__: SimpleNamespace(content_for=lambda _: b"")
    )
    names = run_page(ROOT / "docs" / "serving.md")
    expected = names["analysis"].model.predict({name: [cell] for name, cell in ROW.items()}, scale="original")[0]
    assert names["logged"].predict_row(ROW, scale="original") == pytest.approx(expected)
    logged_metrics = names["mlflow"].get_run(names["run"].info.run_id).data.metrics
    assert logged_metrics == pytest.approx(names["analysis"].to_dict()["metrics"])

    server = uvicorn.Server(uvicorn.Config(names["app"], log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        address = f"http://127.0.0.1:{listening.getsockname()[1]}/price"
        directly = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def post(row):
            request = urllib.request.Request(address, json.dumps(row).encode(), {"Content-Type": "application/json"})
            with directly.open(request, timeout=60) as response:
                return json.load(response)

        try:
            assert post(ROW) == {"price": pytest.approx(expected)}
            with pytest.raises(urllib.error.HTTPError, match="422"):
                post({"carat": 1})
        finally:
            server.should_exit = True
            thread.join()
