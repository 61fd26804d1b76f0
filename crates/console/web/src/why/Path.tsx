import type { ReactElement } from "react";

import { Icon } from "../ui/Icon";
import { Name, Tag } from "../ui/Parts";
import type { Stop } from "./path";

export function Path({ stops }: { stops: Stop[] }): ReactElement {
  return (
    <ol className="path" aria-label={`The path to ${stops.at(-1)?.name}`}>
      {stops.map(({ icon, kind, name, fault, link }) => {
        const state = fault && (fault === "late" ? "transient" : "failed");
        return (
          <li key={kind + name}>
            {link && <Joint link={link} />}
            <div className="stop" data-state={state}>
              <span className="row soft small">
                <Icon name={icon} /> {kind}
              </span>
              <Name>{name}</Name>
              {state && (
                <Tag state={state} icon={fault === "late" ? "clock" : undefined}>
                  {fault}
                </Tag>
              )}
            </div>
          </li>
        );
      })}
    </ol>
  );
}

function Joint({ link: { verb, layer, holds } }: { link: NonNullable<Stop["link"]> }): ReactElement {
  const [state, icon, word] =
    holds === null
      ? (["pending", "why", "not known"] as const)
      : holds
        ? (["synced", "synced", verb] as const)
        : (["failed", "close", "broken"] as const);
  return (
    <div className="joint small" data-state={state} data-layer={layer}>
      <span>{word}</span>
      <i>
        <Icon name={icon} />
      </i>
      <span className="soft">{layer && `layer ${layer}`}</span>
    </div>
  );
}
