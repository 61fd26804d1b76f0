import "./shell.css";

import type { ReactElement } from "react";
import { Link, Redirect, Route, Switch } from "wouter";

import { apiKey } from "../api/client";
import { OVERVIEW } from "../overview/address";
import { Overview } from "../overview/Overview";
import { useStored } from "../stored";
import { Notice } from "../ui/Notice";
import { Login } from "./Login";
import { Page } from "./Page";

/** The login stands in for any page without changing the address, so a shared link survives it. */
export function App(): ReactElement {
  if (useStored(apiKey) === null) return <Login />;
  return (
    <Switch>
      <Route path={OVERVIEW} component={Overview} />
      <Route path="/">
        <Redirect to={OVERVIEW} replace />
      </Route>
      <Route>
        <Page title="Not found">
          <Notice icon="info" title="There is no page at this address">
            <Link className="button" href={OVERVIEW}>
              Go to the overview
            </Link>
          </Notice>
        </Page>
      </Route>
    </Switch>
  );
}
