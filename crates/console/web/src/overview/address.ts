import type { State } from "../api/types";
import { STATES } from "../states";

export const OVERVIEW = "/config/sync/overview";

/** What the side panel lists: one org or all, in one state or any. */
export interface Selection {
  org?: string;
  state?: State;
}

export function addressOf({ org, state }: Selection): string {
  const query = new URLSearchParams({ ...(org && { org }), ...(state && { state }) }).toString();
  return query ? `${OVERVIEW}?${query}` : OVERVIEW;
}

/** Spells the org as the catalog does: keys ignore case and treat `-` as `_`. */
export function selectionOf(query: URLSearchParams): Selection {
  return {
    org: query.get("org")?.trim().toLowerCase().replaceAll("-", "_") || undefined,
    state: STATES.find((state) => state === query.get("state")?.trim().toLowerCase()),
  };
}
