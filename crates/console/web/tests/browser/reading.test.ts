// The platform stands still here: tidewater's table is missing, watchful has drifted, and markup has a title made of markup.

import { describe, expect, test } from "vitest";

import { awaited } from "../../src/format";
import { STATES } from "../../src/states";
import {
  arrive,
  attributes,
  badge,
  button,
  enterKey,
  expectAccessible,
  expectSound,
  exported,
  field,
  go,
  KEY,
  logIn,
  node,
  OVERVIEW,
  resources,
  setting,
  status,
  visit,
} from "./support";

describe("the login", () => {
  test("refuses a wrong key and shows nothing of the platform", async () => {
    const page = await arrive({ allowed: /401/ });
    await enterKey(page, "not-the-key");
    await expect.poll(() => page.getByRole("alert").innerText()).toContain("refused");
    await enterKey(page, "“pasted”");
    await page.getByRole("alert").getByText("ASCII").waitFor();
    expect(await page.locator("body").innerText()).not.toMatch(/alpine/i);
  });

  test("takes a key with blanks around it, in a form for password managers, and keeps a shared address", async () => {
    const page = await arrive({ query: "?org=fjord&state=synced" });
    await field(page, "API key").waitFor();
    expect(await attributes(page.locator("form[method=post] input"), "autocomplete")).toEqual([
      "username",
      "current-password",
    ]);
    await enterKey(page, ` ${KEY} `);
    await page.getByRole("heading", { name: "Fjørd Sjøfrakt" }).waitFor();
    expect(page.url()).toBe(`${OVERVIEW}?org=fjord&state=synced`);
  });

  test("lasts through a reload in a cookie that no script can read, and logging out ends it", async () => {
    const page = await logIn();
    await page.reload();
    await button(page, "Log out").waitFor();
    const [cookie] = await page.context().cookies();
    const readable = await page.evaluate(() => JSON.stringify([sessionStorage, localStorage, document.cookie]));
    expect(cookie).toMatchObject({ httpOnly: true, sameSite: "Strict" });
    expect([readable.includes(KEY), readable.includes(cookie!.value)]).toEqual([false, false]);
    await button(page, "Log out").click();
    await field(page, "API key").waitFor();
    expect(await page.context().cookies()).toEqual([]);
  });

  test("comes back when the session has ended", async () => {
    const page = await logIn({ allowed: /401/ });
    await page.context().clearCookies();
    await page.reload();
    expect(await field(page, "API key").inputValue()).toBe("");
  });
});

