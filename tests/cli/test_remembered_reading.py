"""`predict` and `explain` read a file as `fit` read its own."""

from pathlib import Path
from types import SimpleNamespace

import pytest

HEADER = "price,weight,age,day,sales\n"


@pytest.fixture(autouse=True)
def fitted(run, brief_report, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{k % 9 + 8}.500,00;{k % 11 + 15} kg;{k % 7 or -1};24/01/{k % 28 + 1:02};{k % 9 + k % 7 + 1}.000,00 €\n"
        for k in range(60)
    ]
    Path("train.csv").write_text(HEADER.replace(",", ";") + "".join(rows), "utf-8")
    assert run("fit train.csv --target sales --model ridge --missing -1 --year-first --out m").status == 0


def test_predict(run):
    Path("doubtful.csv").write_text(HEADER + "12.500,20,-1,24/01/05,\n")
    Path("plain.csv").write_text(HEADER + "12500,20,,2024-01-05,\n")
    assert run("predict m doubtful.csv").table["pred_sales"].equals(run("predict m plain.csv").table["pred_sales"])
    Path("pounds.csv").write_text(HEADER + "12500,20 lb,3,2024-01-05,\n")
    refused = run("predict m pounds.csv")
    assert refused.status != 0
    assert "'kg'" in refused.err and "'lb'" in refused.err


def test_explain_reads_the_outcome_as_in_training(run, monkeypatch):
    monkeypatch.setattr(
        "yanagi.report.building.build_report", lambda *_, **__: SimpleNamespace(content_for=lambda _: b"")
    )
    Path("doubtful.csv").write_text(HEADER + "12.500,20,3,24/01/05,8.000\n9.500,21,2,24/01/06,5.000\n")
    Path("plain.csv").write_text(HEADER + "12500,20,3,2024-01-05,8000\n9500,21,2,2024-01-06,5000\n")
    doubtful = run("explain m doubtful.csv --out r.html")
    assert doubtful.status == 0
    assert doubtful.out.replace("doubtful", "plain") == run("explain m plain.csv --out r.html").out != ""
