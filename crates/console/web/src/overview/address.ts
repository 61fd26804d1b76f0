import { address, asKey, oneOf, OVERVIEW } from "../address";
import type { Impact, State } from "../api/types";
import { IMPACTS, STATES } from "../states";

/** All that the overview's address says. */
export interface View {
  /** What the side panel lists: one org or all, in one state or any, of one kind or any. */
  org?: string;
  state?: State;
  kind?: string;
  /** The id of the resource that is plucked into the graph. */
  item?: string;
  /** These two narrow every count and list. */
  app?: string;
  impact?: Impact;
  /** These choose the orgs that are drawn. */
  q?: string;
  having?: State;
  healthy?: "shown";
}

export type Selection = Pick<View, "org" | "state" | "kind" | "item">;

export function viewOf(fields: Record<string, string | undefined>): View {
  return {
    org: asKey(fields.org),
    state: oneOf(STATES, fields.state),
    kind: asKey(fields.kind),
    item: fields.item || undefined,
    app: asKey(fields.app),
    impact: oneOf(IMPACTS, fields.impact),
    q: fields.q?.trim() || undefined,
    having: oneOf(STATES, fields.having),
    healthy: fields.healthy ? "shown" : undefined,
  };
}

/** Another selection under the same filters. */
export function select({ app, impact, q, having, healthy }: View, { org, state, kind, item }: Selection): string {
  return address(OVERVIEW, { org, state, kind, item, app, impact, q, having, healthy });
}
