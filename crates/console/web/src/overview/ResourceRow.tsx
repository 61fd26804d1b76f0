import { Fragment, type ReactElement, type ReactNode } from "react";
import { Link } from "wouter";

import type { Attempt, Impact, Resource } from "../api/types";
import { awaited, number } from "../format";
import { WORDS } from "../states";
import { Ago } from "../ui/Ago";
import { Code } from "../ui/Code";
import { StateIcon } from "../ui/Icon";
import { addressOf } from "./address";

const ORGS_NAMED = 5;
const BREAKS: Record<Impact, string | null> = { run: "breaks runs", dashboard: "breaks the dashboard", none: null };

export function ResourceRow({ resource, openOrg }: { resource: Resource; openOrg?: string }): ReactElement {
  const { id, kind, state, managed, impact, verified_at } = resource;
  const broken = state === "failed" || state === "observed";
  return (
    <li className="resource" data-state={state} data-id={id}>
      <StateIcon state={state} />
      <span className="resource-kind soft">
        <span className="unseen">{WORDS[state].label} </span>
        {kind}
      </span>
      <p className="resource-name">
        <Name resource={resource} />{" "}
        {!managed && (
          <span className="tag" title="The engine checks it and never writes it">
            watched
          </span>
        )}
      </p>
      {state === "synced" && verified_at && (
        <span className="resource-aside soft">
          verified <Ago at={verified_at} />
        </span>
      )}
      {broken && BREAKS[impact] && <span className="resource-aside tag toned">{BREAKS[impact]}</span>}
      {state !== "synced" && <Facts resource={resource} named={broken || !openOrg} />}
    </li>
  );
}

function Name({ resource: { kind, name, privilege, on, on_kind, grantee } }: { resource: Resource }): ReactElement {
  if (kind === "right") return <>{name}</>;
  if (!privilege || !on || !grantee) return <code>{name}</code>;
  return (
    <>
      <code>{privilege}</code> <span className="soft">on {on_kind?.toLowerCase()}</span> <code>{on}</code>{" "}
      <span className="soft">to</span>&nbsp;<code>{grantee}</code>
    </>
  );
}

/** `named` adds the orgs and apps that it concerns. */
function Facts({ resource, named }: { resource: Resource; named: boolean }): ReactElement {
  const { state, detail, waiting_for, attempts, contact, fix_sql, orgs, apps } = resource;
  // The tries show Snowflake's error, so the reason need not repeat it.
  const why = detail?.replace(attempts.at(-1)?.error ?? "", "").trim();
  return (
    <dl className="facts">
      {why && <Fact name="Why">{why}</Fact>}
      {waiting_for && <Fact name="Waits for">{awaited(waiting_for)}</Fact>}
      {named && orgs.length > 0 && (
        <Fact name="Affects">
          {apps.length > 0 && `${apps.join(", ")} in `}
          {orgs.slice(0, ORGS_NAMED).map((org, index) => (
            <Fragment key={org}>
              {index > 0 && ", "}
              <Link href={addressOf({ org, state })}>{org}</Link>
            </Fragment>
          ))}
          {orgs.length > ORGS_NAMED && ` and ${number(orgs.length - ORGS_NAMED)} more`}
        </Fact>
      )}
      {attempts.length > 0 && (
        <Fact name="Tries">
          <Tries attempts={attempts} />
        </Fact>
      )}
      {contact && state !== "pending" && <Fact name="Contact">{contact}</Fact>}
      {fix_sql.length > 0 && (
        <Fact name="Fix">
          <Code name="the SQL" text={fix_sql.map((statement) => statement.replace(/;?\s*$/, ";")).join("\n")} />
        </Fact>
      )}
    </dl>
  );
}

/** Tries in a row that met the same error stand together above it. */
function Tries({ attempts }: { attempts: Attempt[] }): ReactElement {
  return (
    <ol className="tries">
      {attempts.map(({ at, error }, index) => (
        <li key={index}>
          <span className="try">
            #{index + 1}{" "}
            <span className="soft">
              · <Ago at={at} />
            </span>
          </span>
          {error !== attempts[index + 1]?.error && <pre>{error}</pre>}
        </li>
      ))}
    </ol>
  );
}

function Fact({ name, children }: { name: string; children: ReactNode }): ReactElement {
  return (
    <>
      <dt className="soft">{name}</dt>
      <dd>{children}</dd>
    </>
  );
}
