"""The figures as the tables of docs/performance.md, each beside its target."""

from collections.abc import Iterator

from stack import CONCURRENCY, LATENCY, Figures

TOOLS = {"reference": "evergrant", "snowddl": "SnowDDL", "permifrost": "Permifrost"}
WORK = {"check": "Full check", "repair": "Find and repair a recreated proxy role", "provision": "Provision"}
SCALE_WORK = {
    "apply": "Apply",
    "check": "Check",
    "restart": "Restart",
    "runs": "A due run for each org",
    "proxy": "Repair of a proxy role that every org holds",
    "edit": "One edit of one org",
    "diagnosis": "One diagnosis",
    "addition": "Adding one org",
}

# What is asked, what was measured, and whether that meets it.
Target = tuple[str, str, bool]


def duration(seconds: float) -> str:
    if seconds < 0.2:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds / 60:.1f} min" if seconds >= 300 else f"{seconds:.2f} s" if seconds < 2 else f"{seconds:.1f} s"


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def cost(figures: Figures) -> list[str]:
    scaled = f", scaled from {duration(figures['timed_seconds'])}" if "timed_seconds" in figures else ""
    return [duration(figures["seconds"]) + scaled, f"{figures['statements']:,}", f"{figures['megabytes']:.0f} MB"]


def at_least(what: str, ratio: float, wanted: float) -> Target:
    return f"{what}: at least {wanted} times", f"{ratio:.2f} times", ratio >= wanted


def at_most(what: str, ratio: float, wanted: float) -> Target:
    return f"{what}: at most {wanted} times", f"{ratio:.2f} times", ratio <= wanted


def reference_targets(results: Figures) -> Iterator[Target]:
    if ours := results.get("reference"):
        check, repair, added, sync = ours["check"], ours["repair"], ours["add_org"], ours["sync"]
        for what, seconds in [("A plain REVOKE, mended", "mended_seconds"), ("A role granted across orgs, reported", "reported_seconds")]:
            yield f"{what}: within two pulses", duration(ours["unasked"][seconds]), ours["unasked"][seconds] <= 120
        yield "Full check: at most 500 statements", f"{check['statements']:,}", check["statements"] <= 500
        for peer, work, wanted in [("snowddl", "check", 10), ("permifrost", "check", 40), ("snowddl", "provision", 2)]:
            if peer in results:
                yield at_least(f"{WORK[work]}, faster than {TOOLS[peer]}", results[peer][work]["seconds"] / ours[work]["seconds"], wanted)
        for work in ["check", "provision"]:
            yield at_most(f"{WORK[work]}, against its floor", ours[work]["seconds"] / (ours[work]["statements"] * LATENCY / CONCURRENCY), 1.2)
        quick = ours["repair_with_quick_query"]
        measured = f"{repair['most_statements']}, and {quick['most_statements']} with a quick query"
        yield "Repair, worst of ten: at most 36 statements", measured, max(repair["most_statements"], quick["most_statements"]) <= 36
        measured = f"{duration(repair['read_back_seconds'])}; all ends after {duration(quick['seconds'])} with a quick query"
        yield "Repair, read back: within 5 s of the pulse", measured, max(repair["read_back_seconds"], quick["seconds"]) <= 5
        measured = f"{duration(added['seconds'])}; {added['statements']} statements, which name {added['other_orgs_named']} other orgs"
        yield "Add one org: within 8 s, naming no other org", measured, added["seconds"] <= 8 and not added["other_orgs_named"]
        what, ratio, is_met = at_most("One org's sync during `observe`, against an idle engine", sync["busy_seconds"] / sync["idle_seconds"], 1.5)
        yield what, f"{ratio}: {duration(sync['busy_seconds'])} against {duration(sync['idle_seconds'])}", is_met
    if day := results.get("day"):
        measured = f"{day['statements']:,} statements; {day['warehouses_resumed']} resumed"
        yield "A day without runs: at most 25,000 statements, no warehouse resumed", measured, day["statements"] <= 25_000 and not day["warehouses_resumed"]


