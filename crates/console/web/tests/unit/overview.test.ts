import { expect, test } from "vitest";

import type { Resource, Variant } from "../../src/api/types";
import { select, viewOf, type View } from "../../src/overview/address";
import { layOut, NODE, outline, panToShow } from "../../src/overview/layout";
import { chosen, isOutOfOrder, steady, unfolded } from "../../src/overview/order";
import { needs, verdict } from "../../src/overview/verdict";
import { byCause } from "../../src/resources/causes";
import { NONE, worst, worstFirst } from "../../src/states";

const read = (query: string): View => viewOf(Object.fromEntries(new URLSearchParams(query)));
const org = (org: string, counts = {}) => ({
  ...NONE,
  synced: 9,
  org,
  mode: "repair" as const,
  suspended: false,
  ...counts,
});
const resource = (fields: Partial<Resource>) =>
  ({ state: "failed", impact: "run", apps: ["sales"], orgs: ["acme"], attempts: [], ...fields }) as Resource;

test("an address leads back to its view", () => {
  const views: View[] = [
    {},
    { org: "a&b=c" },
    { state: "failed", q: "50% + ø" },
    { org: "acme", item: 'x:"A/%41#"', app: "sales" },
  ];
  for (const view of views) expect(read(new URL(select(view, view), "http://localhost").search)).toEqual(view);
});

test("a typed address may spell an org or a state loosely", () => {
  expect(read("org=North-Wind &state=FAILED")).toEqual({ org: "north_wind", state: "failed" });
  expect(read("org=&state=purple&impact=constructor")).toEqual({});
});

test("healthy orgs fold away beyond the first eight nodes, and those in trouble never do", () => {
  const drawn = (troubled: number, healthy: number, view: View = {}): number => {
    const orgs = Array.from({ length: troubled + healthy }, (_, n) => org(`o${n}`, { pending: Number(n >= healthy) }));
    return unfolded(chosen(orgs, view), view).length;
  };
  expect([drawn(0, 9), drawn(2, 10), drawn(30, 970), drawn(2, 10, { healthy: "shown" })]).toEqual([9, 8, 30, 12]);
});

test("a change of state moves no org, and is offered as a new order", () => {
  const sorted = chosen([org("a"), org("b"), org("folded", { failed: 1 })], {});
  const order = steady(["gone", "a", "b"], unfolded(sorted, {}), (key) => key !== "gone");
  expect(order).toEqual(["a", "b", "folded"]);
  expect([isOutOfOrder(order, sorted), isOutOfOrder(["folded", "b", "a"], sorted)]).toEqual([true, false]);
});

test("dependencies stand once each, as near to the top as they can", () => {
  const graph = new Map(Object.entries({ top: ["a", "b"], a: ["b", "c", "unknown"], b: ["top"], c: [] }));
  expect(outline("top", graph).map(({ id, depth }) => `${depth}${id}`)).toEqual(["0top", "1a", "2c", "1b"]);
});

test("failures that differ only in their org's names are one cause, but not across apps", () => {
  const red = (org: string, more = {}) =>
    resource({ orgs: [org], detail: `${org.toUpperCase()}__WH is gone`, ...more });
  const groups = byCause([red("a", { impact: "dashboard" }), red("b"), red("c", { apps: ["other"] }), red("d")]);
  expect(groups.map(([, group]) => group.flatMap(({ orgs }) => orgs).join())).toEqual(["b,d", "c", "a"]);
});

test("an app is affected only by what it needs", () => {
  const sales = [{ app: "sales", variant: "bulk", sources: [{ table: "D.S.OWN" }] } as Variant];
  const words = (fields: Partial<Resource>): string =>
    verdict([resource(fields)].filter((it) => needs(sales, it))).words;
  expect([{ source: "D.S.OWN" }, { impact: "dashboard" } as const].map(words)).toEqual([
    "Runs affected",
    "Dashboard affected",
  ]);
  for (const other of [
    { apps: ["other"] },
    { source: "D.S.SHARED" },
    { variant: "small" },
    { impact: "none" } as const,
  ]) {
    expect(words(other)).toBe("Access is fine");
  }
});

test("orgs in trouble come first, and equals go by name", () => {
  const fine = { failed: 0, pending: 0, transient: 0, observed: 0, synced: 9 };
  const orgs = [
    { ...fine, org: "a10" },
    { ...fine, org: "a9" },
    { ...fine, org: "queued", pending: 50 },
    { ...fine, org: "busy", transient: 1 },
    { ...fine, org: "drifted", observed: 1 },
    { ...fine, org: "red", failed: 1, pending: 3 },
  ];
  const order = worstFirst(orgs, worst, ({ org }) => org).map(({ org }) => org);
  expect(order).toEqual(["red", "drifted", "busy", "queued", "a9", "a10"]);
});

test.each([320, 717, 760, 1160, 3000])(
  "at %i pixels, nodes fit the width, never overlap and run in reading order",
  (width) => {
    for (const count of [1, 2, 7, 1000]) {
      const { root, orgs } = layOut(count, width);
      const nodes = [root, ...orgs];
      expect(orgs).toHaveLength(count);
      expect(nodes.filter(({ x }) => x < 0 || x + NODE.width > width)).toEqual([]);
      const misplaced = orgs.filter(({ x, y }, index) => {
        const before = nodes[index]!;
        return y === before.y ? x <= before.x + NODE.width : y <= before.y + NODE.height;
      });
      expect(misplaced).toEqual([]);
    }
  },
);

test("the view pans only as far as it must", () => {
  const node = { start: 1000, size: 70, clearance: 30 };
  expect([0, -700, -2000].map((pan) => panToShow(pan, node, 600))).toEqual([-500, -700, -970]);
});
