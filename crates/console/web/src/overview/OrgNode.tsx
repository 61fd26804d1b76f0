import { Handle, Position, type Node, type NodeProps } from "@xyflow/react";
import type { MouseEvent, ReactElement } from "react";
import { Link } from "wouter";

import type { Counts, State } from "../api/types";
import { number, shortNumber } from "../format";
import { STATES, WORDS, worst } from "../states";
import { Icon } from "../ui/Icon";
import { addressOf } from "./address";

/** With no `org`, the root, which stands for all of them. */
export type OrgNodeType = Node<
  { org?: string; title: string; note: string; counts: Counts; open: boolean; listed?: State },
  "org"
>;

export function OrgNode({ data: { org, title, note, counts, open, listed } }: NodeProps<OrgNodeType>): ReactElement {
  const side = org ? Position.Left : Position.Bottom;
  return (
    <div className="node" role="group" aria-label={title} data-org={org} data-state={worst(counts)} data-open={open}>
      <Handle type="source" position={side} isConnectable={false} />
      <Handle type="target" position={side} isConnectable={false} />
      <Link
        className="node-card"
        href={addressOf({ org })}
        title={title}
        aria-current={open && !listed}
        onClick={enterPanel}
      >
        <b className="clipped">{title}</b>
        <span className="clipped soft">{note}</span>
      </Link>
      {STATES.map((state) => (
        <Link
          key={state}
          className="badge"
          href={addressOf({ org, state })}
          data-state={state}
          data-empty={counts[state] === 0}
          tabIndex={counts[state] === 0 ? -1 : undefined}
          title={`${number(counts[state])} ${state}: ${WORDS[state].gist}`}
          aria-label={`${number(counts[state])} ${state}`}
          aria-current={listed === state}
          onClick={enterPanel}
        >
          <Icon name={state} />
          {shortNumber(counts[state])}
        </Link>
      ))}
    </div>
  );
}

/** The panel comes after every org in the tab order, so Enter, which is a click with no count, goes straight there. */
function enterPanel(event: MouseEvent): void {
  if (event.detail === 0) document.getElementById("panel")?.focus();
}
