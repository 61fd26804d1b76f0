import { keepPreviousData, useQuery, type Query, type UseQueryResult } from "@tanstack/react-query";

import { cache, send } from "./client";
import { sendOnce } from "./once";
import type { paths } from "../../generated/schema";
import { proof } from "./session";
import type { Status } from "./types";

type Route<Method extends string> = {
  [Path in keyof paths]: paths[Path] extends Record<Method, object>
    ? Path extends `/api/v1/${infer Rest}`
      ? Rest
      : never
    : never;
}[keyof paths];
type Operation<R extends string, Method extends "get" | "post"> = paths[`/api/v1/${R}` & keyof paths][Method];
type Reply<O> = O extends { responses: { 200: { content: { "application/json": infer T } } } } ? T : never;
type Sent<O> = O extends { requestBody: { content: { "application/json": infer T } } } ? T : Record<string, never>;
type Params<O> = O extends { parameters: infer P } ? P : never;

export type Got<R extends Route<"get">> = Reply<Operation<R, "get">>;

/** These change nothing or give a secret, so the server keeps no reply of theirs. */
const REPEATABLE: Route<"post">[] = ["plan", "plan/rollout", "why", "why/history", "run-statuses", "embed", "keys"];

export function get<R extends Route<"get">>(route: R, params?: Params<Operation<R, "get">>): Promise<Got<R>> {
  return send("GET", route, { params });
}

export async function post<R extends Route<"post">>(
  route: R,
  fields: Sent<Operation<R, "post">>,
  path?: Record<string, string>,
): Promise<Reply<Operation<R, "post">>> {
  const init = { body: fields, params: { path } };
  return REPEATABLE.includes(route) ? send("POST", route, { ...init, headers: await proof() }) : sendOnce(route, init);
}

/** Saves a reply as a file. */
export async function download<R extends Route<"get">>(
  route: R,
  params: Params<Operation<R, "get">>,
  name: string,
): Promise<void> {
  const href = URL.createObjectURL(await send<Blob>("GET", route, { params, parseAs: "blob" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Marks a query that Refresh leaves alone, because it costs statements or has a rhythm of its own. */
export const APART = { apart: true };

/** The session is not a part of what a page shows. */
export function isOfThePage({ meta, queryKey }: Query): boolean {
  return !meta?.apart && queryKey[0] !== "session";
}

/** Reads again all that is on the screen. */
export function refresh(): Promise<void> {
  return cache.invalidateQueries({ predicate: isOfThePage }, { cancelRefetch: false });
}

/** After a change. A read that was under way may be from before it, so it does not count. */
export async function reread(): Promise<void> {
  await cache.invalidateQueries({ predicate: isOfThePage });
}

interface Options<T> {
  enabled?: boolean;
  /** Keeps the last answer on the screen while the one for new parameters is on its way. */
  smooth?: boolean;
  /** Polls every second while this is true of the answer. */
  changing?: (data: T) => boolean;
}

export function useGet<R extends Route<"get">>(
  route: R,
  params?: Params<Operation<R, "get">>,
  { enabled, smooth, changing }: Options<Got<R>> = {},
): UseQueryResult<Got<R>> {
  return useQuery<Got<R>>({
    queryKey: [route, params],
    queryFn: () => get(route, params),
    enabled,
    placeholderData: smooth ? keepPreviousData : undefined,
    refetchInterval: ({ state }) => (state.data !== undefined && changing?.(state.data) ? 1000 : false),
    // Many rows may ask for one thing as they appear.
    staleTime: 1000,
    gcTime: 0,
  });
}

export function useStatus(enabled = true): UseQueryResult<Status> {
  return useQuery({ queryKey: ["status"], queryFn: () => get("status"), staleTime: 5000, enabled });
}
