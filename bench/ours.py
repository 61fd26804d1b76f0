"""evergrant on the reference platform."""

import re
import statistics
import time
from pathlib import Path

import planting
import platforms
from platforms import REFERENCE, org_key, proxy_role, write
from stack import (
    LATENCY,
    QUERY,
    REPEATS,
    ROOT,
    Figures,
    Sandbox,
    Server,
    median,
    require,
    until,
)

REPAIRS = 10
# In seconds. A repair takes as long at any pace, and twenty of them would otherwise take twenty minutes.
QUICK_PULSE = 15


def keep(name: str, sent: list[str]) -> None:
    """The statements themselves, for whoever tunes next."""
    write(ROOT / f"target/bench/{name}.sql", platforms.script(" ".join(statement.split())[:300] for statement in sent))


def reference(folder: Path) -> Figures:
    catalog = platforms.catalog(REFERENCE, folder / "catalog")
    with Sandbox(folder, LATENCY, platforms.source_sql(REFERENCE)) as sandbox:
        sandbox.slow_down_queries()
        with Server(sandbox) as server:
            provision, sent = server.measure("apply", catalog)
            keep("provision", sent)
            checks = [server.measure("observe") for _ in range(REPEATS)]
            keep("check", checks[-1][1])
            figures = {"provision": provision, "check": median([figures for figures, _ in checks])}
            figures |= {"sync": sync_beside_a_check(server), "unasked": unasked(server)}
        with Server(sandbox, EVERGRANT_OBSERVE__PULSE_SECONDS=str(QUICK_PULSE)) as server:
            wait_for_a_pulse(server)
            figures["repair"] = repairs(server, range(REPAIRS))
            sandbox.end_slowdown()
            figures["repair_with_quick_query"] = repairs(server, range(REPAIRS, 2 * REPAIRS))
            sandbox.slow_down_queries()
        with Server(sandbox) as server:
            server.measure("sync", "--org", org_key(0))
            figures["add_org"] = add_org(server, folder)
            figures["planted"] = planting.find_all(server, sandbox, folder, REFERENCE)
        return figures


def wait_for_a_pulse(server: Server) -> None:
    server.sandbox.sent()
    until("a pulse comes", lambda: any("INCLUDE HIERARCHY" in statement for statement in server.sandbox.sent()))
    time.sleep(1)
    until("its work ends", lambda: server.get("progress")["idle"])


def unasked(server: Server) -> Figures:
    """The worst case: a plain REVOKE, and a role granted across orgs, just after a pulse."""
    sandbox, role, leak = server.sandbox, proxy_role(100), "ROLE ORG0001__F_APPS_VIEWER {} ROLE ORG0002__F_APPS_VIEWER"
    before = sandbox.grants_to(role)
    wait_for_a_pulse(server)
    began = time.monotonic()
    sandbox.sql(f"REVOKE SELECT ON TABLE {platforms.table_name(100)} FROM ROLE {role}")
    sandbox.sql("GRANT " + leak.format("TO"))
    until("the leak is reported", lambda: server.get("findings"), pause=0.2)
    reported = time.monotonic() - began
    until("the grant is mended", lambda: sandbox.grants_to(role) == before)
    mended = time.monotonic() - began
    sandbox.sql("REVOKE " + leak.format("FROM"))
    server.measure("observe")
    return {"reported_seconds": reported, "mended_seconds": mended}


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


def repairs(server: Server, tables: range) -> Figures:
    each = [repair(server, table) for table in tables]
    return {**median(each), "most_statements": max(it["statements"] for it in each)}


def repair(server: Server, table: int) -> Figures:
    """Nobody tells the server. The time runs from the pulse's first statement until the server is idle, and the count a second longer."""
    sandbox, role = server.sandbox, proxy_role(table)
    before, events = sandbox.standing_of(role), len(server.get("events"))
    sandbox.sql(f"CREATE OR REPLACE ROLE {role}")
    sandbox.sent()
    server.peak_megabytes()
    # The log has a statement once it has ended.
    ended: list[tuple[float, str]] = []

    def read_log() -> bool:
        ended.extend((time.monotonic(), statement) for statement in sandbox.sent())
        return bool(ended)

    until("the pulse comes", read_log, pause=0.02)
    began = ended[0][0] - LATENCY
    until("the repair ends", lambda: read_log() and len(server.get("events")) > events and server.get("progress")["idle"])
    seconds = time.monotonic() - began
    time.sleep(1)
    read_log()
    sent = [statement for _, statement in ended]
    # The query only asks who caused the fault.
    read_back = max(at for at, statement in ended if not re.match(QUERY, statement)) - began
    keep("repair", sent)
    server.green_resources()
    require(sandbox.standing_of(role) == before, "the recreated role has its grants and holders back")
    return {"seconds": seconds, "read_back_seconds": read_back, "statements": len(sent), "megabytes": server.peak_megabytes()}


def add_org(server: Server, folder: Path) -> Figures:
    file = write(folder / "one-more.yaml", platforms.org_entries(REFERENCE, [REFERENCE.orgs]))
    figures, sent = server.measure("apply", file)
    keep("add-org", sent)
    named = {name.lower() for statement in sent for name in re.findall(r"ORG\d+", statement)}
    require(org_key(REFERENCE.orgs) in named, "the new org is made")
    return {**figures, "other_orgs_named": len(named) - 1}
