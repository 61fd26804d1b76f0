import type { ComponentProps, ReactElement } from "react";

import { Icon, type IconName } from "./Icon";

interface Props extends ComponentProps<"button"> {
  icon?: IconName;
  look?: "plain" | "primary" | "quiet";
}

/** With no children, `title` names it. A disabled one keeps the keyboard's focus and its tooltip. */
export function Button({ icon, look = "plain", disabled, onClick, children, ...rest }: Props): ReactElement {
  return (
    <button
      type="button"
      className={`button ${look}`}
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
