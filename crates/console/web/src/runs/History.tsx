import type { ReactElement } from "react";
import { Link } from "wouter";

import type { RunBrief } from "../api/types";
import { elapsed, moment } from "../format";
import { Ago } from "../ui/Ago";
import { Icon } from "../ui/Icon";
import { RUN_ICONS } from "./RunParts";
import { RUN_STATES, took } from "./words";

export const CHARTED = 30;

/** A bar for each run, as high as it was long. Any that did not succeed has its icon too. `runs` is newest first. */
export function History({ runs, current }: { runs: RunBrief[]; current?: string }): ReactElement {
  const shown = runs.slice(0, CHARTED).reverse();
  const longest = Math.max(1, ...shown.map((run) => took(run) ?? 0));
  const succeeded = shown.filter(({ status }) => status === "succeeded").length;
  if (!shown[0]) return <p className="soft">It has not run yet.</p>;
  return (
    <figure className="chart small">
      <div className="chart-axis soft" aria-hidden>
        <span>{elapsed(longest)}</span>
        <span>0</span>
      </div>
      <ol aria-label="Runs, oldest first">
        {shown.map((run) => {
          const label = `${run.status}, ${moment(run.queued_at)}${took(run) === undefined ? "" : `, ${elapsed(took(run)!)}`}`;
          return (
            <li key={run.id} data-state={RUN_STATES[run.status]}>
              <Link href={`/runs/${run.id}`} title={label} aria-label={label} aria-current={run.id === current}>
                <span style={{ height: `${(100 * (took(run) ?? 0)) / longest}%` }}>
                  {run.status !== "succeeded" && <Icon name={RUN_ICONS[run.status]} />}
                </span>
              </Link>
            </li>
          );
        })}
      </ol>
      <figcaption className="soft">
        {succeeded} of {shown.length} succeeded, the first queued <Ago at={shown[0].queued_at} />
      </figcaption>
    </figure>
  );
}
