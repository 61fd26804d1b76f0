"""A day without runs. It passes in minutes only on the tests' clock, so its engine is in crates/engine/benches/day.rs."""

import json
import subprocess
from pathlib import Path
from typing import Any

import planting
import platforms
from platforms import REFERENCE, write
from stack import ROOT, Account, Figures, require


class Engine:
    """That program, which takes an action on each line and answers with a line of JSON."""

    def __init__(self, child: subprocess.Popen[str]) -> None:
        self.child = child
        self.read()

    def read(self) -> None:
        line = next(iter(self.child.stdout or []), "")
        require(line, "the day's engine answers")
        self.answer = json.loads(line)

    def act(self, action: str, argument: str = "") -> None:
        print(action, argument, file=self.child.stdin, flush=True)
        self.read()

    def findings(self) -> list[Any]:
        return list(self.answer["findings"])

    def not_green(self) -> list[Any]:
        return list(self.answer["not_green"])


def without_runs(folder: Path) -> Figures:
    catalog, sql = platforms.catalog(REFERENCE, folder / "catalog"), write(folder / "init.sql", platforms.source_sql(REFERENCE))
    command = ["cargo", "bench", "--quiet", "--frozen", "--bench", "day", "--", str(catalog), str(sql)]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        engine = Engine(child)
        figures, account = engine.answer["figures"], Account(engine.answer["url"], engine.answer["token"])
        return {**figures, "planted": planting.find_all(engine, account, folder, REFERENCE)}
