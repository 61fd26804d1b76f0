import { useSyncExternalStore, type ReactElement } from "react";

import { ago } from "../format";

const ticks = new EventTarget();
let now = Date.now();

setInterval(() => {
  now = Date.now();
  ticks.dispatchEvent(new Event("tick"));
}, 1000);

function subscribe(listener: () => void): () => void {
  ticks.addEventListener("tick", listener);
  return () => ticks.removeEventListener("tick", listener);
}

/** How long ago, kept current; the tooltip has the exact time. */
export function Ago({ at }: { at: string | number }): ReactElement {
  const then = new Date(at);
  const text = useSyncExternalStore(subscribe, () => ago(then.getTime(), now));
  return (
    <time dateTime={then.toISOString()} title={then.toString()}>
      {text}
    </time>
  );
}
