import "./overview.css";

import type { ReactElement } from "react";
import { useSearchParams } from "wouter";

import { useStatus } from "../api/queries";
import { Page } from "../shell/Page";
import { Refresh } from "../shell/Refresh";
import { Ago } from "../ui/Ago";
import { Banner } from "../ui/Banner";
import { Code } from "../ui/Code";
import { Notice, Unloaded } from "../ui/Notice";
import { selectionOf } from "./address";
import { EngineLine } from "./EngineLine";
import { Graph } from "./Graph";
import { Legend } from "./Legend";
import { Panel } from "./Panel";
import { Troubles } from "./Troubles";

export function Overview(): ReactElement {
  const [query] = useSearchParams();
  const selection = selectionOf(query);
  const reading = useStatus();
  const { data: status, error, dataUpdatedAt } = reading;
  return (
    <Page
      title="Sync overview"
      subject={selection.org}
      tools={<Refresh updatedAt={dataUpdatedAt} working={!error && Boolean(status?.backlog)} />}
      footer={status && <EngineLine status={status} />}
    >
      {!status && <Unloaded what="the overview" query={reading} />}
      {status && error && (
        <Banner>
          <strong>Cannot refresh.</strong> {error.message} What you see was read <Ago at={dataUpdatedAt} />.
        </Banner>
      )}
      {status && !error && <Troubles troubles={status.troubles} />}
      {status?.orgs.length === 0 && (
        <Notice icon="info" title="No orgs yet">
          <p>Apply a catalog that declares an org, and it will appear here.</p>
          <Code text="evergrant apply path/to/catalog --wait" name="the command" />
        </Notice>
      )}
      {status && status.orgs.length > 0 && (
        <div className="overview">
          <section className="overview-graph" aria-label="Orgs">
            <a className="button skip" href="#panel">
              Skip to the resources
            </a>
            <Graph status={status} selection={selection} />
            <Legend />
          </section>
          <Panel status={status} selection={selection} stale={Boolean(error)} />
        </div>
      )}
    </Page>
  );
}
