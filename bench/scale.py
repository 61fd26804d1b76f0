"""evergrant on 100, 1,000 and 10,000 orgs, with the default settings and no added latency."""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import due_runs
import planting
import platforms
import response_times
from platforms import org_key, proxy_role, write
from stack import REPEATS, Figures, Sandbox, Server, median, require, until

EDITS = 10
ADDITIONS = 3
# The size at which requests are timed, and the runs' limits are tried.
USUAL_SIZE = 1000


def up_to_a_thousand(folder: Path) -> Figures:
    return at_sizes(folder, [100, USUAL_SIZE])


def ten_thousand(folder: Path) -> Figures:
    return at_sizes(folder, [10_000])


def at_sizes(folder: Path, sizes: list[int]) -> Figures:
    results: Figures = {}
    for orgs in sizes:
        for work, figures in at_size(folder / str(orgs), orgs):
            # It takes long, so each figure is shown as it comes.
            print(f"{orgs} orgs, {work}: {figures}", file=sys.stderr)
            results.setdefault(str(orgs), {})[work] = figures
    return results


def at_size(folder: Path, orgs: int) -> Iterator[tuple[str, Figures]]:
    platform = platforms.large(orgs)
    catalog = platforms.catalog(platform, folder / "catalog")
    with Sandbox(folder, 0, platforms.source_sql(platform)) as sandbox:
        with Server(sandbox, sweep_seconds=None) as server:
            yield "apply", measure(server, lambda: server.run("apply", catalog, "--wait"))
            checks = range(REPEATS if orgs <= USUAL_SIZE else 1)
            yield "check", median([measure(server, lambda: server.run("observe", "--wait")) for _ in checks])
        sandbox.sent()
        began = time.monotonic()
        with Server(sandbox, sweep_seconds=None) as server:
            yield "restart", server.after_restart(began)
            yield "pace", server.get("status")["budget"]
            yield "edit", typical(server, EDITS, lambda it: server.run("org", "set", org_key(it), "--title", "Edited", "--wait"))
            yield "diagnosis", typical(server, EDITS, lambda it: server.run("why", f"{org_key(it)}/app0/v0"))
            yield "addition", typical(server, ADDITIONS, lambda it: add_org(server, folder, platform, orgs + it))
            if orgs >= USUAL_SIZE:
                due_runs.schedule_one_for_each_org(server, folder, platform)
                yield "runs", measure(server, lambda: due_runs.wait_for_one_of_each_org(server, orgs))
                yield "proxy", common_proxy(server, orgs)
            if orgs == USUAL_SIZE:
                yield "sweep", response_times.during_a_sweep(server, response_times.SWEEP_SECONDS, orgs)
                yield "observe", response_times.during_a_check(server)
                yield "access", response_times.of_access(server)
                yield "limits", due_runs.past_the_limits(server, folder, platform)
        if orgs == USUAL_SIZE:
            with Server(sandbox, response_times.HURRIED_SECONDS) as server:
                yield "hurried", response_times.during_a_sweep(server, response_times.HURRIED_SECONDS, orgs)
        with Server(sandbox, sweep_seconds=None) as server:
            yield "planted", planting.find_all(server, sandbox, folder, platform)


def measure(server: Server, work: Callable[[], object]) -> Figures:
    server.peak_megabytes()
    before = server.cpu_seconds()
    figures, _ = server.sandbox.timed(work)
    figures |= {"cpu_seconds": server.cpu_seconds() - before, "megabytes": server.peak_megabytes()}
    server.green_resources()
    return figures


def typical(server: Server, times: int, work: Callable[[int], object]) -> Figures:
    """Each begins once the server is quiet, and the median leaves out those in which a pulse happens to fall."""

    def is_quiet() -> bool:
        before = server.cpu_seconds()
        time.sleep(0.1)
        return server.cpu_seconds() - before < 0.005

    def one(number: int) -> Figures:
        until("the server is quiet", is_quiet)
        return measure(server, lambda: work(number))

    return median([one(number) for number in range(times)])


def add_org(server: Server, folder: Path, platform: platforms.Platform, number: int) -> None:
    server.run("apply", write(folder / "one-more.yaml", platforms.org_entries(platform, [number])), "--wait")


def common_proxy(server: Server, orgs: int) -> Figures:
    """Recreates the proxy role that every org holds. Only the pulse can tell the server."""
    sandbox, role = server.sandbox, proxy_role(0)

    def standing() -> tuple[set[str], int]:
        # A listing of its holders would pass Snowflake's cap on rows.
        return sandbox.grants_to(role), int(sandbox.sql(f"SHOW ROLES LIKE '{role}'")[0]["granted_to_roles"])

    before = standing()
    require(before[1] >= orgs, "every org holds the role")

    def mend() -> None:
        sandbox.sql(f"CREATE OR REPLACE ROLE {role}")
        until("every org holds it again", lambda: standing() == before, pause=1)
        until("the repair is read back", lambda: (it := server.get("progress"))["idle"] and not it["counts"]["transient"], pause=1)

    return measure(server, mend)
