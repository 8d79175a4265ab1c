import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { SegmentedControl } from "@mantine/core";
import { TriggerState } from "../../../gen/detent/v1/job_pb.ts";
import type { GetStatsResponse_Coming as Bucket } from "../../../gen/detent/v1/queries_pb.ts";
import { Chart } from "../components/chart.tsx";
import { ScopeFilters, ScopeNote, ScopeSuggestions } from "../components/filter.tsx";
import { Page, Panel } from "../components/frames.tsx";
import { Lane, LaneScale } from "../components/lane.tsx";
import { JobLink } from "../components/link.tsx";
import { PagedList } from "../components/list.tsx";
import { PauseAlert } from "../components/pauses.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { TriggerStatus } from "../components/status.tsx";
import { TenantBar } from "../components/tenant.tsx";
import { Time } from "../components/time.tsx";
import { rpc } from "../lib/api.ts";
import { usePlace } from "../lib/place.ts";
import { minuteMs, msOf, useNow } from "../lib/time.ts";
import { useHandlers, usePausedGroups, usePausedTenants } from "../lib/use-health.ts";
import { useScope } from "../lib/use-scope.ts";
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
  const { group, handler } = useScope();
  const { windowMs, stats, control } = useWindow({ comingGroup: group, comingHandler: handler });
  const selection = selections.find(({ value }) => value === param("show")) ?? selections[0];
  const options = selections.map(({ value, label }) => ({ value, label }));
  return (
    <Page
      title="Timeline"
      about="What fires next, soonest first."
      tools={
        <>
          <ScopeFilters />
          {control}
        </>
      }
    >
      <ScopeNote />
      <TenantBar />
      <Pauses />
      <Loaded query={stats}>{({ coming }) => <Load coming={coming} />}</Loaded>
      <Panel
        title="Triggers"
        tools={
          <SegmentedControl
            aria-label="Show"
            size="xs"
            data={options}
            value={selection.value}
            onChange={(show) => set({ show })}
          />
        }
      >
        <Triggers key={selection.value} selection={selection} windowMs={windowMs} />
      </Panel>
    </Page>
  );
}

const shownPauses = 5;

/** A paused handler's triggers are not themselves in the state PAUSED, so no list below would show the pause. */
function Pauses() {
  const scope = useScope();
  const pausedTenants = usePausedTenants().data?.tenants ?? [];
  // `TenantBar` shows the pause of the tenant that is filtered by.
  const tenants = scope.tenant ? [] : pausedTenants;
  const pauses = [
    ...(useHandlers().data?.rows ?? []).map(({ name, paused }) => ({ kind: "handler" as const, name, paused })),
    ...(usePausedGroups().data?.groups ?? []).map(({ name, paused }) => ({ kind: "group" as const, name, paused })),
    ...tenants.map(({ name, paused }) => ({ kind: "tenant" as const, name, paused })),
  ].filter(({ kind, name, paused }) => paused && (scope[kind] || name) === name);
  return (
    <>
      {pauses
        .slice(0, shownPauses)
        .map(
          ({ kind, name, paused }) =>
            paused && <PauseAlert key={`${kind} ${name}`} target={{ case: kind, value: name }} by={paused} />,
        )}
      {pauses.length > shownPauses && (
        <p className="dimmed">{pauses.length - shownPauses} more are paused. Filter by one to see it.</p>
      )}
    </>
  );
}

function Load({ coming }: { coming: Bucket[] }) {
  // The server does not count by tenant.
  const whose = useScope().tenant ? " of all tenants" : "";
  const values = coming.map(({ triggers }) => Number(triggers));
  const total = formatCount(values.reduce((sum, value) => sum + value, 0));
  return (
    <Chart
      title="Coming load"
      figure={coming.some(({ capped }) => capped) ? `${total}+` : total}
      note={`triggers${whose}, each counted at its next fire`}
      bars
      timesMs={coming.map(({ startTime }) => msOf(startTime))}
      format={formatCount}
      series={[{ label: "Triggers", tone: "busy", values }]}
    />
  );
}

function Triggers({ selection, windowMs }: { selection: (typeof selections)[number]; windowMs: number }) {
  const state = "state" in selection ? selection.state : undefined;
  const fromMs = useNow(minuteMs);
  const overdueMs = useNow(5000) - 5000;
  const coming = selection.value === "coming";
  const ranges = {
    coming: { nextFireAfter: timestampFromMs(fromMs), nextFireBefore: timestampFromMs(fromMs + windowMs) },
    overdue: { nextFireBefore: timestampFromMs(overdueMs) },
  };
  return (
    <PagedList
      method={rpc.listTriggers}
      filter={{ ...useScope(), state, includeHolds: true }}
      moving={coming || selection.value === "overdue" ? ranges[selection.value] : {}}
      variant={String(windowMs)}
      rowsOf={({ triggers }) => triggers}
      pageSize={20}
      keyOf={({ key }) => JSON.stringify(key)}
      empty={
        <Empty title={selection.empty}>
          {coming && "Choose a longer window to look further ahead."}
          <ScopeSuggestions />
        </Empty>
      }
      columns={[
        {
          title: "Job",
          kind: "text",
          cell: ({ jobKey, summary, error }) => (
            <>
              <JobLink jobKey={jobKey} />
              <small className="clamp">{error || summary}</small>
            </>
          ),
        },
        { title: "State", kind: "tight", cell: ({ state, holds }) => <TriggerStatus state={state} holds={holds} /> },
        { title: "Next fire", kind: "number", cell: ({ nextFireTime }) => <Time of={nextFireTime} relative /> },
        coming && {
          title: "Fires",
          kind: "lane",
          head: <LaneScale fromMs={fromMs} windowMs={windowMs} />,
          cell: (trigger) => <Lane trigger={trigger} fromMs={fromMs} windowMs={windowMs} />,
        },
      ]}
    />
  );
}
