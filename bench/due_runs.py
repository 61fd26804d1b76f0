"""Many runs that are due in the same minute."""

import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from typing import Any

import platforms
from platforms import write
from stack import Figures, Server, require, until

# The defaults of runs.in_all and runs.per_org.
IN_ALL, PER_ORG = 32, 4


def most_at_once(runs: list[Any]) -> int:
    steps = sorted((datetime.fromisoformat(run[field]), step) for run in runs for field, step in [("started_at", 1), ("finished_at", -1)])
    return max(accumulate(step for _, step in steps))


def make_due(variants: list[Any], lead_seconds: float, apply: Callable[[], object]) -> datetime:
    """Schedules these entries of a catalog for one minute, and returns when it has come."""
    due = (datetime.now(UTC) + timedelta(seconds=lead_seconds)).replace(second=0, microsecond=0)
    for variant in variants:
        variant["schedule"] = f"{due.minute} {due.hour} * * *"
    apply()
    require(datetime.now(UTC) < due, "the schedules are stored before they are due")
    time.sleep((due - datetime.now(UTC)).total_seconds())
    return due


def wait_for_runs(server: Server) -> None:
    until("runs are queued", lambda: server.get("runs?status=queued&limit=1"))
    until("all runs end", lambda: not server.get("runs?status=queued&limit=1") and not server.get("runs?status=running&limit=1"), pause=1)


def past_the_limits(server: Server, folder: Path, platform: platforms.Platform) -> Figures:
    """1,000 variants in one minute: all six of each of the first 100 orgs, so that some have to wait, and one of each of the next 400."""
    entries = platforms.org_entries(platform, range(500))
    chosen = []
    for number, org in enumerate(entries["orgs"].values()):
        variants = [variant for install in org["installs"].values() for variant in install["variants"].values()]
        chosen += variants if number < 100 else variants[:1]
    due = make_due(chosen, 80, lambda: server.run("apply", write(folder / "schedules.yaml", entries)))
    server.sandbox.sent()
    server.peak_megabytes()
    wait_for_runs(server)
    sent, megabytes = server.sandbox.sent(), server.peak_megabytes()
    ended = [run for run in server.run("runs") if datetime.fromisoformat(run["queued_at"]) >= due]

    starts = Counter((run["org"], run["app"], run["variant"]) for run in ended)
    require(len(starts) == len(ended) == sum(statement.startswith("CALL") for statement in sent) == 1000, "each variant starts once")
    require(all(run["status"] == "succeeded" for run in ended), "all runs succeed")
    by_org: dict[str, list[Any]] = {}
    for run in sorted(ended, key=lambda run: datetime.fromisoformat(run["started_at"])):
        by_org.setdefault(run["org"], []).append(run)
    in_all, per_org = most_at_once(ended), max(map(most_at_once, by_org.values()))
    require(in_all <= IN_ALL and per_org <= PER_ORG, f"the limits hold, not {in_all} and {per_org} at once")

    def after(run: Any, field: str) -> float:
        return (datetime.fromisoformat(run[field]) - due).total_seconds()

    last_first_start = max(after(its[0], "started_at") for its in by_org.values())
    return {
        "seconds": max(after(run, "finished_at") for run in ended),
        "statements": len(sent),
        "megabytes": megabytes,
        "most_at_once": in_all,
        "most_in_one_org": per_org,
        "last_first_start_seconds": last_first_start,
        "started_by_then": sum(after(run, "started_at") <= last_first_start for run in ended),
        "orgs": len(by_org),
    }


def schedule_one_for_each_org(server: Server, folder: Path, platform: platforms.Platform) -> None:
    entries = platforms.org_entries(platform, platform.org_numbers())
    chosen = [org["installs"]["app0"]["variants"]["v0"] for org in entries["orgs"].values()]
    # It overwrites the edited titles.
    make_due(chosen, 70 + platform.orgs / 80, lambda: server.run("apply", write(folder / "schedules.yaml", entries), "--force"))


def wait_for_one_of_each_org(server: Server, orgs: int) -> None:
    wait_for_runs(server)
    ended = server.run("runs")
    require(Counter(run["status"] for run in ended) == {"succeeded": orgs}, "all runs succeed")
    require(len({run["org"] for run in ended}) == orgs, "each org has one")
