import type { ReactElement } from "react";

import { asKey, useAddress } from "../address";
import { useSession } from "../api/client";
import { useGet } from "../api/queries";
import { capital, number, spaced } from "../format";
import { OrgChoice } from "../records/OrgChoice";
import { Page } from "../shell/Page";
import { When } from "../ui/Ago";
import { Button } from "../ui/Button";
import { Choice } from "../ui/Field";
import { Loaded, Notice } from "../ui/Notice";
import { Card, Table, Tag } from "../ui/Parts";

const PAGE = 50;

export function Audit(): ReactElement {
  const [fields, change] = useAddress();
  const { actor, action, before } = fields;
  const reading = useGet(
    "audit",
    { query: { actor, action, before, org: asKey(fields.org), limit: PAGE } },
    { smooth: true },
  );
  const actors = ["admin", ...(useGet("keys").data ?? []).map(({ name }) => name)];
  const actions = Object.fromEntries((useSession().data?.operations ?? []).toSorted().map((it) => [it, spaced(it)]));
  return (
    <Page title="Audit log" note="Each request that could change something, and each that was refused">
      <div className="row" role="search">
        <Choice label="Key" value={actor} options={actors} onChange={(actor) => change({ actor, before: null })} />
        <OrgChoice />
        <Choice
          label="Action"
          value={action}
          options={actions}
          onChange={(action) => change({ action, before: null })}
        />
      </div>
      <Card flush>
        <Loaded what="the audit log" query={reading}>
          {(entries) => (
            <>
              {entries.length === 0 ? (
                <Notice icon="clock" title="No entries" />
              ) : (
                <Table label="Audit log" columns={["When", "Who", "Action", "Request", "Outcome"]}>
                  {entries.map(
                    ({ id, at, actor, role, via, address, action, method, path, request, status, result }) => (
                      <tr key={id} className="small">
                        <td className="soft">
                          <When at={at} />
                        </td>
                        <td className="nowrap">
                          <b>{actor}</b> {role !== actor && <span className="soft">{role}</span>}
                          <p className="soft">
                            {via} · {address}
                          </p>
                        </td>
                        <td className="nowrap">{capital(spaced(action))}</td>
                        <td className="wide">
                          <code className="soft">
                            {method} {path}
                          </code>
                          <p>{request !== "{}" && <code>{request}</code>}</p>
                        </td>
                        <td className="breaking">
                          <Tag state={!status ? "pending" : status < 400 ? "synced" : "failed"}>
                            {!status
                              ? "No reply"
                              : status < 400
                                ? "Done"
                                : `${status < 500 ? "Refused" : "Failed"}, ${status}`}
                          </Tag>
                          <p className="soft">{result}</p>
                        </td>
                      </tr>
                    ),
                  )}
                </Table>
              )}
              {(before ?? entries.length >= PAGE) && (
                <p className="more soft">
                  <Button disabled={!before} onClick={() => change({ before: null })}>
                    Newest
                  </Button>
                  {number(entries.length)} shown
                  <Button disabled={entries.length < PAGE} onClick={() => change({ before: entries.at(-1)?.at })}>
                    Older
                  </Button>
                </p>
              )}
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
