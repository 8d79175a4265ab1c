import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { useQuery } from "@connectrpc/connect-query";
import { CloseButton, TextInput } from "@mantine/core";
import { useState } from "react";
import type { Key } from "../../../gen/detent/v1/job_pb.ts";
import { Cause, CauseSchema } from "../../../gen/detent/v1/queries_pb.ts";
import { rpc } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { fromTimeInput, toTimeInput, useZone } from "../lib/time.ts";
import { enumText } from "../lib/words.ts";
import { Panel } from "./frames.tsx";
import { Link } from "./link.tsx";
import { Loaded } from "./states.tsx";
import { Status, type Tone } from "./status.tsx";

const causes: [Tone, Cause[]][] = [
  ["good", [Cause.RAN, Cause.NOT_DUE]],
  ["busy", [Cause.RUNNING, Cause.DUE]],
  ["plain", [Cause.DELETED, Cause.RESCHEDULED, Cause.CANCELLED, Cause.EXCLUDED, Cause.NOT_SCHEDULED]],
  ["bad", [Cause.FAILED, Cause.EXPIRED, Cause.LOST, Cause.NO_WATCHER, Cause.NO_LIVE_NODE, Cause.TRIGGER_ERROR]],
];

const toneOf = (cause: Cause) => causes.find(([, members]) => members.includes(cause))?.[0] ?? "held";

export function Explanation({ jobKey }: { jobKey: Key }) {
  const { param, here } = usePlace();
  const atMs = Date.parse(param("at"));
  const at = Number.isNaN(atMs) ? undefined : timestampFromMs(atMs);
  const query = useQuery(rpc.explain, { namespace: useNamespace(), key: jobKey, at });
  const zone = useZone();
  return (
    <Panel title="Explanation" tools={<TimePicker key={zone} initial={at ? toTimeInput(atMs, zone) : ""} />}>
      <Loaded query={query}>
        {({ cause, summary, evidence, nextStep, runId }) => (
          <div className="padded explanation">
            <p className="verdict">
              <Status tone={toneOf(cause)}>{enumText(CauseSchema, cause)}</Status> {summary}
            </p>
            <ul>
              {[...new Set(evidence)].map((fact) => (
                <li key={fact}>{fact}</li>
              ))}
            </ul>
            <p>
              {nextStep && (
                <>
                  <b>Next step.</b> {nextStep}{" "}
                </>
              )}
              {runId && <Link href={here({ run: runId })}>See the run</Link>}
            </p>
          </div>
        )}
      </Loaded>
    </Panel>
  );
}

function TimePicker({ initial }: { initial: string }) {
  const { set } = usePlace();
  const zone = useZone();
  const [text, setText] = useState(initial);
  const pick = (value: string) => {
    setText(value);
    const ms = fromTimeInput(value, zone);
    set({ at: Number.isNaN(ms) ? undefined : new Date(ms).toISOString() });
  };
  return (
    <>
      <label className="dimmed" htmlFor="at">
        Ask about a time
      </label>
      <TextInput
        id="at"
        size="xs"
        type="datetime-local"
        step={1}
        max="9999-12-31T23:59"
        value={text}
        onChange={({ target }) => pick(target.value)}
      />
      {text && <CloseButton aria-label="Ask about now" onClick={() => pick("")} />}
    </>
  );
}
