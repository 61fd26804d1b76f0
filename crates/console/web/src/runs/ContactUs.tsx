import type { ReactElement } from "react";

import { post } from "../api/queries";
import type { Report, Schemas } from "../api/types";
import { May } from "../shell/role";
import { Code } from "../ui/Code";
import { Ask, Opens, type Fields } from "../ui/Dialog";
import { Field } from "../ui/Field";

type About = Omit<Schemas["ReportRequest"], "note">;

/** With neither a run nor an error to go by, it asks for the error. */
export function ContactUs({ about }: { about: About }): ReactElement {
  const send = ({ note, error }: Fields): Promise<Report> =>
    post("reports", { ...about, error: about.error ?? error, note });
  const outcome = ({ markdown }: Report): ReactElement => (
    <>
      <p className="callout" data-state="synced" role="status">
        Your report is filed. Thank you.
      </p>
      <Code name="the report" text={markdown} />
    </>
  );
  const form = (
    <Ask verb="Send the report" does={send} outcome={outcome}>
      <p>
        The report fills itself in: the error, where and when it happened, what the diagnosis found, and whether a rerun
        worked. Send it even if the trouble is mended, since what is reported most is fixed first.
      </p>
      {!about.run && !about.error && (
        <Field label="Error" hint="Paste all of it.">
          <textarea className="typed" name="error" rows={5} required />
        </Field>
      )}
      <Field label="Note" hint="Optional: what you saw, or tried.">
        <textarea name="note" rows={3} maxLength={2000} />
      </Field>
    </Ask>
  );
  return (
    <May need="send_report">
      <Opens icon="mail" heading="Contact Us" wide dialog={form}>
        Contact Us
      </Opens>
    </May>
  );
}
