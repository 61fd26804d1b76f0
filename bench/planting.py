"""Ends a benchmark by planting all of faults.py, so that no figure comes from checking less."""

import json
from pathlib import Path
from typing import Any, Protocol
from urllib.error import HTTPError

import faults
from faults import Reported
from platforms import Platform
from stack import Account, require

# The columns that may differ although the thing is as good as it was.
VOLATILE = {"created_on", "updated_on", "resumed_on", "granted_by", "state", "uuid", "started_clusters", "last_success_login"}


class Engine(Protocol):
    """Each action returns once the engine has done what it can, whatever is red then."""

    def act(self, action: str, argument: str = "") -> None: ...

    def findings(self) -> list[Any]: ...

    def not_green(self) -> list[Any]: ...


def send(account: Account, script: str) -> None:
    for statement in filter(None, script.replace(";\n", "; ").split("; ")):
        account.sql(statement)


def shown(account: Account, drift: faults.Drift) -> set[str]:
    # A grant's row names the kind of its object, and a source may come back as another kind.
    ignored, statement = VOLATILE | ({"granted_on"} if "CREATE VIEW" in drift.script else set()), drift.shown_by
    try:
        rows = account.sql(statement)
    except HTTPError as refusal:
        require("does not exist" in (said := refusal.read().decode()), f"`{statement}` runs; the sandbox said: {said}")
        return set()
    return {json.dumps({name: cell for name, cell in row.items() if name not in ignored}) for row in rows}


def require_clean(engine: Engine, when: str) -> None:
    left = engine.findings() + engine.not_green()
    require(not left, f"{when} all is green and there is no finding, not {json.dumps(left)[:3000]}")


def require_mended(engine: Engine, account: Account, drifts: list[faults.Drift]) -> None:
    before = {drift: shown(account, drift) for drift in drifts}
    for drift in drifts:
        send(account, drift.script)
        require(shown(account, drift) != before[drift], f"`{drift.script}` shows")
    engine.act("check")
    left = [f"{it.script}: {differing}" for it in drifts if (differing := shown(account, it) ^ before[it])]
    require(not left, "each drift is mended, but these rows differ:\n" + "\n".join(left))
    require_clean(engine, "after the repairs")


def require_reported(engine: Engine, account: Account, changes: list[Reported], *action: str) -> None:
    def missing() -> list[Reported]:
        said = [(it["kind"], json.dumps([it["detail"], it["paths"], it.get("fix_sql")])) for it in engine.findings()]
        if any(it.kind is None for it in changes):
            said += [(None, it["id"]) for it in engine.not_green()]
        return [it for it in changes if not any(kind == it.kind and it.words in text for kind, text in said)]

    require(missing() == changes, "nothing is reported before it is planted")
    for change in changes:
        send(account, change.script)
    engine.act(*action)
    require(not missing(), "each is reported, but not:\n" + "\n".join(it.script[:200] for it in missing()))


def find_all(engine: Engine, account: Account, folder: Path, platform: Platform) -> dict[str, int]:
    """One check has to mend every drift, and the next to report all else. It leaves the platform broken."""
    orgs = faults.spread(platform)
    send(account, faults.more_sql() + "ALTER ACCOUNT SET FEATURE_RBAC_INHERITED_GRANTS = 'ENABLED'")
    engine.act("apply", str(faults.more_catalog(folder / "more")))
    drifts, key = list(faults.drifts(orgs)), public_key(account, faults.shop(0).name("VIEWER"))
    reported = list(faults.reported(orgs, key))
    # Some concern a published table.
    scripts = " ".join([it.script for it in drifts] + [it.script for it in reported])
    for org in [*(it for it in orgs if it.fill("{table}") in scripts), *map(faults.shop, range(faults.FIRST_SHARING, faults.SHOPS))]:
        engine.act("run", org.variant())
    last = orgs[-1]
    repeated = Reported(last.fill(faults.REPEATED.script), faults.REPEATED.kind, last.fill(faults.REPEATED.words))
    for _ in range(2):
        send(account, repeated.script)
        engine.act("sync", last.key)
    require_clean(engine, "before anything is planted")

    require_mended(engine, account, drifts)
    require_reported(engine, account, [*reported, repeated], "check")
    require_reported(engine, account, [faults.RIGHTS_LOST], "sync", orgs[0].key)
    return {"mended": len(drifts), "reported": len(reported) + 2}


def public_key(account: Account, user: str) -> str:
    return next(row["value"] for row in account.sql(f"DESC USER {user}") if row["property"] == "RSA_PUBLIC_KEY")
