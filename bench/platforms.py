"""One platform, spelled for evergrant, SnowDDL and Permifrost. All three read YAML, of which JSON is a part."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Platform:
    orgs: int
    tables: int
    apps: int
    variants: int
    # For each install.
    sources: int
    # Whether every install of an app has the same first source.
    has_common_source: bool = False

    def org_numbers(self) -> range:
        return range(self.orgs)

    def tables_of(self, org: int, app: int = 0) -> list[int]:
        common = self.apps if self.has_common_source else 0
        own = self.sources - bool(common)
        first = (org * self.apps + app) * own
        return [app] * bool(common) + [common + (first + place) % (self.tables - common) for place in range(own)]


REFERENCE = Platform(orgs=100, tables=500, apps=1, variants=1, sources=20)


def large(orgs: int) -> Platform:
    """100 resources an org. The sources grow with the orgs, so that no fixed cost flatters the larger one."""
    return Platform(orgs=orgs, tables=orgs // 2, apps=3, variants=2, sources=7, has_common_source=True)


def org_key(org: int) -> str:
    return f"org{org:04}"


def table_name(table: int) -> str:
    return f"SRC.DATA.T{table}"


def proxy_role(table: int) -> str:
    return f"SRC__DATA__T{table}__ROLE"


def write(path: Path, content: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return path


def script(statements: Iterable[str]) -> str:
    return "".join(f"{statement};\n" for statement in statements)


def source_sql(platform: Platform) -> str:
    tables = (f"CREATE TABLE {table_name(table)} (ID NUMBER(38,0))" for table in range(platform.tables))
    return script(["CREATE DATABASE SRC", "CREATE SCHEMA SRC.DATA WITH MANAGED ACCESS", *tables])


def org_entries(platform: Platform, orgs: Iterable[int]) -> dict[str, Any]:
    def install(org: int, app: int) -> dict[str, Any]:
        variants: dict[str, Any] = {f"v{variant}": {} for variant in range(platform.variants)}
        sources = {f"s{place}": table_name(table) for place, table in enumerate(platform.tables_of(org, app))}
        return {"version": 1, "sources": sources, "variants": variants}

    return {"orgs": {org_key(org): {"installs": {f"app{app}": install(org, app) for app in range(platform.apps)}} for org in orgs}}


def catalog(platform: Platform, folder: Path) -> Path:
    def app(number: int) -> dict[str, Any]:
        sources = {f"s{place}": table_name(table) for place, table in enumerate(platform.tables_of(0, number))}
        return {"versions": {"1": {"models": "models/", "sources": sources}}}

    model = "\nUNION ALL\n".join(f"SELECT ID FROM {{{{ source('s{place}') }}}}" for place in range(platform.sources))
    write(folder / "models/everything.sql", model)
    write(folder / "sources.yaml", {"sources": {table_name(table): {} for table in range(platform.tables)}})
    write(folder / "apps.yaml", {"apps": {f"app{number}": app(number) for number in range(platform.apps)}})
    write(folder / "orgs.yaml", org_entries(platform, platform.org_numbers()))
    return folder


def snowddl_config(platform: Platform, folder: Path) -> Path:
    def proxy(table: int) -> dict[str, Any]:
        return {"grants": {"DATABASE:USAGE": ["SRC"], "SCHEMA:USAGE": ["SRC.DATA"], "TABLE:SELECT": [table_name(table)]}}

    def runner(org: int) -> dict[str, Any]:
        proxies = [f"P{table}" for table in platform.tables_of(org)]
        return {"schema_owner": [f"{org_key(org)}.*"], "warehouse_usage": [f"{org_key(org)}_wh"], "technical_roles": proxies}

    orgs = [org_key(org) for org in platform.org_numbers()]
    for org in orgs:
        for schema in ["APP", "OUT"]:
            (folder / org.upper() / schema).mkdir(parents=True)
    for table in range(platform.tables):
        write(folder / f"SRC/DATA/table/T{table}.yaml", {"columns": {"id": "NUMBER(38,0)"}})
    write(folder / "warehouse.yaml", {f"{org}_wh": {"size": "XSMALL"} for org in orgs})
    write(folder / "technical_role.yaml", {f"P{table}": proxy(table) for table in range(platform.tables)})
    write(folder / "business_role.yaml", {f"{org_key(org)}_run": runner(org) for org in platform.org_numbers()})
    write(folder / "user.yaml", {f"{org}_svc": {"type": "service", "business_roles": [f"{org}_run"]} for org in orgs})
    # The lean model: it leaves out the future grants that SnowDDL would otherwise make and read.
    write(folder / "permission_model.yaml", {"default": {"ruleset": "SCHEMA_OWNER"}})
    return folder


def permifrost_sql(platform: Platform) -> str:
    """Permifrost creates nothing, and has to own the users that it enables."""
    statements = [f"CREATE ROLE P{table}" for table in range(platform.tables)]
    for org in map(org_key, platform.org_numbers()):
        statements += [f"CREATE DATABASE {org}", f"DROP SCHEMA {org}.PUBLIC", f"CREATE SCHEMA {org}.APP", f"CREATE SCHEMA {org}.OUT"]
        statements += [f"CREATE WAREHOUSE {org}_wh", f"CREATE ROLE {org}_run", f"CREATE USER {org}_svc"]
        statements.append(f"GRANT OWNERSHIP ON USER {org}_svc TO ROLE SECURITYADMIN")
    return script(statements)


def permifrost_spec(platform: Platform, file: Path) -> Path:
    def proxy(table: int) -> dict[str, Any]:
        reads = {"databases": "src", "schemas": "src.data", "tables": table_name(table).lower()}
        return {f"p{table}": {"privileges": {kind: {"read": [name]} for kind, name in reads.items()}}}

    def runner(number: int) -> dict[str, Any]:
        org, proxies = org_key(number), [f"p{table}" for table in platform.tables_of(number)]
        privileges = {"databases": {"read": [org]}, "schemas": {"write": [f"{org}.app", f"{org}.out"]}}
        return {f"{org}_run": {"warehouses": [f"{org}_wh"], "member_of": proxies, "privileges": privileges}}

    orgs = [org_key(org) for org in platform.org_numbers()]
    spec = {
        "version": "1.0",
        "databases": [{name: {"shared": False}} for name in ["src", *orgs]],
        "warehouses": [{f"{org}_wh": {"size": "x-small"}} for org in orgs],
        "roles": [*map(proxy, range(platform.tables)), *map(runner, platform.org_numbers())],
        "users": [{f"{org}_svc": {"can_login": True, "member_of": [f"{org}_run"]}} for org in orgs],
    }
    return write(file, spec)
