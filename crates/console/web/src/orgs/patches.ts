// From a form's fields to a JSON merge patch, in which null removes a key.

import { own, variantsOf, type Install, type Param, type Value, type Version } from "../api/catalog";
import type { Fields } from "../ui/Dialog";

/** What does not fit its type is sent as typed, and the server says what is wrong with it. */
function typed(text: string, { type }: Param): Value {
  if (type === "boolean") return text === "true";
  const fits =
    type === "integer" ? Number.isSafeInteger(Number(text)) : type === "number" && Number.isFinite(Number(text));
  return fits ? Number(text) : text;
}

/** The parameters that the form has filled in. */
export function givenParams(version: Version, fields: Fields): Record<string, Value> {
  const given = Object.entries(version.params).flatMap(([name, param]) => {
    const text = fields[`param.${name}`];
    return text === undefined ? [] : [[name, typed(text, param)] as const];
  });
  return Object.fromEntries(given);
}

function removing(names: string[]): Record<string, null> {
  return Object.fromEntries(names.map((name) => [name, null]));
}

/** A parameter that is left empty goes back to its default. One that was not touched keeps its exact value. */
export function variantPatch(version: Version, before: Record<string, Value>, fields: Fields): object {
  const params: Record<string, Value | null> = { ...removing(Object.keys(before)), ...givenParams(version, fields) };
  for (const [name, value] of Object.entries(before)) {
    if (String(value).trim() === (fields[`param.${name}`] ?? "")) delete params[name];
  }
  return { params, schedule: fields.schedule ?? null, timezone: (fields.schedule && fields.timezone) ?? null };
}

/** The parameters of `version` that some variant has no value for. */
export function lacking(install: Install, version: Version): Version {
  const isLacking = ([name, param]: [string, Param]): boolean =>
    param.default === null && variantsOf(install).some(([, { params }]) => own(params, name) === undefined);
  return { ...version, params: Object.fromEntries(Object.entries(version.params).filter(isLacking)) };
}

/** Drops the parameters and source overrides that the new version does not have, and fills in those that it needs. */
export function upgradePatch(install: Install, to: number, version: Version, fields: Fields): object {
  const given = Object.entries(givenParams(version, fields));
  const variants = variantsOf(install).flatMap(([key, { params: before }]) => {
    const params = {
      ...removing(Object.keys(before).filter((name) => !own(version.params, name))),
      ...Object.fromEntries(given.filter(([name]) => own(before, name) === undefined)),
    };
    return Object.keys(params).length > 0 ? [[key, { params }] as const] : [];
  });
  const sources = removing(Object.keys(install.sources).filter((alias) => !own(version.sources, alias)));
  return { version: to, sources, variants: Object.fromEntries(variants) };
}
