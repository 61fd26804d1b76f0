// Two orgs on version 1 of `sales`, with `store` 1 and 2. Birch reads a table of its own. Version 3 also needs `days`.

import { expect, test } from "vitest";

import type { Stored } from "../../src/api/catalog";
import type { Run } from "../../src/api/types";
import {
  applyPlan,
  button,
  card,
  dialog,
  evergrant,
  expectSound,
  field,
  get,
  go,
  logIn,
  newKey,
  resources,
  sandbox,
  sql,
  told,
  visit,
} from "./support";

const OWN = "TIDEWATER_TMS.EXPORT.SHIPMENTS";

async function installOf(org: string) {
  return (await get<Stored>("catalog")).catalog.orgs[org]!.installs.sales;
}

async function failed() {
  return (await resources("?state=failed")).map(({ name }) => name).sort();
}

test("a run with one-off values says so where its publication is shown, and a backfill has a run a day", async () => {
  const page = await visit({ path: "/variants/birch/sales/default" });
  await button(page, "Run with…").click();
  await field(page, "store").fill("7");
  await field(page, "Date").fill("2026-03-01");
  await field(page, "Last date").fill("2026-03-02");
  await page.getByRole("checkbox", { name: "Build incremental models" }).check();
  await expectSound(page);
  await button(dialog(page), "Start").click();
  const note = 'with one-off values: run_date = "2026-03-02", store = 7';
  await card(page, "Published").getByText(note).waitFor();
  const runs = await get<Run[]>("runs?org=birch&limit=2");
  expect(runs.map(({ run_date, params, full_refresh }) => [run_date, params, full_refresh])).toEqual([
    ["2026-03-02", { store: 7 }, false],
    ["2026-03-01", { store: 7 }, true],
  ]);

  await go(page, `/runs/${runs[0]!.id}`);
  await page.getByText(`Readers see this run, ${note}`).waitFor();
  await go(page, `/runs/${runs[1]!.id}`);
  await page.getByText(`By another run, of version 1, ${note}`).waitFor();
  await expect.poll(() => card(page, "This run").innerText()).toMatch(/One-off.*2026-03-01.*Refresh\s+Full/s);

  const customer = await logIn({}, await newKey("birch-desk", "customer", "birch"));
  await card(customer, "sales").getByText(note).waitFor();
});

test("an org's own table is shown, and outlives a reinstall and a change of version", async () => {
  const page = await visit({ path: "/orgs/birch" });
  await page.getByText(`shipments: ${OWN}`).waitFor();
  await button(page, "Uninstall").click();
  await applyPlan(page, "Uninstall", `drops its override shipments = ${OWN}`);

  await button(page, "Install an app").click();
  await field(page, "Version").selectOption("2");
  await expect.poll(() => field(page, "Table for shipments").inputValue()).toBe(OWN);
  await field(page, "store").fill("2");
  await field(page, "Time zone").fill("Europe/Oslo");
  await expectSound(page);
  await applyPlan(page, "Install", OWN);

  await button(page, "Upgrade").click();
  await field(page, "Version").selectOption("1");
  await expect.poll(() => field(page, "Table for shipments").inputValue()).toBe(OWN);
  await applyPlan(page, "Move to version 1", "version: 2 → 1");
  expect(await installOf("birch")).toMatchObject({
    sources: { shipments: OWN },
    variants: { default: { timezone: "Europe/Oslo" } },
  });
});

test("giving that table to another org is put up for approval", async () => {
  const page = await visit({ path: "/orgs/acme" });
  await button(page, "Upgrade").click();
  await field(page, "Version").selectOption("2");
  await field(page, "Table for shipments").fill(OWN);
  await button(page, "Preview the plan").click();
  await expect.poll(() => page.getByRole("region", { name: "To approve" }).innerText()).toContain("for birch alone");
});

