import { useRef, useState, type ReactElement } from "react";

import type { State } from "../api/types";
import { Button } from "./Button";

/** Text to be copied exactly. `name` completes "Copy …". */
export function Code({ text, name, state }: { text: string; name: string; state?: State }): ReactElement {
  const block = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState(false);

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
    } catch {
      // Pages on plain HTTP have no clipboard; leave the text ready for Ctrl-C.
      getSelection()?.selectAllChildren(block.current!);
    }
  }

  return (
    <div className="code" data-state={state}>
      <pre ref={block} tabIndex={text.length > 300 || text.split("\n").length > 12 ? 0 : undefined}>
        {text}
      </pre>
      <Button
        look="quiet"
        icon={copied ? "synced" : "copy"}
        title={copied ? "Copied" : `Copy ${name}`}
        onClick={() => void copy()}
        onBlur={() => setCopied(false)}
      />
    </div>
  );
}
