"""Each kind of change to Snowflake that the engine's tests stage, spelled for the benchmarks' platforms."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platforms import Platform, org_key, proxy_role, script, table_name, write

ENGINE = "EVERGRANT"
# The platforms have no sliced, private or watched source and no share, so orgs that do are added once all is measured.
SALES, PRIVATE, WATCHED, DROPPED, ALTERED, RESHAPED = (f"MORE.DATA.{it}" for it in ["SALES", "PRIVATE", "WATCHED", "DROPPED", "ALTERED", "RESHAPED"])
SHOPS = 16
FIRST_SHARING = 12


@dataclass(frozen=True)
class Org:
    key: str
    app: str
    # One of the proxy roles that its runner holds.
    proxy: str = ""

    def name(self, suffix: str) -> str:
        return f"{self.key.upper()}__{suffix}"

    def fill(self, text: str, **more: str) -> str:
        """Puts this org's names into a statement."""
        out, version = self.name(f"DB.{self.app}__V0"), f"{self.app}_1(VARCHAR, VARCHAR, VARCHAR)"
        suffixes = {
            "db": "DB",
            "wh": "WH",
            "runner": "F_APPS_RUNNER",
            "viewer": "F_APPS_VIEWER",
            "reader": f"{self.app}_APP__1__READER",
            "runner_user": "RUNNER",
            "viewer_user": "VIEWER",
            "code": f"DB.{self.app}",
            "procedure": f"DB.{self.app}.{version}",
            "slice": "DB._SLICES.MORE__DATA__SALES",
            "share": "SHARE__THEIRS__PROD",
        }
        return text.format(out=out, table=f"{out}.EVERYTHING", proxy=self.proxy, **{word: self.name(it) for word, it in suffixes.items()}, **more)

    def variant(self) -> str:
        return f"{self.key}/{self.app.lower()}/v0"


@dataclass(frozen=True)
class Drift:
    """The engine has to undo it, so that `shown_by` gives what it gave before."""

    script: str
    shown_by: str


@dataclass(frozen=True)
class Reported:
    """The engine has to raise a finding of this kind that has these words. Without a kind, a resource of that name must not be green."""

    script: str
    kind: str | None
    words: str


def shop(number: int) -> Org:
    return Org(f"shop{number:02}", "SHOP")


def more_sql() -> str:
    watched = "MORE__DATA__WATCHED__ROLE"
    tables = (f"CREATE TABLE {it} (BRAND VARCHAR, ID NUMBER(38,0))" for it in [SALES, PRIVATE, WATCHED, DROPPED, ALTERED, RESHAPED])
    return script(["CREATE DATABASE MORE", "CREATE SCHEMA MORE.DATA", *tables, f"CREATE ROLE {watched}", opening(WATCHED, f"ROLE {watched}")])


def more_catalog(folder: Path) -> Path:
    sources: dict[str, Any] = {SALES: {"tenant_column": "BRAND"}, PRIVATE: {"only_orgs": [shop(0).key]}, WATCHED: {"proxy": "watched"}}
    sources |= {DROPPED: {}, ALTERED: {}, RESHAPED: {"tenant_column": "BRAND"}}
    apps = {"shop": {"versions": {"1": {"models": "models/", "sources": {"sales": SALES, "other": ALTERED, "more": RESHAPED}}}}}
    orgs: dict[str, Any] = {shop(it).key: {"tenant": str(it), "installs": {"shop": {"version": 1, "variants": {"v0": {}}}}} for it in range(SHOPS)}
    orgs[shop(0).key]["reads"] = [PRIVATE, WATCHED, DROPPED]
    for number in range(FIRST_SHARING, SHOPS):
        orgs[shop(number).key]["share_with"] = ["theirs.prod"]
    write(folder / "models/everything.sql", " UNION ALL ".join(f"SELECT ID FROM {{{{ source('{it}') }}}}" for it in ["sales", "other", "more"]))
    write(folder / "catalog.yaml", {"sources": sources, "apps": apps, "orgs": orgs})
    return folder


def opening(table: str, to: str) -> str:
    """All that it takes to read a table."""
    database, schema, _ = table.split(".")
    return f"GRANT USAGE ON DATABASE {database} TO {to}; GRANT USAGE ON SCHEMA {database}.{schema} TO {to}; GRANT SELECT ON TABLE {table} TO {to}"


