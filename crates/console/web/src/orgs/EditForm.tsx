import "./orgs.css";

import { useMutation } from "@tanstack/react-query";
import { useState, type ReactElement, type ReactNode } from "react";

import { own, readCatalog, type Stored } from "../api/catalog";
import { get, post, reread } from "../api/queries";
import type { Schemas } from "../api/types";
import { follow } from "../api/work";
import { awaited, groupBy, number, plural, script } from "../format";
import { useMay } from "../shell/role";
import { Button } from "../ui/Button";
import { Code } from "../ui/Code";
import { Complaint, fieldsOf, useClose, type Fields } from "../ui/Dialog";
import { Tag } from "../ui/Parts";

/** A change to one org. A null patch removes it. */
export interface Change {
  org: string;
  patch: object | null;
}

interface Props {
  stored: Stored;
  /** The button that applies it. */
  verb: string;
  danger?: boolean;
  change: (fields: Fields) => Change;
  onApplied?: (org: string) => void;
  children: ReactNode;
}

/** The revision to build on: the current one, provided that it has the org as the form found it. */
async function parentFor(org: string, opened: Stored, hasHistory: boolean): Promise<number> {
  const now = await readCatalog();
  const [before, after] = [opened, now].map(({ catalog }) => JSON.stringify(own(catalog.orgs, org)));
  if (before === after) return now.revision;
  const query = { limit: Math.min(now.revision - opened.revision, 100) };
  const since = hasHistory ? await get("history", { query }) : [];
  const about = (line: string): boolean => line.startsWith(`orgs.${org}.`) || line.startsWith(`orgs.${org}:`);
  const edits = since.flatMap(({ actor, changes }) => changes.filter(about).map((line) => `${line} (by ${actor})`));
  void reread();
  throw new Error(
    `Someone changed ${org} while this form was open${edits.length > 0 ? `: ${edits.slice(0, 5).join("; ")}` : ""}. ` +
      "Nothing of yours was applied. Close the form and open it again to start from their change.",
  );
}

/** Every edit takes two steps: the form, then the plan that it leads to. */
export function EditForm({ stored, verb, danger, change, onApplied, children }: Props): ReactElement {
  const close = useClose();
  const hasHistory = useMay("history");
  const [opened] = useState(stored);
  const edit = async ({ org, patch }: Change): Promise<Schemas["Edit"]> =>
    ({
      patch: { orgs: { [org]: patch } },
      parent: await parentFor(org, opened, hasHistory),
    }) as unknown as Schemas["Edit"];
  const preview = useMutation({
    mutationFn: async (fields: Fields) => {
      const wanted = change(fields);
      return { wanted, plan: await post("plan", { ...(await edit(wanted)), only_changed: true }) };
    },
  });
  const apply = useMutation({
    // Having seen the plan is the approval that a removal needs.
    mutationFn: async (wanted: Change) => post("apply", { ...(await edit(wanted)), yes: true }),
    onSuccess: async ({ revision }, { org }) => {
      await reread();
      close();
      follow({ kind: "scopes", name: `Revision ${revision}`, org });
      onApplied?.(org);
    },
  });
  const shown = preview.data;
  const busy = preview.isPending || apply.isPending;
  const idle = shown?.plan.changes.length === 0;
  return (
    <form
      className="form"
      onSubmit={(event) => {
        event.preventDefault();
        if (busy || idle) return;
        if (shown) apply.mutate(shown.wanted);
        else preview.mutate(fieldsOf(event.currentTarget));
      }}
    >
      <div className="form-part" hidden={Boolean(shown)}>
        {children}
      </div>
      {shown && <PlanView plan={shown.plan} />}
      <Complaint error={preview.error ?? apply.error} />
      <footer>
        <Button onClick={() => (shown ? [preview, apply].forEach((it) => it.reset()) : close())}>
          {shown ? "Back" : "Cancel"}
        </Button>
        <Button
          type="submit"
          look={shown && danger ? "danger" : "primary"}
          icon={busy ? "spinner" : undefined}
          disabled={busy || idle}
        >
          {shown ? verb : "Preview the plan"}
        </Button>
      </footer>
    </form>
  );
}

function PlanView({ plan: { changes, steps, held, warnings } }: { plan: Schemas["Plan"] }): ReactElement {
  if (changes.length === 0) return <p role="status">This changes nothing.</p>;
  return (
    <div className="plan stack">
      <section className="stack tight">
        <h3>In the catalog</h3>
        <pre className="callout">{changes.join("\n")}</pre>
      </section>
      {warnings.map((warning) => (
        <p key={warning} className="callout" data-state="transient">
          {warning}
        </p>
      ))}
      <section className="stack tight">
        <div className="row">
          <h3 role="status">{steps.length > 0 ? plural(steps.length, "step") : "No statement has to be sent"}</h3>
          {[...groupBy(steps, ({ action }) => action)].map(([action, { length }]) => (
            <Tag
              key={action}
              state={action === "drop" || action === "revoke" ? "transient" : undefined}
              icon={action === "drop" || action === "revoke" ? "minus" : "plus"}
            >
              {number(length)} {action}
            </Tag>
          ))}
        </div>
        {steps.length > 0 && (
          <>
            <ol className="plan-steps small" aria-label="Steps" tabIndex={0}>
              {steps.map(({ action, resource }, index) => (
                <li key={index}>
                  <b>{action}</b> <span>{awaited(resource)}</span>
                </li>
              ))}
            </ol>
            <details>
              <summary>As it will be sent</summary>
              <Code name="the plan" text={script(steps.map(({ sql }) => sql))} />
            </details>
          </>
        )}
      </section>
      {held.length > 0 && (
        <details>
          <summary>{plural(held.length, "resource")} with no step for now</summary>
          <ul className="bullets small">
            {held.map(({ resource, reason }) => (
              <li key={resource}>
                {awaited(resource)}: <span className="soft">{reason}</span>
              </li>
            ))}
          </ul>
        </details>
      )}
    </div>
  );
}
