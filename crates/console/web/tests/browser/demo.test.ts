// One operator's day, in order, on `evergrant demo`.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import type { Locator, Page } from "playwright-core";
import { describe, expect, test } from "vitest";

import type { Finding, Report, Run } from "../../src/api/types";
import {
  applyPlan,
  attributes,
  button,
  card,
  dashboardOf,
  dialog,
  evergrant,
  expectSound,
  exported,
  field,
  get,
  go,
  logIn,
  node,
  OVERVIEW,
  resources,
  sandbox,
  setting,
  sql,
  told,
  visit,
} from "./support";

test("every page is sound in both themes, and healthy orgs fold away", async () => {
  // Its renamed table turns red only after the grace period and three tries.
  await expect.poll(() => resources("?org=saltmarsh&state=failed"), { timeout: 60_000 }).not.toEqual([]);
  const page = await visit();
  await page.getByRole("link", { name: "4 more healthy orgs" }).waitFor();
  expect((await attributes(page.locator(".node[data-org]"), "data-org")).slice(0, 2)).toEqual(["saltmarsh", "juniper"]);
  await page.getByRole("link", { name: "4 more healthy orgs" }).click();
  await node(page, "tidewater").locator(".node-card").click();
  await page.getByRole("link", { name: "Dashboards" }).click();
  const inSigma = (await resources("?org=tidewater")).filter(({ kind }) => kind.startsWith("sigma_"));
  await expect.poll(() => page.locator(".resource").count()).toBe(inSigma.length);
  await expect.poll(() => page.locator("[data-kind=sigma] .badge").innerText()).toBe(String(inSigma.length));
  for (const name of [
    "Access",
    "Runs",
    "Why",
    "Resources",
    "Sources",
    "Orgs",
    "Apps",
    "Events",
    "Findings",
    "Costs",
    "Reports",
    "Keys",
    "Audit",
    "Break something",
  ]) {
    await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name, exact: true }).press("Enter");
    await expectSound(page);
  }
});

test("each incident is found, explained, and mended or handed to its contact within a minute", async () => {
  const page = await visit({ path: "/demo" });
  const incidents = [
    ["Recreate a role", "as ACCOUNTADMIN", "Mended", "back in place"],
    ["Rebuild a table", "as FREIGHT_DATA", "Mended", "back in place"],
    ["Revoke a hand-kept grant", "as FREIGHT_DATA", "Handed over", "pricing@example.com"],
    ["Delay a pipeline", "FREIGHT.DEPOTS.SCANS", "Handed over", "depot-systems@example.com"],
  ] as const;
  const step = (title: string, name: string, hasText?: string): Locator =>
    card(page, title).locator(`[data-step="${name}"]`, { hasText });
  const outcomes: Promise<string>[] = [];
  for (const [title, explanation, end, words] of incidents) {
    // One wait for all three steps, begun before the click, is the minute that the demo promises.
    const whole = card(page, title)
      .filter({ has: page.locator("[data-step=Found]") })
      .filter({ has: page.locator("[data-step=Explained]", { hasText: explanation }) })
      .filter({ has: page.locator(`[data-step="${end}"]`, { hasText: words }) });
    const late = (): Promise<string> => card(page, title).innerText();
    outcomes.push(whole.waitFor({ timeout: 60_000 }).then(() => "in time", late));
    await button(card(page, title), "Cause it").click();
  }
  expect(await Promise.all(outcomes)).toEqual(incidents.map(() => "in time"));
  await expectSound(page);
  await sql("FJORD__F_APPS_RUNNER", "DESCRIBE TABLE FREIGHT.TRACKING.SHIPMENTS");
  await sql("FJORD__F_APPS_RUNNER", "DESCRIBE TABLE FREIGHT.TRACKING.LANES");
  expect(await resources("?org=prairie&state=failed")).toMatchObject([{ on: "FREIGHT.PRICES.DIESEL" }]);

  await button(page, "Grant it again").click();
  await button(page, "Finish the load").click();
  for (const [title] of incidents) await step(title, "Mended").waitFor();
});

