"""The faults and leaks that end each benchmark, so that no figure comes from checking less."""

import json

from platforms import org_key, proxy_role, table_name
from stack import Sandbox, Server, require

# The columns that change although the thing is as it was.
VOLATILE = {"created_on", "updated_on", "resumed_on", "granted_by", "state", "uuid", "started_clusters"}


def shown(sandbox: Sandbox, statement: str) -> set[str]:
    return {json.dumps({name: cell for name, cell in row.items() if name not in VOLATILE}) for row in sandbox.sql(statement)}


def faults(org: str, table: int) -> dict[str, str]:
    """Each with a statement that shows it."""
    viewer, runner, reader = f"{org}__F_APPS_VIEWER", f"{org}__F_APPS_RUNNER", f"{org}__APP0_APP__1__READER"
    procedure = f"PROCEDURE {org}__DB.APP0.APP0_1(VARCHAR, VARCHAR, VARCHAR)"
    return {
        f"REVOKE USAGE ON WAREHOUSE {org}__WH FROM ROLE {viewer}": f"SHOW GRANTS TO ROLE {viewer}",
        f"REVOKE USAGE ON SCHEMA {org}__DB.APP0__V0 FROM ROLE {reader}": f"SHOW GRANTS TO ROLE {reader}",
        f"REVOKE ROLE {runner} FROM USER {org}__RUNNER": f"SHOW GRANTS OF ROLE {runner}",
        f"REVOKE SELECT ON TABLE {table_name(table)} FROM ROLE {proxy_role(table)}": f"SHOW GRANTS TO ROLE {proxy_role(table)}",
        f"CREATE OR REPLACE TABLE {table_name(table + 1)} (ID NUMBER(38,0))": f"SHOW GRANTS TO ROLE {proxy_role(table + 1)}",
        f"CREATE OR REPLACE ROLE {proxy_role(table + 2)}": f"SHOW GRANTS OF ROLE {proxy_role(table + 2)}",
        f"ALTER WAREHOUSE {org}__WH SET WAREHOUSE_SIZE = LARGE": f"SHOW WAREHOUSES LIKE '{org}__WH'",
        f"ALTER USER {org}__VIEWER SET DEFAULT_ROLE = PUBLIC": f"SHOW USERS LIKE '{org}__VIEWER'",
        f"ALTER {procedure} EXECUTE AS OWNER": f"DESC {procedure}",
    }


def leaks(sandbox: Sandbox, victim: str) -> dict[str, tuple[str, str]]:
    """By a name that its finding must have: what makes each, and what ends it."""
    one, two, three, four, five, six, seven = (org_key(number).upper() for number in range(10, 17))
    key = next(row["value"] for row in sandbox.sql(f"DESC USER {victim}__VIEWER") if row["property"] == "RSA_PUBLIC_KEY")

    def grant(what: str, to: str) -> tuple[str, str]:
        return f"GRANT {what} TO {to}", f"REVOKE {what} FROM {to}"

    return {
        f"{one}__F_APPS_VIEWER": grant(f"ROLE {victim}__F_APPS_VIEWER", f"ROLE {one}__F_APPS_VIEWER"),
        f"{two}__VIEWER": grant(f"ROLE {victim}__APP0_APP__1__READER", f"USER {two}__VIEWER"),
        f"{three}__RUNNER": grant(f"MONITOR ON SCHEMA {victim}__DB.APP0__V0", f"USER {three}__RUNNER"),
        f"{four}__F_APPS_VIEWER": grant(f"SELECT ON FUTURE TABLES IN SCHEMA {victim}__DB.APP0__V0", f"ROLE {four}__F_APPS_VIEWER"),
        f"{five}__VIEWER": (f"ALTER USER {five}__VIEWER SET TYPE = PERSON", f"ALTER USER {five}__VIEWER SET TYPE = SERVICE"),
        f"{six}__VIEWER": (f"ALTER USER {six}__VIEWER SET RSA_PUBLIC_KEY_2 = '{key}'", f"ALTER USER {six}__VIEWER UNSET RSA_PUBLIC_KEY_2"),
        f"{seven}__VIEWER": (f"ALTER USER {seven}__VIEWER ADD KEY PAIR SPARE PUBLIC_KEY = '{key}'", f"ALTER USER {seven}__VIEWER REMOVE KEY PAIR SPARE"),
        "SYSADMIN": grant(f"ROLE {victim}__F_APPS_RUNNER", "ROLE SYSADMIN"),
        "USERADMIN": grant(f"CREATE SCHEMA ON DATABASE {victim}__DB", "ROLE USERADMIN"),
    }


def find_all(server: Server, orgs: int) -> list[str]:
    """One full check has to mend every fault and report every leak. Returns the statements that end the leaks."""
    # A leak holds back its org's repairs, so the faults are another org's.
    sandbox, broken, leaking = server.sandbox, org_key(orgs - 1).upper(), org_key(orgs - 2).upper()
    require(not server.get("findings"), "there is no finding before a leak")
    planted, opened = faults(broken, table=20), leaks(sandbox, leaking)
    before = {fault: shown(sandbox, statement) for fault, statement in planted.items()}
    for fault, statement in planted.items():
        sandbox.sql(fault)
        require(shown(sandbox, statement) != before[fault], f"`{fault}` shows")
    for statement, _ in opened.values():
        sandbox.sql(statement)
    server.measure("observe")
    for fault, statement in planted.items():
        differing = shown(sandbox, statement) ^ before[fault]
        require(not differing, f"`{fault}` is mended, but these rows differ: {differing}")
    details = [finding["detail"] for finding in server.get("findings")]
    for name, (statement, _) in opened.items():
        require(any(name in detail for detail in details), f"`{statement[:100]}` is reported")
    return [undo for _, undo in opened.values()]


def end_leaks(server: Server, statements: list[str]) -> None:
    for statement in statements:
        server.sandbox.sql(statement)
    server.measure("observe")
    require(not server.get("findings"), "the findings end with the leaks")
