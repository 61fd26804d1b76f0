import { useEffect, type ReactElement } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";

import { OVERVIEW } from "../address";
import { AppPage } from "../apps/AppPage";
import { Apps } from "../apps/Apps";
import { OrgPage } from "../orgs/OrgPage";
import { Orgs } from "../orgs/Orgs";
import { Overview } from "../overview/Overview";
import { Events } from "../records/Events";
import { Findings } from "../records/Findings";
import { Reports } from "../records/Reports";
import { Resources } from "../resources/Resources";
import { RunPage } from "../runs/RunPage";
import { Runs } from "../runs/Runs";
import { VariantPage } from "../runs/VariantPage";
import { Sources } from "../sources/Sources";
import { Notice } from "../ui/Notice";
import { Why } from "../why/Why";
import { Activity } from "./Activity";
import { Masthead } from "./Masthead";
import { Page } from "./Page";

/** All that is behind the login. The server lists the same paths in `console.rs`. */
export function Pages(): ReactElement {
  const [path] = useLocation();
  useEffect(() => {
    scrollTo(0, 0);
    // The link that led here is gone, and with it the keyboard's place.
    if (document.activeElement === document.body) document.getElementById("page")?.focus({ preventScroll: true });
  }, [path]);
  return (
    <div className="shell">
      <Masthead />
      <Switch key={path}>
        <Route path={OVERVIEW} component={Overview} />
        <Route path="/resources" component={Resources} />
        <Route path="/runs" component={Runs} />
        <Route path="/runs/:id" component={RunPage} />
        <Route path="/variants/:org/:app/:variant" component={VariantPage} />
        <Route path="/sources" component={Sources} />
        <Route path="/orgs" component={Orgs} />
        <Route path="/orgs/:org" component={OrgPage} />
        <Route path="/apps" component={Apps} />
        <Route path="/apps/:app" component={AppPage} />
        <Route path="/why" component={Why} />
        <Route path="/events" component={Events} />
        <Route path="/findings" component={Findings} />
        <Route path="/reports" component={Reports} />
        <Route path="/">
          <Redirect to={OVERVIEW} replace />
        </Route>
        <Route>
          <Page title="Not found" still>
            <Notice icon="info" title="There is no page at this address">
              <Link className="button" href="/">
                Go to the first page
              </Link>
            </Notice>
          </Page>
        </Route>
      </Switch>
      <Activity />
    </div>
  );
}
