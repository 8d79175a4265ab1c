import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { Button, Group, SegmentedControl } from "@mantine/core";
import { RunState } from "../../../gen/detent/v1/run_pb.ts";
import { ScopeFilters, ScopeNote, ScopeSuggestions, TimeFilter, useTimeParam } from "../components/filter.tsx";
import { Page, Panel } from "../components/frames.tsx";
import { RetryAll } from "../components/retry-all.tsx";
import { RunsList } from "../components/runs-list.tsx";
import { Empty } from "../components/states.tsx";
import { failedStates, liveStates } from "../components/status.tsx";
import { TenantBar } from "../components/tenant.tsx";
import { usePlace } from "../lib/place.ts";
import { formatTime, fromTimeInput, msOf, serverNow, useZone } from "../lib/time.ts";
import { useScope } from "../lib/use-scope.ts";

const selections = [
  { value: "failed", label: "Failed", states: failedStates, empty: "No failed runs" },
  { value: "live", label: "Live", states: liveStates, empty: "Nothing is waiting or executing" },
  { value: "skipped", label: "Skipped", states: [RunState.SKIPPED], empty: "Nothing was skipped" },
  { value: "all", label: "All", states: [], empty: "No runs on record" },
] as const;

export function Runs() {
  const { param, set } = usePlace();
  const zone = useZone();
  const { value, label, states, empty } = selections.find(({ value }) => value === param("show")) ?? selections[0];
  const hasEnds = value !== "live";
  const [from, before] = [useTimeParam("from"), useTimeParam("before")];
  const filter = { ...useScope(), endedAfter: hasEnds ? from : undefined, endedBefore: hasEnds ? before : undefined };
  const ended = (word: string, time: Timestamp | undefined) =>
    time && ` that ended ${word} ${formatTime(msOf(time), zone)}`;
  const scope = [
    filter.group && ` in group ${filter.group}`,
    filter.tenant && ` for tenant ${filter.tenant}`,
    filter.handler && ` of handler ${filter.handler}`,
    [ended("since", filter.endedAfter), ended("before", filter.endedBefore)].filter(Boolean).join(" and"),
  ].join("");
  const showToday = () => {
    const midnight = fromTimeInput(`${formatTime(serverNow(), zone).slice(0, 10)}T00:00`, zone);
    set({ from: new Date(midnight).toISOString(), before: undefined });
  };
  const options = selections.map(({ value, label }) => ({ value, label }));
  return (
    <Page
      title="Runs"
      tools={
        <SegmentedControl aria-label="Show" size="xs" data={options} value={value} onChange={(show) => set({ show })} />
      }
    >
      <TenantBar />
      <Panel
        title={`${label} runs`}
        tools={
          <>
            <ScopeFilters />
            {value === "failed" && <RetryAll filter={filter} scope={scope} />}
          </>
        }
      >
        {hasEnds && (
          <Group className="toolbar" gap="xs">
            <TimeFilter name="from" label="Ended since" />
            <TimeFilter name="before" label="Ended before" />
            <Button size="xs" variant="default" onClick={showToday}>
              Today
            </Button>
          </Group>
        )}
        <ScopeNote />
        <RunsList
          filter={{ ...filter, states: [...states] }}
          pageSize={50}
          empty={
            <Empty title={empty}>
              {scope && `Only runs${scope} are shown.`}
              <ScopeSuggestions />
            </Empty>
          }
        />
      </Panel>
    </Page>
  );
}
