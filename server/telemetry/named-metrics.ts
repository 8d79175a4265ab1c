// The series that name a namespace, a handler or a job. They do not go through OpenTelemetry, for two reasons: each
// reader gets only the namespaces that it may read, and its SDK goes on reporting a series whose subject is gone.

import type { Engine } from "../engine/engine.ts";
import { findLastSuccesses } from "../store/incidents/last-successes.ts";
import { countOpenIncidents } from "../store/incidents/listing.ts";
import type { Backlog } from "../store/stats.ts";
import { cachedReading } from "./cached-reading.ts";
import { HandlerOutcomes } from "./handler-outcomes.ts";
import { OUTCOMES } from "./metrics.ts";

/** The most series that each gauge has on a page. */
const MAX_SERIES = 1000;
/** Each of these has a series for every outcome. */
const MAX_HANDLERS = MAX_SERIES / OUTCOMES.length;

interface Sample {
  /** Prefixed, because Prometheus has its own `job`, and on Kubernetes its own `namespace`. */
  labels: { detent_namespace: string } & Record<string, string>;
  value: number;
}

interface Family {
  name: string;
  help: string;
  /** The most pressing first, since the cap drops the last. */
  samples: Sample[];
}

/** Gives the series of the namespaces that a reader may see, in Prometheus's text format. */
type Render = (mayRead: (namespace: string) => boolean) => Promise<string>;

function sample(of: { namespace: string; handler: string }, value: number, labels?: Record<string, string>): Sample {
  return { labels: { detent_namespace: of.namespace, detent_handler: of.handler, ...labels }, value };
}

export function recordNamedMetrics(engine: Engine): Render {
  const readIncidents = cachedReading(engine.db, countOpenIncidents);
  const readSuccesses = cachedReading(engine.db, (db) => findLastSuccesses(db, MAX_SERIES + 1));
  const outcomes = new HandlerOutcomes(MAX_HANDLERS);
  let backlog: Backlog[] = [];
  let measuredAt = 0;
  const onBacklog = (measured: Backlog[]) => {
    backlog = measured.toSorted((a, b) => a.oldestReadyTime - b.oldestReadyTime);
    measuredAt = engine.now();
  };
  engine.events.on("committed", outcomes.count).on("backlog", onBacklog);

  async function gather(): Promise<Family[]> {
    const [incidents = [], successes = []] = await Promise.all([readIncidents(), readSuccesses()]);
    return [
      {
        name: "detent_handler_incidents_open",
        help: "Open incidents, across the cluster",
        samples: incidents.map((each) => sample(each, each.count, { kind: each.kind.toLowerCase() })),
      },
      {
        name: "detent_handler_backlog",
        help: "Runs ready to start, across the cluster",
        samples: backlog.map((each) => sample(each, each.count)),
      },
      {
        name: "detent_handler_backlog_oldest_age_seconds",
        help: "How long the oldest of a handler's backlog has been ready",
        samples: backlog.map((each) => sample(each, Math.max(0, measuredAt - each.oldestReadyTime) / 1000)),
      },
      {
        name: "detent_handler_outcomes_total",
        help: "Runs that this node ended",
        samples: outcomes
          .all()
          .flatMap((each) =>
            OUTCOMES.map((state) => sample(each, each.counts[state] ?? 0, { outcome: state.toLowerCase() })),
          ),
      },
      {
        name: "detent_job_last_success_timestamp_seconds",
        help: "When a job that opted in last succeeded; 0 if it never has",
        samples: successes.map(({ jobKey, time, ...each }) =>
          sample(each, (time ?? 0) / 1000, { detent_job_group: jobKey.group, detent_job_name: jobKey.name }),
        ),
      },
    ];
  }

  return async (mayRead) => {
    const families = await gather();
    const lines: string[] = [];
    let isCapped = outcomes.uncounted > 0;
    for (const { name, help, samples } of families) {
      const readable = samples.filter(({ labels }) => mayRead(labels.detent_namespace));
      isCapped ||= samples.length > MAX_SERIES;
      lines.push(...heading(name, help), ...readable.slice(0, MAX_SERIES).map((each) => line(name, each)));
    }
    lines.push(...heading("detent_series_capped", "1 if a cap has left out series that name a handler or a job"));
    return [...lines, `detent_series_capped ${Number(isCapped)}`].join("\n");
  };
}

function heading(name: string, help: string): string[] {
  return [`# HELP ${name} ${help}`, `# TYPE ${name} ${name.endsWith("_total") ? "counter" : "gauge"}`];
}

function line(name: string, { labels, value }: Sample): string {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return `${name}{${Object.entries(labels).map(([label, text]) => `${label}=${quoted(text)}`)}} ${value}`;
}
