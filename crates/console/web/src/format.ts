const UNITS = [
  [86_400, "d"],
  [3_600, "h"],
  [60, "min"],
  [1, "s"],
] as const;

const NUMBER = new Intl.NumberFormat("en-US");
const SHORT_NUMBER = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

export function number(value: number): string {
  return NUMBER.format(value);
}

/** Exact while it fits a badge. */
export function shortNumber(value: number): string {
  return value < 10_000 ? number(value) : SHORT_NUMBER.format(value);
}

export function plural(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** In the largest unit that fits, and the next one if it adds anything. */
export function duration(seconds: number): string {
  const [size, unit] = largestUnit(seconds);
  const [restSize, restUnit] = largestUnit(seconds % size);
  const rest = Math.floor((seconds % size) / restSize);
  return `${Math.floor(seconds / size)} ${unit}${rest > 0 ? ` ${rest} ${restUnit}` : ""}`;
}

/** A time in the future, which a browser's slow clock can give, reads as "just now". */
export function ago(then: number, now: number): string {
  const seconds = (now - then) / 1000;
  const [size, unit] = largestUnit(seconds);
  return seconds < 5 ? "just now" : `${Math.floor(seconds / size)} ${unit} ago`;
}

function largestUnit(seconds: number): (typeof UNITS)[number] {
  return UNITS.find(([size]) => seconds >= size) ?? UNITS[3];
}

/** What a resource waits for: prose as it is, and another resource's id put into words. */
export function awaited(cause: string): string {
  const spaced = (word = ""): string => word.replaceAll("_", " ");
  const grant = /^\w+:grant:(\w+):(\w+):(.+):(role|user):(.+)$/s.exec(cause);
  if (grant) return `${spaced(grant[1])} on ${spaced(grant[2])} ${grant[3]} to ${grant[4]} ${grant[5]}`;
  const object = /^snowflake:(\w+):(.+)$/s.exec(cause);
  return object ? `${spaced(object[1])} ${object[2]}` : cause;
}
