import type { ReactElement } from "react";

import type { Run } from "../api/types";
import { spaced } from "../format";
import { Ago } from "../ui/Ago";
import { Code } from "../ui/Code";
import { StateIcon } from "../ui/Icon";
import { Card } from "../ui/Parts";
import { DiagnosisCard } from "../why/DiagnosisCard";

/** A run's error, then its diagnosis; and the same for an attempt that the engine repeated by itself. */
export function Failure({ run }: { run: Run }): ReactElement {
  const { error, error_line, failure, finished_at, status } = run;
  const first = run.earlier_attempts[0];
  const title = (
    <>
      <StateIcon state={status === "failed" ? "failed" : "pending"} /> {status === "failed" ? "Error" : "Why it ended"}
    </>
  );
  const note = finished_at && (
    <>
      {failure && failure !== "sql" && `${spaced(failure)} · `}
      <Ago at={finished_at} />
    </>
  );
  return (
    <>
      {error && (
        <Card title={title} note={note} state={status === "failed" ? "failed" : "pending"}>
          {error_line && error.split("\n").length > 4 && <p className="heading">{error_line}</p>}
          <Code name="the error" text={error} state={status === "failed" ? "failed" : undefined} />
        </Card>
      )}
      {run.diagnosis && <DiagnosisCard diagnosis={run.diagnosis} />}
      {first && (
        <Card
          title="First attempt"
          note={
            <>
              failed <Ago at={first.finished_at} />, and the engine ran it again by itself
            </>
          }
        >
          <Code name="the first error" text={first.error} />
        </Card>
      )}
      {first?.diagnosis && !run.diagnosis && <DiagnosisCard diagnosis={first.diagnosis} past />}
    </>
  );
}
