import type { ReactElement } from "react";

import { STATES, WORDS } from "../states";
import { StateIcon } from "../ui/Icon";

export function Legend(): ReactElement {
  return (
    <ul className="legend" aria-label="Legend">
      {STATES.map((state) => (
        <li key={state} data-state={state} title={WORDS[state].meaning}>
          <StateIcon state={state} />
          <b>{WORDS[state].label}</b>
          {WORDS[state].gist}
        </li>
      ))}
    </ul>
  );
}