OF_AN_ORG = [
    ("REVOKE USAGE ON WAREHOUSE {wh} FROM ROLE {viewer}", "SHOW GRANTS TO ROLE {viewer}"),
    ("REVOKE USAGE ON SCHEMA {out} FROM ROLE {reader}", "SHOW GRANTS TO ROLE {reader}"),
    ("REVOKE SELECT ON TABLE {table} FROM ROLE {reader}", "SHOW GRANTS TO ROLE {reader}"),
    ("REVOKE USAGE ON PROCEDURE {procedure} FROM ROLE {runner}", "SHOW GRANTS TO ROLE {runner}"),
    ("REVOKE ROLE {runner} FROM USER {runner_user}", "SHOW GRANTS TO USER {runner_user}"),
    ("REVOKE ROLE {reader} FROM ROLE {viewer}", "SHOW GRANTS TO ROLE {viewer}"),
    ("REVOKE ROLE {proxy} FROM ROLE {runner}", "SHOW GRANTS TO ROLE {runner}"),
    (f"GRANT OWNERSHIP ON TABLE {{table}} TO ROLE {ENGINE} REVOKE CURRENT GRANTS", "SHOW GRANTS TO ROLE {reader}"),
    ("DROP ROLE {viewer}", "SHOW GRANTS TO ROLE {viewer}"),
    ("DROP ROLE {runner}", "SHOW GRANTS TO USER {runner_user}"),
    ("CREATE OR REPLACE ROLE {runner}", "SHOW GRANTS TO USER {runner_user}"),
    ("CREATE OR REPLACE ROLE {reader}", "SHOW GRANTS TO ROLE {reader}"),
    ("DROP USER {runner_user}", "SHOW GRANTS TO USER {runner_user}"),
    ("ALTER USER {viewer_user} SET DEFAULT_ROLE = PUBLIC", "SHOW USERS LIKE '{viewer_user}'"),
    ("ALTER USER {runner_user} SET DEFAULT_SECONDARY_ROLES = ('ALL')", "SHOW USERS LIKE '{runner_user}'"),
    ("ALTER WAREHOUSE {wh} SET WAREHOUSE_SIZE = LARGE", "SHOW WAREHOUSES LIKE '{wh}'"),
    ("ALTER WAREHOUSE {wh} SET AUTO_SUSPEND = NULL AUTO_RESUME = FALSE", "SHOW WAREHOUSES LIKE '{wh}'"),
    ("DROP WAREHOUSE {wh}", "SHOW GRANTS TO ROLE {viewer}"),
    ("CREATE OR REPLACE WAREHOUSE {wh} WAREHOUSE_SIZE = MEDIUM", "SHOW GRANTS TO ROLE {viewer}"),
    ("ALTER PROCEDURE {procedure} EXECUTE AS OWNER", "DESC PROCEDURE {procedure}"),
    (
        "CREATE OR REPLACE PROCEDURE {code}.APP0_1(A VARCHAR, B VARCHAR, C VARCHAR) RETURNS VARCHAR LANGUAGE SQL AS $$BEGIN RETURN 'x';END$$",
        "DESC PROCEDURE {procedure}",
    ),
    ("DROP PROCEDURE {procedure}", "DESC PROCEDURE {procedure}"),
    ("DROP SCHEMA {code}", "DESC PROCEDURE {procedure}"),
    ("ALTER SCHEMA {out} DISABLE MANAGED ACCESS", "SHOW SCHEMAS LIKE 'APP0__V0' IN DATABASE {db}"),
]
OF_A_SOURCE = [
    ("REVOKE SELECT ON TABLE {table} FROM ROLE {proxy}", "SHOW GRANTS TO ROLE {proxy}"),
    ("REVOKE USAGE ON SCHEMA SRC.DATA FROM ROLE {proxy}", "SHOW GRANTS TO ROLE {proxy}"),
    ("CREATE OR REPLACE TABLE {table} (ID NUMBER(38,0))", "SHOW GRANTS TO ROLE {proxy}"),
    ("CREATE TABLE {table}_NEW CLONE {table}; ALTER TABLE {table}_NEW SWAP WITH {table}; DROP TABLE {table}_NEW", "SHOW GRANTS TO ROLE {proxy}"),
    ("DROP TABLE {table}; CREATE VIEW {table} AS SELECT 1 AS ID", "SHOW GRANTS TO ROLE {proxy}"),
    ("GRANT OWNERSHIP ON TABLE {table} TO ROLE SYSADMIN REVOKE CURRENT GRANTS", "SHOW GRANTS TO ROLE {proxy}"),
    ("CREATE OR REPLACE ROLE {proxy}", "SHOW GRANTS OF ROLE {proxy}"),
    ("DROP ROLE {proxy}", "SHOW GRANTS OF ROLE {proxy}"),
]
SLICES = "SHOW VIEWS LIKE '%SALES' IN SCHEMA {db}._SLICES"
OF_A_SLICE = [
    (f"CREATE OR REPLACE SECURE VIEW {{slice}} COPY GRANTS AS SELECT * FROM {SALES}", SLICES),
    ("ALTER VIEW {slice} UNSET SECURE", SLICES),
    ("DROP VIEW {slice}", SLICES),
    ("GRANT OWNERSHIP ON VIEW {slice} TO ROLE {runner} COPY CURRENT GRANTS", SLICES),
    (f"CREATE OR REPLACE TABLE {RESHAPED} (BRAND VARCHAR, ID NUMBER(38,0))", "SHOW GRANTS TO ROLE MORE__DATA__RESHAPED__ROLE"),
]
OF_A_SHARE = [
    ("REVOKE SELECT ON TABLE {table} FROM SHARE {share}", "SHOW GRANTS TO SHARE {share}"),
    ("ALTER SHARE {share} ADD ACCOUNTS = OTHER.ONE", "SHOW SHARES LIKE '{share}'"),
    ("CREATE TABLE {out}.NOTES (N INT); GRANT SELECT ON TABLE {out}.NOTES TO SHARE {share}", "SHOW GRANTS TO SHARE {share}"),
    ("DROP SHARE {share}", "SHOW GRANTS TO SHARE {share}"),
]

