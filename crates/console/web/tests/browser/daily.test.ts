// What a day of real use brings: double clicks, lost replies, outages, second tabs and phones. In order, on two orgs.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";

import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";

import type { Report, Run, Schemas } from "../../src/api/types";
import {
  applyPlan,
  attributes,
  button,
  card,
  dialog,
  enterKey,
  evergrant,
  expectSound,
  field,
  get,
  go,
  KEY,
  logIn,
  newKey,
  OVERVIEW,
  resources,
  sandbox,
  setting,
  sql,
  status,
  told,
  visit,
} from "./support";

const VARIANT = "/variants/cove/km/default";
const PHONE = { width: 360, height: 740 };

const sockets = new Set<Socket>();
const sigma = new URL(
  (JSON.parse(readFileSync(setting("EVERGRANT_TEST_SANDBOX"), "utf8")) as { sigma_url: string }).sigma_url,
);
const relay = createServer((client) => {
  const server = connect(Number(sigma.port), sigma.hostname);
  for (const socket of [client, server]) sockets.add(socket.on("error", () => socket.destroy()));
  client.pipe(server).pipe(client);
});

function cutOffSigma(): void {
  relay.close();
  sockets.forEach((socket) => socket.destroy());
}

beforeAll(async () => {
  await once(relay.listen(Number(setting("EVERGRANT_TEST_RELAY_PORT")), "127.0.0.1"), "listening");
  await evergrant("apply", setting("EVERGRANT_TEST_CATALOG"), "--wait");
});

afterAll(cutOffSigma);

const runs = (query = ""): Promise<Run[]> => get(`runs${query}`);
const answers = (page: Page): Promise<string[]> => page.locator(".answers .verdict").allInnerTexts();

/** The second click comes after the first one's reply, as it does with a fast server. */
async function slowDoubleClick(page: Page, name: string, route: string): Promise<void> {
  await button(page, name).hover();
  const answered = page.waitForResponse(`**/api/v1/${route}`);
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await answered;
    await expect.poll(() => page.locator(":is(.page-bar, .card > header, dialog) .button .spinning").count()).toBe(0);
  }
}

test("a double click acts once, and so does a request whose reply is lost", async () => {
  const page = await visit({ path: VARIANT, allowed: /ERR_FAILED/ });
  await slowDoubleClick(page, "Run", "runs");
  await told(page, /succeeded/);
  await slowDoubleClick(page, "Pause", "schedules/pause");
  await button(page, "Contact Us").click();
  await button(page, "Send the report").dblclick();
  await button(page, "Done").click();
  const actions = (await get<Schemas["AuditEntry"][]>("audit?limit=4")).map(({ action }) => action);
  expect(actions).toEqual(["report", "pause", "start_run", "log_in"]);
  await button(page, "Resume").click();

  let lost = 0;
  const lose = (route: string, times: number): Promise<unknown> =>
    page.route(
      `**/api/v1/${route}`,
      async (request) => {
        await request.fetch();
        lost++;
        await request.abort();
      },
      { times },
    );
  await lose("runs", 1);
  await button(page, "Run").click();
  await expect.poll(async () => [lost, (await runs("?status=succeeded")).length]).toEqual([1, 2]);

  await go(page, "/orgs/dune");
  await button(page, "Edit").click();
  await field(page, "Title").fill("Dune");
  await button(page, "Preview the plan").click();
  await lose("apply", 3);
  await button(dialog(page), "Apply").click();
  await dialog(page).getByText("may have been done").waitFor();
  await button(dialog(page), "Apply").click();
  await told(page, /^Revision 2 finished/);
  expect([lost, (await status()).revision, (await runs()).length]).toEqual([4, 2, 2]);
});

test("the audit log says who changed what, from what to what", async () => {
  const page = await visit({ path: "/audit" });
  await expect
    .poll(() => page.locator("tbody tr").first().innerText())
    .toMatch(/admin.*Change org dune.*title: unset → "Dune".*Done/s);
  await expect
    .poll(() => page.locator("tbody").innerText())
    .toMatch(/^[^{}]*Pause the schedules of cove\/km\/default[^{}]*$/s);
});

