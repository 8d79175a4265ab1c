import { useQuery } from "@connectrpc/connect-query";
import { Alert } from "@mantine/core";
import { AlertIcon } from "@primer/octicons-react";
import type { GetStatsResponse_Past as Bucket } from "../../../gen/detent/v1/queries_pb.ts";
import { failedStates } from "../components/actions.tsx";
import { Chart } from "../components/chart.tsx";
import { Page, Panel } from "../components/frames.tsx";
import { HandlersPanel } from "../components/handlers-panel.tsx";
import { Link } from "../components/link.tsx";
import { RunsList } from "../components/runs-list.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Status } from "../components/status.tsx";
import { rpc } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { formatLength, lengthMs, msOf } from "../lib/time.ts";
import { useWindow } from "../lib/use-window.tsx";
import { formatCount } from "../lib/words.ts";

export function Overview() {
  const { to } = usePlace();
  const { stats, control } = useWindow();
  const diagnosis = useQuery(rpc.diagnose, { namespace: useNamespace() }, { refetchInterval: 30_000 });
  const problems = diagnosis.data?.checks.filter(({ healthy }) => !healthy) ?? [];
  const healthy = diagnosis.isSuccess && problems.length === 0;
  return (
    <Page
      title="Overview"
      tools={
        <>
          {healthy && <Status tone="good">All checks pass</Status>}
          {control}
        </>
      }
    >
      {problems.length > 0 && (
        <Alert color="orange" icon={<AlertIcon />}>
          {problems.map(({ name, finding }) => (
            <div key={name} className="clamp">
              <b>{name}:</b> {finding}
            </div>
          ))}
          <Link href={to("cluster")}>See what to do</Link>
        </Alert>
      )}
      <Loaded query={stats}>{({ past }) => <Plots past={past} />}</Loaded>
      <HandlersPanel />
      <Panel title="Latest failures" tools={<Link href={to("runs")}>All failed runs</Link>}>
        <RunsList filter={{ states: failedStates }} pageSize={5} empty={<Empty title="No failed runs" />} />
      </Panel>
    </Page>
  );
}

function Plots({ past }: { past: Bucket[] }) {
  const timesMs = past.map(({ startTime }) => msOf(startTime));
  const counts = (field: "fired" | "failed" | "skipped" | "backlog") => past.map((bucket) => Number(bucket[field]));
  // A bucket in which nothing started has no lateness, which is not the same as none.
  const lateness = (field: "meanLateness" | "maxLateness") =>
    past.map((bucket) => (bucket.fired > 0 || lengthMs(bucket[field]) > 0 ? lengthMs(bucket[field]) : null));
  const anyStarted = lateness("maxLateness").some((ms) => ms !== null);
  const total = (values: number[]) => formatCount(values.reduce((sum, value) => sum + value, 0));
  const peak = (values: (number | null)[]) => Math.max(0, ...values.map(Number));
  return (
    <div className="halves">
      <Chart
        title="Fires"
        figure={total(counts("fired"))}
        note={`fired, ${total(counts("skipped"))} skipped`}
        bars
        timesMs={timesMs}
        format={formatCount}
        series={[{ label: "Fired", tone: "busy", values: counts("fired") }]}
      />
      <Chart
        title="Lateness"
        figure={anyStarted ? formatLength(peak(lateness("maxLateness"))) : "–"}
        note={anyStarted ? "at worst" : "nothing has started"}
        timesMs={timesMs}
        format={formatLength}
        series={[
          { label: "Worst", tone: "plain", values: lateness("maxLateness") },
          { label: "Mean", tone: "good", values: lateness("meanLateness") },
        ]}
      />
      <Chart
        title="Failures"
        figure={total(counts("failed"))}
        note="failed, expired or lost"
        bars
        timesMs={timesMs}
        format={formatCount}
        series={[{ label: "Failed", tone: "bad", values: counts("failed") }]}
      />
      <Chart
        title="Backlog"
        figure={formatCount(peak(counts("backlog")))}
        note="waiting at the peak"
        timesMs={timesMs}
        format={formatCount}
        series={[{ label: "Ready to start", tone: "held", values: counts("backlog") }]}
      />
    </div>
  );
}
