import type { ReactElement, ReactNode } from "react";
import { Link } from "wouter";

import { logOut } from "../api/client";
import { OVERVIEW } from "../overview/address";
import { Button } from "../ui/Button";
import { Brand } from "./Brand";
import { switchTheme } from "./theme";

interface Props {
  title: string;
  /** What is open on the page, for the browser's tab and history. */
  subject?: string;
  tools?: ReactNode;
  footer?: ReactNode;
  children: ReactNode;
}

/** The frame of every page behind the login. */
export function Page({ title, subject, tools, footer, children }: Props): ReactElement {
  return (
    <div className="page">
      <title>{`${subject ?? title} · evergrant`}</title>
      <header className="page-header">
        <Link href={OVERVIEW}>
          <Brand />
        </Link>
        <h1>{title}</h1>
        {tools}
        <Button look="quiet" icon="theme" title="Switch between light and dark" onClick={switchTheme} />
        <Button look="quiet" icon="leave" title="Log out" onClick={logOut} />
      </header>
      <main>{children}</main>
      {footer}
    </div>
  );
}
