"""The sandbox and the server as processes, and the measuring of what is sent between them."""

import gzip
import json
import os
import re
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from platforms import write

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("EVERGRANT_BENCH_BINARY", ROOT / "target/release/evergrant"))
LATENCY = 0.35
CONCURRENCY = 32
REPEATS = 3
# What needs a warehouse. Python and the sandbox read this alike.
QUERY = r"(?is)^\s*(SELECT|WITH)\b.*\bFROM\b"
ADMIN_KEY = "the-admin-key-of-the-benchmarks"
# Only ends a benchmark that hangs.
PATIENCE = 7200

Figures = dict[str, Any]

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def require(holds: object, what: str) -> None:
    """A figure counts only if the work was done."""
    if not holds:
        sys.exit(f"error: expected that {what}")


def median(runs: list[Figures]) -> Figures:
    return {name: statistics.median_low(figures[name] for figures in runs) for name in runs[0]}


def until(what: str, is_so: Callable[[], object], pause: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE
    while not is_so():
        require(time.monotonic() < deadline, what)
        time.sleep(pause)


def call(url: str, token: str, body: Any = None, method: str | None = None) -> Any:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", "Accept": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    with OPENER.open(urllib.request.Request(url, data, headers, method=method), timeout=PATIENCE) as reply:
        return json.load(gzip.open(reply) if reply.headers["Content-Encoding"] == "gzip" else reply)


def environment(**more: str) -> dict[str, str]:
    return {**{name: value for name, value in os.environ.items() if not name.startswith("EVERGRANT_")}, "NO_PROXY": "*", **more}


class Process:
    """The binary, from when it says where it listens until the `with` ends."""

    def __init__(self, log: Path, arguments: list[str], **env: str) -> None:
        with log.open("a") as errors:
            self.child = subprocess.Popen(
                [str(BINARY), *arguments, "--listen", "127.0.0.1:0"], env=environment(**env), stdout=subprocess.PIPE, stderr=errors, text=True
            )
        self.url = next((found[1] for line in self.child.stdout or [] if (found := re.search(r"listening on (\S+)", line))), "")
        require(self.url, f"`{arguments[0]}` starts; it said:\n{log.read_text()}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.terminate()
        self.child.wait()


class Account:
    """A sandbox's account, as its administrator has it."""

    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url, token

    def sql(self, statement: str, role: str = "ACCOUNTADMIN") -> list[dict[str, str]]:
        reply = call(f"{self.url}/api/v2/statements", self.token, {"statement": statement, "role": role})
        columns = [column["name"] for column in reply["resultSetMetaData"]["rowType"]]
        return [dict(zip(columns, row)) for row in reply["data"]]


class Sandbox(Process, Account):
    def __init__(self, folder: Path, latency: float, init: str = "") -> None:
        self.data = folder / "sandbox"
        script = ["--init", str(write(folder / "init.sql", init))] if init else []
        super().__init__(folder / "sandbox.log", ["sandbox", "--data", str(self.data), "--latency-ms", str(round(latency * 1000)), *script])
        self.token = json.loads((self.data / "sandbox.json").read_text())["admin_token"]
        self.seen = 0

    def table(self, statement: str, role: str, warehouse: str) -> tuple[list[dict[str, Any]], list[list[str | None]]]:
        """The columns of a query's result, and the rows of all its partitions."""
        reply = call(f"{self.url}/api/v2/statements", self.token, {"statement": statement, "role": role, "warehouse": warehouse})
        about, rows = reply["resultSetMetaData"], reply["data"]
        for number in range(1, len(about["partitionInfo"])):
            rows += call(f"{self.url}/api/v2/statements/{reply['statementHandle']}?partition={number}", self.token)["data"]
        return about["rowType"], rows

    def slow_down_queries(self) -> None:
        """From now on, a query on a warehouse takes ten times the latency."""
        call(f"{self.url}/sandbox/faults", self.token, {"match": QUERY, "fail": "slow", "times": sys.maxsize})

    def end_slowdown(self) -> None:
        call(f"{self.url}/sandbox/faults", self.token, method="DELETE")

    def sent(self) -> list[str]:
        """The statements since this was last asked, other than the benchmark's own."""
        log = call(f"{self.url}/sandbox/log?since={self.seen}", self.token)
        self.seen = log[-1]["seq"] if log else self.seen
        return [entry["sql"] for entry in log if entry["user"] != "ADMIN"]

    def grants_to(self, role: str) -> set[str]:
        return {f"{row['privilege']} {row['name']}" for row in self.sql(f"SHOW GRANTS TO ROLE {role}")}

    def standing_of(self, role: str) -> tuple[set[str], set[str]]:
        """What a role has and who has it, as the sandbox tells."""
        return self.grants_to(role), {row["grantee_name"] for row in self.sql(f"SHOW GRANTS OF ROLE {role}")}

    def timed(self, work: Callable[[], object]) -> tuple[Figures, list[str]]:
        self.sent()
        began = time.monotonic()
        work()
        seconds, sent = time.monotonic() - began, self.sent()
        return {"seconds": seconds, "statements": len(sent)}, sent


class Server(Process):
    def __init__(self, sandbox: Sandbox, sweep_seconds: int | None = 365 * 86_400, **env: str) -> None:
        """The hourly sweep would add its statements to whatever is measured. The pulse keeps its pace.

        With `None`, the sweep and the budget have their defaults.
        """
        self.sandbox = sandbox
        if sweep_seconds is not None:
            env |= {"EVERGRANT_OBSERVE__SWEEP_SECONDS": str(sweep_seconds), "EVERGRANT_OBSERVE__STATEMENTS_PER_DAY": "0"}
        settings = sandbox.data / "evergrant.toml"
        # The peers know nothing of Sigma, so it is left out.
        settings.write_text(re.sub(r"\[sigma\]\n(.+\n)*", "", settings.read_text()))
        super().__init__(
            sandbox.data.parent / "server.log",
            ["serve", "--config", str(settings)],
            EVERGRANT_ADMIN_KEY=ADMIN_KEY,
            EVERGRANT_SNOWFLAKE__CONCURRENCY=str(CONCURRENCY),
            **env,
        )

    def get(self, path: str) -> Any:
        return call(f"{self.url}/api/v1/{path}", ADMIN_KEY)

    def client(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        env = environment(EVERGRANT_URL=self.url, EVERGRANT_API_KEY=ADMIN_KEY)
        command = [str(BINARY), "--json", *map(str, arguments)]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    def run(self, *arguments: object) -> Any:
        ended = self.client(*arguments)
        require(ended.returncode == 0, f"`{arguments[0]}` succeeds; it said:\n{ended.stdout[:4000]}{ended.stderr}")
        return json.loads(ended.stdout)

    def act(self, action: str, argument: str = "") -> None:
        """A check and a sync exit with an error if something is red, which the caller judges."""
        if action == "check":
            self.client("observe", "--wait")
        elif action == "sync":
            self.client("sync", "--org", argument, "--wait")
        else:
            self.run(action, argument, "--wait")

    def findings(self) -> list[Any]:
        return list(self.run("findings"))

    def not_green(self) -> list[Any]:
        return [it for state in ["transient", "observed", "pending", "failed"] for it in self.run("resources", "--state", state)]

    def peak_megabytes(self) -> float:
        """Since the start, or since this was last asked."""
        process = Path(f"/proc/{self.child.pid}")
        line = next(line for line in (process / "status").read_text().splitlines() if line.startswith("VmHWM"))
        (process / "clear_refs").write_text("5")
        return int(line.split()[1]) * 1024 / 1e6

    def cpu_seconds(self) -> float:
        # Linux's id for the CPU clock of another process. /proc counts only in steps of 10 ms.
        return time.clock_gettime((~self.child.pid << 3) | 2)

    def after_restart(self, began: float) -> Figures:
        resources, sent = self.green_resources(), list[str]()

        def is_at_rest() -> bool:
            sent.extend(self.sandbox.sent())
            return bool(sent) and self.get("progress")["idle"]

        until("the server has reached the account and is idle", is_at_rest, pause=0.01)
        seconds = time.monotonic() - began
        return {"seconds": seconds, "statements": len(sent), "megabytes": self.peak_megabytes(), "cpu_seconds": self.cpu_seconds(), "resources": resources}

    def measure(self, *arguments: object) -> tuple[Figures, list[str]]:
        """Times a client command to its end, after which all has to be green."""
        self.peak_megabytes()
        figures, sent = self.sandbox.timed(lambda: self.run(*arguments, "--wait"))
        return {**figures, "megabytes": self.peak_megabytes(), "resources": self.green_resources()}, sent

    def green_resources(self) -> int:
        totals = self.get("status")["totals"]
        require(totals["synced"] == sum(totals.values()) > 0, f"all is green, not {totals}")
        return int(totals["synced"])
