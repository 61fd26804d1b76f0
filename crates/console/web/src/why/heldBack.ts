import { useStatus } from "../api/queries";
import type { Cause } from "../api/types";
import { useMay } from "../shell/role";

/** Whether a cause that needs a repair has struck an org in which the engine writes nothing. */
export function useIsHeldBack(cause: Cause | null | undefined, orgs: string[]): boolean {
  const status = useStatus(useMay("read")).data;
  const watched = status?.orgs.some(({ org, mode }) => mode === "observe" && orgs.includes(org)) ?? false;
  return watched && cause !== "service_blip" && cause !== "source_late";
}
