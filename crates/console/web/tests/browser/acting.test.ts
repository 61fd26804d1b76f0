// One story, in order, on a server that starts with no catalog.

import type { Page } from "playwright-core";
import { expect, test } from "vitest";

import { badge, button, evergrant, expectAccessible, node, resources, sandbox, setting, sql, visit } from "./support";

const PROXY = "FREIGHT__TRACKING__LANES__ROLE";

/** So that only the button under test can bring news. */
async function visitWithoutAuto(query = ""): Promise<Page> {
  const page = await visit({ query });
  await button(page, "Auto").click();
  return page;
}

function work(page: Page, text: RegExp): Promise<void> {
  return page.getByRole("status").getByText(text).waitFor();
}

test("an empty platform says what to do, and auto refresh brings the first orgs", async () => {
  const page = await visit();
  await page.getByRole("heading", { name: "No orgs yet" }).waitFor();
  await expectAccessible(page);
  await evergrant("apply", setting("EVERGRANT_TEST_CATALOG"), "--wait");
  await page.clock.fastForward("00:30");
  await node(page, "alpine").waitFor();
});

test("Sync mends a revoked grant", async () => {
  const page = await visitWithoutAuto("?org=fjord");
  await sql("ACCOUNTADMIN", `REVOKE ROLE ${PROXY} FROM ROLE FJORD__F_APPS_RUNNER`);
  await button(page, "Sync").click();
  await work(page, /^Sync finished: \d+ synced\.$/);
  await sql("FJORD__F_APPS_RUNNER", "DESCRIBE TABLE FREIGHT.TRACKING.LANES");
});

test("Retry takes a red to yellow, and after a run Refresh shows it green", async () => {
  const page = await visitWithoutAuto("?org=fjord");
  await sandbox("POST", "/sandbox/faults", { match: `^GRANT ROLE .*${PROXY}`, fail: "sql_error", times: 3 });
  await sql("ACCOUNTADMIN", `REVOKE ROLE ${PROXY} FROM ROLE FJORD__F_APPS_RUNNER`);
  await button(page, "Sync").click();
  await work(page, /^Sync finished: 1 failed/);
  expect(await badge(page, "fjord", "failed").innerText()).toBe("1");

  await button(page, "Retry failed").click();
  await work(page, /^Retry finished: 1 transient/);
  const [yellow] = await resources("?org=fjord&state=transient");
  expect(await page.locator(".resource[data-state=transient]").textContent()).toContain(
    `Waits for${yellow!.waiting_for}`,
  );
  await expectAccessible(page);

  await evergrant("run", "fjord/delays/default", "--wait");
  await expect.poll(() => resources("?org=fjord&state=transient")).toEqual([]);
  let reads = 0;
  page.on("request", (request) => request.url().endsWith("/status") && reads++);
  await page.clock.fastForward("05:00");
  await page.getByText("Updated 5 min ago").waitFor();
  await button(page, "Refresh").click();
  await expect.poll(() => badge(page, "fjord", "transient").innerText()).toBe("0");
  expect(reads).toBe(1);
});

test("an outage shows as one banner and no red", async () => {
  const page = await visitWithoutAuto("?org=alpine");
  await sandbox("POST", "/sandbox/faults", { match: ".", fail: "http_503", times: 1_000_000 });
  await button(page, "Sync").click();
  await work(page, /^Sync is held up/);
  expect(await page.getByRole("alert").innerText()).toMatch(/on hold.*HTTP 503/s);
  expect(await badge(page, undefined, "failed").innerText()).toBe("0");
  await expectAccessible(page);
});
