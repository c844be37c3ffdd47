"""Default additive models against interpret's default EBM on one thread: `python -m benchmarks.additive TABLES.json`.

interpret takes minutes, so its test losses and CPU seconds are stored in `additive_interpret.json`. `--interpret`
measures them again. Settings were developed on the first five tables only.
"""

import argparse
import json
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np

import yanagi as yg
from benchmarks.accuracy import entries_of, file_splits, has_classes
from benchmarks.tables import held_out_loss

STORED = Path(__file__).with_name("additive_interpret.json")
TABLES = {
    "developed": ["credit_g", "wine_quality", "telco_churn", "california_housing", "students_dropout"],
    "unseen": ["fish_toxicity", "churn", "hr_job_change", "magic_telescope", "cpu_act"],
}


def ours(classify):
    return (yg.AdditiveClassifier if classify else yg.AdditiveRegressor)(n_jobs=1)


def interpret(classify):
    from interpret import glassbox

    return (glassbox.ExplainableBoostingClassifier if classify else glassbox.ExplainableBoostingRegressor)(n_jobs=1)


def measure(contender, entry):
    """The test loss, and the CPU seconds of the fit."""
    split = file_splits(entry)[0]
    model = contender(has_classes(entry))
    if contender is ours:
        model.fit(split.X[:300], split.y[:300])  # loads the kernels
    start = time.process_time()
    model.fit(split.X, split.y)
    seconds = time.process_time() - start
    return {"loss": held_out_loss(split, model), "seconds": round(seconds, 3)}


def measure_interpret(entries):
    for entry in entries:
        found = measure(interpret, entry)
        stored = json.loads(STORED.read_text()) if STORED.exists() else {}
        stored[entry["name"]] = {**found, "version": version("interpret-core")}
        STORED.write_text(json.dumps(stored, indent=2) + "\n")


def compare(half, entries):
    stored = json.loads(STORED.read_text())
    shares = []
    speeds = []
    for entry in entries:
        found = measure(ours, entry)
        peer = stored[entry["name"]]
        shares.append(found["loss"] / peer["loss"])
        speeds.append(peer["seconds"] / found["seconds"])
        print(f"{entry['name']:20} {found['loss']:9.5f} {shares[-1]:7.4f} {found['seconds']:7.2f} {speeds[-1]:6.1f}x")
    print(
        f"{half}: loss {np.exp(np.log(shares).mean()):.4f} of interpret's (median {np.median(shares):.4f}, worst "
        f"{max(shares):.4f}); speed: median {np.median(speeds):.0f}x, worst {min(speeds):.0f}x"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--half", choices=TABLES)
    parser.add_argument("--interpret", action="store_true", help="measure and store interpret's figures, and stop")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    by_name = {entry["name"]: entry for entry in entries_of(options.tables, "general")}
    if not options.interpret:
        print("table, loss, as a share of interpret's, CPU seconds to fit, speed over interpret's")
    for half in [options.half] if options.half else TABLES:
        entries = [by_name[name] for name in TABLES[half]]
        if options.interpret:
            measure_interpret(entries)
        else:
            compare(half, entries)