CROSS, STRAY, CREDENTIAL = "cross_org_access", "unexpected_grant", "extra_credential"
# `other` is another org's prefix, and `outsider` a name that is in no catalog.
ABOUT_AN_ORG = [
    ("GRANT ROLE {viewer} TO ROLE {other}__F_APPS_VIEWER", CROSS, "{viewer}"),
    ("GRANT ROLE {reader} TO USER {other}__VIEWER", CROSS, "{reader}"),
    ("GRANT ROLE {viewer} TO ROLE PUBLIC", CROSS, "{viewer}"),
    ("GRANT SELECT ON TABLE {table} TO USER {other}__VIEWER", CROSS, "{table}"),
    ("GRANT MONITOR ON SCHEMA {out} TO USER {other}__RUNNER", CROSS, "{out}"),
    ("GRANT MODIFY ON DATABASE {db} TO ROLE {other}__F_APPS_VIEWER", CROSS, "{db}"),
    ("GRANT SELECT ON FUTURE TABLES IN SCHEMA {out} TO ROLE {other}__F_APPS_VIEWER", CROSS, "{out}"),
    ("GRANT SELECT ON FUTURE VIEWS IN DATABASE {db} TO ROLE PUBLIC", CROSS, "{db}"),
    ("GRANT INHERITED SELECT ON ALL TABLES IN DATABASE {db} TO ROLE {other}__F_APPS_VIEWER", CROSS, "{db}"),
    ("CREATE ROLE {outsider}; GRANT SELECT ON TABLE {table} TO ROLE {outsider}; GRANT ROLE {outsider} TO USER {other}__VIEWER", CROSS, "{outsider}"),
    ("CREATE ROLE {outsider}; GRANT ROLE {viewer} TO ROLE {outsider}; GRANT ROLE {outsider} TO ROLE {other}__F_APPS_RUNNER", CROSS, "{outsider}"),
    (
        "CREATE DATABASE ROLE {db}.D; GRANT SELECT ON TABLE {table} TO DATABASE ROLE {db}.D; GRANT DATABASE ROLE {db}.D TO ROLE {other}__F_APPS_VIEWER",
        CROSS,
        "{db}.D",
    ),
    ("GRANT ROLE USERADMIN TO ROLE {viewer}", CROSS, "{viewer}"),
    (f"GRANT SELECT ON TABLE {SALES} TO ROLE {{runner}}", CROSS, "{runner}"),
    ("GRANT ROLE MORE__DATA__PRIVATE__ROLE TO ROLE {runner}", CROSS, "{runner}"),
    ("GRANT MONITOR ON WAREHOUSE {wh} TO ROLE {viewer}", STRAY, "{wh}"),
    ("GRANT ROLE {runner} TO ROLE SYSADMIN", STRAY, "{runner}"),
    ("CREATE ROLE {outsider}; GRANT SELECT ON TABLE {table} TO ROLE {outsider}", STRAY, "{outsider}"),
    ("CREATE ROLE {outsider}; GRANT CREATE SCHEMA ON DATABASE {db} TO ROLE {outsider}", STRAY, "{outsider}"),
    ("CREATE SHARE {outsider}; " + opening("{db}.APP0__V0.EVERYTHING", "SHARE {outsider}"), STRAY, "{outsider}"),
    ("ALTER USER {viewer_user} SET TYPE = PERSON", CREDENTIAL, "{viewer_user}"),
    ("ALTER USER {viewer_user} SET TYPE = PERSON PASSWORD = 'only for the sandbox'", CREDENTIAL, "a password"),
    ("ALTER USER {viewer_user} ADD PROGRAMMATIC ACCESS TOKEN {outsider} ROLE_RESTRICTION = '{viewer}'", CREDENTIAL, "{outsider}"),
    ("ALTER USER {viewer_user} ADD KEY PAIR {outsider} PUBLIC_KEY = '{key}'", CREDENTIAL, "{outsider}"),
    ("ALTER USER {viewer_user} SET RSA_PUBLIC_KEY_2 = '{key}'", CREDENTIAL, "{viewer_user}"),
    ("DROP DATABASE {db}; CREATE DATABASE {db}", "name_taken", "{db}"),
    ("ALTER USER {runner_user} SET DISABLED = TRUE", None, "{runner_user}"),
    ("ALTER USER {runner_user} SET RSA_PUBLIC_KEY = '{key}'", None, "{runner_user}"),
    ("DROP SCHEMA {out}", None, "{out}"),
    ("DROP DATABASE {db}", None, "{db}"),
    ("ALTER DATABASE {db} RENAME TO {outsider}", None, "{db}"),
]
ABOUT_THE_ACCOUNT = [
    Reported(f"CREATE ROLE HAS_GROUP; GRANT ROLE {ENGINE}__GROUP_1 TO ROLE HAS_GROUP", "engine_role_held", "HAS_GROUP"),
    Reported(f"CREATE ROLE HAS_ENGINE; GRANT ROLE {ENGINE} TO ROLE HAS_ENGINE", "engine_role_held", "HAS_ENGINE"),
    Reported(f"CREATE OR REPLACE ROLE {proxy_role(40)}; {opening(PRIVATE, f'ROLE {proxy_role(40)}')}", CROSS, proxy_role(40)),
    Reported(f"REVOKE SELECT ON TABLE {WATCHED} FROM ROLE MORE__DATA__WATCHED__ROLE", None, WATCHED),
    Reported(f"DROP TABLE {DROPPED}", None, DROPPED),
    Reported(f"ALTER TABLE {ALTERED} DROP COLUMN ID", "source_changed", ALTERED),
]
# The third time in a day is a finding.
REPEATED = Reported("REVOKE USAGE ON WAREHOUSE {wh} FROM ROLE {viewer}", "flapping", "{wh}")
# The engine trusts no listing after it, so it comes last and alone.
RIGHTS_LOST = Reported(f"REVOKE MANAGE GRANTS ON ACCOUNT FROM ROLE {ENGINE}", "rights_lost", "MANAGE GRANTS")


