"""evergrant on the reference platform."""

import json
import re
import statistics
import subprocess
import time
from pathlib import Path

import platforms
from platforms import REFERENCE, org_key, proxy_role, write
from stack import (
    LATENCY,
    REPEATS,
    ROOT,
    Figures,
    Sandbox,
    Server,
    median,
    require,
    until,
)


def keep(name: str, sent: list[str]) -> None:
    """The statements themselves, for whoever tunes next."""
    write(ROOT / f"target/bench/{name}.sql", platforms.script(" ".join(statement.split())[:300] for statement in sent))


def reference(folder: Path) -> Figures:
    catalog = platforms.catalog(REFERENCE, folder / "catalog")
    with Sandbox(folder, LATENCY, platforms.source_sql(REFERENCE)) as sandbox, Server(sandbox) as server:
        provision, sent = server.measure("apply", catalog)
        keep("provision", sent)
        checks = [server.measure("observe") for _ in range(REPEATS)]
        keep("check", checks[0][1])
        figures = {"provision": provision, "check": median([figures for figures, _ in checks])}
        figures |= {"sync": sync_beside_a_check(server), "repair": median([repair(server, table) for table in range(REPEATS)])}
        figures["add_org"] = add_org(server, folder)
        server.find_a_planted_fault(org_key(REFERENCE.orgs - 1))
        return figures


def sync_beside_a_check(server: Server) -> Figures:
    def sync(org: int) -> float:
        began = time.monotonic()
        server.run("sync", "--org", org_key(org), "--wait")
        return time.monotonic() - began

    # These share no source, so that none profits from another's reads.
    orgs = range(REFERENCE.orgs - REPEATS, REFERENCE.orgs)
    idle = [sync(org) for org in orgs]
    server.run("observe")
    time.sleep(2)
    busy = [sync(org) for org in orgs]
    require(server.get("cost")["observing"], "the syncs end before the full check does")
    until("the full check ends", lambda: server.get("progress")["idle"], pause=0.5)
    return {"idle_seconds": statistics.median(idle), "busy_seconds": statistics.median(busy)}


def repair(server: Server, table: int) -> Figures:
    """Nobody tells the server. The count and the time run from the pulse's first statement until all is green."""
    sandbox, role = server.sandbox, proxy_role(table)
    before, events = sandbox.standing_of(role), len(server.get("events"))
    sandbox.sql(f"CREATE OR REPLACE ROLE {role}")
    sandbox.sent()
    server.peak_megabytes()
    sent: list[str] = []

    def has_begun() -> bool:
        sent.extend(sandbox.sent())
        return bool(sent)

    until("the pulse comes", has_begun, pause=0.02)
    # The log has a statement once it has ended.
    began = time.monotonic() - LATENCY
    until("the repair ends", lambda: len(server.get("events")) > events and server.get("progress")["idle"])
    seconds = time.monotonic() - began
    sent += sandbox.sent()
    keep("repair", sent)
    server.green_resources()
    require(sandbox.standing_of(role) == before, "the recreated role has its grants and holders back")
    return {"seconds": seconds, "statements": len(sent), "megabytes": server.peak_megabytes()}


def add_org(server: Server, folder: Path) -> Figures:
    file = write(folder / "one-more.yaml", platforms.org_entries(REFERENCE, [REFERENCE.orgs]))
    figures, sent = server.measure("apply", file)
    keep("add-org", sent)
    named = {name.lower() for statement in sent for name in re.findall(r"ORG\d+", statement)}
    require(org_key(REFERENCE.orgs) in named, "the new org is made")
    return {**figures, "other_orgs_named": len(named) - 1}


def day(folder: Path) -> Figures:
    """A day passes in minutes only on the tests' clock, so this part is in Rust."""
    catalog, sql = platforms.catalog(REFERENCE, folder / "catalog"), write(folder / "init.sql", platforms.source_sql(REFERENCE))
    command = ["cargo", "bench", "--quiet", "--frozen", "--bench", "day", "--", str(catalog), str(sql)]
    figures: Figures = json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
    return figures
