"""Prints time, peak memory, test loss and the ratio to yanagi, as a Markdown table."""

import argparse
import pkgutil

from joblib import cpu_count

from benchmarks import suites
from benchmarks.harness import OURS, cases_of, measure


def parse_options():
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=names, help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--case", default="", help="only the cases whose name contains this")
    parser.add_argument("--only", nargs="+", help="only these contenders")
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({cpu_count(), 1}, reverse=True))
    parser.add_argument("--repeats", type=int, default=1, help="the fewest timed calls; short calls get more")
    parser.add_argument("--slow", action="store_true", help="also run the cases that take minutes")
    return parser.parse_args()


def print_case(suite, case, threads, options):
    ours = None
    for contender in sorted(case.contenders, key=lambda name: name != OURS):
        if options.only and contender not in options.only:
            continue
        found = measure(suite, case, contender, threads, options.repeats)
        ours = found if contender == OURS else ours
        loss = "" if found.loss is None else f"{found.loss:.5g}"
        ratio = f"{found.seconds / ours.seconds:.1f}x" if ours and contender != OURS else ""
        cells = case.name, threads, contender, f"{found.seconds:.3g}", f"{found.megabytes:.0f}", loss, ratio
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    options = parse_options()
    print("| work | threads | library | seconds | peak MB | test loss | yanagi is faster by |\n" + "|---" * 7 + "|")
    for suite in options.suites:
        for case in cases_of(suite):
            if options.case in case.name and (options.slow or not case.slow):
                for threads in options.threads:
                    print_case(suite, case, threads, options)
