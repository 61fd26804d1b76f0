import { useState, type ReactElement } from "react";
import { Link } from "wouter";

import { address, asKey, useAddress } from "../address";
import { post, useGet } from "../api/queries";
import type { Report, ReportGroup } from "../api/types";
import { number, plural, spaced } from "../format";
import { ContactUs } from "../runs/ContactUs";
import { CAUSES } from "../runs/words";
import { Page } from "../shell/Page";
import { May } from "../shell/role";
import { Ago } from "../ui/Ago";
import { Code } from "../ui/Code";
import { Ask, Opens } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { Listing } from "../ui/Listing";
import { Loaded, Notice } from "../ui/Notice";
import { Card, Fact, Links, More, Name, Signed, Tag } from "../ui/Parts";
import { OrgChoice } from "./OrgChoice";

const PAGE = 20;

export function Reports(): ReactElement {
  const [fields] = useAddress();
  const org = asKey(fields.org);
  const reading = useGet("report-groups", { query: { org } });
  if (fields.group)
    return <Group id={fields.group} org={org} group={reading.data?.find(({ id }) => id === fields.group)} />;
  const most = Math.max(1, ...(reading.data ?? []).map(({ count }) => count));
  return (
    <Page title="Reports" note="By cause, the most frequent first" actions={<ContactUs about={{ org }} />}>
      <div className="row" role="search">
        <OrgChoice />
      </div>
      <Listing
        label="Reports"
        query={reading}
        items={reading.data}
        columns={["Cause", "Open", "In all", "Engine was wrong", "Orgs", "Latest"]}
        empty={
          <Notice icon="mail" title="No reports">
            <p>Contact Us, on the page of a run, files one.</p>
          </Notice>
        }
        row={({ id, cause, object, open, count, disagreed, orgs, last_at }) => (
          <tr key={id}>
            <td className="wide">
              <Link className="lead" href={address("/reports", { org, group: id })}>
                {CAUSES[cause]}
              </Link>
              <p className="soft">{object && <Name>{object}</Name>}</p>
            </td>
            <td>{open > 0 ? <b>{number(open)}</b> : <Tag>closed</Tag>}</td>
            <td>
              <span className="tally">
                {number(count)} <progress aria-label="Beside the most frequent" value={count} max={most} />
              </span>
            </td>
            <td className={disagreed > 0 ? undefined : "soft"}>{number(disagreed)}</td>
            <td>
              <Links items={orgs} most={3} to={(org) => address("/reports", { org })} />
            </td>
            <td className="soft">
              <Ago at={last_at} />
            </td>
          </tr>
        )}
      />
    </Page>
  );
}

function Close({ id, verb }: { id: string; verb: string }): ReactElement {
  const form = (
    <Ask verb={verb} does={({ note }) => post("reports/{id}/close", { note }, { id })}>
      <Field label="What was done about it" hint="A later report opens its group again.">
        <input name="note" maxLength={2000} />
      </Field>
    </Ask>
  );
  return (
    <May need="operate">
      <Opens icon="synced" heading={verb} dialog={form}>
        {verb}
      </Opens>
    </May>
  );
}

function Group({ id, org, group }: { id: string; org?: string; group?: ReportGroup }): ReactElement {
  const [limit, setLimit] = useState(PAGE);
  const reading = useGet("reports", { query: { id, org, limit } }, { smooth: true });
  return (
    <Page
      title={group ? CAUSES[group.cause] : "Reports"}
      above={[["Reports", address("/reports", { org })]]}
      note={
        group && (
          <>
            {group.object && <Name>{group.object}</Name>} {plural(group.count, "report")}
          </>
        )
      }
      actions={group && group.open > 0 && !org && <Close id={id} verb="Close all" />}
    >
      <Loaded what="the reports" query={reading}>
        {(reports) => (
          <>
            {reports.length === 0 && <Notice icon="info" title="No such reports" />}
            {reports.map((report) => (
              <ReportCard key={report.id} report={report} />
            ))}
            {reports.length >= limit && (
              <More shown={reports.length} total={group?.count} onClick={() => setLimit(limit * 2)} />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function ReportCard({ report }: { report: Report }): ReactElement {
  const { id, at, by, note, run, error, org, app, variant, diagnosis, rerun, engine_agreed, markdown, closed } = report;
  const name = [org, app, variant].filter(Boolean).join("/") || "An unknown org";
  const title = run ? (
    <Link className="link" href={`/runs/${run}`}>
      {name}
    </Link>
  ) : (
    name
  );
  return (
    <Card
      title={title}
      note={<Signed by={by} at={at} />}
      actions={closed ? <Tag>closed</Tag> : <Close id={id} verb="Close" />}
    >
      <dl className="facts">
        <Fact name="Note">{note}</Fact>
        <Fact name="Error">{error && <Code name="the error" text={error} />}</Fact>
        <Fact name="Diagnosis">{diagnosis?.summary}</Fact>
        <Fact name="Rerun">{spaced(rerun)}</Fact>
        <Fact name="Engine">{engine_agreed === false && "Its state disagreed with Snowflake."}</Fact>
        <Fact name="Closed">{closed && <Signed {...closed} />}</Fact>
      </dl>
      <details>
        <summary>As Markdown</summary>
        <Code name="the report" text={markdown} />
      </details>
    </Card>
  );
}
