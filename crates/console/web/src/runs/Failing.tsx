import type { ReactElement } from "react";
import { Link } from "wouter";

import { post, useGet } from "../api/queries";
import type { Cause, Schemas } from "../api/types";
import { follow } from "../api/work";
import { plural, spaced } from "../format";
import { May } from "../shell/role";
import { Act } from "../ui/Act";
import { Ago } from "../ui/Ago";
import { Ask, Opens } from "../ui/Dialog";
import { Field, Options } from "../ui/Field";
import { StateIcon } from "../ui/Icon";
import { Unloaded } from "../ui/Notice";
import { Card, Contact, Fact, Links, Table, Tag } from "../ui/Parts";
import { useIsHeldBack } from "../why/heldBack";
import { CAUSES, nameOf } from "./words";

type Group = Schemas["FailureGroup"];
type Where = { org?: string; app?: string };

const SPANS = { "1h": "1 hour", "4h": "4 hours", "1d": "1 day", "7d": "1 week" };

/** The variants whose last run failed, one card for each cause, and the silences in force. */
export function Failing({ cause, ...where }: Where & { cause?: Cause }): ReactElement {
  const reading = useGet("failures", { query: where });
  const silences = useGet("alerts/silences").data ?? [];
  if (!reading.data) return <Unloaded what="the failures" query={reading} />;
  const groups = reading.data.filter((group) => !cause || group.cause === cause);
  return (
    <>
      {groups.length === 0 && (
        <p className="callout" data-state="synced">
          No variant’s last run failed{cause && " for this cause"}.
        </p>
      )}
      {groups.map((group) => (
        <Failures
          key={group.id}
          group={group}
          where={where}
          silenced={silences.some(({ cause }) => cause === group.id)}
        />
      ))}
      {silences.length > 0 && <Silences silences={silences} groups={reading.data} />}
    </>
  );
}

function Failures({ group, where, silenced }: { group: Group; where: Where; silenced: boolean }): ReactElement {
  const { id, cause, summary, contact, retry_helps, runs } = group;
  const helps =
    !useIsHeldBack(
      cause,
      runs.map(({ org }) => org),
    ) && retry_helps;
  const byName = new Map(runs.map((run) => [nameOf(run), run.id]));
  async function rerun(): Promise<void> {
    const started = await post("failures/{id}/rerun", where, { id });
    follow({ kind: "runs", name: `Rerun of ${plural(started.length, "variant")}`, runs: started });
  }
  const silence = (
    <Ask verb="Silence" does={({ until = "", note }) => post("alerts/silences", { ...where, until, note, cause: id })}>
      <p>
        No alert goes out for this cause{where.org && ` in ${where.org}`}
        {where.app && ` of ${where.app}`}. Runs go on, and what still fails when the silence ends is told then.
      </p>
      <Field label="For">
        <select name="until" defaultValue="4h">
          <Options labels={SPANS} />
        </select>
      </Field>
      <Field label="Note">
        <input name="note" maxLength={2000} />
      </Field>
    </Ask>
  );
  const actions = (
    <May need="operate">
      <Opens icon="silence" heading="Silence these alerts" dialog={silence}>
        Silence
      </Opens>
      <Act icon="retry" look={helps ? "primary" : "plain"} does={rerun}>
        Rerun all
      </Act>
    </May>
  );
  const title = (
    <>
      <StateIcon state="failed" /> {CAUSES[cause ?? "unknown"]}
    </>
  );
  const note = (
    <>
      {plural(runs.length, "variant")} {silenced && <Tag icon="silence">Silenced</Tag>}
    </>
  );
  return (
    <Card title={title} note={note} actions={actions} state="failed">
      <dl className="facts">
        <Fact name="Why">{summary}</Fact>
        <Fact name="Error">
          {runs[0]?.error_line && (
            <p className="clipped" title={runs[0].error_line}>
              <code>{runs[0].error_line}</code>
            </p>
          )}
        </Fact>
        <Fact name="Last runs">
          <Links items={[...byName.keys()]} most={6} to={(name) => `/runs/${byName.get(name)}`} />
        </Fact>
        <Fact name="Next step">
          {helps
            ? "A rerun should work."
            : retry_helps
              ? "The engine mends nothing in an observe-only org."
              : "A rerun alone will not help."}{" "}
          <Link className="link" href={`/runs/${runs[0]?.id}`}>
            See the diagnosis
          </Link>
          {contact && (
            <>
              , or ask <Contact>{contact}</Contact>
            </>
          )}
          .
        </Fact>
      </dl>
    </Card>
  );
}

function Silences({ silences, groups }: { silences: Schemas["Silence"][]; groups: Group[] }): ReactElement {
  const named = (id?: string | null): string | undefined => {
    const cause = groups.find((group) => group.id === id)?.cause;
    return cause ? CAUSES[cause] : id ? `cause ${id}` : undefined;
  };
  return (
    <Card title="Silences" flush>
      <Table label="Silences" columns={["Covers", "Ends", "By", "Note", "_Actions"]}>
        {silences.map(({ id, cause, kind, org, app, until, by, note }) => (
          <tr key={id}>
            <td>{[named(cause), kind && spaced(kind), org, app].filter(Boolean).join(" · ") || "Every alert"}</td>
            <td>
              <Ago at={until} ahead />
            </td>
            <td>{by}</td>
            <td className="soft">{note}</td>
            <td>
              <span className="actions">
                <May need="operate">
                  <Act compact does={() => post("alerts/silences/{id}/lift", {}, { id })}>
                    Lift
                  </Act>
                </May>
              </span>
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
