import type { ReactNode } from "react";

export type Need = "read" | "operate" | "administer";

const OF_ADMIN: Need[] = ["read", "operate", "administer"];

/** The one key that the server takes is the admin's. */
export function useMay(need: Need): boolean {
  return OF_ADMIN.includes(need);
}

/** Hides what the visitor may not do. The server is what refuses it. */
export function May({ need, children }: { need: Need; children: ReactNode }): ReactNode {
  return useMay(need) && children;
}