test("the first screen answers its three questions, and Diagnose now is of now", async () => {
  const page = await visit();
  await expect.poll(() => answers(page)).toEqual(["No", "No", "1 thing"]);
  await go(page, `${VARIANT}?why=now`);
  await page.getByRole("heading", { name: "Nothing is wrong" }).waitFor();
  await evergrant("freeze");
  await sql("ACCOUNTADMIN", "REVOKE USAGE ON WAREHOUSE COVE__WH FROM ROLE COVE__F_APPS_RUNNER");
  await button(page, "Diagnose now").click();
  await page.getByRole("heading", { name: "The warehouse cannot be used" }).waitFor();

  await sql("ACCOUNTADMIN", "REVOKE USAGE ON WAREHOUSE DUNE__WH FROM ROLE DUNE__F_APPS_VIEWER");
  await sql("ACCOUNTADMIN", "GRANT ROLE COVE__F_APPS_VIEWER TO USER DUNE__VIEWER");
  await evergrant("schedule", "pause", "cove");
  await evergrant("observe", "--wait").catch(() => {});
  await go(page, "/");
  await expect
    .poll(() => answers(page))
    .toEqual(["Yes, in 1 way", "Yes, down in 1 org and stale in 1 org", "4 things"]);
  await expect
    .poll(() => page.locator(".answers").innerText())
    .toMatch(/concerns cove, dune.*Down: dune. Stale: cove/s);
  await expectSound(page);
  await sql("ACCOUNTADMIN", "REVOKE ROLE COVE__F_APPS_VIEWER FROM USER DUNE__VIEWER");
  await button(page, "Unfreeze").click();
  await expect.poll(async () => (await status()).frozen).toBeNull();
  await evergrant("observe", "--wait");
});

test("an org's pause is resumed from any of its variants, and is set and lifted on its own page", async () => {
  const page = await visit({ path: VARIANT });
  await button(page, "Resume all of cove").press("Enter");
  await button(page, "Pause").waitFor();
  await go(page, "/orgs/cove");
  await button(page, "Pause schedules").press("Enter");
  await page.getByRole("cell", { name: "Paused" }).waitFor();
  await button(page, "Resume schedules").press("Enter");
  await expect.poll(() => get("schedules")).toMatchObject([{ paused: null }, { paused: null }]);
});

test("a 64-bit parameter reaches the customer's table exactly, from a variant's form and from a run's", async () => {
  const page = await visit({ path: "/orgs/cove" });
  await button(page, "Edit km/default").click();
  await field(page, "batch").fill("9007199254740993");
  await applyPlan(page, "Apply", "unset → 9007199254740993");
  await button(page, "Edit km/default").click();
  expect(await field(page, "batch").inputValue()).toBe("9007199254740993");
  await go(page, VARIANT);
  await button(page, "Run with…").click();
  await field(page, "batch").fill("-9223372036854775807");
  await button(page, "Start").click();
  await told(page, /succeeded/);
  await page.locator(".task a").click();
  await button(page, "Run again").click();
  await expect.poll(async () => (await runs("?org=cove&status=succeeded")).length).toBe(4);
  expect(await sql("COVE__F_APPS_VIEWER", "SELECT BATCH FROM COVE__DB.KM__DEFAULT.TOTAL", "COVE__WH")).toEqual([
    ["-9223372036854775807"],
  ]);
});

test("a silence is set before a failure, the tag says whom it covers, and cancelled runs are called that", async () => {
  const page = await visit({ path: "/runs" });
  await button(page, "Silence alerts").click();
  await field(page, "Of the org").selectOption("dune");
  await button(dialog(page), "Silence").click();
  await card(page, "Silences").getByText("run failed · dune").waitFor();
  await sandbox("POST", "/sandbox/faults", { match: "^CALL", fail: "sql_error", times: 100 });
  await evergrant("run", "*/km", "--wait").catch(() => {});
  await button(page, "Refresh").click();
  await page.getByText("1 silenced").waitFor();
  await go(page, "/runs?org=cove");
  await page.getByText("1 variant").waitFor();
  expect(await page.locator(".card-note .tag").count()).toBe(0);

  await sandbox("DELETE", "/sandbox/faults");
  await sandbox("POST", "/sandbox/faults", { match: "^CALL", fail: "hang", times: 2 });
  await go(page, "/runs");
  await button(page, "Rerun all").click();
  await expect.poll(async () => (await runs("?status=running")).length).toBe(2);
  for (const { id } of await runs("?status=running")) await evergrant("cancel", id);
  await told(page, /has ended: 2 cancelled/);
  await sandbox("DELETE", "/sandbox/faults");
});