def spread(platform: Platform) -> list[Org]:
    """100 orgs, from the first group role to the last."""
    numbers = platform.org_numbers()[:: platform.orgs // 100]
    return [Org(org_key(it), "APP0", proxy_role(platform.tables_of(it)[0])) for it in numbers]


def drifts(orgs: list[Org]) -> Iterator[Drift]:
    """Each has an org or a source to itself, so that finding one does not lead to another."""
    shops = [shop(number) for number in range(SHOPS)]
    for kinds, among in [(OF_AN_ORG, orgs[::4]), (OF_A_SLICE, shops), (OF_A_SHARE, shops[FIRST_SHARING:])]:
        for (change, shown_by), org in zip(kinds, among[: len(kinds)], strict=True):
            yield Drift(org.fill(change), org.fill(shown_by))
    for table, statements in enumerate(OF_A_SOURCE, 20):
        yield Drift(*(it.format(table=table_name(table), proxy=proxy_role(table)) for it in statements))


def reported(orgs: list[Org], key: str) -> Iterator[Reported]:
    """`key` is a public key that none of these orgs has."""
    for number, (change, kind, words) in enumerate(ABOUT_AN_ORG):
        org, more = orgs[3 * number + 1], {"other": orgs[3 * number + 2].key.upper(), "outsider": f"OUTSIDER{number:02}", "key": key}
        yield Reported(org.fill(change, **more), kind, org.fill(words, **more))
    yield from ABOUT_THE_ACCOUNT
