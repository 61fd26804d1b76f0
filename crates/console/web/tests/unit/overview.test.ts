import { expect, test } from "vitest";

import { addressOf, selectionOf } from "../../src/overview/address";
import { layOut, NODE, panToShow } from "../../src/overview/layout";
import { worst, worstFirst } from "../../src/states";

test("an address leads back to its selection", () => {
  for (const selection of [{}, { org: "a&b=c" }, { state: "failed" }, { org: "acme", state: "synced" }] as const) {
    expect(selectionOf(new URL(addressOf(selection), "http://localhost").searchParams)).toEqual(selection);
  }
});

test("a typed address may spell an org or a state loosely", () => {
  expect(selectionOf(new URLSearchParams("org=North-Wind &state=FAILED"))).toEqual({
    org: "north_wind",
    state: "failed",
  });
  expect(selectionOf(new URLSearchParams("org=&state=purple"))).toEqual({});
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
      const { root, orgs, height } = layOut(count, width);
      const nodes = [root, ...orgs];
      expect(orgs).toHaveLength(count);
      expect(nodes.filter(({ x, y }) => x < 0 || x + NODE.width > width || y + NODE.height > height)).toEqual([]);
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
