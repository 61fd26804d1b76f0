import { useRef, useState, type ReactElement } from "react";

import { Button } from "./Button";

export function Code({ text, name }: { text: string; name: string }): ReactElement {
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
    <div className="code">
      <pre ref={block}>{text}</pre>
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
