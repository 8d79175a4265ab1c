import type { GetStatsResponse_Past as Bucket } from "../../../gen/detent/v1/queries_pb.ts";
import { Attention } from "../components/attention.tsx";
import { Chart } from "../components/chart.tsx";
import { Page, Panel } from "../components/frames.tsx";
import { HandlersPanel } from "../components/handlers-panel.tsx";
import { Link } from "../components/link.tsx";
import { RunsList } from "../components/runs-list.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { failedStates } from "../components/status.tsx";
import { usePlace } from "../lib/place.ts";
import { formatLength, lengthMs, msOf } from "../lib/time.ts";
import { useHandlers } from "../lib/use-health.ts";
import { useWindow } from "../lib/use-window.tsx";
import { formatCount } from "../lib/words.ts";

/** The server stops counting a handler's backlog here. */
const backlogCap = 10_000;

export function Overview() {
  const { to } = usePlace();
  const { stats, control } = useWindow();
  return (
    <Page title="Overview" tools={control}>
      <Attention />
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
  // The backlog is recorded every ten seconds, so the newest bucket may not have it yet.
  const waiting = useHandlers().data?.rows.reduce((sum, { backlog }) => sum + Number(backlog), 0) ?? 0;
  const backlog = counts("backlog").map((count, index) =>
    index === past.length - 1 ? Math.max(count, waiting) : count,
  );
  // A bucket in which nothing started has no lateness, which is not the same as none.
  const lateness = (field: "meanLateness" | "maxLateness") =>
    past.map((bucket) => (bucket[field] ? lengthMs(bucket[field]) : null));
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
        note={anyStarted ? "at worst" : "no start on record"}
        timesMs={timesMs}
        format={formatLength}
        series={[
          { label: "Worst", tone: "plain", values: lateness("maxLateness") },
          { label: "Mean", tone: "busy", values: lateness("meanLateness") },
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
        figure={formatCount(peak(backlog))}
        note={peak(backlog) < backlogCap ? "waiting at the peak" : "or more waiting at the peak"}
        timesMs={timesMs}
        format={formatCount}
        series={[{ label: "Ready to start", tone: "held", values: backlog }]}
      />
    </div>
  );
}
