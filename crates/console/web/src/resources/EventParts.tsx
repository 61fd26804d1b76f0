import type { ReactElement } from "react";

import type { State, TimelineEvent } from "../api/types";
import { capital } from "../format";
import { Tag, Who } from "../ui/Parts";
import { UNATTRIBUTED } from "./ResourceParts";

export const EVENT_STATES: Record<TimelineEvent["kind"], State> = {
  drift: "observed",
  repaired: "synced",
  failed: "failed",
  removed: "pending",
};

export function EventKind({ event: { kind } }: { event: TimelineEvent }): ReactElement {
  return (
    <Tag state={EVENT_STATES[kind]} icon={kind === "removed" ? "trash" : undefined}>
      {capital(kind)}
    </Tag>
  );
}

/** What became of the resource, and for a drift who did it. */
export function EventStory({
  event: { kind, after, changed_by, attribution },
}: {
  event: TimelineEvent;
}): ReactElement {
  return (
    <div>
      {after !== kind && <p>{capital(after)}</p>}
      {changed_by && <Who change={changed_by} />}
      {kind === "drift" && !changed_by && <p className="soft">By {UNATTRIBUTED[attribution ?? "not_found"]}</p>}
    </div>
  );
}
