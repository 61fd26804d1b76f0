"""How long the API takes to answer while the engine is busy."""

import math
import time
import timeit
from collections.abc import Callable

import platforms
from stack import Figures, Server, require, until

# The default, and thirty times that pace.
SWEEP_SECONDS, HURRIED_SECONDS = 3600, 120
# Long enough to have a pulse in it.
SAMPLE_SECONDS = 65
# The fewest statements that a sweep takes for an org.
STATEMENTS_AN_ORG = 6
REQUESTS = {
    "status": "status",
    "page of one org": "resources/page?org=org0042&limit=100",
    "page of one state": "resources/page?state=failed&limit=100",
    "page of one app and kind": "resources/page?app=app1&kind=grant&limit=100",
    "page of a word": "resources/page?q=t17__role&limit=100",
}
ACCESS = {"one org": "access?org=org0042", "a table that all orgs read": f"access?table={platforms.table_name(0)}"}


def of_access(server: Server) -> Figures:
    return {name: access_milliseconds(server, path) for name, path in ACCESS.items()}


def access_milliseconds(server: Server, path: str) -> float:
    require(any(it["principal"] == "ORG0042__RUNNER" for it in server.get(path)["readers"]), "an org's runner is among the readers")
    return min(timeit.repeat(lambda: server.get(path), number=10, repeat=3)) * 100


def during_a_sweep(server: Server, period: int, orgs: int) -> Figures:
    server.sandbox.sent()
    end = time.monotonic() + SAMPLE_SECONDS
    figures = requests(server, while_so=lambda: time.monotonic() < end)
    require(len(server.sandbox.sent()) > STATEMENTS_AN_ORG * orgs * SAMPLE_SECONDS / period / 2, "the sweep keeps its pace meanwhile")
    return figures


def during_a_check(server: Server) -> Figures:
    server.peak_megabytes()
    server.run("observe")
    figures = requests(server, while_so=lambda: server.get("cost")["observing"])
    until("the check's work ends", lambda: server.get("progress")["idle"])
    return figures


def requests(server: Server, while_so: Callable[[], bool]) -> Figures:
    """One client asks for each in turn, without a pause."""
    times: dict[str, list[float]] = {name: [] for name in REQUESTS}
    while while_so():
        for name, path in list(REQUESTS.items()) * 5:
            began = time.monotonic()
            server.get(path)
            times[name].append(time.monotonic() - began)

    def percentile(seconds: list[float], share: float) -> float:
        return sorted(seconds)[math.ceil(len(seconds) * share) - 1] * 1000

    milliseconds = {name: {"count": len(it), "p50": percentile(it, 0.5), "p99": percentile(it, 0.99)} for name, it in times.items()}
    return {"milliseconds": milliseconds, "megabytes": server.peak_megabytes()}
