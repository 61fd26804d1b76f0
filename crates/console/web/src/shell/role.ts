import type { ReactNode } from "react";

import { useSession, type Session } from "../api/session";
import type { operations } from "../../generated/schema";

/** A permission of the role, or one route of the API. Some routes also take a key for all orgs. */
export type Need = Session["permissions"][number] | keyof operations;

export function may(session: Session | undefined, need: Need): boolean {
  return [...(session?.permissions ?? []), ...(session?.operations ?? [])].includes(need);
}

export function useMay(need: Need): boolean {
  return may(useSession().data, need);
}

/** Hides what the visitor may not do. The server is what refuses it. */
export function May({ need, children }: { need: Need; children: ReactNode }): ReactNode {
  return useMay(need) && children;
}
