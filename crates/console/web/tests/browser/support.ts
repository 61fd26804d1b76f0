// crates/evergrant/tests/it/browser.rs starts a sandbox and a server for each file here, and names them in the environment.

import { execFile } from "node:child_process";
import { accessSync, constants, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";

import type axe from "axe-core";
import {
  chromium,
  type Browser,
  type BrowserContext,
  type BrowserContextOptions,
  type Locator,
  type Page,
} from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

import type { Resource, Schemas, State, Status } from "../../src/api/types";

export const KEY = setting("EVERGRANT_API_KEY");
export const OVERVIEW = `${setting("EVERGRANT_URL")}/config/sync/overview`;

const PATIENCE_MS = 60_000;
const WINDOW = { width: 1280, height: 900 };
const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

const UNWANTED_FEATURES = [
  // With these, each window also draws an address bar's pop-ups, which doubles its cost.
  "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton",
  "SpareRendererForSitePerProcess,RenderDocument",
  // This list replaces Playwright's own, so it repeats what steadies the browser and what keeps it off the network.
  "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding",
  "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch,Translate",
];

let browser: Browser;
let desk: Page | undefined;
let isDeskTaken = false;

beforeAll(async () => {
  browser = await chromium.launch({
    executablePath: findChromium(),
    // Chromium will not start as root with its sandbox on; false is what passes --no-sandbox.
    chromiumSandbox: process.getuid?.() !== 0,
    args: [
      ...["background-networking", "component-update", "sync", "quic", "gpu", "software-rasterizer"].map(
        (name) => `--disable-${name}`,
      ),
      `--disable-features=${UNWANTED_FEATURES.join(",")}`,
    ],
  });
});

afterAll(() => browser.close());

export function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. Run these tests with cargo, as crates/console/README.md says`);
  return value;
}

function findChromium(): string {
  if (process.env.EVERGRANT_TEST_CHROMIUM) return process.env.EVERGRANT_TEST_CHROMIUM;
  for (const name of ["chromium", "chromium-browser", "google-chrome"]) {
    for (const folder of setting("PATH").split(delimiter)) {
      try {
        accessSync(join(folder, name), constants.X_OK);
        return join(folder, name);
      } catch {
        continue;
      }
    }
  }
  throw new Error("Chromium is not on PATH. Install it, set EVERGRANT_TEST_CHROMIUM to its path, or run scripts/test");
}

interface Visit {
  /** The overview's unless given. */
  path?: string;
  query?: string;
  /** Chromium logs each failed request, so a test that causes one has to allow it. */
  allowed?: RegExp;
  viewport?: typeof WINDOW;
}

interface Arrival extends Visit, Omit<BrowserContextOptions, "viewport"> {
  /** Lets the test move the page’s clock on. */
  clock?: boolean;
}

async function newProfile(options: BrowserContextOptions): Promise<BrowserContext> {
  const context = await browser.newContext({ viewport: WINDOW, reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  return context;
}

/** Fails the test on a console error, a dialog or a request to another host. `leave` ends the visit. */
async function open(
  page: Page,
  { path = OVERVIEW, query = "", allowed }: Visit,
  leave: () => Promise<void>,
): Promise<Page> {
  const faults: string[] = [];
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on(
    "request",
    (request) => new URL(request.url()).origin !== new URL(OVERVIEW).origin && faults.push(request.url()),
  );
  onTestFinished(async () => {
    await leave();
    expect(faults.filter((fault) => !allowed?.test(fault))).toEqual([]);
  });
  await go(page, path + query);
  return page;
}

/** A new visitor at the login, in a browser profile of their own. */
export async function arrive({ path, query, allowed, clock, ...options }: Arrival = {}): Promise<Page> {
  const context = await newProfile(options);
  if (clock) await context.clock.install();
  return open(await context.newPage(), { path, query, allowed }, () => context.close());
}

export async function enterKey(page: Page, key: string): Promise<void> {
  await field(page, "API key").fill(key);
  await page.keyboard.press("Enter");
}

/** A new visitor who has logged in. */
export async function logIn(options?: Arrival, key = KEY): Promise<Page> {
  const page = await arrive(options);
  await enterKey(page, key);
  await button(page, "Log out").waitFor();
  return page;
}

/** The admin, in a window that later tests use again: a new profile costs more than most tests do. */
export async function visit(options: Visit = {}): Promise<Page> {
  // A second tab would not do, since Chromium draws the one behind only once a second.
  if (isDeskTaken) return logIn(options);
  const isFirst = !desk;
  desk ??= await (await newProfile({ permissions: ["clipboard-read", "clipboard-write"] })).newPage();
  const page = desk;
  isDeskTaken = true;
  await page.setViewportSize(options.viewport ?? WINDOW);
  await open(page, options, async () => {
    isDeskTaken = false;
    for (const event of ["console", "pageerror", "dialog", "request"]) page.removeAllListeners(event);
    await page.evaluate(() => localStorage.removeItem("evergrant.auto-refresh"));
    await page.goto("about:blank");
  });
  if (isFirst) await enterKey(page, KEY);
  await button(page, "Log out").waitFor();
  return page;
}

export async function go(page: Page, path: string): Promise<void> {
  await page.goto(new URL(path, OVERVIEW).href);
}

/** Waits until a task that the visitor started says this. */
export function told(page: Page, text: RegExp): Promise<void> {
  return page.locator(".task p", { hasText: text }).waitFor();
}

export function card(page: Page, title: string | RegExp): Locator {
  return page.locator(".card", { has: page.locator("> header h2", { hasText: title }) });
}

/** In both themes, once nothing is loading: axe finds nothing serious, and the page does not scroll sideways. */
export async function expectSound(page: Page): Promise<void> {
  await page.locator("main h1").waitFor();
  await expect.poll(() => page.locator(".notice[role=status]").count()).toBe(0);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await expectAccessible(page, colorScheme === "dark" ? "color-contrast" : undefined);
  }
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), page.url()).toBeLessThan(1);
}

export function button(page: Page | Locator, name: string): Locator {
  return page.getByRole("button", { name, exact: true });
}

/** By its whole label: a part of one can also match a table's, which may appear at any moment. */
export function field(page: Page | Locator, label: string): Locator {
  return page.getByLabel(label, { exact: true });
}

/** With no org, the root. */
export function node(page: Page, org?: string): Locator {
  return page.locator(org ? `.node[data-org="${org}"]` : ".node:not([data-org])");
}

export function badge(page: Page, org: string | undefined, state: State): Locator {
  return node(page, org).getByRole("link", { name: new RegExp(`^[\\d,]+ ${state}$`) });
}

export function attributes(items: Locator, name: string): Promise<(string | null)[]> {
  return items.evaluateAll((elements, name) => elements.map((element) => element.getAttribute(name)), name);
}

export async function expectAccessible(page: Page, onlyRule?: string): Promise<void> {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(AXE);
  const options: axe.RunOptions = {
    ...(onlyRule && { runOnly: [onlyRule] }),
    // Slow, and never serious.
    rules: { region: { enabled: false } },
    resultTypes: ["violations"],
    selectors: false,
    preload: false,
  };
  const violations = await page.evaluate<axe.Result[]>(
    `axe.run(${JSON.stringify(options)}).then((results) => results.violations)`,
  );
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(
    serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
    page.url(),
  ).toEqual([]);
}

export async function get<T>(path: string): Promise<T> {
  const reply = await fetch(new URL(`/api/v1/${path}`, OVERVIEW), { headers: { Authorization: `Bearer ${KEY}` } });
  expect(reply.status).toBe(200);
  return (await reply.json()) as T;
}

export async function newKey(name: string, role: string, ...orgs: string[]): Promise<string> {
  const body = JSON.stringify({ name, role, orgs: orgs.length > 0 ? orgs : undefined });
  const reply = await fetch(new URL("/api/v1/keys", OVERVIEW), {
    method: "POST",
    headers: { Authorization: `Bearer ${KEY}` },
    body,
  });
  return ((await reply.json()) as Schemas["NewKey"]).key;
}

export function status(): Promise<Status> {
  return get("status");
}

export function resources(query: string): Promise<Resource[]> {
  return get(`resources${query}`);
}

/** Runs a client command that must succeed. */
export async function evergrant(...args: string[]): Promise<void> {
  await promisify(execFile)(setting("EVERGRANT_TEST_BINARY"), args);
}

/** Sends a request to the sandbox as its admin, and returns the text of the reply. `file` is its sandbox.json. */
export async function sandbox(
  method: "POST" | "DELETE",
  path: string,
  body?: object,
  file = setting("EVERGRANT_TEST_SANDBOX"),
): Promise<string> {
  const ready = JSON.parse(readFileSync(file, "utf8")) as Record<string, string>;
  const reply = await fetch(`${ready.snowflake_url}${path}`, {
    method,
    headers: {
      Authorization: `Bearer ${ready.admin_token}`,
      "X-Snowflake-Authorization-Token-Type": "PROGRAMMATIC_ACCESS_TOKEN",
      "Content-Type": "application/json",
    },
    body: JSON.stringify(body),
  });
  const text = await reply.text();
  expect(reply.ok, text).toBe(true);
  return text;
}

/** Runs a statement in the sandbox, and returns its rows. */
export async function sql(role: string, statement: string, warehouse?: string): Promise<unknown> {
  const reply = await sandbox("POST", "/api/v2/statements", { role, statement, warehouse });
  return (JSON.parse(reply) as { data: unknown }).data;
}

export async function exported(page: Page): Promise<string> {
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export CSV").click()]);
  return readFileSync(await download.path(), "utf8");
}

export function dialog(page: Page): Locator {
  return page.getByRole("dialog");
}

/** Previews the open form, checks the plan, and applies it. */
export async function applyPlan(page: Page, verb: string, ...planned: string[]): Promise<void> {
  const before = (await status()).revision;
  await button(page, "Preview the plan").click();
  const plan = await page.locator(".plan").textContent();
  for (const words of planned) expect(plan).toContain(words);
  expect((await status()).revision).toBe(before);
  await button(dialog(page), verb).click();
  await told(page, new RegExp(`^Revision ${before + 1} finished`));
}

/** Opens a dashboard, and returns its text. */
export async function dashboardOf(page: Page, within: Page | Locator = page): Promise<string> {
  const [tab] = await Promise.all([page.context().waitForEvent("page"), button(within, "Dashboard").first().click()]);
  await tab.locator("table").first().waitFor();
  const shown = await tab.locator("body").innerText();
  await tab.close();
  return shown;
}
