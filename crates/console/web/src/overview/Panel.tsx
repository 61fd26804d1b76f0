import "./panel.css";

import type { ReactElement } from "react";
import { Link, useLocation } from "wouter";

import type { Counts, Status } from "../api/types";
import { number, shortNumber } from "../format";
import { STATES, total, WORDS, worst } from "../states";
import { Button } from "../ui/Button";
import { StateIcon } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { addressOf, OVERVIEW, type Selection } from "./address";
import { OrgActions } from "./OrgActions";
import { ResourceList } from "./ResourceList";

interface Props {
  status: Status;
  selection: Selection;
  /** The page already says that it is out of date. */
  stale: boolean;
}

/** With no org open, it lists the platform's worst state, so the page opens on what matters most. */
export function Panel({ status, selection, stale }: Props): ReactElement {
  const [, navigate] = useLocation();
  const org = status.orgs.find(({ org }) => org === selection.org);
  const counts = org ?? status.totals;
  const listed = org ? selection : { state: selection.state ?? worst(counts) };

  function close(): void {
    document.querySelector<HTMLElement>(".node[data-open=true] .node-card")?.focus();
    if (selection.org || selection.state) navigate(OVERVIEW);
  }

  return (
    <section
      id="panel"
      className="panel"
      aria-label="Resources"
      tabIndex={-1}
      onKeyDown={({ key }) => key === "Escape" && close()}
    >
      {selection.org && !org ? (
        <Notice icon="info" title="No such org">
          <p>
            The catalog has no org <code>{selection.org}</code>.
          </p>
          <Link className="button" href={OVERVIEW}>
            Show all orgs
          </Link>
        </Notice>
      ) : (
        <>
          <header className="panel-header">
            <div className="panel-title">
              <h2 className="clipped">{org ? org.title || org.org : "All orgs"}</h2>
              <p className="soft clipped">
                {org ? org.org : "Open an org to sync it or retry its failures."}
                {org?.mode === "observe" && " · observe-only: the engine writes nothing"}
              </p>
            </div>
            {org && (
              <OrgActions key={org.org} org={org}>
                <Button look="quiet" icon="close" title="Close (Esc)" onClick={close} />
              </OrgActions>
            )}
          </header>
          <Tabs counts={counts} listed={listed} />
          <ResourceList
            key={addressOf(listed)}
            listed={listed}
            count={listed.state ? counts[listed.state] : total(counts)}
            stale={stale}
          />
        </>
      )}
    </section>
  );
}

function Tabs({ counts, listed: { org, state: listed } }: { counts: Counts; listed: Selection }): ReactElement {
  return (
    <nav className="tabs" aria-label="States">
      {org && (
        <Link href={addressOf({ org })} aria-current={!listed}>
          All <b>{number(total(counts))}</b>
        </Link>
      )}
      {STATES.map((state) => (
        <Link
          key={state}
          href={addressOf({ org, state })}
          data-state={counts[state] > 0 ? state : undefined}
          aria-current={listed === state}
          title={WORDS[state].meaning}
        >
          <StateIcon state={state} />
          {WORDS[state].label} <b>{shortNumber(counts[state])}</b>
        </Link>
      ))}
    </nav>
  );
}