describe("the graph", () => {
  test("shows the API's five counts for every org, each in its corner with an icon of its own", async () => {
    const page = await visit();
    const { orgs, totals } = await status();
    for (const counts of [...orgs, { org: undefined, ...totals }]) {
      const card = (await node(page, counts.org).boundingBox())!;
      const third = (offset: number, size: number): number => Math.floor((3 * offset) / size);
      const corners: Record<string, string> = {};
      for (const state of STATES) {
        await expect.poll(() => badge(page, counts.org, state).innerText()).toBe(String(counts[state]));
        const { x, y, width, height } = (await badge(page, counts.org, state).boundingBox())!;
        const row = ["top", "middle", "bottom"][third(y + height / 2 - card.y, card.height)];
        corners[state] = `${row} ${["left", "centre", "right"][third(x + width / 2 - card.x, card.width)]}`;
      }
      expect(corners).toEqual({
        failed: "top left",
        pending: "top centre",
        transient: "top right",
        observed: "bottom left",
        synced: "bottom right",
      });
    }
    const icons = await attributes(node(page, "alpine").locator(".badge path"), "d");
    expect(new Set(icons).size).toBe(5);
    expect(await attributes(page.getByRole("list", { name: "Legend" }).locator("path"), "d")).toEqual(icons);
  });

  test("puts orgs in trouble first, and opens on what has failed", async () => {
    const page = await visit();
    const [red] = await resources("?state=failed");
    await expect.poll(() => attributes(page.locator(".resource"), "data-id")).toEqual([red!.id]);
    await node(page, "tidewater").waitFor();
    expect((await attributes(page.locator(".node[data-org]"), "data-org")).slice(0, 2)).toEqual([
      "tidewater",
      "watchful",
    ]);
  });

  test("keeps markup in a title as text", async () => {
    const page = await visit();
    const title = setting("EVERGRANT_TEST_MARKUP");
    await node(page, "markup").getByRole("link", { name: title }).click();
    expect(await page.locator("#panel h2").textContent()).toBe(title);
    expect(await page.locator("main img, main script, main i").count()).toBe(0);
  });

  test("opens an org into categories that add up to its badges, and each lists what it counts", async () => {
    const page = await visit({ query: "?org=tidewater" });
    const own = await resources("?org=tidewater");
    const grants = page.getByRole("group", { name: "Grants" });
    await grants.waitFor();
    for (const state of STATES) {
      const counts = await page.locator(`.category .badge[data-state=${state}]`).allInnerTexts();
      expect(String(counts.reduce((sum, count) => sum + Number(count), 0))).toBe(
        await badge(page, "tidewater", state).innerText(),
      );
    }
    for (const [name, state] of [["Grants"], ["1 failed", "failed"]]) {
      await grants.getByRole("link", { name }).click();
      const ids = own.filter((it) => it.kind === "grant" && (!state || it.state === state)).map(({ id }) => id);
      await expect
        .poll(async () => (await attributes(page.locator(".resource"), "data-id")).sort())
        .toEqual(ids.sort());
    }
  });

  test("plucks an item with what it depends on, at an address of its own, and says who changed it", async () => {
    const page = await visit({ query: "?org=watchful&state=observed" });
    const [blue] = await resources("?state=observed");
    await page.locator(".resource-name").click();
    await page.reload();
    await page.locator(".detail", { hasText: /Changed\s*by ADMIN.*REVOKE ROLE ESTIMATES_WRITER/s }).waitFor();
    expect(await attributes(page.locator(".item[aria-current=true]"), "data-id")).toEqual([blue!.id]);
    await expectSound(page);
    await page.locator('.item[data-id="snowflake:role:ESTIMATES_WRITER"]').click();
    await page.locator(".detail", { hasText: /watched.*outside evergrant/s }).waitFor();
    await page.locator("#panel").press("Escape");
    await page.waitForURL(`${OVERVIEW}?org=watchful&state=observed`);
  });

  test("is narrowed by search, state, app and impact, and its badges still open what they count", async () => {
    const page = await visit();
    const expectDrawn = (orgs: string[]) =>
      expect.poll(() => attributes(page.locator(".node[data-org]"), "data-org")).toEqual(orgs);
    await field(page, "Search orgs").pressSequentially("GRAIN prair");
    await expectDrawn(["prairie"]);
    await field(page, "State").selectOption("failed");
    await page.getByRole("link", { name: "Clear the filters" }).click();
    await field(page, "State").selectOption("observed");
    await expectDrawn(["watchful"]);

    await go(page, OVERVIEW);
    await field(page, "App").selectOption("fuel_cost");
    await expectDrawn(["watchful", "markup", "alpine", "prairie"]);
    await field(page, "Impact").selectOption("dashboard");
    await expectDrawn(["markup", "alpine", "prairie", "watchful"]);
    const counted = (await resources("?org=alpine&app=fuel_cost")).filter(({ impact }) => impact === "dashboard");
    await expect.poll(() => badge(page, "alpine", "synced").innerText()).toBe(String(counted.length));
    await badge(page, "alpine", "synced").click();
    await expect
      .poll(async () => (await attributes(page.locator(".resource"), "data-id")).sort())
      .toEqual(counted.map(({ id }) => id).sort());
  });

  test("has a line for sweep, backlog and budget", async () => {
    const page = await visit();
    await expect
      .poll(() => page.locator("footer").innerText())
      .toMatch(/Sweep.*Backlog.*Budget\s+[\d,]+ of 300,000 statements today/s);
  });
});

