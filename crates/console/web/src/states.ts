import type { Counts, Impact, State } from "./api/types";

/** In reading order of the corners of a node. */
export const STATES = ["failed", "pending", "transient", "observed", "synced"] as const satisfies State[];

/** The order of orgs and of resources: what needs a person, what is wrong, what is under way, what is fine. */
export const WORST_FIRST = ["failed", "observed", "transient", "pending", "synced"] as const satisfies State[];

export const WORDS: Record<State, { label: string; gist: string; meaning: string }> = {
  failed: {
    label: "Failed",
    gist: "needs a person",
    meaning: "Three tries failed, a watched resource is missing, or repair would be unsafe.",
  },
  pending: {
    label: "Pending",
    gist: "waiting",
    meaning: "Queued, held up by another resource, or overdue for a check.",
  },
  transient: {
    label: "Transient",
    gist: "under way",
    meaning: "Being written, between tries, or back in place until a run proves it.",
  },
  observed: {
    label: "Observed",
    gist: "drifted",
    meaning: "Seen to have drifted. Repair follows at once, unless the org is observe-only.",
  },
  synced: { label: "Synced", gist: "read back", meaning: "Read back from the service at the time shown." },
};

export const NONE: Counts = { failed: 0, pending: 0, transient: 0, observed: 0, synced: 0 };

export const IMPACTS: Record<Impact, string> = {
  run: "breaks runs",
  dashboard: "breaks the dashboard",
  none: "breaks nothing",
};

export function isBroken(state: State): boolean {
  return state === "failed" || state === "observed";
}

export function worst(counts: Counts): State {
  return WORST_FIRST.find((state) => counts[state] > 0) ?? "synced";
}

export function total(counts: Counts): number {
  return STATES.reduce((sum, state) => sum + counts[state], 0);
}

/** Sorts by state, then by name, so that an item moves only when its state does. */
export function worstFirst<T>(items: T[], state: (item: T) => State, name: (item: T) => string): T[] {
  const rank = (item: T): number => WORST_FIRST.indexOf(state(item));
  return items.toSorted((a, b) => rank(a) - rank(b) || BY_NAME.compare(name(a), name(b)));
}

const BY_NAME = new Intl.Collator("en", { numeric: true });
