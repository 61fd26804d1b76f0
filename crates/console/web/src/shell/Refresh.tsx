import { useEffect, useState, type ReactElement } from "react";

import { refresh } from "../api/queries";
import { stored, useStored } from "../stored";
import { Ago } from "../ui/Ago";
import { Button } from "../ui/Button";

const RESTING_SECONDS = 30;
const WORKING_SECONDS = 3;

const autoRefresh = stored("localStorage", "auto-refresh");

/** `working` says that the engine has a backlog, so that the picture is about to change. */
export function Refresh({ updatedAt, working }: { updatedAt: number; working: boolean }): ReactElement {
  const auto = useStored(autoRefresh) !== "off";
  const seconds = working ? WORKING_SECONDS : RESTING_SECONDS;
  const [round, setRound] = useState(0);
  const [asked, setAsked] = useState(false);

  useEffect(() => {
    if (!auto) return;
    const due = (): void => {
      if (!document.hidden) void refresh().then(() => setRound(round + 1));
    };
    const timer = setTimeout(due, seconds * 1000);
    document.addEventListener("visibilitychange", due);
    return () => {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", due);
    };
  }, [auto, seconds, round]);

  async function refreshNow(): Promise<void> {
    setAsked(true);
    await refresh();
    setAsked(false);
    setRound((last) => last + 1);
  }

  return (
    <div className="refresh">
      {updatedAt > 0 && (
        <span className="soft nowrap">
          Updated <Ago at={updatedAt} />
        </span>
      )}
      <Button icon={asked ? "spinner" : "refresh"} onClick={() => void refreshNow()}>
        Refresh
      </Button>
      <Button
        aria-pressed={auto}
        title={`Refresh every ${RESTING_SECONDS} seconds, and every ${WORKING_SECONDS} while the engine has a backlog`}
        onClick={() => autoRefresh.set(auto ? "off" : null)}
      >
        <svg className="icon ring" viewBox="0 0 16 16" aria-hidden>
          <circle cx={8} cy={8} r={6} />
          {auto && (
            <circle
              key={`${round} ${seconds}`}
              cx={8}
              cy={8}
              r={6}
              pathLength={1}
              style={{ animationDuration: `${seconds}s` }}
            />
          )}
        </svg>
        Auto
      </Button>
    </div>
  );
}