describe("the panel", () => {
  test("lists exactly an org's resources, or those that a badge counts, and Back returns", async () => {
    const page = await visit();
    const expectListed = async (query: string): Promise<void> => {
      const ids = (await resources(query)).map(({ id }) => id).sort();
      await expect.poll(async () => (await attributes(page.locator(".resource"), "data-id")).sort()).toEqual(ids);
      expect(page.url()).toBe(OVERVIEW + query);
    };
    for (const org of ["tidewater", "watchful"]) {
      for (const state of STATES) {
        await badge(page, org, state).click();
        await expectListed(`?org=${org}&state=${state}`);
      }
      await node(page, org).locator(".node-card").click();
      await expectListed(`?org=${org}`);
      expect(await page.locator(".resource").first().getAttribute("data-state")).toBe(
        org === "tidewater" ? "failed" : "observed",
      );
    }
    await page.goBack();
    await expectListed("?org=watchful&state=synced");
  });

  test("shows a long list a page at a time", async () => {
    const page = await visit();
    const { synced } = (await status()).totals;
    await badge(page, undefined, "synced").click();
    for (let shown = 100; shown < synced; shown += 100) {
      await page.getByText(`${shown} of ${synced}`).waitFor();
      expect(await page.locator(".resource").count()).toBe(shown);
      await button(page, "Show more").click();
    }
    await expect.poll(() => page.locator(".resource").count()).toBe(synced);
    expect(await button(page, "Show more").count()).toBe(0);
  });

  test("says of each app whether it is affected", async () => {
    const page = await visit({ query: "?org=watchful" });
    await page.locator("[data-app=fuel_cost]", { hasText: "Runs affected" }).waitFor();
    await expect.poll(() => page.locator("[data-app=delays]").innerText()).toContain("Access is fine");
  });

  test("gives a red its tries, their error, its contact and SQL to copy", async () => {
    const page = await visit({ query: "?org=tidewater&state=failed" });
    const red = (await resources("?state=failed"))[0]!;
    const text = await page.locator(".cause").textContent();
    for (const part of [
      "breaks runsof delays",
      "onboarding@example.com",
      "or the engine's role has no privilege on it",
      ...red.attempts.map(({ error }) => error),
    ]) {
      expect(text).toContain(part);
    }
    expect(red.attempts).toHaveLength(3);
    expect(await attributes(page.locator(".tries time"), "datetime")).toEqual(
      red.attempts.map(({ at }) => new Date(at).toISOString()),
    );

    await button(page, "Copy the SQL").click();
    await button(page, "Copied").waitFor();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(`${red.fix_sql.join(";\n")};`);
  });

  test("says what each grey waits for, and how long ago each green was verified", async () => {
    const page = await logIn({ query: "?org=tidewater&state=pending", clock: true });
    const greys = await resources("?org=tidewater&state=pending");
    expect(greys).not.toEqual([]);
    for (const { id, waiting_for } of greys) {
      expect(await page.locator(`.resource[data-id=${JSON.stringify(id)}]`).textContent()).toContain(
        `Waits for${awaited(waiting_for!)}`,
      );
    }

    await badge(page, "alpine", "synced").click();
    await page.clock.fastForward("02:30:00");
    const { length } = await resources("?org=alpine");
    await expect
      .poll(() => page.locator(".resource", { hasText: /verified 2 h ago.*evergrant.*2 h ago/ }).count())
      .toBe(length);
  });

  test("says so when a list is empty or an org does not exist", async () => {
    const page = await visit({ query: "?org=alpine&state=failed" });
    await page.getByRole("heading", { name: "No failed resources" }).waitFor();
    expect(await button(page, "Retry failed resources").isDisabled()).toBe(true);
    await page.goto(`${OVERVIEW}?org=<i>gone</i>`);
    await page.getByText("The catalog has no org <i>gone</i>.").waitFor();
  });
});

describe("the table of resources", () => {
  test("filters, sorts and pages on the server, at addresses that can be shared", async () => {
    const page = await visit({ path: "/resources" });
    const ids = (): Promise<(string | null)[]> => attributes(page.locator("tbody tr"), "data-id");
    const all = await resources("");
    await page.getByText(`1 to 50 of ${all.length}`).waitFor();
    const first = await ids();
    expect(first[0]).toBe(all[0]!.id);
    await expectSound(page);
    await button(page, "Next page").click();
    await page.getByText("51 to 100").waitFor();
    await expect.poll(async () => new Set([...first, ...(await ids())]).size).toBe(100);

    await field(page, "Kind").selectOption("database");
    await page.getByRole("link", { name: "Name" }).click();
    await page.getByRole("link", { name: "Name" }).click();
    await page.reload();
    const databases = all.filter(({ kind }) => kind === "database").map(({ id }) => id);
    await expect.poll(ids).toEqual(databases.sort().reverse());
    await field(page, "Search names").fill("100%");
    await page.getByRole("heading", { name: "No resource matches" }).waitFor();
  });

  test("exports all that matches as CSV", async () => {
    const page = await visit({ path: "/resources?app=fuel_cost" });
    const csv = await exported(page);
    expect(csv.trimEnd().split("\r\n")).toHaveLength((await resources("?app=fuel_cost")).length + 1);
  });
});

