import type { ComponentProps, ReactElement } from "react";

import { Icon, type IconName } from "./Icon";

export interface ButtonProps extends ComponentProps<"button"> {
  icon?: IconName;
  look?: "plain" | "primary" | "quiet" | "danger";
  /** For a row of a list. */
  compact?: boolean;
}

/** With no children, `title` names it. A disabled one keeps the keyboard's focus and its tooltip. */
export function Button({
  icon,
  look = "plain",
  compact,
  disabled,
  onClick,
  children,
  ...rest
}: ButtonProps): ReactElement {
  return (
    <button
      type="button"
      className={`button ${look}${compact ? " compact" : ""}`}
      aria-label={children ? undefined : rest.title}
      aria-disabled={disabled}
      onClick={disabled ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}