test("a row that is loaded twice is stopped by a test, and the customer keeps the last good run", async () => {
  const page = await visit({ path: "/demo" });
  const incident = card(page, "Load a row twice");
  const seen = (): Promise<unknown> =>
    sql("ALPINE__F_APPS_VIEWER", "SELECT * FROM ALPINE__DB.DELAYS__DEFAULT.LATE_BY_CORRIDOR ORDER BY 1", "ALPINE__WH");
  const before = await seen();
  await button(incident, "Cause it").click();
  await incident.locator("[data-step=Found] a", { hasText: "unique_stg_tracking__lanes_lane_id failed" }).click();
  expect(await seen()).toEqual(before);
  await expect
    .poll(() => card(page, "Tests").locator("tbody tr").first().innerText())
    .toMatch(/Failed.*unique_stg.*FAILED\$.*1/s);
  await expect.poll(() => card(page, "Models").innerText()).toMatch(/Succeeded\s+stg_tracking__lanes\s+\d+/);
  await expectSound(page);

  await page.getByRole("link", { name: "delays/default" }).click();
  await expect.poll(() => card(page, "Published").innerText()).toMatch(/Run.*Version\s+2.*Made.*LATE_BY_CORRIDOR/s);
  await expectSound(page);

  await go(page, "/demo");
  await button(incident, "Remove the duplicate").click();
  await incident.locator("[data-step=Mended]").waitFor();
});

test("a leak through a service user leads the overview, is drawn, and stays in the record of its day", async () => {
  const page = await visit({ path: "/demo" });
  const incident = card(page, "Open one customer to another");
  await button(incident, "Cause it").click();
  await incident.locator("[data-step=Found] a").waitFor();
  await go(page, "/");
  // The demo starts with one.
  await page
    .getByRole("alert")
    .getByRole("link", { name: /2 live leaks/ })
    .click();
  const leak = card(page, "An org can reach another’s data").filter({ hasText: "FJORD__VIEWER" });
  await expect
    .poll(() => leak.innerText())
    .toMatch(/live.*user FJORD__VIEWER holds role ALPINE__F_APPS_VIEWER.*(EVERGRANT|ACCOUNTADMIN).*REVOKE ROLE/s);

  await go(page, "/access?org=alpine");
  await page.locator(".picture g[data-state=failed]", { hasText: "FJORD__VIEWER" }).waitFor();
  await expect.poll(() => page.locator("[data-principal]").first().innerText()).toMatch(/FJORD__VIEWER.*not expected/s);
  await expectSound(page);
  expect(await exported(page)).toMatch(/^(?!.*FJORD).*"\[withheld\]","user","no"/s);

  await go(page, "/demo");
  await button(incident, "Revoke the role").click();
  await incident.locator("[data-step=Mended] a").click();
  await page.locator("[data-principal=FJORD__VIEWER]").waitFor();
  await field(page, "On a past day, in UTC").fill("");
  await button(page, "Show").click();
  await card(page, "Who can read").getByText("all expected").waitFor();

  await sql("ACCOUNTADMIN", "CREATE USER HELPDESK");
  await button(page, "Give support access").click();
  await field(page, "Snowflake user").fill("helpdesk");
  await field(page, "Why").fill("Ticket 7");
  await button(dialog(page), "Give access").click();
  await page.locator("[data-principal=HELPDESK]", { hasText: "Support access" }).waitFor();
  await button(page, "End now").click();
  await page.locator("[data-principal=HELPDESK]").waitFor({ state: "detached" });
});

test("a table of all customers shows each org's tenant values and slice, and a viewer gets its own rows", async () => {
  const page = await visit({ path: "/sources?table=FREIGHT.BILLING.INVOICES" });
  await expect
    .poll(() => card(page, "Slices").locator("[data-org=kestrel]").innerText())
    .toMatch(/"Kestrel Air Cargo"\s+"Kestrel Express"\s+Synced.*2 rows/s);
  await expect.poll(() => card(page, "About").innerText()).toContain("Judged on each org’s own rows.");
  await expectSound(page);
  const total = "SELECT SUM(EUROS) FROM KESTREL__DB.SPEND__DEFAULT.SPEND_BY_MONTH";
  expect(await sql("KESTREL__F_APPS_VIEWER", total, "KESTREL__WH")).toEqual([["370"]]);
});

