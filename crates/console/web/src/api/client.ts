import { QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";

import { stored } from "../stored";
import type { paths } from "./schema";

const TIMEOUT_MS = 30_000;
const REFUSED = "That key was refused. Check it and try again.";

/** Kept for this tab only; remembering it for longer is the password manager's job. */
export const apiKey = stored("sessionStorage", "key");

// A failed read shows at once and the next refresh repeats it. The server may be on this machine, so being offline stops nothing.
export const cache = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: "always", refetchOnWindowFocus: false },
    mutations: { networkMode: "always" },
  },
});

export const api = createClient<paths>({
  fetch: (request) => fetch(request, { signal: AbortSignal.timeout(TIMEOUT_MS) }),
});

api.use({
  onRequest({ request }) {
    if (!request.headers.has("Authorization")) request.headers.set("Authorization", `Bearer ${apiKey.get()}`);
  },
});

interface Reply<T> {
  data?: T;
  error?: unknown;
  response: Response;
}

/** The body of a good reply. Anything else throws an error whose message is fit to show. */
export async function body<T>(request: Promise<Reply<T>>): Promise<T> {
  const { data, error, response } = await request.catch((cause: unknown) => {
    throw new Error(cause instanceof SyntaxError ? "The reply is not JSON." : "The server does not answer.", { cause });
  });
  if (data !== undefined) return data;
  if (response.status === 401) {
    if (apiKey.get() !== null) logOut();
    throw new Error(REFUSED);
  }
  // A proxy in between answers in a shape of its own.
  const explained = typeof error === "object" && error !== null && "message" in error;
  throw new Error(explained ? String(error.message) : `The server answered with status ${response.status}.`);
}

export async function logIn(typed: string): Promise<void> {
  const key = typed.trim();
  // `fetch` would throw on these, which would read as a server that is down.
  if (!/^[ -~]+$/.test(key))
    throw new Error("A key has only ASCII letters, digits and punctuation. Check what was pasted.");
  const status = await body(api.GET("/api/v1/status", { headers: { Authorization: `Bearer ${key}` } }));
  cache.setQueryData(["status"], status);
  apiKey.set(key);
}

export function logOut(): void {
  apiKey.set(null);
  cache.removeQueries();
}
