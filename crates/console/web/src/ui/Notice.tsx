import type { ReactElement, ReactNode } from "react";

import { Button } from "./Button";
import { Icon, type IconName } from "./Icon";

/** Stands where content would: an empty list, a missing page. */
export function Notice({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children?: ReactNode;
}): ReactElement {
  return (
    <div className="notice">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** Stands for `what` while its query has no data: it is loading, or it failed. */
export function Unloaded({
  what,
  query,
}: {
  what: string;
  query: { error: Error | null; refetch: () => unknown };
}): ReactElement {
  if (query.error === null) {
    return (
      <div className="notice" role="status">
        <Icon name="spinner" />
        Loading {what}…
      </div>
    );
  }
  return (
    <Notice icon="failed" title={`Cannot load ${what}`}>
      <p role="alert">{query.error.message}</p>
      <Button onClick={() => query.refetch()}>Try again</Button>
    </Notice>
  );
}
