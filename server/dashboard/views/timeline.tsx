import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { useQuery } from "@connectrpc/connect-query";
import { SegmentedControl } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import { TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import type { GetStatsResponse_Coming as Bucket } from "../../../gen/detent/v1/queries_pb.ts";
import { Chart } from "../components/chart.tsx";
import { Filter } from "../components/filter.tsx";
import { Page, Panel } from "../components/frames.tsx";
import { Lane, LaneScale } from "../components/lane.tsx";
import { JobLink } from "../components/link.tsx";
import { List } from "../components/list.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { TriggerStatus } from "../components/status.tsx";
import { Time } from "../components/time.tsx";
import { rpc } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { minuteMs, msOf, useNow } from "../lib/time.ts";
import { usePages } from "../lib/use-pages.tsx";
import { useWindow } from "../lib/use-window.tsx";
import { formatCount } from "../lib/words.ts";

const selections = [
  { value: "coming", label: "Coming", empty: "Nothing fires in this window" },
  { value: "overdue", label: "Overdue", empty: "No trigger is overdue", state: TriggerState.WAITING },
  { value: "blocked", label: "Blocked", empty: "No trigger is blocked", state: TriggerState.BLOCKED },
  { value: "paused", label: "Paused", empty: "No trigger is paused", state: TriggerState.PAUSED },
  { value: "error", label: "In error", empty: "No trigger is in error", state: TriggerState.ERROR },
] as const;

export function Timeline() {
  const { param, set } = usePlace();
  const { windowMs, stats, control } = useWindow();
  const selection = selections.find(({ value }) => value === param("show")) ?? selections[0];
  const options = selections.map(({ value, label }) => ({ value, label }));
  return (
    <Page title="Timeline" about="What fires next, soonest first." tools={control}>
      <Loaded query={stats}>{({ coming }) => <Load coming={coming} />}</Loaded>
      <Panel
        title="Triggers"
        tools={
          <>
            <Filter name="group" label="Group" />
            <Filter name="handler" label="Handler" />
            <SegmentedControl
              aria-label="Show"
              size="xs"
              data={options}
              value={selection.value}
              onChange={(show) => set({ show })}
            />
          </>
        }
      >
        <Triggers key={selection.value} selection={selection} windowMs={windowMs} />
      </Panel>
    </Page>
  );
}

function Load({ coming }: { coming: Bucket[] }) {
  const values = coming.map(({ triggers }) => Number(triggers));
  const total = formatCount(values.reduce((sum, value) => sum + value, 0));
  return (
    <Chart
      title="Coming load"
      figure={coming.some(({ capped }) => capped) ? `${total}+` : total}
      note="triggers, each counted at its next fire"
      bars
      timesMs={coming.map(({ startTime }) => msOf(startTime))}
      format={formatCount}
      series={[{ label: "Triggers", tone: "busy", values }]}
    />
  );
}

function Triggers({ selection, windowMs }: { selection: (typeof selections)[number]; windowMs: number }) {
  const { param } = usePlace();
  const filter = {
    group: param("group"),
    handler: param("handler"),
    state: "state" in selection ? selection.state : undefined,
  };
  const { pageToken, pager } = usePages([filter, windowMs]);
  // A page token belongs to its filters, so the window stands still beyond the first page.
  const now = useNow(minuteMs);
  const [fromMs, setFromMs] = useState(now);
  if (!pageToken && fromMs !== now) setFromMs(now);

  const coming = selection.value === "coming";
  const range = coming
    ? { nextFireAfter: timestampFromMs(fromMs), nextFireBefore: timestampFromMs(fromMs + windowMs) }
    : selection.value === "overdue" && { nextFireBefore: timestampFromMs(fromMs - 5000) };
  const request = { namespace: useNamespace(), ...filter, ...range, pageSize: 20, pageToken };
  const query = useQuery(rpc.listTriggers, request, { placeholderData: keepPreviousData });
  return (
    <Loaded query={query}>
      {({ triggers, nextPageToken }) => (
        <List
          rows={triggers}
          keyOf={({ key }) => JSON.stringify(key)}
          pager={pager(nextPageToken)}
          empty={<Empty title={selection.empty}>{coming && "Choose a longer window to look further ahead."}</Empty>}
          columns={[
            {
              title: "Job",
              cell: ({ jobKey, summary, error }) => (
                <>
                  <JobLink jobKey={jobKey} />
                  <small className="clamp">{error || summary}</small>
                </>
              ),
            },
            { title: "State", kind: "tight", cell: ({ state }) => <TriggerStatus state={state} /> },
            { title: "Next fire", kind: "number", cell: ({ nextFireTime }) => <Time of={nextFireTime} relative /> },
            coming && {
              title: "Fires",
              kind: "lane",
              head: <LaneScale fromMs={fromMs} windowMs={windowMs} />,
              cell: (trigger) => <Lane trigger={trigger} fromMs={fromMs} windowMs={windowMs} />,
            },
          ]}
        />
      )}
    </Loaded>
  );
}
