import type { ReactElement } from "react";

import logo from "./logo.svg";

export function Brand(): ReactElement {
  return (
    <span className="brand">
      <img src={logo} alt="" width={22} height={22} />
      evergrant
    </span>
  );
}
