import "./apps.css";

import type { ReactElement } from "react";
import { Link } from "wouter";

import { own, useCatalog, versionsOf, type Stored } from "../api/catalog";
import { useGet } from "../api/queries";
import { number, plural } from "../format";
import { Page } from "../shell/Page";
import { useMay } from "../shell/role";
import { Code } from "../ui/Code";
import { Loaded, Notice } from "../ui/Notice";
import { Card, Links } from "../ui/Parts";
import { RolloutTag } from "./Rollout";

/** Each version, newest first, with the orgs that are on it. */
export function spread({ catalog }: Stored, app: string): [number, string[]][] {
  const orgs = Object.entries(catalog.orgs);
  const on = (version: number): string[] =>
    orgs.filter(([, org]) => own(org.installs, app)?.version === version).map(([key]) => key);
  return versionsOf(catalog.apps[app]!).map((version) => [version, on(version)]);
}

export function Apps(): ReactElement {
  const reading = useCatalog();
  const rollouts = useGet("rollouts", undefined, { enabled: useMay("rollouts") }).data;
  return (
    <Page title="Apps">
      <Loaded what="the apps" query={reading}>
        {(stored) =>
          Object.keys(stored.catalog.apps).length === 0 ? (
            <Notice icon="info" title="No apps yet">
              <p>An app’s SQL lives in files, and comes in with a catalog.</p>
              <Code text="evergrant apply path/to/catalog --wait" name="the command" />
            </Notice>
          ) : (
            <div className="tiles filled">
              {Object.entries(stored.catalog.apps).map(([key, { title, contact }]) => {
                const versions = spread(stored, key);
                const installs = versions.reduce((sum, [, orgs]) => sum + orgs.length, 0);
                const rollout = rollouts?.find(({ app }) => app === key);
                const name = (
                  <Link className="lead" href={`/apps/${key}`}>
                    {title || key}
                  </Link>
                );
                return (
                  <Card key={key} title={name} actions={rollout && <RolloutTag rollout={rollout} />}>
                    <p className="soft">
                      {[key, `in ${plural(installs, "org")}`, contact].filter(Boolean).join(" · ")}
                    </p>
                    <ul className="spread">
                      {versions
                        .filter(([, orgs], index) => index === 0 || orgs.length > 0)
                        .map(([version, orgs]) => (
                          <li key={version}>
                            <span>v{version}</span>
                            <progress
                              aria-label={`Share of version ${version}`}
                              value={orgs.length}
                              max={installs || 1}
                            />
                            <span className="soft">{number(orgs.length)}</span>
                            <p className="small">
                              <Links items={orgs} most={10} to={(org) => `/orgs/${org}`} />
                            </p>
                          </li>
                        ))}
                    </ul>
                  </Card>
                );
              })}
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