test("a customer of two orgs reports an error of either, and reads back what they wrote", async () => {
  const page = await logIn({}, await newKey("both", "customer", "cove", "dune"));
  const [error, note] = ["Can't open KM__DEFAULT: <b> *total* #1", "See a_b & [c] @noon!"];
  await button(page, "Contact Us").click();
  await field(page, "Org").selectOption("dune");
  await field(page, "Error").fill(error);
  await field(page, "Note").fill(note);
  await button(page, "Send the report").click();
  await page.getByText("Your report is filed").waitFor();
  const shown = await dialog(page).innerText();
  expect([shown.includes(error), shown.includes(note), /\\|```|Layer/.test(shown)]).toEqual([true, true, false]);
  expect((await get<Report[]>("reports"))[0]).toMatchObject({ org: "dune", by: "both", error, note });
});

test("a login in a second tab leaves the first one working, and a revoked key is told so", async () => {
  const first = await logIn({ path: "/orgs/cove", allowed: /401/ });
  const second = await first.context().newPage();
  const logInAgain = (key: string): Promise<unknown> =>
    second.evaluate(
      (key) => fetch("/api/v1/session", { method: "POST", headers: { Authorization: `Bearer ${key}` } }).then(() => {}),
      key,
    );
  await go(second, "/keys");
  await logInAgain(KEY);
  await button(first, "Pause schedules").dispatchEvent("click");
  // A dispatched click does not wait for a button that is still busy.
  const idle = first.locator(':not([aria-disabled="true"])');
  await button(first, "Resume schedules").and(idle).dispatchEvent("click");
  await button(first, "Pause schedules").waitFor();

  await button(second, "Log out").click();
  await field(first, "API key").waitFor();
  await enterKey(second, await newKey("leaver", "operator"));
  await first.locator(".visitor", { hasText: "leaver" }).waitFor();
  await second.close();
  await evergrant("keys", "revoke", "leaver");
  await first.reload();
  await first.getByText("The API key has been revoked.").waitFor();
});

test("a source is added from a picker and edited, and so is an app, whose models are drawn", async () => {
  await sql("ACCOUNTADMIN", 'CREATE TABLE FREIGHT.TRACKING."Péages" (CLIENT VARCHAR)');
  const page = await visit({ path: "/sources" });
  await button(page, "New source").click();
  await field(page, "Database").selectOption("FREIGHT");
  await page.getByRole("searchbox", { name: "Search its tables" }).fill("PEAGES");
  await expect.poll(() => field(dialog(page), "Table").locator("option").count()).toBe(1);
  await field(dialog(page), "Table").selectOption({ index: 0 });
  await field(page, "Late after").fill("36");
  await expectSound(page);
  await applyPlan(page, "Add the source", 'FREIGHT.TRACKING."Péages": added');
  await button(page, "Edit").click();
  expect(await field(page, "Late after").inputValue()).toBe("36");
  await field(page, "Contact").fill("tolls@example.com");
  await field(page, "Only for the orgs").fill("Cove");
  await field(page, "Tenant column").fill("client");
  await applyPlan(page, "Apply", "tenant_column");
  const { catalog } = await get<{ catalog: { sources: object } }>("catalog");
  expect(catalog.sources).toMatchObject({
    'FREIGHT.TRACKING."Péages"': {
      contact: "tolls@example.com",
      fresh_within: 129_600,
      only_orgs: ["cove"],
      tenant_column: "CLIENT",
    },
  });

  await go(page, "/apps/km");
  await button(page, "Edit").click();
  await field(page, "Title").fill("Distances");
  await field(page, "Contact").fill("km@example.com");
  await applyPlan(page, "Apply", "apps.km.title", "apps.km.contact");
  await page.getByRole("heading", { name: "Distances" }).waitFor();
  expect(await page.locator(".picture text").allTextContents()).toEqual([
    "source",
    "FREIGHT.TRACKING.SHIPMENTS",
    "model · not tested",
    "trips",
    "published · 1 test",
    "total",
  ]);
  expect(await page.locator(".picture path").count()).toBe(2);
  await expectSound(page);
});

test("an unknown address is a page, a page past the end is the last, and no search minds case or accents", async () => {
  const page = await visit({ path: "/nope", allowed: /404/ });
  await page.getByRole("heading", { name: "There is no page at this address" }).waitFor();
  const { length } = await resources("");
  await go(page, "/resources?page=99");
  await page.getByText(`to ${length} of ${length}`).waitFor();

  await sql("ACCOUNTADMIN", "REVOKE USAGE ON WAREHOUSE COVE__WH FROM ROLE COVE__F_APPS_VIEWER");
  await evergrant("sync", "--org", "cove", "--wait");
  for (const path of [
    "/orgs?q=COTE+tromso",
    "/sources?q=peages",
    "/resources?q=CÔVE__dB+Runner",
    "/events?q=CÔVE__wh",
  ]) {
    await go(page, path);
    await page.locator("tbody tr").first().waitFor();
    expect(await page.locator("tbody").innerText(), path).not.toMatch(/dune/i);
  }
});

test("every page fits a phone and can be reached by keyboard, and whoever is on call retries and silences there", async () => {
  const [failed] = await runs("?org=cove&status=failed");
  const page = await visit({ viewport: PHONE });
  const paths = [
    `${OVERVIEW}?org=cove`,
    "/resources",
    "/runs",
    VARIANT,
    "/sources",
    "/sources?table=FREIGHT.TRACKING.SHIPMENTS",
    "/orgs",
    "/orgs/cove",
    "/apps",
    "/apps/km",
  ];
  paths.push(
    "/why",
    "/events",
    "/findings",
    "/access?org=cove",
    "/costs",
    "/reports",
    "/keys",
    "/audit",
    `/runs/${failed!.id}`,
  );
  for (const path of paths) {
    await go(page, path);
    await page.locator("main h1").waitFor();
    await expect.poll(() => page.locator(".notice[role=status]").count()).toBe(0);
    const faults = await page.evaluate(() => {
      const shown = [...document.querySelectorAll<HTMLElement>("main *:not(.react-flow *, .picture *, svg *)")].filter(
        (it) => it.checkVisibility(),
      );
      const isCutOff = (it: HTMLElement): boolean =>
        it.matches("a, button, input, select, td, p") && it.getBoundingClientRect().right > innerWidth + 1;
      const isForMouseOnly = (it: HTMLElement): boolean =>
        Boolean(it.onclick ?? it.matches("a, button, input, select, summary")) && it.tabIndex < 0;
      return shown.filter((it) => isCutOff(it) || isForMouseOnly(it)).map((it) => it.outerHTML.slice(0, 120));
    });
    expect(faults, path).toEqual([]);
  }
  await button(page, "Silence alerts").press("Enter");
  await expectSound(page);
  await button(dialog(page), "Silence").press("Enter");
  await card(page, "Silences").getByText("run failed · cove · km").waitFor();
  await button(page, "Run again").press("Enter");
  await page.locator(".page-bar", { hasText: "Succeeded" }).waitFor();
});

test("an org is suspended while Sigma is down, then says so everywhere, and no button runs it", async () => {
  cutOffSigma();
  const page = await visit({ path: "/orgs/cove", allowed: /502/ });
  await button(page, "Suspend").click();
  await button(page, "Preview the plan").click();
  await expect
    .poll(() => page.locator(".plan").innerText())
    .toMatch(/suspended: false → true.*steps cannot be shown.*Sigma/s);
  await button(dialog(page), "Suspend").click();
  await expect.poll(() => sql("ACCOUNTADMIN", "SHOW GRANTS TO USER COVE__VIEWER")).toEqual([]);
  await page.getByRole("cell", { name: "None while suspended" }).waitFor();
  expect(await attributes(page.locator("td button[title='cove is suspended']"), "aria-disabled")).toEqual([
    "true",
    "true",
  ]);
  await go(page, `${OVERVIEW}?org=cove`);
  await expect.poll(() => page.locator(".verdicts .tag").innerText()).toBe("Suspended");

  // A shared grant that has been mended is yellow until a run of any of its orgs proves it.
  await sandbox("POST", "/sandbox/faults", { match: "^GRANT SELECT ON TABLE FREIGHT", fail: "sql_error", times: 3 });
  await sql(
    "ACCOUNTADMIN",
    "REVOKE SELECT ON TABLE FREIGHT.TRACKING.SHIPMENTS FROM ROLE FREIGHT__TRACKING__SHIPMENTS__ROLE",
  );
  await evergrant("sync", "--org", "dune");
  await expect.poll(() => resources("?state=failed")).toHaveLength(1);
  await evergrant("retry");
  await expect
    .poll(() => resources("?state=transient"))
    .toMatchObject([{ orgs: ["cove", "dune"], verified_at: expect.any(String) as string }]);
  await go(page, `${OVERVIEW}?state=transient`);
  await button(page, "Run dune/km/default").click();
  await told(page, /^Run of dune\/km\/default succeeded/);
});
