import type { OrgStatus } from "../api/types";
import { matches } from "../format";
import { worst, worstFirst } from "../states";
import type { View } from "./address";

/** Healthy orgs fill the graph up to this many nodes, so that a small platform is not one fold. */
const ALWAYS_DRAWN = 8;

/** The orgs that pass the search and the state filter, worst first. */
export function chosen(orgs: OrgStatus[], { q, having }: View): OrgStatus[] {
  const passing = orgs.filter((org) => matches(q, org.org, org.title) && (!having || org[having] > 0));
  return worstFirst(passing, worst, ({ org, title }) => title || org);
}

/** The keys of those that are not folded away. */
export function unfolded(sorted: OrgStatus[], { healthy }: View): string[] {
  const drawn = Math.max(ALWAYS_DRAWN, sorted.filter((org) => worst(org) !== "synced").length);
  return sorted.slice(0, healthy || sorted.length <= drawn + 1 ? undefined : drawn).map(({ org }) => org);
}

/** What is drawn keeps its place, and what has to be drawn as well joins at the end. */
export function steady(drawn: string[], wanted: string[], exists: (org: string) => boolean): string[] {
  return [...new Set([...drawn, ...wanted])].filter(exists);
}

/** Whether an org stands behind one that is in a better state, or no longer passes the filters. */
export function isOutOfOrder(drawn: string[], sorted: OrgStatus[]): boolean {
  const kept = new Set(drawn);
  const states = new Map(sorted.map((org) => [org.org, worst(org)]));
  const best = sorted.filter(({ org }) => kept.has(org));
  return drawn.some((org, index) => !best[index] || states.get(org) !== worst(best[index]));
}
