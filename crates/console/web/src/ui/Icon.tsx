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
  play: "M4.5 2.8v10.4L13 8Z",
  ban: `${CIRCLE}M3.6 3.6l8.8 8.8`,
  clock: `${CIRCLE}M8 4.6V8l2.3 1.5`,
  why: `${CIRCLE}M6.2 6.3a1.85 1.85 0 1 1 2.6 1.7c-.5.3-.8.6-.8 1.2M8 11.3v.1`,
  globe: `${CIRCLE}M1.9 8h12.2M8 1.75c-3.4 3.4-3.4 9.1 0 12.5 3.4-3.4 3.4-9.1 0-12.5Z`,
  search: "M7 2.3a4.7 4.7 0 1 0 0 9.4 4.7 4.7 0 0 0 0-9.4ZM10.5 10.5l3.3 3.3",
  download: "M8 2.2v8M4.7 7.2 8 10.5l3.3-3.3M2.6 13.6h10.8",
  mail: "M2 3.5h12v9H2ZM2.3 4 8 8.7 13.7 4",
  back: "M9.8 3.3 5.1 8l4.7 4.7",
  next: "M6.2 3.3 10.9 8l-4.7 4.7",
  up: "M8 13V3M4.3 6.6 8 2.9l3.7 3.7",
  down: "M8 3v10M4.3 9.4 8 13.1l3.7-3.7",
  sort: "M2.5 4h11M2.5 8h7.5M2.5 12h4",
  external: "M6.5 3H3v10h10V9.5M9.5 2.5h4v4M13.3 2.7 7.7 8.3",
  edit: "m2.6 13.4.7-3.2 7.6-7.6 2.5 2.5-7.6 7.6ZM9.4 4.1l2.5 2.5",
  trash: "M2.5 4.2h11M6 4V2.3h4V4M3.9 4.4l.6 9.3h7l.6-9.3",
  pause: "M5.3 3v10M10.7 3v10",
  silence: "M3 11.5h7M4.2 11.3V7M5.6 3.5A3.8 3.8 0 0 1 11.8 6.5V9M6.7 13.8h2.6M2 2l12 12",
  flask: "M5.8 2h4.4M6.5 2.2v4.1L2.8 12.7a.9.9 0 0 0 .8 1.3h8.8a.9.9 0 0 0 .8-1.3L9.5 6.3V2.2M4.5 10.2h7",
  user: "M8 2.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6ZM2.7 14c.4-2.7 2.4-4 5.3-4s4.9 1.3 5.3 4",
  role: "M8 1.8 13.3 3.7v4.1c0 3-2.1 5.2-5.3 6.4-3.2-1.2-5.3-3.4-5.3-6.4V3.7Z",
  table: "M2 3h12v10H2ZM2 6.5h12M6.3 6.5V13",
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
