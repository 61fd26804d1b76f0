import { useMutation, useQuery, type UseQueryResult } from "@tanstack/react-query";

import { api, body, cache } from "./client";
import type { Progress, Queued, Resource, State, Status } from "./types";

const FOLLOW_MS = 1_000;

/** Reads again all that is on the screen. */
export function refresh(): Promise<void> {
  return cache.invalidateQueries({ predicate: ({ queryKey }) => queryKey[0] !== "progress" }, { cancelRefetch: false });
}

export function useStatus(): UseQueryResult<Status> {
  return useQuery({ queryKey: ["status"], queryFn: () => body(api.GET("/api/v1/status")), staleTime: Infinity });
}

/** A higher `limit` keeps the shorter list on the screen until the longer one is there. */
export function useResources(query: { org?: string; state?: State; limit?: number }): UseQueryResult<Resource[]> {
  return useQuery({
    queryKey: ["resources", query],
    queryFn: () => body(api.GET("/api/v1/resources", { params: { query } })),
    placeholderData: (shorter) => shorter,
    gcTime: 0,
  });
}

export type Verb = "sync" | "retry";

export interface Work {
  start: (verb: Verb) => void;
  verb?: Verb;
  queued?: Queued;
  progress?: Progress;
  error: Error | null;
  busy: boolean;
}

/** Queues work on an org, then keeps the page fresh until the engine has nothing left that it can do there. */
export function useWork(org: string): Work {
  const request = useMutation({ mutationFn: (verb: Verb) => body(api.POST(`/api/v1/${verb}`, { body: { org } })) });
  const progress = useQuery({
    queryKey: ["progress", org, request.submittedAt],
    queryFn: async () => {
      const progress = await body(api.GET("/api/v1/progress", { params: { query: { org } } }));
      // The last picture must be read after the work has ended, so a read that is under way does not count.
      if (progress.idle) await refresh();
      await refresh();
      return progress;
    },
    enabled: request.isSuccess,
    refetchInterval: ({ state }) => (state.data?.idle ? false : FOLLOW_MS),
  });
  return {
    start: request.mutate,
    verb: request.variables,
    queued: request.data,
    progress: progress.data,
    error: request.error ?? progress.error,
    busy: request.isPending || (request.isSuccess && !progress.data?.idle),
  };
}