test("Events says who caused an incident, and has the server search", async () => {
  const page = await visit({ path: "/events" });
  const rows = page.locator("tbody tr");
  await rows.first().waitFor();
  const asked = page.waitForRequest(/events\?.*kind=drift.*q=replace/);
  await field(page, "Kind").selectOption("drift");
  await page.getByRole("searchbox").fill("replace table lanes");
  await asked;
  await expect
    .poll(() => rows.allInnerTexts())
    .toEqual([
      expect.stringMatching(/Drift.*SELECT.*LANES.*ADMIN as FREIGHT_DATA.*(ago|just now).*CREATE OR REPLACE TABLE/s),
    ]);
  await page.getByRole("searchbox").fill("nobody");
  await page.getByRole("heading", { name: "No event matches" }).waitFor();
});

test("an org is onboarded, and sees its dashboard", async () => {
  const page = await visit({ path: "/orgs?state=failed", allowed: /40\d/ });
  await expect.poll(() => page.locator("tbody .lead").allInnerTexts()).toEqual(["Saltmarsh Seafoods"]);
  await button(page, "New org").click();
  await field(page, "Key").fill("north__wind");
  await field(page, "Title").fill("North <b>Wind</b>");
  await field(page, "Members").fill("Ops@northwind.example");
  await button(page, "Preview the plan").click();
  await dialog(page).getByRole("alert").getByText("two separators").waitFor();
  await field(page, "Key").fill("North-Wind");
  await applyPlan(
    page,
    "Create the org",
    "orgs.north_wind: added",
    'typed_as: unset → "North-Wind"',
    "create database NORTH_WIND__DB",
  );
  await page.getByRole("heading", { name: "North <b>Wind</b>" }).waitFor();

  await button(page, "Install an app").click();
  await field(page, "min_hours").fill("8");
  await field(page, "Schedule").fill("61 * * * *");
  await page.getByText("61 is not a minute").waitFor();
  await field(page, "Schedule").fill("30 6 * * 1");
  await field(page, "Time zone").fill("Europe/Oslo");
  await expect.poll(() => page.locator(".next-times li", { hasText: /^Mon.*06:30 CES?T/ }).count()).toBe(6);
  await expectSound(page);
  await applyPlan(page, "Install", "create role NORTH_WIND__DELAYS_APP__2__READER");

  await button(page, "Run").click();
  await told(page, /succeeded/);
  await expectSound(page);
  const shown = await dashboardOf(page);
  expect(shown).toContain("NORTH_WIND__DB");
  expect(shown).toContain("LATE_BY_LANE");
  expect(await get<Run[]>("runs?org=north_wind")).toMatchObject([{ params: { min_hours: 8 } }]);
});

test("two people who edit one org do not overwrite each other, and an edit elsewhere is no obstacle", async () => {
  const [first, second] = [await visit({ path: "/orgs/north_wind" }), await visit({ path: "/orgs/north_wind" })];
  for (const [page, hours] of [
    [first, "2"],
    [second, "3"],
  ] as const) {
    await button(page, "Edit delays/default").click();
    await field(page, "min_hours").fill(hours);
  }
  await button(second, "Preview the plan").click();
  await second.locator(".plan").waitFor();
  await evergrant("org", "set", "cobalt", "--title", "Cobalt Parcels");
  await field(first, "Schedule").fill("15 4 1 * *");
  await expect.poll(() => first.locator(".next-times li", { hasText: / 1 .*04:15 CES?T/ }).count()).toBe(6);
  await applyPlan(first, "Apply", "min_hours: 8 → 2", '"30 6 * * 1" → "15 4 1 * *"');
  await button(second, "Apply").click();
  await expect
    .poll(() => dialog(second).getByRole("alert").innerText())
    .toMatch(/Someone changed north_wind.*8 → 2 \(by admin\)/);
  expect(await get("variants?org=north_wind")).toMatchObject([
    { params: { min_hours: 2 }, schedule: { schedule: "15 4 1 * *", timezone: "Europe/Oslo" } },
  ]);
  await go(first, "/events?of=catalog");
  await first.getByRole("row", { name: /admin.*min_hours: 8 → 2/ }).waitFor();
});

