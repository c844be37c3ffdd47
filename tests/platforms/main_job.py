"""The main job as a user types it, from a workbook to a report and a scored workbook. It takes a folder to work in."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import yanagi as yg
from yanagi.io.workbook import write_workbook


def main(folder):
    folder = folder / "売上 2024"
    folder.mkdir(parents=True, exist_ok=True)
    diamonds = yg.datasets.diamonds().sample(2200, seed=0)
    write_workbook(folder / "diamonds.xlsx", {"rows": diamonds[:2000]})
    diamonds[2000:].write_csv(folder / "new.csv")
    for arguments in (
        ["fit", "diamonds.xlsx", "--formula", "log(price) ~ .", "--out", "price", "--language", "ja"],
        ["predict", "price", "new.csv", "--reasons", "2", "--out", "scored.xlsx"],
    ):
        subprocess.run([sys.executable, "-m", "yanagi", *arguments], cwd=folder, check=True)
    page = (folder / "price" / "report.html").read_text(encoding="utf-8")
    assert "<svg" in page and "モデル" in page
    assert json.loads((folder / "price" / "metrics.json").read_text(encoding="utf-8"))
    scored = yg.read_table(folder / "scored.xlsx")
    assert np.median(np.abs(np.log(scored["pred_price"] / scored["price"]))) < 0.1


if __name__ == "__main__":
    main(Path(sys.argv[1]))