def scale_targets(small: Figures, large: Figures) -> Iterator[Target]:
    for work in ["apply", "check", "restart"]:
        for field, word in [("seconds", "time"), ("megabytes", "memory")]:
            yield at_most(f"{work.capitalize()}, {word} against 100 orgs", large[work][field] / small[work][field], 12)
    peak = max(figures["megabytes"] for figures in large.values() if "megabytes" in figures)
    yield "Server memory: under 300 MB", f"{peak:.0f} MB at most", peak < 300
    for work, during in [("sweep", "a sweep"), ("observe", "`observe`")]:
        slowest = max(times["p99"] for times in large[work]["milliseconds"].values())
        yield f"`status` and filtered pages during {during}: under 100 ms at p99", f"{slowest:.0f} ms, the slowest kind", slowest < 100
    for subject, milliseconds in large["access"].items():
        yield f"`access` for {subject}: under 100 ms", f"{milliseconds:.0f} ms", milliseconds < 100
    runs = large["limits"]
    measured = (
        f"each once, in {duration(runs['seconds'])}; at most {runs['most_at_once']} at once, {runs['most_in_one_org']} in one org; "
        f"all {runs['orgs']} orgs had a start among the first {runs['started_by_then']}"
    )
    # No org starves if none has to wait for many second turns of others.
    yield "1,000 variants due together: each once, within the limits, no org starves", measured, runs["started_by_then"] <= runs["orgs"] * 1.2


def large_targets(small: Figures, large: Figures) -> Iterator[Target]:
    for orgs, budget, hours in [("1,000", small["pace"], 1), ("10,000", large["pace"], 24)]:
        pulse, sweep = budget["pulse_seconds"], budget["sweep_seconds"] / 3600
        measured = f"a pulse every {pulse} s, a sweep every {sweep:.1f} h, and every org's grants every {budget['grants_seconds']} s"
        yield f"{orgs} orgs: a pulse each minute, and a sweep within {hours} h", measured, pulse <= 60 and sweep <= hours
    for work in ["apply", "check", "restart", "runs"]:
        yield at_most(f"{SCALE_WORK[work]}, time against 1,000 orgs", large[work]["seconds"] / small[work]["seconds"], 12)
    peak = max(large[work]["megabytes"] for work in SCALE_WORK)
    yield "Server memory: under 1,500 MB", f"{peak:,.0f} MB at most", peak < 1500
    for work in ["edit", "diagnosis", "addition"]:
        yield at_most(f"{SCALE_WORK[work]}, CPU against 1,000 orgs", large[work]["cpu_seconds"] / small[work]["cpu_seconds"], 1.5)


def targets(found: Iterator[Target]) -> str:
    return table(["Target", "Measured"], [[what, measured + ("" if is_met else " (**missed**)")] for what, measured, is_met in found])


def tables(results: Figures) -> str:
    costs = ["Time", "Statements", "Peak memory"]
    tools = {part: tool for part, tool in TOOLS.items() if part in results}
    rows = [[what, *("; ".join(cost(results[part][work])) for part in tools)] for work, what in WORK.items()]
    parts = [table(["Time, statements and peak memory", *tools.values()], rows), targets(reference_targets(results))]
    sizes = results.get("scale", {}) | results.get("large", {})
    measured = [(what, int(orgs), it[work]) for work, what in SCALE_WORK.items() for orgs, it in sizes.items() if work in it]
    if rows := [[what, f"{orgs:,}", *cost(it), duration(it["cpu_seconds"])] for what, orgs, it in measured]:
        parts.append(table(["Work", "Orgs", *costs, "The server's CPU"], rows))
    if usual := sizes.get("1000"):
        times = {name: [usual[during]["milliseconds"][name] for during in ["sweep", "hurried", "observe"]] for name in usual["sweep"]["milliseconds"]}
        requests = [[name, *(f"{it['p50']:.0f}, {it['p99']:.0f}" for it in each)] for name, each in times.items()]
        parts.append(table(["Median and p99, in ms", "During a sweep", "At 30 times its pace", "During `observe`"], requests))
        parts.append(targets(scale_targets(sizes["100"], usual)))
        if "10000" in sizes:
            parts.append(targets(large_targets(usual, sizes["10000"])))
    return "\n\n".join(parts)
