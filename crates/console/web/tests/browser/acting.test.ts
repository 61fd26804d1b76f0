// One story, in order, on a server that starts with no catalog.

import type { Page } from "playwright-core";
import { expect, test } from "vitest";

import type { Report, Run, Schemas } from "../../src/api/types";
import {
  applyPlan,
  arrive,
  attributes,
  badge,
  button,
  card,
  dialog,
  enterKey,
  evergrant,
  expectAccessible,
  expectSound,
  exported,
  field,
  get,
  go,
  KEY,
  logIn,
  node,
  resources,
  sandbox,
  setting,
  sql,
  told,
  visit,
} from "./support";

const PROXY = "FREIGHT__TRACKING__LANES__ROLE";
const MARKUP = setting("EVERGRANT_TEST_MARKUP");

/** So that only the button under test can bring news. */
async function visitWithoutAuto(query = ""): Promise<Page> {
  const page = await visit({ query });
  await button(page, "Auto").click();
  return page;
}

/** Takes a proxy role from a runner, and has the engine's three tries to give it back fail. */
async function turnRed(org: string, role: string): Promise<void> {
  const [runner, message] = [`${org.toUpperCase()}__F_APPS_RUNNER`, `${MARKUP};=1+1`];
  // The engine sends a refused list of roles again one by one, and only those count as tries.
  await sandbox("POST", "/sandbox/faults", { match: `^GRANT ROLE .*,.* ${runner}`, fail: "sql_error", times: 3 });
  await sandbox("POST", "/sandbox/faults", {
    match: `^GRANT ROLE ${role} TO ROLE ${runner}`,
    fail: "sql_error",
    times: 3,
    message,
  });
  await sql("ACCOUNTADMIN", `REVOKE ROLE ${role} FROM ROLE ${runner}`);
}

test("every page of an empty platform says so, and auto refresh brings the first orgs", async () => {
  const page = await logIn({ clock: true });
  const empty = {
    Resources: "No resource matches",
    Runs: "No runs",
    Sources: "No sources yet",
    Orgs: "No orgs yet",
    Apps: "No apps yet",
    Events: "Nothing has drifted or failed",
    Findings: "No findings",
    Reports: "No reports",
    Overview: "No orgs yet",
  };
  for (const [name, words] of Object.entries(empty)) {
    await page.getByRole("link", { name, exact: true }).press("Enter");
    await page.getByRole("heading", { name: words }).waitFor();
  }
  await expectAccessible(page);
  await evergrant("apply", setting("EVERGRANT_TEST_CATALOG"), "--wait");
  await page.clock.fastForward("00:30");
  await node(page, "alpine").waitFor();
});

test("Trigger resource sync mends a revoked grant", async () => {
  const page = await visitWithoutAuto("?org=fjord");
  await sql("ACCOUNTADMIN", `REVOKE ROLE ${PROXY} FROM ROLE FJORD__F_APPS_RUNNER`);
  await button(page, "Trigger resource sync").click();
  await told(page, /^Sync of fjord finished: \d+ synced\.$/);
  await sql("FJORD__F_APPS_RUNNER", "DESCRIBE TABLE FREIGHT.TRACKING.LANES");
});

