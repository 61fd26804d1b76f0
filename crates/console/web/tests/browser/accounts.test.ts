// The org cove is in the default account, and fjord in eu. Each reads its own account's table of one name.

import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";

import type { Stored } from "../../src/api/catalog";
import type { Finding, Run } from "../../src/api/types";
import {
  applyPlan,
  button,
  card,
  dialog,
  evergrant,
  expectAccessible,
  field,
  get,
  go,
  node,
  resources,
  sandbox,
  setting,
  sql,
  status,
  told,
  visit,
} from "./support";

const EU = setting("EVERGRANT_TEST_EU_SANDBOX");
const TABLE = "FREIGHT.PRICES.DIESEL";
const PROXY = "FREIGHT__PRICES__DIESEL__ROLE";
const TAG = "[title='Snowflake account']";

function inEu(statement: string, role = "FREIGHT_DATA"): Promise<string> {
  return sandbox("POST", "/api/v2/statements", { role, statement }, EU);
}

async function expectTags(within: Locator, ...accounts: string[]): Promise<void> {
  await expect.poll(async () => (await within.locator(TAG).allTextContents()).sort()).toEqual(accounts);
}

function account(page: Page, name: string): Locator {
  return page.locator(`.accounts [data-account=${name}]`);
}

test("one account is frozen and unfrozen by itself", async () => {
  const page = await visit();
  await expectTags(node(page, "fjord"), "eu");
  await button(page, "Freeze eu").click();
  await field(dialog(page), "Why").fill("<b>audit</b>");
  await button(dialog(page), "Freeze").click();
  await account(page, "eu").getByText("frozen").waitFor();
  await expect
    .poll(() => page.getByRole("alert").innerText())
    .toMatch(/^Writes to account eu are frozen by .*: <b>audit<\/b>/);
  expect(await account(page, "default").innerText()).not.toContain("frozen");
  expect((await status()).accounts?.map(({ frozen }) => Boolean(frozen))).toEqual([false, true]);
  await expectAccessible(page);
  await button(page.getByRole("alert"), "Unfreeze eu").click();
  await button(page, "Freeze eu").waitFor();
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("a failure is shown with its account, and its history is asked there", async () => {
  await evergrant("run", "*/fuel", "--wait");
  await inEu(`ALTER TABLE ${TABLE} RENAME COLUMN CENTS_PER_LITRE TO CENTS`);
  await evergrant("observe", "--wait");
  await expect.poll(() => get<Finding[]>("findings")).toMatchObject([{ kind: "source_changed" }]);
  const page = await visit({ path: "/findings" });
  const finding = card(page, "A source has changed");
  await expect
    .poll(() => finding.locator(".facts").innerText())
    .toMatch(/Run in\s+eu\s+Run as\s+FREIGHT_DATA\s+Fix\s+ALTER/);

  await inEu(`REVOKE SELECT ON TABLE ${TABLE} FROM ROLE ${PROXY}`);
  await expect(evergrant("run", "fjord/fuel", "--wait")).rejects.toThrow();
  const [run] = await get<Run[]>("runs?limit=1");
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  await expectTags(card(page, "History"), "default", "eu", "eu");
  await expectTags(page.locator(".card[data-state=failed]"), "eu");
  await page.locator(`tr[data-id="${run!.id}"] a`).first().click();
  await expectTags(page.getByRole("heading", { name: /^Fix/ }), "eu");

  await go(page, `/why?role=${PROXY}&table=${TABLE}`);
  await page.getByRole("heading", { name: "The role can read the table" }).waitFor();
  await field(page, "Account").selectOption("eu");
  await button(page, "Diagnose").click();
  await page.getByRole("heading", { name: "The role cannot read the table" }).waitFor();
  await button(page, "Search Snowflake’s history").click();
  await page.locator(".who", { hasText: "RENAME COLUMN" }).waitFor();
});

test("a source and its resources, which have one name in both accounts, are kept apart", async () => {
  await expect.poll(() => resources("?state=failed")).toMatchObject([{ account: "eu" }]);
  const [red] = await resources("?state=failed");
  const twins = `[data-id=${JSON.stringify(red!.id)}]`;
  const page = await visit();
  await account(page, "eu").getByText("1 org failed").waitFor();
  await expect.poll(() => account(page, "default").innerText()).toContain("1 org synced");
  const open = (name: string): Promise<void> => page.getByRole("link", { name, exact: true }).first().click();

  await open("Events");
  await expectTags(page.locator("tbody tr").first(), "eu");
  await page.locator(".resource-name").first().click();
  await expectTags(page.locator(".detail[data-state=failed] header"), "eu");
  await page.locator(".history").waitFor();

  await open("Resources");
  await page.getByRole("searchbox").fill("SELECT DIESEL");
  await expectTags(page.locator(twins), "default", "eu");
  await field(page, "Account").selectOption("default");
  await expectTags(page.locator(twins), "default");
  await page.locator(`${twins} .resource-name`).click();
  await page.locator(".detail[data-state=synced]").getByText("It has not drifted or failed.").waitFor();

  await open("Sources");
  await expectTags(page.locator("tbody"), "default", "eu");
  await page
    .locator("tbody tr", { has: page.locator(TAG, { hasText: "eu" }) })
    .getByRole("link")
    .click();
  await page.locator(`.resource[data-state=failed]${twins}`).waitFor();
  expect(await page.locator(twins).count()).toBe(1);
  await open("In default");
  await page.locator(`.resource[data-state=synced]${twins}`).waitFor();

  await open("Access");
  await field(page, "Org or table").fill(TABLE);
  await button(page, "Show").click();
  await expectTags(page.locator("[data-principal=FREIGHT_DATA]"), "default", "eu");
  const data = page.locator(".picture [data-kind=data] .kind");
  expect((await data.allTextContents()).sort()).toEqual(["data in default", "data in eu"]);
  await field(page, "Account").selectOption("eu");
  await button(page, "Show").click();
  await expect.poll(() => data.allTextContents()).toEqual(["data in eu"]);

  await open("Costs");
  await button(page, "Read now").click();
  await expectTags(page.locator("tbody"), "default", "eu");
  await expectTags(card(page, "Missing resource monitors"), "default", "eu");
  await field(page, "Account").selectOption("eu");
  await expectTags(page.locator("tbody"), "eu");
});

test("the forms add to the chosen account, and an edit keeps it", async () => {
  await inEu("CREATE DATABASE CUSTOMS");
  await inEu("CREATE TABLE CUSTOMS.PUBLIC.FORMS (ID NUMBER)");
  const page = await visit({ path: "/orgs" });
  await button(page, "New org").click();
  await field(dialog(page), "Key").fill("dune");
  await field(dialog(page), "Account").selectOption("eu");
  await button(page, "Preview the plan").click();
  await expectTags(page.locator(".plan-steps li").first(), "eu");
  await button(page, "Create the org").click();
  await expectTags(page.locator(".page-bar"), "eu");
  await button(page, "Edit").click();
  await field(dialog(page), "Title").fill("Dune");
  await applyPlan(page, "Apply", "Dune");

  await page.getByRole("link", { name: "Sources", exact: true }).click();
  await button(page, "New source").click();
  await field(dialog(page), "Account").selectOption("eu");
  await field(dialog(page), "Only this account has the table").check();
  await field(dialog(page), "Database").selectOption("CUSTOMS");
  await field(dialog(page), "Table").selectOption("CUSTOMS.PUBLIC.FORMS");
  await applyPlan(page, "Add the source");
  await expectTags(page.locator(".page-bar"), "eu");
  await button(page, "Edit").click();
  await field(dialog(page), "Contact").fill("customs@example.com");
  await applyPlan(page, "Apply", "customs@example.com");
  const { orgs, sources } = (await get<Stored>("catalog")).catalog;
  expect(orgs.dune).toMatchObject({ account: "eu", title: "Dune" });
  expect(sources["CUSTOMS.PUBLIC.FORMS"]).toMatchObject({ accounts: ["eu"], contact: "customs@example.com" });
});

test("a retry of a source's resource keeps to its account, and an outage names only its own", async () => {
  await sql("FREIGHT_DATA", `REVOKE SELECT ON TABLE ${TABLE} FROM ROLE ${PROXY}`);
  await expect(evergrant("sync", "--org", "cove", "--wait")).rejects.toThrow();
  const page = await visit();
  const reds = page.locator(".resource[data-state=failed]");
  await expectTags(reds.locator(".resource-name"), "default", "eu");
  await sandbox("POST", "/sandbox/faults", { match: "^SHOW", fail: "http_503", times: 1_000_000 }, EU);
  await button(reds.filter({ has: page.locator(TAG, { hasText: "eu" }) }), "Retry").click();
  await told(page, /^Retry of 1 resource is held up/);
  await account(page, "eu").getByText("unreachable").waitFor();
  await expectTags(page.getByRole("alert"), "eu");
  expect(await account(page, "default").innerText()).not.toContain("unreachable");
});
