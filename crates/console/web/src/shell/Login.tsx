import { useMutation } from "@tanstack/react-query";
import { useRef, type ReactElement } from "react";

import { logIn } from "../api/client";
import { Button } from "../ui/Button";
import { Brand } from "./Brand";

export function Login(): ReactElement {
  const field = useRef<HTMLInputElement>(null);
  const login = useMutation({ mutationFn: () => logIn(field.current!.value), onError: () => field.current?.select() });
  return (
    <main className="login">
      <title>Log in · evergrant</title>
      <Brand />
      <form
        method="post"
        onSubmit={(event) => {
          event.preventDefault();
          login.mutate();
        }}
      >
        <h1>Log in</h1>
        {/* Password managers file a secret under a user name. */}
        <input name="username" autoComplete="username" defaultValue="admin" hidden />
        <label htmlFor="key">API key</label>
        <input
          ref={field}
          id="key"
          name="password"
          type="password"
          autoComplete="current-password"
          aria-describedby="key-help"
          aria-invalid={login.isError}
          required
          autoFocus
        />
        {login.isError && <p role="alert">{login.error.message}</p>}
        <Button type="submit" look="primary" icon={login.isPending ? "spinner" : undefined} disabled={login.isPending}>
          Log in
        </Button>
        <p id="key-help" className="soft">
          A named key, or the server’s <code>EVERGRANT_ADMIN_KEY</code>. The demo prints its key when it starts.
        </p>
      </form>
    </main>
  );
}
