import { stored } from "../stored";

/** Null follows the system. */
const theme = stored("localStorage", "theme");

function show(): void {
  document.documentElement.dataset.theme = theme.get() ?? "system";
}

show();
theme.subscribe(show);

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (theme.get() ?? system) === "dark" ? "light" : "dark";
  theme.set(next === system ? null : next);
}
