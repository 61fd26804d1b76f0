import { useSyncExternalStore, type ReactElement } from "react";

import { ago, moment, until } from "../format";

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

/** How long ago, or with `ahead` how long until, kept current. The tooltip has the exact time. */
export function Ago({ at, ahead }: { at: string | number; ahead?: boolean }): ReactElement {
  const then = new Date(at);
  const text = useSyncExternalStore(subscribe, () => (ahead ? until : ago)(then.getTime(), now));
  return (
    <time dateTime={then.toISOString()} title={then.toString()}>
      {text}
    </time>
  );
}

/** For a log, which is read beside other logs: the time of day too. */
export function When({ at }: { at: string }): ReactElement {
  return (
    <div className="nowrap">
      <Ago at={at} />
      <p className="small">{moment(at)}</p>
    </div>
  );
}