test("a variant is added, paused, resumed and removed; its org is edited, suspended and resumed", async () => {
  const page = await visit({ path: "/orgs/north_wind", allowed: /409/ });
  await button(page, "Add a variant").click();
  await field(page, "Name").fill("Weekly");
  await field(page, "Schedule").fill("weekly");
  await applyPlan(page, "Apply", "create schema NORTH_WIND__DB.DELAYS__WEEKLY");
  await page.getByRole("link", { name: "weekly" }).click();
  await button(page, "Pause").click();
  await page.locator(".stats > div", { hasText: "PausedBy admin" }).waitFor();
  await button(page, "Resume").click();
  await page.locator(".stats > div", { hasText: /Next runin .*Sun/ }).waitFor();
  await page.goBack();
  await button(page, "Remove delays/weekly").click();
  await applyPlan(page, "Remove", "variants.weekly: removed");

  await button(page, "Edit").click();
  await button(page, "Preview the plan").click();
  await dialog(page).getByText("This changes nothing.").waitFor();
  expect(await button(page, "Apply").isDisabled()).toBe(true);
  await button(page, "Back").click();
  await field(page, "Warehouse size").selectOption("SMALL");
  await applyPlan(page, "Apply", "alter warehouse NORTH_WIND__WH");

  await button(page, "Suspend").click();
  await applyPlan(page, "Suspend", "revoke", "NORTH_WIND__RUNNER");
  await page.locator(".page-bar").getByText("suspended").waitFor();
  expect(await button(page, "Run").isDisabled()).toBe(true);
  await button(page, "Resume").click();
  await applyPlan(page, "Resume", "grant", "NORTH_WIND__RUNNER");
});

test("an uninstall leaves its results as a finding, which can be purged", async () => {
  const page = await visit({ path: "/orgs/north_wind", allowed: /400/ });
  await button(page, "Uninstall").click();
  await applyPlan(page, "Uninstall", "orgs.north_wind.installs.delays: removed", "drop role");
  await go(page, "/findings?org=north_wind");
  await button(page.locator(".card", { hasText: "DELAYS__DEFAULT" }), "Purge").click();
  await dialog(page).getByText("with 2 tables").waitFor();
  await dialog(page).getByRole("textbox").fill("NORTH_WIND__DB.DELAYS__DEFAULT");
  await button(page, "Drop it").click();
  await told(page, /^Purge of .* finished/);
  await page.locator(".card", { hasText: "DELAYS__DEFAULT" }).waitFor({ state: "detached" });
});

test("a removed org leaves its database as a finding, which can be accepted", async () => {
  const page = await visit({ path: "/orgs/north_wind", allowed: /40\d/ });
  await button(page, "Remove").click();
  await applyPlan(page, "Remove north_wind", "orgs.north_wind: removed", "drop warehouse NORTH_WIND__WH");
  await page.getByRole("link", { name: "Findings" }).click();
  await page.getByRole("searchbox").fill("north_wind database");
  await expect
    .poll(() => page.locator(".card code").allInnerTexts())
    .toEqual([expect.stringContaining("evergrant purge")]);
  await button(page, "Accept").click();
  await field(page, "Why it is acceptable").fill("Kept for a year");
  await button(dialog(page), "Accept").click();
  await page.locator(".card", { hasText: /database NORTH_WIND__DB.*by admin.*Kept for a year/is }).waitFor();
});

test("a source shows its three layers, its freshness and its holders; a stray grant can be revoked", async () => {
  const page = await visit({ path: "/sources" });
  const row = (table: string): Locator => page.locator(`[data-table="${table}"]`);
  const [gone, fine] = [row("SALTMARSH_TMS.EXPORT.SHIPMENTS"), row("TIDEWATER_TMS.EXPORT.SHIPMENTS")];
  await fine.getByText(/changed .* ago · 6 rows/).waitFor();
  expect(await attributes(fine.locator(".toned"), "data-state")).toEqual(["synced", "synced", "synced", "failed"]);
  expect(await attributes(gone.locator(".toned"), "data-state")).toContain("failed");
  await fine.getByRole("link").click();
  await page.getByRole("row", { name: /^Should 1 tidewater 0 0/ }).waitFor();
  await page
    .getByRole("row", { name: /^Should not/ })
    .getByRole("link", { name: "harbourline" })
    .waitFor();
  await expectSound(page);
  await page.getByRole("link", { name: "harbourline" }).click();
  await button(page, "Revoke").first().click();
  await button(dialog(page), "Revoke").click();
  await expect.poll(() => get<Finding[]>("findings?org=harbourline")).toEqual([]);
});