test("the retry sequence goes from red through yellow to green, and the graph does not move", async () => {
  const page = await visitWithoutAuto("?org=fjord");
  await page.getByRole("group", { name: "Grants" }).waitFor();
  const place = await node(page, "fjord").boundingBox();
  await turnRed("fjord", PROXY);
  await button(page, "Trigger resource sync").click();
  await told(page, /^Sync of fjord finished: 1 failed/);
  await expect.poll(() => badge(page, "fjord", "failed").innerText()).toBe("1");
  expect(await node(page, "fjord").boundingBox()).toEqual(place);
  await expect.poll(() => page.locator(".tries pre").innerText()).toContain(MARKUP);
  expect(await page.locator("main img, main i").count()).toBe(0);

  await go(page, "/resources?state=failed");
  const csv = await exported(page);
  await page.goBack();
  expect(csv).toContain(";'=1+1");
  expect(csv).not.toMatch(/(^|[,;])"?=/m);

  await button(page, "Retry failed resources").click();
  await told(page, /^Retry of 1 resource finished: 1 transient/);
  const yellow = page.locator(".resource[data-state=transient]");
  expect(await yellow.textContent()).toContain("Waits fora successful run that needs it");
  await expectSound(page);

  await button(yellow, "Run delays/default").click();
  await told(page, /^Run of fjord\/delays\/default succeeded/);
  await expect.poll(() => badge(page, "fjord", "transient").innerText()).toBe("0");
  await expect
    .poll(() => badge(page, "fjord", "synced").innerText())
    .toBe(String((await resources("?org=fjord")).length));
});

test("Refresh works with no org open, and is the only read while Auto is off", async () => {
  const page = await logIn({ clock: true });
  await button(page, "Auto").click();
  await page.locator(".resource").first().waitFor();
  let reads = 0;
  page.on("request", (request) => request.url().endsWith("/status") && reads++);
  await page.clock.fastForward("05:00");
  await page.getByText("Updated 5 min ago").waitFor();
  await button(page, "Refresh").click();
  await page.getByText("Updated just now").waitFor();
  expect(reads).toBe(1);
});

test("the global buttons show their cost first, then follow the work; a retry takes one app, or one item", async () => {
  const page = await visitWithoutAuto();
  await turnRed("prairie", "ESTIMATES_WRITER");
  await turnRed("alpine", "ESTIMATES_WRITER");
  await turnRed("alpine", PROXY);
  // The estimate moves with what the engine has read, so the dialog is held to the reply that it got.
  const expectPriced = async (name: string, field: "observe_statements" | "sync_statements"): Promise<void> => {
    const [reply] = await Promise.all([page.waitForResponse("**/api/v1/cost"), button(page, name).press("Enter")]);
    const cost = (await reply.json()) as Schemas["Cost"];
    await page.getByRole("dialog").getByText(`about ${cost[field]}`).waitFor();
  };
  await expectPriced("Observe External Resources", "observe_statements");
  await page.getByRole("dialog").getByText("Under way now").waitFor();
  await expectSound(page);
  await button(page, "Start observing").click();
  await told(page, /^Observation finished: 3 failed/);
  await expect
    .poll(() => page.locator(".cause header .row").allTextContents())
    .toEqual(["breaks runsof fuel_cost2 resources", "breaks runsof delays1 resource"]);

  const drawn = (): Promise<(string | null)[]> => attributes(page.locator(".node[data-org]"), "data-org");
  expect(await drawn()).toEqual(["alpine", "fjord", "prairie", "tidewater"]);
  await button(page, "Sort").click();
  await expect.poll(drawn).toEqual(["alpine", "prairie", "fjord", "tidewater"]);

  await button(page.locator('.resource[data-id*="PRAIRIE"]'), "Retry").click();
  await told(page, /^Retry of 1 resource finished: 2 failed, 1 transient/);
  await node(page, "alpine").locator(".node-card").click();
  await button(page, "Retry delays").click();
  await told(page, /^Retry of 1 resource finished: 1 failed, 1 transient/);
  expect((await resources("?state=failed")).map(({ apps }) => apps)).toEqual([["fuel_cost"]]);
  await evergrant("retry", "--wait");

  await expectPriced("Trigger Global Sync", "sync_statements");
  await page.keyboard.press("Escape");
  await page.locator("button:focus", { hasText: "Trigger Global Sync" }).press("Enter");
  await button(page, "Start the sync").click();
  await page.getByRole("link", { name: "Resources", exact: true }).click();
  await told(page, /^Global sync finished: 3 transient/);
});

test("a failed run leads from its alert, on a phone, through its error and diagnosis to its report", async () => {
  await sql("FREIGHT_DATA", "REVOKE SELECT ON TABLE FREIGHT.PRICES.DIESEL FROM ROLE FREIGHT__PRICES__DIESEL__ROLE");
  const desk = await visit({ path: "/variants/alpine/fuel_cost/default" });
  await desk.getByText("It has not run yet.").waitFor();
  await button(desk, "Run").click();
  await desk.locator(".path").first().waitFor();
  await expect.poll(() => desk.locator("main .card h2").first().innerText()).toContain("Error");
  await expectSound(desk);

  const run = (await get<Run[]>("runs?status=failed"))[0]!;
  const alert = (await get<Schemas["Alert"][]>("alerts")).find(({ kind }) => kind === "run_failed")!;
  const page = await arrive({
    path: alert.link,
    viewport: { width: 375, height: 667 },
    permissions: ["clipboard-read", "clipboard-write"],
  });
  await enterKey(page, KEY);
  await button(page, "Copy the error").click();
  await button(page, "Copied").waitFor();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(run.error);
  const path = page.getByRole("list", { name: "The path to FREIGHT.PRICES.DIESEL" });
  expect(await path.locator("code").allTextContents()).toEqual([
    "ALPINE__RUNNER",
    "ALPINE__F_APPS_RUNNER",
    "FREIGHT__PRICES__DIESEL__ROLE",
    "FREIGHT.PRICES.DIESEL",
  ]);
  expect(await attributes(path.locator(".joint"), "data-state")).toEqual(["synced", "synced", "failed"]);
  await page.getByText(/^Evidence/).click();
  await expectSound(page);

  await button(page, "Contact Us").click();
  await field(page, "Note").fill(MARKUP);
  await button(page, "Send the report").click();
  await page.getByText("Your report is filed").waitFor();
  expect(await get<Report[]>("reports")).toMatchObject([{ run: run.id, note: MARKUP, cause: "proxy_select_missing" }]);
  await button(page, "Done").click();

  await sql(run.diagnosis!.run_as!, await card(page, "Diagnosis").locator(".code pre").innerText());
  await button(page, "Run again").click();
  await page.locator(".page-bar", { hasText: "Succeeded" }).waitFor();
  await expect.poll(() => attributes(page.locator(".chart li"), "data-state")).toEqual(["failed", "synced"]);
});

test("a variant shows its next run, and a run that hangs can be cancelled", async () => {
  await sandbox("POST", "/sandbox/faults", { match: "^CALL", fail: "hang" });
  const page = await visit({ path: "/variants/fjord/delays/default", allowed: /404/ });
  await page.locator(".stats > div", { hasText: /Next runin \d.*05:15/ }).waitFor();
  await card(page, "Sources").getByText("8 rows").waitFor();
  await button(page, "Run").click();
  await told(page, /is running/);
  await button(page, "Cancel").click();
  await told(page, /^Run of fjord\/delays\/default cancelled/);
  await sandbox("DELETE", "/sandbox/faults");

  await button(page, "Diagnose now").click();
  await page.getByRole("heading", { name: "Nothing is wrong" }).waitFor();
  for (const [path, name] of [
    ["/runs/none", "Not found"],
    ["/variants/fjord/delays/none", "No such variant"],
    ["/orgs/constructor", "No such org"],
    ["/apps/none", "No such app"],
    ["/sources?table=none", "No such source"],
  ]) {
    await go(page, path!);
    await page.getByRole("heading", { name }).waitFor();
  }
});

test("failures of one cause in two orgs are one group, and Rerun all says how its runs ended", async () => {
  await sandbox("POST", "/sandbox/faults", { match: "^CALL", fail: "sql_error", times: 100 });
  for (const org of ["fjord", "tidewater"]) await evergrant("run", `${org}/delays/default`);
  await expect.poll(() => get("failures")).toMatchObject([{ runs: [{}, {}] }]);
  const page = await visit({ path: "/runs" });
  const group = page.locator(".card[data-state=failed]", { hasText: "2 variants" });
  await button(group, "Rerun all").click();
  await told(page, /^Rerun of 2 variants has ended: 2 failed/);
  await sandbox("DELETE", "/sandbox/faults");
  await button(group, "Rerun all").click();
  await told(page, /^Rerun of 2 variants has ended: 2 succeeded/);
  await page.getByText("No variant’s last run failed.").waitFor();
});

test("an outage shows as one banner and no red", async () => {
  await evergrant("sync", "--wait");
  const page = await visitWithoutAuto("?org=alpine");
  await sandbox("POST", "/sandbox/faults", { match: "^SHOW", fail: "http_503", times: 1_000_000 });
  await button(page, "Trigger resource sync").click();
  await told(page, /^Sync of alpine is held up/);
  await expect.poll(() => page.getByRole("alert").innerText()).toMatch(/on hold.*HTTP 503/s);
  await expect.poll(() => badge(page, "alpine", "failed").innerText()).toBe("0");
  await expectAccessible(page);
});

test("selected orgs are changed in one revision and run together, and their credits are plotted", async () => {
  await sandbox("DELETE", "/sandbox/faults");
  await evergrant("sync");
  await expect.poll(async () => (await get<Schemas["Status"]>("status")).troubles).toEqual([]);
  await evergrant("org", "set", "alpine", "--credit-quota", "0.001", "--wait");
  await evergrant("variant", "set", "alpine/delays/default", "--param", "min_hours=2");
  const page = await visit({ path: "/orgs" });
  for (const org of ["alpine", "fjord"]) await field(page, `Select ${org}`).check();
  const revision = async (): Promise<number> => (await get<Schemas["StoredCatalog"]>("catalog")).revision;
  const before = await revision();
  await button(page, "Change 2 orgs").click();
  await field(dialog(page), "min_hours").fill("3");
  await applyPlan(page, "Apply to 2 orgs", "The orgs now differ in", "min_hours: 2 → 3", "min_hours: unset → 3");
  expect(await revision()).toBe(before + 1);

  await button(page, "Run for 2 orgs").click();
  await button(page, "Preview the plan").click();
  expect(await page.locator(".plan").textContent()).toMatch(/alpine\/delays\/default.*fjord\/delays\/default/s);
  await button(page, "Start 2 runs").click();
  const newest = async (): Promise<unknown[]> => (await get<Run[]>("runs?limit=2")).map((it) => [it.status, it.params]);
  await expect.poll(newest).toEqual(Array(2).fill(["succeeded", { min_hours: 3 }]));

  await go(page, "/costs?org=alpine");
  await button(page, "Read now").click();
  await page.locator(".cost-bar [data-part=runs]").first().waitFor();
  await page.getByText("scheduled runs held").waitFor();
  await card(page, "Missing resource monitors").getByText("ALPINE__QUOTA").waitFor();
  expect(await exported(page)).toMatch(/"alpine","runs","delays","default","2"/);
  await expectSound(page);

  await evergrant("run", "prairie/delays", "--wait");
  await evergrant("org", "set", "prairie", "--size", "2x-large");
  await evergrant("install", "set", "prairie/delays", "--version", "2", "--wait");
  await evergrant("run", "prairie/delays", "--wait");
  await go(page, "/costs?org=prairie");
  await button(page, "Read now").click();
  await page.getByText(/prairie\/delays\/default has cost .* since version 2/).waitFor();
  expect(await page.locator(".cost-jump").count()).toBe(1);
});
