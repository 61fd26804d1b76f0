import type { Resource, State, Variant } from "../api/types";
import { isBroken } from "../states";

/** Whether an install needs a resource of its org. A shared source may serve the same app in another org only. */
export function needs(variants: Variant[], { apps, source, variant: only }: Resource): boolean {
  return variants.some(
    ({ app, variant, sources }) =>
      apps.includes(app) && (!only || only === variant) && (!source || sources.some(({ table }) => table === source)),
  );
}

/** What the states of the resources that an install needs mean for it. */
export function verdict(needed: Resource[]): { state: State; words: string } {
  const felt = needed.filter(({ impact, state }) => impact !== "none" && state !== "synced");
  const broken = felt.filter(({ state }) => isBroken(state));
  if (broken.length > 0) {
    const [runs, dashboard] = ["run", "dashboard"].map((what) => broken.some(({ impact }) => impact === what));
    return {
      state: broken.some(({ state }) => state === "failed") ? "failed" : "observed",
      words: runs && dashboard ? "Runs and dashboard affected" : runs ? "Runs affected" : "Dashboard affected",
    };
  }
  if (felt.some(({ state }) => state === "transient")) return { state: "transient", words: "Being mended" };
  return felt.length > 0
    ? { state: "pending", words: "Not verified yet" }
    : { state: "synced", words: "Access is fine" };
}
