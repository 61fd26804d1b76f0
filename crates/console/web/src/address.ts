import { useMemo } from "react";
import { navigate, useSearch } from "wouter/use-browser-location";

export const OVERVIEW = "/config/sync/overview";

export type Query = Record<string, string | number | false | null | undefined>;

/** Leaves out what is empty, so that one view has one address. */
export function address(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export function variantAddress({ org, app, variant }: { org: string; app: string; variant: string }): string {
  return `/variants/${org}/${app}/${variant}`;
}

/** The fields of the address, and a way to change some. `replace` is for typing, which should not fill the history. */
export function useAddress(): [Record<string, string | undefined>, (change: Query, replace?: boolean) => void] {
  const search = useSearch();
  const fields = useMemo(() => Object.fromEntries(new URLSearchParams(search)), [search]);
  return [fields, (change, replace) => navigate(address(location.pathname, { ...fields, ...change }), { replace })];
}

/** Spells a key as the catalog does: keys ignore case and treat `-` as `_`. */
export function asKey(text?: string): string | undefined {
  return text?.trim().toLowerCase().replaceAll("-", "_") || undefined;
}

/** A word that an address made up counts as absent. */
export function oneOf<T extends string>(words: readonly T[] | Record<T, unknown>, text?: string): T | undefined {
  const known = (Array.isArray(words) ? words : Object.keys(words)) as T[];
  return known.find((word) => word === text?.trim().toLowerCase());
}
