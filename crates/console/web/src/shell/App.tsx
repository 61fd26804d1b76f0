import "./shell.css";

import type { ReactElement } from "react";

import { loggedIn } from "../api/client";
import { useStored } from "../stored";
import { Login } from "./Login";
import { Pages } from "./Pages";

/** The login stands in for any page without changing the address, so a shared link survives it. */
export function App(): ReactElement {
  return useStored(loggedIn) === null ? <Login /> : <Pages />;
}
