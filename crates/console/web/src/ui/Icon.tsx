import type { ReactElement } from "react";

import type { State } from "../api/types";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5Z";

/** Strokes on a 16 by 16 grid. Each state has an outline of its own, so none depends on colour. */
const PATHS = {
  failed: "M8 1.9 14.6 13.6H1.4ZM8 6.4v3.1M8 11.5v.1",
  pending: "M3.5 1.9h9M3.5 14.1h9M4.8 1.9v2.5L11.2 11.6v2.5M11.2 1.9v2.5L4.8 11.6v2.5",
  transient: "M9 1.6 3 9.2h4.6L7 14.4l6-7.6H8.4Z",
  observed:
    "M1.2 8S3.6 3.3 8 3.3 14.8 8 14.8 8 12.4 12.7 8 12.7 1.2 8 1.2 8ZM8 6.2a1.8 1.8 0 1 0 0 3.6 1.8 1.8 0 0 0 0-3.6Z",
  synced: "M2.6 8.6 6.2 12.2 13.4 4.2",
  info: `${CIRCLE}M8 7.4V11M8 5v.1`,
  refresh: "M13.6 9.3a5.75 5.75 0 1 1-1.3-5.1l1.4 1.5M13.9 2.3v3.6h-3.6",
  retry: "M5.4 2.6 2.3 5.7l3.1 3.1M2.6 5.7h7.2a3.9 3.9 0 0 1 0 7.8H6.5",
  sync: "M2.3 5.2h11M10.6 2.3l2.9 2.9-2.9 2.9M13.7 10.8h-11M5.4 7.9l-2.9 2.9 2.9 2.9",
  spinner: "M14 8a6 6 0 1 1-6-6",
  close: "m3.8 3.8 8.4 8.4M12.2 3.8l-8.4 8.4",
  copy: "M5.7 5.7h8v8h-8ZM10.3 3.6V2.3h-8v8h1.3",
  theme: `${CIRCLE}M8 1.75v12.5M8 5.5l2.8-2.8M8 9l5-4.6M8 12.5l6-5.5`,
  leave: "M6.3 2.3H2.8v11.4h3.5M10.5 4.8 13.7 8l-3.2 3.2M13.5 8H6.3",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  home: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name, className = "" }: { name: IconName; className?: string }): ReactElement {
  return (
    <svg className={`icon ${name === "spinner" ? "spinning" : className}`} viewBox="0 0 16 16" aria-hidden>
      <path d={PATHS[name]} />
    </svg>
  );
}

/** Takes its colour from the nearest `data-state`. */
export function StateIcon({ state }: { state: State }): ReactElement {
  return <Icon name={state} className="state-icon" />;
}
