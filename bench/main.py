"""Runs the parts that `bench/run` names. Each keeps its figures in target/bench, so that one can be repeated alone."""

import json
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import chart
import day
import others
import ours
import report
import scale
from stack import ROOT, Figures

RESULTS = ROOT / "target/bench"
PARTS: dict[str, Callable[[Path], Figures]] = {
    "reference": ours.reference,
    "snowddl": others.snowddl,
    "permifrost": others.permifrost,
    "day": day.without_runs,
    "scale": scale.up_to_a_thousand,
    "large": scale.ten_thousand,
}


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in PARTS]:
        sys.exit(f"error: there is no part `{unknown[0]}`; the parts are {', '.join(PARTS)}")
    RESULTS.mkdir(parents=True, exist_ok=True)
    for name in names or PARTS:
        print(f"==> Measuring {name}", file=sys.stderr)
        (RESULTS / f"{name}.json").unlink(missing_ok=True)
        # Under target/, since /tmp may be memory, where a store is faster than on any disk.
        folder = RESULTS / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        # Linux starts a child's peak memory at its parent's, so a peer must not be started by what measured `large`.
        with ProcessPoolExecutor(1) as process:
            figures = process.submit(PARTS[name], folder).result()
        (RESULTS / f"{name}.json").write_text(json.dumps(figures, indent=2))
        # A part that fails leaves its store and its logs to be looked at.
        shutil.rmtree(folder)
    results = {name: json.loads(file.read_text()) for name in PARTS if (file := RESULTS / f"{name}.json").exists()}
    print(report.tables(results))
    if {"reference", "snowddl", "permifrost"} <= results.keys():
        (ROOT / "docs/images/performance.svg").write_text(chart.svg(results))


if __name__ == "__main__":
    main(sys.argv[1:])