test("an app is upgraded in one org, then rolled out to the rest past a halt, and back", async () => {
  const page = await visit({ path: "/orgs/basalt" });
  await button(page, "Upgrade").click();
  await applyPlan(page, "Move to version 2", "version: 1 → 2", "create procedure BASALT__DB.DELAYS.DELAYS_2");
  await button(page.getByRole("group", { name: "Variants of delays" }), "Run").click();
  await told(page, /succeeded/);
  expect(await dashboardOf(page)).toContain("LATE_BY_CORRIDOR");

  await page.getByRole("link", { name: "Delivery delays" }).click();
  await expect.poll(() => page.locator("[data-version='1'] .wide").innerText()).toBe("driftwood, prairie");
  await button(page, "Start a rollout").click();
  await field(page, "Canaries").fill("prairie");
  await field(page, "Orgs in a batch").fill("3");
  await button(page, "Preview the plan").click();
  const plan = await page.locator(".plan").textContent();
  expect(plan).toMatch(/Canariesprairie.*Wave 1driftwood.*create procedure PRAIRIE__DB\.DELAYS\.DELAYS_2/s);
  expect(plan).toMatch(/The later waves.*create procedure DRIFTWOOD__DB\.DELAYS\.DELAYS_2/s);
  expect(await get("rollouts")).toEqual([]);

  await sandbox("POST", "/sandbox/faults", { match: "^CALL DRIFTWOOD", fail: "sql_error", times: 100 });
  await button(page, "Move 2 orgs").click();
  const rollout = card(page, "Rollout of version 2");
  await rollout.getByText("Halted").waitFor();
  expect(await rollout.textContent()).toMatch(/1 of 2 orgs.*did not prove it.*prairie proved.*driftwood failed/s);
  await expectSound(page);
  await sandbox("DELETE", "/sandbox/faults");
  const behind = (): Promise<string> => page.locator("[data-version='1'] .wide").innerText();
  await expect.poll(behind).toBe("driftwood");
  await button(page, "Resume the rollout").click();
  const kept = ["Canaries", "Orgs in a batch"].map((label) => field(page, label).inputValue());
  expect(await Promise.all(kept)).toEqual(["prairie", "3"]);
  await button(page, "Preview the plan").click();
  await button(page, "Move 1 org").click();
  await rollout.getByText("2 of 2 orgs").waitFor();
  await expect.poll(behind).toBe("");

  await button(page, "Roll back").click();
  await dialog(page)
    .getByText(/driftwood.*version: 2 → 1.*prairie.*version: 2 → 1/s)
    .waitFor();
  await button(dialog(page), "Roll back").click();
  await expect.poll(behind).toBe("driftwood, prairie");
});

test("a pasted error leads to its fix, and its group of failures is silenced and rerun", async () => {
  const [failed] = await get<Run[]>("runs?org=juniper&status=failed");
  const page = await visit({ path: "/why", allowed: /400/ });
  await field(page, "Error").fill(`Traceback (most recent call last):\n  File "job.py", line 7\n${failed!.error}`);
  await button(page, "Diagnose").click();
  await page.getByText("the error does not say which org").waitFor();
  expect(await button(page, "Try again").count()).toBe(0);
  await field(page, "Org").selectOption("juniper");
  await field(page, "App").selectOption(failed!.app);
  await button(page, "Diagnose").click();
  await page.reload();
  await expect.poll(() => field(page, "App").inputValue()).toBe(failed!.app);
  await page.getByRole("heading", { name: "The warehouse cannot be used" }).waitFor();
  await expectSound(page);
  await sql(failed!.diagnosis!.run_as!, await card(page, "Diagnosis").locator(".code pre").innerText());

  await go(page, "/runs");
  const group = card(page, "The warehouse cannot be used");
  await button(group, "Silence").click();
  await button(dialog(page), "Silence").click();
  await group.getByText("Silenced").waitFor();
  await button(group, "Rerun all").click();
  await told(page, /^Rerun of 1 variant succeeded/);
  await group.waitFor({ state: "detached" });
  await button(page, "Lift").click();
  await expect.poll(() => get("alerts/silences")).toEqual([]);
});

