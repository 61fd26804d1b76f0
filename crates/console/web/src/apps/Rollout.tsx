import { useEffect, useState, type ReactElement } from "react";
import { Link } from "wouter";

import type { App } from "../api/catalog";
import { post, refresh } from "../api/queries";
import type { Schemas, State } from "../api/types";
import { capital, groupBy, number, plural, spaced } from "../format";
import { ParamInputs, VersionInput } from "../orgs/Inputs";
import { givenParams } from "../orgs/patches";
import { May } from "../shell/role";
import { Ago } from "../ui/Ago";
import { Ask, Opens, type Fields } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { Card, Some, Tag } from "../ui/Parts";

type Rollout = Schemas["Rollout"];

const TONES: Record<Rollout["status"] | Schemas["RolloutState"], State | undefined> = {
  running: "transient",
  halted: "failed",
  done: "synced",
  rolling_back: "transient",
  rolled_back: undefined,
  waiting: "pending",
  proving: "transient",
  proved: "synced",
  failed: "failed",
  skipped: undefined,
};

export function isRolling({ status }: Rollout): boolean {
  return status === "running" || status === "rolling_back";
}

export function RolloutTag({ rollout: { status, to } }: { rollout: Rollout }): ReactElement {
  return (
    <Tag state={TONES[status]}>
      v{to} rollout {spaced(status)}
    </Tag>
  );
}

export function RolloutCard({ rollout }: { rollout: Rollout }): ReactElement {
  const { app, to, status, error, by, started_at, orgs } = rollout;
  const [skipped, moved] = [
    orgs.filter(({ state }) => state === "skipped"),
    orgs.filter(({ state }) => state !== "skipped"),
  ];
  const proved = moved.filter(({ state }) => state === "proved").length;
  const waves = [
    ...groupBy(
      moved.toSorted((a, b) => a.wave - b.wave),
      ({ wave }) => (wave === 0 ? "Canaries" : `Wave ${wave}`),
    ),
  ];
  // Each step of a rollout is an edit of the catalog.
  useEffect(() => void refresh(), [status, proved]);
  const back = (
    <Ask verb="Roll back" danger does={() => post("rollouts/{app}/rollback", {}, { app })}>
      <p>The rollout stops, and each org that it moved to version {to} gets its earlier version and parameters back.</p>
    </Ask>
  );
  const actions = !status.startsWith("roll") && (
    <May need="roll_back_rollout">
      <Opens icon="retry" heading={`Roll back ${app}`} dialog={back}>
        Roll back
      </Opens>
    </May>
  );
  const note = (
    <>
      <Tag state={TONES[status]}>{capital(spaced(status))}</Tag> begun by {by}, <Ago at={started_at} />
    </>
  );
  return (
    <Card title={`Rollout of version ${to}`} note={note} actions={actions}>
      <p role="status">
        <b>
          {number(proved)} of {plural(moved.length, "org")}
        </b>{" "}
        proved by a successful run
      </p>
      <progress aria-label="Orgs proved" value={proved} max={moved.length || 1} />
      {error && (
        <p className="callout" data-state="failed">
          {capital(error)}
        </p>
      )}
      <Some items={[...waves, ...(skipped.length > 0 ? [["Skipped", skipped] as const] : [])]} step={20}>
        {(waves) => (
          <dl className="facts">
            {waves.map(([name, orgs]) => [
              <dt key={name} className="soft">
                {name}
              </dt>,
              <dd key={`${name} orgs`} className="row">
                {orgs.map(({ org, state, from, runs }) => (
                  <Link
                    key={org}
                    href={runs[0] ? `/runs/${runs[0]}` : `/orgs/${org}`}
                    title={`${capital(spaced(state))}; was on version ${from}`}
                  >
                    <Tag state={TONES[state]}>
                      {org} <span className="unseen">{spaced(state)}</span>
                    </Tag>
                  </Link>
                ))}
              </dd>,
            ])}
          </dl>
        )}
      </Some>
    </Card>
  );
}

export function RolloutForm({
  name,
  app,
  versions,
}: {
  name: string;
  app: App;
  versions: [number, string[]][];
}): ReactElement {
  const [to, choose] = useState(versions[0]![0]);
  const version = app.versions[to]!;
  const needed = {
    ...version,
    params: Object.fromEntries(Object.entries(version.params).filter(([, it]) => it.default === null)),
  };
  const orgs = versions.flatMap(([other, orgs]) => (other === to ? [] : orgs));
  const start = (fields: Fields): Promise<Rollout> =>
    post("rollouts", {
      app: name,
      to,
      orgs: [],
      canaries: fields.canaries?.split(/[\s,]+/).filter(Boolean) ?? [],
      batch: Number(fields.batch),
      params: givenParams(needed, fields) as never,
    });
  return (
    <Ask verb={`Move ${plural(orgs.length, "org")}`} disabled={orgs.length === 0} does={start}>
      <p>
        The canaries go first, then one batch at a time. Each org is upgraded and run, and the first run that fails
        halts the rollout.
      </p>
      <VersionInput app={app} value={to} onChange={choose} />
      <div className="pair">
        <Field label="Canaries" hint="Keys of orgs; the first org if empty.">
          <input className="typed" name="canaries" />
        </Field>
        <Field label="Orgs in a batch">
          <input name="batch" type="number" min={1} max={100_000} defaultValue={10} required />
        </Field>
      </div>
      <ParamInputs key={to} version={needed} />
      <p className="callout small">
        {orgs.length === 0
          ? `Every install is on version ${to}.`
          : `On another version: ${orgs.slice(0, 20).join(", ")}${orgs.length > 20 ? ` and ${number(orgs.length - 20)} more` : ""}.`}
      </p>
    </Ask>
  );
}
