import { cloneElement, useId, useState, type ReactElement, type ReactNode } from "react";

import { Icon } from "./Icon";

interface Props {
  label: string;
  hint?: ReactNode;
  children: ReactElement<{ id?: string; "aria-describedby"?: string }>;
}

export function Field({ label, hint, children }: Props): ReactElement {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {cloneElement(children, { id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && (
        <div id={`${id}-hint`} className="soft small">
          {hint}
        </div>
      )}
    </div>
  );
}

/** The options of a `<select>`, from each value to its label. */
export function Options({ labels }: { labels: Record<string, string> }): ReactElement[] {
  return Object.entries(labels).map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

interface Choices {
  /** What is chosen, such as "State". */
  label: string;
  value?: string;
  /** Values, or values with their labels. */
  options: readonly string[] | Record<string, string>;
  onChange: (value: string) => void;
}

/** A filter. It shows a value from the address even if that is not among its options. */
export function Choice({ label, value = "", options, onChange }: Choices): ReactElement {
  const labels = new Map(Array.isArray(options) ? options.map((it: string) => [it, it]) : Object.entries(options));
  if (value && !labels.has(value)) labels.set(value, value);
  return (
    <select
      className="choice"
      aria-label={label}
      data-set={Boolean(value)}
      value={value}
      onChange={({ target }) => onChange(target.value)}
    >
      <option value="">Any {label.toLowerCase()}</option>
      {[...labels].map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Search(props: { label: string; value?: string; onChange: (value: string) => void }): ReactElement {
  // While typing, the field does not wait for the address to catch up, which would move the caret.
  const [typed, setTyped] = useState<string>();
  return (
    <span className="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={props.label}
        placeholder={props.label}
        maxLength={200}
        value={typed ?? props.value ?? ""}
        onBlur={() => setTyped(undefined)}
        onChange={({ target }) => {
          setTyped(target.value);
          props.onChange(target.value);
        }}
      />
    </span>
  );
}
