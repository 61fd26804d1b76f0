import type { ReactElement, ReactNode } from "react";

import { useWork, type Work } from "../api/queries";
import type { OrgStatus } from "../api/types";
import { number, plural } from "../format";
import { WORST_FIRST } from "../states";
import { Button } from "../ui/Button";

/** Sync and Retry, then `children`, then a line that follows the work. */
export function OrgActions({ org, children }: { org: OrgStatus; children: ReactNode }): ReactElement {
  const work = useWork(org.org);
  const running = work.busy ? work.verb : undefined;
  return (
    <>
      <Button
        icon={running === "retry" ? "spinner" : "retry"}
        look={org.failed > 0 ? "primary" : "plain"}
        title={org.failed > 0 ? "Try this org’s failed resources again" : "Nothing has failed in this org"}
        disabled={org.failed === 0 || running === "retry"}
        onClick={() => work.start("retry")}
      >
        Retry failed
      </Button>
      <Button
        icon={running === "sync" ? "spinner" : "sync"}
        title="Read this org from Snowflake now, and repair what differs"
        disabled={running === "sync"}
        onClick={() => work.start("sync")}
      >
        Sync
      </Button>
      {children}
      <p className="panel-work" role="status">
        {describe(work)}
      </p>
    </>
  );
}

function describe({ verb, queued, progress, error }: Work): string {
  if (!verb) return "";
  const name = verb === "sync" ? "Sync" : "Retry";
  if (error) return `${queued ? `Cannot follow the ${verb}` : `${name} was not queued`}: ${error.message}`;
  if (!queued) return `Queueing the ${verb}…`;
  if (progress?.troubles.length)
    return `${name} is held up: ${progress.troubles.map(({ message }) => message).join("; ")}`;
  if (progress?.idle) {
    const counts = WORST_FIRST.filter((state) => progress.counts[state] > 0).map(
      (state) => `${number(progress.counts[state])} ${state}`,
    );
    return `${name} finished: ${counts.join(", ") || "no resources"}.`;
  }
  const doing = verb === "sync" ? "Syncing" : `Retrying ${plural(queued.resources, "resource")}`;
  return progress ? `${doing}, ${plural(progress.scopes_left, "scope")} left…` : `${doing}…`;
}
