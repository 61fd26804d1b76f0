import { QueryClient, useQuery, type UseQueryResult } from "@tanstack/react-query";
import createClient from "openapi-fetch";

import { stored } from "../stored";
import type { components, paths } from "./schema";

const TIMEOUT_MS = 30_000;
const REFUSED = "That key was refused. Check it and try again.";

export type Session = components["schemas"]["Session"];

/** No script can see the cookie, so this remembers that there is one. The key itself is kept nowhere. */
export const loggedIn = stored("localStorage", "logged-in");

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

const sessionQuery = {
  queryKey: ["session"],
  queryFn: (): Promise<Session> => body(api.GET("/api/v1/session")),
  staleTime: Infinity,
};

api.use({
  async onRequest({ request }) {
    if (request.method === "GET" || request.headers.has("Authorization")) return;
    request.headers.set("X-CSRF-Token", (await cache.fetchQuery(sessionQuery)).csrf_token ?? "");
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
    if (loggedIn.get() !== null) forget();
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
  const session = await body(api.POST("/api/v1/session", { headers: { Authorization: `Bearer ${key}` } }));
  cache.setQueryData(sessionQuery.queryKey, session);
  loggedIn.set("yes");
}

/** Who is logged in, and what they may do. */
export function useSession(): UseQueryResult<Session> {
  return useQuery(sessionQuery);
}

/** Only the server can end the session, so if it does not answer, the visitor stays logged in. */
export async function logOut(): Promise<void> {
  await body(api.DELETE("/api/v1/session"));
  forget();
}

function forget(): void {
  loggedIn.set(null);
  cache.removeQueries();
}
