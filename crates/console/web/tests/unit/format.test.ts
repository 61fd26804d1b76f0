import { expect, test } from "vitest";

import { ago, awaited, duration, plural, shortNumber } from "../../src/format";

test.each([
  [-90, "just now"],
  [4, "just now"],
  [59, "59 s ago"],
  [60, "1 min ago"],
  [3599, "59 min ago"],
  [7300, "2 h ago"],
  [200_000, "2 d ago"],
])("%i seconds back reads as %s", (seconds, text) => {
  expect(ago(0, seconds * 1000)).toBe(text);
});

test.each([
  [0, "0 s"],
  [60, "1 min"],
  [90, "1 min 30 s"],
  [3600, "1 h"],
  [6900, "1 h 55 min"],
])("a period of %i seconds reads as %s", (seconds, text) => {
  expect(duration(seconds)).toBe(text);
});

test("a count is exact while it fits a badge", () => {
  expect([0, 9999, 12_345, 1_200_000].map(shortNumber)).toEqual(["0", "9,999", "12.3K", "1.2M"]);
});

test("only one is singular", () => {
  expect([0, 1, 1000].map((count) => plural(count, "org"))).toEqual(["0 orgs", "1 org", "1,000 orgs"]);
});

test.each([
  ["snowflake:grant:CREATE_TABLE:schema:A__DB.S:role:A__RUNNER", "CREATE TABLE on schema A__DB.S to role A__RUNNER"],
  ['snowflake:grant:SELECT:table:D.S."a:b":role:R', 'SELECT on table D.S."a:b" to role R'],
  ["snowflake:database:A__DB", "database A__DB"],
  ["try 2 of 3, at 10:15:00", "try 2 of 3, at 10:15:00"],
])("a wait for %s reads as %s", (cause, words) => {
  expect(awaited(cause)).toBe(words);
});
