import type { Counts } from "../api/types";
import { capital, spaced } from "../format";

/** In the order of the graph. Kinds that are not here follow by name. */
const TITLES: Record<string, string> = {
  database: "Databases",
  warehouse: "Warehouses",
  schema: "Schemas",
  procedure: "Procedures",
  role: "Roles",
  user: "Users",
  grant: "Grants",
  table: "Source tables",
  right: "Rights to grant",
};

export function kindTitle(kind: string): string {
  return Object.hasOwn(TITLES, kind) ? TITLES[kind]! : `${capital(spaced(kind))}s`;
}

/** Every kind that has a count, so that together they add up to the org's badges. */
export function categories(kinds: Record<string, Counts>): { kind: string; title: string; counts: Counts }[] {
  const order = [...new Set([...Object.keys(TITLES), ...Object.keys(kinds).sort()])];
  return order.flatMap((kind) => (kinds[kind] ? [{ kind, title: kindTitle(kind), counts: kinds[kind] }] : []));
}
