// Every label takes its values from a fixed list, so the number of series is the same for any number of namespaces,
// handlers and jobs. named-metrics.ts has the series that say where the trouble is.

import type { Meter, MeterProvider, ObservableCallback } from "@opentelemetry/api";
import type { IncidentKind } from "../domain/incidents/incident.ts";
import { ENDED_STATES, SKIP_REASONS } from "../domain/run.ts";
import type { Engine } from "../engine/engine.ts";
import type { Activity, RecoveryKind } from "../engine/events.ts";
import { countOpenIncidents } from "../store/incidents/listing.ts";
import type { Backlog } from "../store/stats.ts";
import { cachedReading } from "./cached-reading.ts";

/** What /metrics is served from. */
export interface MetricsPage {
  provider: MeterProvider;
  /** The provider's metrics, in Prometheus's text format. */
  render(): Promise<string>;
}

export const OUTCOMES = ENDED_STATES.filter((state) => state !== "SKIPPED");
const INCIDENT_KINDS: IncidentKind[] = ["FAILED", "WAITING", "SKIPPED", "TRIGGER_ERROR", "REFUSED"];
const RECOVERY_KINDS: RecoveryKind[] = [
  "node",
  "lost attempt",
  "timed-out attempt",
  "acquired trigger",
  "blocked trigger",
  "blocked run",
  "tenant queue",
  "corrupt trigger",
];
const SECONDS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600];

/** Reports an engine's work to a provider, until the function that it returns is called. */
export function recordMetrics(engine: Engine, provider: MeterProvider): () => Promise<void> {
  const meter = provider.getMeter("detent");
  const removals: (() => void)[] = [];
  const histogram = (name: string, description: string) =>
    meter.createHistogram(name, { description, unit: "s", advice: { explicitBucketBoundaries: SECONDS } });
  const observed = (name: string, description: string, callback: ObservableCallback) => {
    const instrument = meter.createObservableGauge(name, { description });
    instrument.addCallback(callback);
    removals.push(() => instrument.removeCallback(callback));
  };
  const gauge = (name: string, description: string, read: () => number) =>
    observed(name, description, (result) => result.observe(read()));

  const lateness = histogram("detent.lateness.seconds", "From a run's scheduled time to its first attempt");
  const lockWait = histogram("detent.lock_wait.seconds", "From wanting a namespace's trigger lock to having it");
  const fires = meter.createCounter("detent.fires", { description: "Runs created" });
  const attempts = meter.createCounter("detent.attempts", { description: "Attempts begun" });
  const outcomes = labelled(meter, "detent.outcomes", "Runs ended", "outcome", OUTCOMES);
  const skips = labelled(meter, "detent.skips", "Occurrences that did not run", "reason", SKIP_REASONS);
  const recoveries = labelled(meter, "detent.recoveries", "Things found stuck or dead", "kind", RECOVERY_KINDS);
  fires.add(0);
  attempts.add(0);

  let waiting: Backlog[] = [];
  let measuredAt = 0;
  gauge("detent.ready", "1 while this node can fire", () => Number(engine.health().ready));
  gauge("detent.backlog", "Runs ready to start, across the cluster", () =>
    waiting.reduce((sum, { count }) => sum + count, 0),
  );
  gauge("detent.backlog.oldest_age.seconds", "How long the oldest of the backlog has been ready", () =>
    waiting.reduce((age, { oldestReadyTime }) => Math.max(age, (measuredAt - oldestReadyTime) / 1000), 0),
  );

  const readIncidents = cachedReading(engine.db, countOpenIncidents);
  observed("detent.incidents.open", "Open incidents, across the cluster", async (result) => {
    const incidents = await readIncidents();
    if (!incidents) return;
    for (const kind of INCIDENT_KINDS) {
      const open = incidents.reduce((sum, each) => sum + (each.kind === kind ? each.count : 0), 0);
      result.observe(open, { kind: kind.toLowerCase() });
    }
  });

  const onCommitted = ({ time, fired, started, ended }: Activity) => {
    if (fired.length > 0) fires.add(fired.length);
    if (started.length > 0) attempts.add(started.length);
    for (const run of started) {
      if (run.attempt === 1 && !run.detail.manual) lateness.record(Math.max(0, time - run.scheduledTime) / 1000);
    }
    let succeeded = 0;
    for (const { state, reason, detail } of ended) {
      if (state === "SUCCEEDED") succeeded++;
      else if (state === "SKIPPED") skips(reason, detail.skipped?.count ?? 0);
      else outcomes(state, 1);
    }
    if (succeeded > 0) outcomes("SUCCEEDED", succeeded);
  };
  const onLockWait = (ms: number) => lockWait.record(Math.max(0, ms) / 1000);
  const onBacklog = (backlog: Backlog[]) => {
    waiting = backlog;
    measuredAt = engine.now();
  };

  const { events } = engine;
  events.on("committed", onCommitted).on("lockWait", onLockWait).on("recovered", recoveries).on("backlog", onBacklog);
  return async () => {
    events
      .off("committed", onCommitted)
      .off("lockWait", onLockWait)
      .off("recovered", recoveries)
      .off("backlog", onBacklog);
    for (const remove of removals) remove();
  };
}

/** A counter with one label. Each series starts at 0, or Prometheus would miss its first increase. */
function labelled(meter: Meter, name: string, description: string, label: string, values: readonly string[]) {
  const counter = meter.createCounter(name, { description });
  const series = new Map(values.map((value) => [value, { [label]: value.toLowerCase().replace(/\W/g, "_") }]));
  for (const attributes of series.values()) counter.add(0, attributes);
  return (value: string | undefined, count: number) => counter.add(count, series.get(value ?? ""));
}
