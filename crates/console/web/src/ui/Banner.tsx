import type { ReactElement, ReactNode } from "react";

import { Icon } from "./Icon";

/** Says that what stands below it may be out of date. Yellow, since red is kept for resources that need a person. */
export function Banner({ children }: { children: ReactNode }): ReactElement {
  return (
    <div className="banner" data-state="transient" role="alert" tabIndex={0}>
      <Icon name="info" />
      <div>{children}</div>
    </div>
  );
}
