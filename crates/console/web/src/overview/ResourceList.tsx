import { useState, type ReactElement } from "react";

import { useResources } from "../api/queries";
import { number } from "../format";
import { WORDS, worstFirst } from "../states";
import { Ago } from "../ui/Ago";
import { Banner } from "../ui/Banner";
import { Button } from "../ui/Button";
import { Notice, Unloaded } from "../ui/Notice";
import type { Selection } from "./address";
import { ResourceRow } from "./ResourceRow";

const PAGE = 200;

export function ResourceList({
  listed,
  count,
  stale,
}: {
  listed: Selection;
  count: number;
  stale: boolean;
}): ReactElement {
  const [shown, setShown] = useState(PAGE);
  // A list of mixed states is read whole, since a limit could cut off the failures; it is never more than one org.
  const reading = useResources({ ...listed, limit: listed.state && shown + 1 });
  if (!reading.data) return <Unloaded what="the resources" query={reading} />;

  const page = listed.state ? reading.data.slice(0, shown) : reading.data;
  const rows = worstFirst(
    page,
    ({ state }) => state,
    ({ kind, name }) => `${kind === "grant" ? 1 : 0} ${kind} ${name}`,
  ).slice(0, shown);
  return (
    <>
      {reading.error && !stale && (
        <Banner>
          <strong>Cannot refresh this list.</strong> {reading.error.message} It was read{" "}
          <Ago at={reading.dataUpdatedAt} />.
        </Banner>
      )}
      {rows.length === 0 ? (
        <Notice icon={listed.state ?? "info"} title={`No ${listed.state ?? ""} resources`}>
          {listed.state && (
            <p>
              {WORDS[listed.state].label} means: {WORDS[listed.state].meaning}
            </p>
          )}
        </Notice>
      ) : (
        <div className="resources" role="group" aria-label="List" tabIndex={0}>
          <ul>
            {rows.map((resource) => (
              <ResourceRow key={resource.id} resource={resource} openOrg={listed.org} />
            ))}
          </ul>
          {(reading.data.length > shown || reading.isPlaceholderData) && (
            <p className="resources-more soft">
              {number(rows.length)} of {number(count)}
              <Button disabled={reading.isPlaceholderData} onClick={() => setShown(shown + PAGE)}>
                Show more
              </Button>
            </p>
          )}
        </div>
      )}
    </>
  );
}
