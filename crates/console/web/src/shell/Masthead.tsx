import type { ReactElement } from "react";
import { Link, useLocation } from "wouter";

import { OVERVIEW } from "../address";
import { logOut } from "../api/client";
import { Act } from "../ui/Act";
import { Button } from "../ui/Button";
import { Brand } from "./Brand";
import { switchTheme } from "./theme";

const PAGES = [
  ["Overview", OVERVIEW],
  ["Resources", "/resources"],
  ["Runs", "/runs"],
  ["Sources", "/sources"],
  ["Orgs", "/orgs"],
  ["Apps", "/apps"],
  ["Why", "/why"],
  ["Events", "/events"],
  ["Findings", "/findings"],
  ["Reports", "/reports"],
] as const;

export function Masthead(): ReactElement {
  const [location] = useLocation();
  const path = location.replace(/^\/variants\//, "/runs/");
  return (
    <header className="masthead">
      <a className="button skip" href="#page">
        Skip to the page
      </a>
      <Link href="/">
        <Brand />
      </Link>
      <nav aria-label="Pages">
        {PAGES.map(([name, href]) => (
          <Link key={href} href={href} aria-current={path.startsWith(href) ? "page" : undefined}>
            {name}
          </Link>
        ))}
      </nav>
      <Button look="quiet" icon="theme" title="Switch between light and dark" onClick={switchTheme} />
      <Act look="quiet" icon="leave" title="Log out" does={logOut} />
    </header>
  );
}