test("a rollout asks only for what an org lacks, and its rollback shows what it changes", async () => {
  const page = await visit({ path: "/apps/sales" });
  await button(page, "Start a rollout").click();
  await field(page, "days").fill("7");
  expect(await field(page, "store").count()).toBe(0);
  await button(page, "Preview the plan").click();
  await button(dialog(page), "Move 2 orgs").click();
  await card(page, "Rollout of version 3").getByText("Done").waitFor();
  expect((await installOf("birch"))?.variants.default?.params).toEqual({ store: 2, days: 7 });

  await evergrant("install", "set", "acme/sales", "--source", "shipments=FREIGHT.TRACKING.SHIPMENTS");
  await button(page, "Roll back").click();
  await dialog(page).getByText("days: 7 → unset").waitFor();
  await button(dialog(page), "Roll back").click();
  await card(page, "Rollout of version 3").getByText("Rolled back").first().waitFor();
  expect(await installOf("acme")).toMatchObject({ version: 1, sources: { shipments: "FREIGHT.TRACKING.SHIPMENTS" } });
});

test("Retry covers the rows that the filters show, and a lock is undone only by its name", async () => {
  await sql("ACCOUNTADMIN", "ALTER WAREHOUSE ACME__WH SET AUTO_SUSPEND = 600");
  await sandbox("POST", "/sandbox/faults", { match: "^ALTER WAREHOUSE", fail: "sql_error", times: 3 });

  await sql("ACCOUNTADMIN", "ALTER USER ACME__VIEWER SET DISABLED = TRUE");
  await evergrant("sync");
  await expect.poll(failed).toEqual(["ACME__VIEWER", "ACME__WH"]);

  const page = await visit({ query: "?org=acme&state=failed&impact=dashboard" });
  await button(page, "Retry failed resources").click();
  await told(page, /ACME__VIEWER stays as someone left it/);
  await told(page, /^Retry of 0 resources/);
  expect(await failed()).toEqual(["ACME__VIEWER", "ACME__WH"]);

  await button(page, "Unlock").click();
  await field(page, "Type ACME__VIEWER to confirm").fill("yes");
  await button(dialog(page), "Undo the lock").click();
  await dialog(page).getByRole("alert").waitFor();
  await field(page, "Type ACME__VIEWER to confirm").fill("ACME__VIEWER");
  await button(dialog(page), "Undo the lock").click();
  await expect.poll(failed).toEqual(["ACME__WH"]);

  await go(page, "/config/sync/overview?org=acme&state=failed&impact=run");
  await button(page, "Retry failed resources").click();
  await expect.poll(failed).toEqual([]);
});

test("a finding shows its fix and a refusal, an acceptance can be withdrawn, and what was left can be removed", async () => {
  await sql("ACCOUNTADMIN", "GRANT ROLE EVERGRANT TO ROLE SYSADMIN");
  await evergrant("org", "set", "birch", "--mode", "observe");
  await evergrant("org", "remove", "birch", "--yes");
  await evergrant("observe", "--wait");
  await sandbox("POST", "/sandbox/faults", {
    match: "^REVOKE ROLE EVERGRANT",
    fail: "sql_error",
    message: "not today",
    times: 3,
  });

  const page = await visit({ path: "/findings" });
  const held = card(page, "Someone else holds the engine’s role");
  await held.getByText("REVOKE ROLE EVERGRANT FROM ROLE SYSADMIN").waitFor();
  await button(held, "Revoke").click();
  await button(dialog(page), "Revoke").click();
  await held.getByText("not today").waitFor();
  await button(held, "Accept").click();
  await button(dialog(page), "Accept").click();
  await button(held, "Withdraw").waitFor();
  await button(held, "Withdraw").click();
  await button(held, "Accept").waitFor();
  await expectSound(page);

  await button(card(page, "Observe mode left a removal undone").filter({ hasText: "BIRCH__RUNNER" }), "Remove").click();
  await button(dialog(page), "Remove").click();
  await expect.poll(async () => JSON.stringify(await get("findings"))).not.toContain("BIRCH__RUNNER");
});