test("naming the app narrows the diagnosis of a pasted error to that app", async () => {
  const page = await visit({ path: "/why?org=kestrel&error=Division+by+zero" });
  const apps = async (): Promise<string[]> =>
    (await card(page, "Diagnosis").innerText()).match(/kestrel\/\w+(?= \(version)/g) ?? [];
  await expect.poll(apps).toEqual(expect.arrayContaining(["kestrel/delays", "kestrel/spend"]));
  await field(page, "App").selectOption("spend");
  await button(page, "Diagnose").click();
  await expect.poll(apps).toEqual(["kestrel/spend"]);
});

test("a role's access to a table is drawn as its chain of roles", async () => {
  const page = await visit({ path: "/why?role=basalt__f_apps_runner&table=freight.prices.diesel" });
  await page.locator(".path").waitFor();
  expect(await page.locator(".path code").allTextContents()).toEqual([
    "BASALT__F_APPS_RUNNER",
    "FREIGHT__PRICES__DIESEL__ROLE",
    "FREIGHT.PRICES.DIESEL",
  ]);
  expect(await attributes(page.locator(".joint"), "data-state")).toEqual(["failed", "synced"]);
  expect(await card(page, "Diagnosis").innerText()).not.toMatch(/\b(false|null|undefined)\b/);
});

test("reports stand by frequency, and one or a whole group can be closed", async () => {
  const page = await visit({ path: "/reports" });
  await page.locator("tbody tr").first().getByRole("link", { name: "The table is gone" }).click();
  await page.getByText("Still failing after a rerun.").first().waitFor();
  await expectSound(page);
  await button(page, "Close").first().click();
  await field(page, "What was done about it").fill("Told the org");
  await button(dialog(page), "Close").click();
  await page.getByText(/by admin.*: Told the org/).waitFor();
  await button(page, "Close all").click();
  await button(dialog(page), "Close all").click();
  await expect
    .poll(async () => (await get<Report[]>("reports?org=saltmarsh")).map(({ closed }) => closed?.by))
    .toEqual(["admin", "admin"]);
});

describe("a named key", () => {
  async function newKey(admin: Page, name: string, role: string, orgs = ""): Promise<string> {
    await button(admin, "New key").click();
    await field(admin, "Name").fill(name);
    await field(admin, "Role").selectOption(role);
    await field(dialog(admin), "Orgs").fill(orgs);
    await button(admin, "Create the key").click();
    const key = await dialog(admin).locator("pre").innerText();
    await button(admin, "Done").click();
    return key;
  }

  test("of a customer opens only its own apps, runs and dashboards, until it is revoked", async () => {
    const admin = await visit({ path: "/keys" });
    const page = await logIn(
      { path: "/findings", allowed: /401/ },
      await newKey(admin, "seafoods", "customer", "saltmarsh"),
    );
    await card(page, "Latest runs").getByText("A table that the app reads is missing.").first().waitFor();
    await expect
      .poll(() => page.locator(".card h2").allInnerTexts())
      .toEqual(["Delivery delays", "Depot dwell times", "Latest runs"]);
    expect(await page.getByRole("navigation", { name: "Pages" }).getByRole("link").count()).toBe(0);
    await expectSound(page);
    expect(await dashboardOf(page, card(page, "Depot dwell times"))).toContain("SALTMARSH__DB");

    await page.getByRole("link", { name: "Why?" }).click();
    await page.getByRole("link", { name: "delays/default" }).click();
    await card(page, "History").waitFor();
    expect(await page.locator("main").innerText()).not.toMatch(/@example\.com|GRANT |admin|alpine|Diagnose now/i);
    await button(page, "Contact Us").click();
    await button(page, "Send the report").click();
    await button(page, "Done").click();

    await admin.getByRole("link", { name: "seafoods" }).click();
    await admin.getByRole("row", { name: /seafoods customer console.*Send a report/ }).waitFor();
    await admin.goBack();
    await button(admin.locator("[data-key=seafoods]"), "Revoke").click();
    await button(dialog(admin), "Revoke").click();
    await admin.getByText("revoked").waitFor();
    await button(page, "Refresh").click();
    await page.getByText("The API key has been revoked.").waitFor();
  });

  test.each([
    ["viewer", "", []],
    ["operator", "saltmarsh", ["Add a variant", "Contact Us", "Rerun all", "Retry failed resources", "Run"]],
  ])("with the role %s is offered only what it may do, and no page asks for more", async (role, orgs, offered) => {
    const page = await logIn({}, await newKey(await visit({ path: "/keys" }), role, role, orgs));
    const guarded =
      /^(Add a variant|Contact Us|Rerun all|Retry failed resources|Run|Trigger Global Sync|New org|Uninstall|Start a rollout|Accept)$/;
    const seen = new Set<string>();
    for (const path of [
      `${OVERVIEW}?org=saltmarsh`,
      "/runs",
      "/sources",
      "/orgs",
      "/orgs/saltmarsh",
      "/apps/delays",
      "/events",
      "/findings",
      "/reports",
    ]) {
      await go(page, path);
      await page.locator(".card .card-body, tbody tr, .verdicts, .notice h2").first().waitFor();
      await expect.poll(() => page.locator(".notice[role=status]").count()).toBe(0);
      for (const name of await page.getByRole("button", { name: guarded }).allInnerTexts()) seen.add(name);
    }
    expect([...seen].sort()).toEqual(offered);
    await go(page, "/keys");
    await page.getByRole("heading", { name: "You may not open this page" }).waitFor();
  });
});

test("the pages show all_rows, an org with no rows and its near values, and a key that org() would change", async () => {
  const table = "FREIGHT.BILLING.INVOICES";
  const folder = join(dirname(setting("EVERGRANT_TEST_SANDBOX")), "market");
  const version = { models: "v1", sources: { t: table }, all_rows: ["t"], publish: ["total"] };
  const catalog = {
    sources: { [table]: { tenant_column: "CUSTOMER" } },
    apps: { market: { versions: { 1: version } } },
    orgs: { Gull: { tenant: "kestrel express", installs: { spend: { version: 1 } } } },
  };
  mkdirSync(join(folder, "v1"), { recursive: true });
  writeFileSync(join(folder, "v1/total.sql"), "SELECT {{ org() }} AS ORG, COUNT(*) AS N FROM {{ source('t') }}");
  writeFileSync(join(folder, "catalog.yaml"), JSON.stringify(catalog));
  await evergrant("apply", folder, "--force");
  await evergrant("run", "gull/spend/default", "--wait");

  const page = await visit({ path: "/orgs/gull", allowed: /40\d|422/ });
  const install = async (): Promise<void> => {
    await button(page, "Install an app").click();
    await field(page, "App").selectOption("market");
  };
  await install();
  await button(page, "Preview the plan").click();
  await expect
    .poll(() => dialog(page).getByRole("alert").innerText())
    .toMatch(/Gull gives gull.*spell the key.*tenant: Gull/s);
  await go(page, "/orgs/gull");
  await button(page, "Edit").click();
  await field(page, "Key").selectOption("gull");
  await applyPlan(page, "Apply", 'typed_as: "Gull" → unset');
  await install();
  await applyPlan(page, "Install", `reads every org's rows of ${table}`);

  await go(page, `/sources?table=${table}`);
  await expect
    .poll(() => card(page, "Slices").locator("[data-org=gull]").innerText())
    .toMatch(/All rows, for market\s+No rows yet\s+The table has these, which are near:\s+"Kestrel Express"/);
  await expect.poll(() => card(page, "About").innerText()).toContain("Judged on the whole table");
  await go(page, "/apps/market");
  await expect.poll(() => page.getByTitle("It reads every org’s rows").innerText()).toBe("all rows");
  for (const [app, rows] of [
    ["market", "every org’s rows"],
    ["spend", "only this org’s rows"],
  ]) {
    await go(page, `/variants/gull/${app}/default`);
    await page.getByText(`It reads ${rows} of ${table}.`).waitFor();
  }
});
