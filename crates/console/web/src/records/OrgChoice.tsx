import type { ReactElement } from "react";

import { asKey, useAddress } from "../address";
import { useStatus } from "../api/queries";
import { Choice } from "../ui/Field";

/** Sets `org` in the address, and goes back to the newest page. */
export function OrgChoice(): ReactElement {
  const [{ org }, change] = useAddress();
  const options = useStatus().data?.orgs.map(({ org }) => org) ?? [];
  return <Choice label="Org" value={asKey(org)} options={options} onChange={(org) => change({ org, before: null })} />;
}
