import { Progress } from "@mantine/core";
import type { ListHandlersResponse_Handler as Handler } from "../../../gen/detent/v1/queries_pb.ts";
import { bySeverity, type HandlerState, statesOf } from "../lib/handler-state.ts";
import { usePlace } from "../lib/place.ts";
import { useNamespacePause } from "../lib/session.ts";
import { formatLength, lengthMs, serverNow } from "../lib/time.ts";
import { useHandlers, useOpenIncidents } from "../lib/use-health.ts";
import { usePages } from "../lib/use-pages.ts";
import { formatCount } from "../lib/words.ts";
import { Panel } from "./frames.tsx";
import { Link } from "./link.tsx";
import { List, Pager } from "./list.tsx";
import { PauseOrResume } from "./pauses.tsx";
import { Empty, Loaded } from "./states.tsx";
import { Status } from "./status.tsx";
import { Time } from "./time.tsx";

const pageSize = 20;

/** The handlers with their states, those in trouble first. */
export function useJudgedHandlers() {
  const query = useHandlers();
  const troubled = new Set(useOpenIncidents().data?.incidents.map(({ handler }) => handler));
  const around = { now: serverNow(), namespacePaused: useNamespacePause() !== undefined };
  const judged = (query.data?.rows ?? []).map((handler) => {
    const hasIncident = troubled.has(handler.name);
    return { ...handler, hasIncident, states: statesOf(handler, { ...around, hasIncident }) };
  });
  return {
    query,
    handlers: judged.sort((a, b) => bySeverity(a.states[0], b.states[0]) || Number(b.backlog - a.backlog)),
  };
}

export function HandlersPanel() {
  const { to } = usePlace();
  const { query, handlers } = useJudgedHandlers();
  const pages = usePages("handlers", "");
  const first = Number(pages.token);
  const runsOf = (handler: string, { show }: HandlerState) => to("runs", { show, handler, exact: "1" });
  return (
    <Panel title="Handlers">
      <Loaded query={query}>
        {({ nextPageToken }) => (
          <>
            {nextPageToken && <p className="note">Only the first {formatCount(handlers.length)} by name were read.</p>}
            <List
              rows={handlers.slice(first, first + pageSize)}
              keyOf={({ name }) => name}
              empty={<NoWorkers />}
              columns={[
                {
                  title: "Handler",
                  kind: "name",
                  cell: ({ name, states }) => (
                    <Link className="job-link" href={runsOf(name, states[0])}>
                      {name}
                    </Link>
                  ),
                },
                {
                  title: "State",
                  kind: "text",
                  cell: ({ name, states }) =>
                    states.map((state) => (
                      <div key={state.label} className="state-line">
                        <Status tone={state.tone}>{state.label}</Status>{" "}
                        {state.detail && <Link href={runsOf(name, state)}>{state.detail}</Link>}
                      </div>
                    )),
                },
                {
                  title: "In use",
                  kind: "tight",
                  cell: ({ executing, capacity }) => <Usage used={executing} of={capacity} />,
                },
                { title: "Limits", kind: "tight", cell: limitsOf },
                { title: "Watchers", kind: "number", cell: ({ watchers }) => formatCount(watchers) },
                {
                  title: "Backlog",
                  kind: "number",
                  cell: ({ backlog, backlogIsCapped }) => `${formatCount(backlog)}${backlogIsCapped ? "+" : ""}`,
                },
                {
                  title: "Oldest",
                  kind: "number",
                  cell: ({ oldestReadyTime }) => oldestReadyTime && <Time of={oldestReadyTime} relative />,
                },
                {
                  title: "Actions",
                  kind: "actions",
                  cell: ({ name, paused }) => (
                    <PauseOrResume
                      size="compact-xs"
                      target={{ case: "handler", value: name }}
                      paused={Boolean(paused)}
                      confirm={paused ? undefined : pauseWarning(name)}
                    />
                  ),
                },
              ]}
            />
            <Pager pages={pages} next={first + pageSize < handlers.length ? String(first + pageSize) : ""} />
          </>
        )}
      </Loaded>
    </Panel>
  );
}

const pauseWarning = (handler: string) =>
  `No run of ${handler} will start, for any job, until it is resumed. Each trigger keeps one run waiting. ` +
  "Its other slots during the pause will be skipped, unless its misfire policy is to catch up.";

export function NoWorkers() {
  return (
    <Empty title="No worker is connected">
      Start one with the SDK, or with <code>detent work HANDLER -- COMMAND</code>.
    </Empty>
  );
}

export function Usage({ used, of }: { used: number | bigint; of: number | bigint }) {
  return (
    <div className="usage">
      <Progress aria-label="Capacity in use" w={72} size="sm" value={of ? (100 * Number(used)) / Number(of) : 0} />
      {formatCount(used)} of {formatCount(of)}
    </div>
  );
}

function limitsOf({ limits }: Handler) {
  const period = formatLength(lengthMs(limits?.ratePeriod) || 1000);
  const pair = (concurrency = 0, rate = 0) =>
    [concurrency && `${formatCount(concurrency)} at once`, rate && `${formatCount(rate)} in ${period}`]
      .filter(Boolean)
      .join(", ");
  const perTenant = pair(limits?.maxConcurrencyPerTenant, limits?.ratePerTenant);
  const lines = [pair(limits?.maxConcurrency, limits?.rate), perTenant && `Each tenant: ${perTenant}`];
  return lines.map((line) => line && <div key={line}>{line}</div>);
}