describe("a window too small for every org", () => {
  const viewport = { width: 1000, height: 560 };

  test("lets the keyboard reach each org, open it and come back", async () => {
    const page = await visit({ viewport });
    const { orgs } = await status();
    await node(page).locator(".node-card").focus();
    expect(await page.locator(".node[data-org]").count()).toBeLessThan(orgs.length);
    const focused = (): Promise<string | undefined> =>
      page.evaluate(() => document.activeElement?.closest<HTMLElement>(".node")?.dataset.org);

    const reached = new Set<string | undefined>([undefined]);
    for (let presses = 0; presses < 6 * orgs.length && reached.size <= orgs.length; presses++) {
      await page.keyboard.press("Tab");
      reached.add(await focused());
    }
    expect(reached).toEqual(new Set([undefined, ...orgs.map(({ org }) => org)]));

    const last = await focused();
    await page.keyboard.press("Enter");
    await page.waitForURL(`${OVERVIEW}?org=${last}`);
    await page.locator("#panel:focus").waitFor();
    await page.getByRole("group", { name: "Roles" }).waitFor();
    await page.keyboard.press("Escape");
    await page.waitForURL(OVERVIEW);
    await expect.poll(focused).toBe(last);
  });

  test("brings the org of a shared address into view", async () => {
    const page = await visit({ viewport, query: "?org=prairie" });
    await node(page, "prairie").waitFor();
    const [card, graph] = [(await node(page, "prairie").boundingBox())!, (await page.locator(".graph").boundingBox())!];
    expect(card.y + card.height).toBeLessThan(graph.y + graph.height);
    expect(await node(page).count()).toBe(0);
  });
});

test("a server that does not answer leaves the last picture and its age, or an error, until it is back", async () => {
  const page = await logIn({ allowed: /ERR_/, clock: true });
  await page.locator(".resource").waitFor();
  await page.route("**/api/**", (route) => route.abort());
  await page.clock.fastForward("10:10");
  await page.getByRole("alert").getByText("10 min ago").waitFor();
  await expect.poll(() => badge(page, "tidewater", "failed").innerText()).toBe("1");
  await expectAccessible(page);

  await page.reload();
  await page.getByRole("heading", { name: "Cannot load your session" }).waitFor();
  await page.route("**/api/v1/session", (route) => route.continue());
  await go(page, "/runs/any");
  await page.getByRole("heading", { name: "Cannot load the run" }).waitFor();
  await go(page, OVERVIEW);
  await page.getByRole("heading", { name: "Cannot load the overview" }).waitFor();
  await page.unrouteAll();
  let release = (): void => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/api/**", (route) => released.then(() => route.continue()));
  await button(page, "Try again").click();
  await page.getByText("Loading the overview").waitFor();
  release();
  await node(page, "tidewater").waitFor();
});

test.each(["light", "dark"] as const)(
  "the %s theme has no serious accessibility fault, and can be switched for good",
  async (colorScheme) => {
    const page = await arrive({ colorScheme, query: "?org=tidewater" });
    const isDark = (): Promise<boolean> =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
    await field(page, "API key").waitFor();
    await expectAccessible(page);
    await enterKey(page, KEY);
    await page.locator(".tries").waitFor();
    await expectAccessible(page);
    await badge(page, "watchful", "observed").click();
    await page.locator(".resource[data-state=observed]").first().waitFor();
    await expectAccessible(page);

    expect(await isDark()).toBe(colorScheme === "dark");
    await button(page, "Switch between light and dark").click();
    await page.reload();
    await node(page).waitFor();
    expect(await isDark()).toBe(colorScheme !== "dark");
  },
);
