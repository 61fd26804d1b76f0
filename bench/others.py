"""SnowDDL and Permifrost on the reference platform. Times cover the whole process."""

import os
import subprocess
from pathlib import Path

import platforms
from platforms import REFERENCE
from stack import CONCURRENCY, LATENCY, ROOT, Figures, Sandbox, require

PASSWORD = "only-for-the-sandbox"
USER_SQL = f"CREATE USER PEER PASSWORD = '{PASSWORD}';\n"
# It sends one statement at a time, so each adds its latency to the whole. At 350 ms a check would take half an hour.
PERMIFROST_LATENCY = 0.005


def run(sandbox: Sandbox, tool: str, arguments: list[str], status: int = 0) -> tuple[Figures, list[str], str]:
    folder, usage = sandbox.data.parent, dict[str, int]()
    env = {
        "HOME": str(folder),
        "SNOWFLAKE_HOME": str(folder),
        "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
        "SNOWFLAKE_PASSWORD": PASSWORD,
    }
    login = {"USER": "PEER", "PASSWORD": PASSWORD, "ACCOUNT": "sandbox", "DATABASE": "SRC", "WAREHOUSE": "ORG0000_WH", "ROLE": "SECURITYADMIN"}
    env |= {f"PERMISSION_BOT_{name}": value for name, value in login.items()}
    command = [f"{ROOT}/target/tools/peers/{tool}/bin/python", "loopback.py", tool, sandbox.url.rsplit(":", 1)[1], *arguments]

    def work() -> None:
        with (folder / "said").open("w") as said:
            child = subprocess.Popen(command, cwd=ROOT / "peers", env=env, stdin=subprocess.DEVNULL, stdout=said, stderr=said)
        _, ended, used = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(ended)
        usage.update(status=child.returncode, kibibytes=used.ru_maxrss)

    figures, sent = sandbox.timed(work)
    said = (folder / "said").read_text()
    is_fine = usage["status"] == status and "guard refused" not in said and "[ERROR]" not in said
    require(is_fine, f"{tool} ends with status {status}, without an error; it ended with {usage['status']}:\n{said[-3000:]}")
    return {**figures, "megabytes": usage["kibibytes"] * 1024 / 1e6}, sent, said


def snowddl(folder: Path) -> Figures:
    changes = 2
    config = platforms.snowddl_config(REFERENCE, folder / "config")
    options = ["-c", str(config), "-a", "sandbox", "-u", "PEER", "-r", "SNOWDDL", "--max-workers", str(CONCURRENCY), "--detailed-exitcode"]
    options += ["--include-object-types", "DATABASE,SCHEMA,WAREHOUSE,ROLE,USER"]
    # It drops whatever its role owns and its configuration lacks, so it gets a role of its own.
    role = ["CREATE ROLE SNOWDDL", "GRANT ROLE SYSADMIN, SECURITYADMIN TO ROLE SNOWDDL", "GRANT ROLE SNOWDDL TO USER PEER"]
    init = USER_SQL + platforms.script([*role, "GRANT ROLE SNOWDDL TO ROLE ACCOUNTADMIN", "USE ROLE SNOWDDL"])
    with Sandbox(folder, LATENCY, init + platforms.source_sql(REFERENCE) + "DROP SCHEMA SRC.PUBLIC;") as sandbox:
        provision, _, _ = run(sandbox, "snowddl", [*options, "apply"], changes)
        check, _, said = run(sandbox, "snowddl", [*options, "plan"])
        require("Executed 0 DDL queries, Suggested 0 DDL queries" in said, "SnowDDL's plan is empty")
        grants, holders = sandbox.standing_of("P0__T_ROLE")
        sandbox.sql("CREATE OR REPLACE ROLE P0__T_ROLE", role="SNOWDDL")
        repair, _, _ = run(sandbox, "snowddl", [*options, "apply"], changes)
        # It grants a role to its own only when it creates it.
        require(sandbox.standing_of("P0__T_ROLE") == (grants, holders - {"SNOWDDL"}), "SnowDDL mends the recreated role")
        return {"provision": provision, "check": check, "repair": repair}


def permifrost(folder: Path) -> Figures:
    spec = str(platforms.permifrost_spec(REFERENCE, folder / "spec.yml"))
    init = USER_SQL + "GRANT ROLE SECURITYADMIN TO USER PEER;\n" + platforms.source_sql(REFERENCE) + platforms.permifrost_sql(REFERENCE)

    def scaled(*arguments: str) -> tuple[Figures, str]:
        figures, sent, said = run(sandbox, "permifrost", ["run", spec, *arguments])
        # The driver's own statements may well be quicker on the real service, so they get no added time.
        own = sum(not statement.upper().startswith(("ROLLBACK", "COMMIT", "SELECT CURRENT_")) for statement in sent)
        seconds = figures["seconds"] + own * (LATENCY - PERMIFROST_LATENCY)
        return {**figures, "seconds": seconds, "timed_seconds": figures["seconds"], "own_statements": own}, said

    with Sandbox(folder, PERMIFROST_LATENCY, init) as sandbox:
        provision, _ = scaled()
        check, said = scaled("--dry")
        require(not [line for line in said.splitlines() if "[PENDING]" in line and "GRANT " in line], "Permifrost has no grant left to make")
        before = sandbox.standing_of("P0")
        sandbox.sql("CREATE OR REPLACE ROLE P0")
        repair, _ = scaled()
        require(sandbox.standing_of("P0") == before and all(before), "Permifrost mends the recreated role")
        return {"provision": provision, "check": check, "repair": repair}
