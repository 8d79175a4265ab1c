// The system under test: engines on one database, with a clock that is moved by hand.

import { sql } from "kysely";
import { pino } from "pino";
import type { Command, Outcome, TriggerDefinition } from "../../server/domain/commands.ts";
import { DEFAULT_POLICY } from "../../server/domain/job.ts";
import { parseRunId } from "../../server/domain/run.ts";
import { Engine, type Watcher } from "../../server/engine/engine.ts";
import { Refusal } from "../../server/errors.ts";
import { checkTiming, DEFAULT_MISFIRE, type Timing } from "../../server/schedule/index.ts";
import { type Database, rows } from "../../server/store/database.ts";
import { decodeDetail } from "../../server/store/runs.ts";
import { type Report, SNOOZE_MS } from "./attempts.ts";
import { MISFIRE_MS, type Sight, type StoredRun } from "./audit.ts";
import type { Call } from "./calls.ts";
import { BACKOFF_MS, groupOf, type Schedule, TIMEOUT_MS } from "./state.ts";

const OUTCOMES: Record<Report, Outcome> = {
  succeeded: { kind: "succeeded" },
  failed: { kind: "failed", message: "no", permanent: false },
  failedForGood: { kind: "failed", message: "never", permanent: true },
  snoozed: { kind: "snoozed", delayMs: SNOOZE_MS },
  released: { kind: "released" },
};

export class Cluster {
  readonly nodes: Engine[] = [];
  readonly watchers = new Map<number, { watcher: Watcher; node: number }>();
  /** What the nodes logged as their own faults. */
  readonly errors: string[] = [];
  readonly #db: Database;
  readonly #namespace: string;
  #commits = 0;

  constructor(db: Database, namespace: string) {
    this.#db = db;
    this.#namespace = namespace;
  }

  async start(node: number): Promise<void> {
    const logger = pino({ level: "error" }, { write: (line) => this.errors.push(line) });
    this.nodes[node] = await Engine.start({ db: this.#db, logger, version: "test", decodeInbox: undefined });
    this.nodes[node].events.on("committed", ({ changes, ended }) => {
      if (changes.length + ended.length > 0) this.#commits++;
    });
    // That repair is for changes made in SQL, and would hide a queued run that the engine had forgotten.
    this.nodes[node].events.on(
      "recovered",
      (kind) => kind === "tenant queue" && this.errors.push("a tenant's queue was lost"),
    );
  }

  async stop(node: number, cleanly: boolean): Promise<void> {
    if (cleanly) await this.nodes[node].drain();
    await this.nodes[node].stop();
  }

  async call(node: number, call: Call): Promise<{ outcome: string; begun: string[]; runId?: string }> {
    try {
      const edit = { namespace: this.#namespace, actor: "test", command: commandOf(call) };
      const { outcome, begun = [], runs } = await this.nodes[node].edit(edit);
      return { outcome, begun, runId: runs?.[0]?.id };
    } catch (error) {
      if (error instanceof Refusal) return { outcome: error.kind, begun: [] };
      throw error;
    }
  }

  async report(node: number, reports: [token: string, Report][]): Promise<boolean[]> {
    const results = reports.map(([token, report]) => ({ token, outcome: OUTCOMES[report] }));
    return (await this.nodes[node].complete(this.#namespace, results)).map(({ accepted }) => accepted);
  }

  async heartbeat(node: number, token: string): Promise<boolean> {
    return (await this.nodes[node].heartbeat(this.#namespace, [{ token, progress: "" }])).length > 0;
  }

  async watch(node: number, handlers: string[], capacity: number, heldTokens: string[], previous?: number) {
    const resumeToken = this.watchers.get(previous)?.watcher.resumeToken;
    const request = { namespace: this.#namespace, handlers, capacity, worker: "test", heldTokens, resumeToken };
    const watcher = await this.nodes[node].watch(request);
    this.watchers.set(watcher.id, { watcher, node });
    return watcher.id;
  }

  /** Lets every node do all that it can, and returns what the open streams and the tables then show. */
  async look(streams: number[]): Promise<Sight> {
    for (let quiet = 0, turn = 0; quiet < this.nodes.length; turn++) {
      const before = this.#commits;
      await this.nodes[turn % this.nodes.length].settle();
      quiet = this.#commits === before ? quiet + 1 : 0;
    }
    const sight: Sight = {
      deliveries: [],
      cancelledTokens: [],
      runs: await this.#runs(),
      triggers: await this.#triggers(),
    };
    const read = async (stream: number) => {
      const message = await this.watchers.get(stream).watcher.take(0);
      if (!message) throw new Error(`stream ${stream} was ended for no reason`);
      for (const each of message.deliveries) sight.deliveries.push({ ...each, stream, data: each.data.text });
      for (const { token } of message.cancellations) sight.cancelledTokens.push(token);
    };
    await Promise.all(streams.map(read));
    return sight;
  }

  async #runs(): Promise<StoredRun[]> {
    const columns = sql`JOB_ID, TRIGGER_ID, SCHED_TIME, STATE, ATTEMPT, DETAIL`;
    const query = sql`
      SELECT ${columns}, 1 AS LIVE, NULL AS REASON FROM DETENT_RUNS WHERE SCHED_NAME = ${this.#namespace} UNION ALL
      SELECT ${columns}, 0, REASON FROM DETENT_HISTORY WHERE SCHED_NAME = ${this.#namespace}`;
    return (await rows(this.#db, query)).map((row) => {
      const { triggerKey, attempts = [], skipped, stop } = decodeDetail(row.DETAIL);
      return {
        id: `${row.JOB_ID}-${row.TRIGGER_ID}-${row.SCHED_TIME}`,
        goesOn: row.LIVE === 1 && !stop?.abort,
        state: row.STATE,
        time: row.SCHED_TIME,
        attempt: row.ATTEMPT,
        reason: row.REASON,
        trigger: triggerKey?.name,
        attempts,
        skipped,
      };
    });
  }

  #triggers(): Promise<Sight["triggers"]> {
    const query = sql`
      SELECT TRIGGER_NAME AS name, TRIGGER_STATE AS state, NEXT_FIRE_TIME AS next
      FROM QRTZ_TRIGGERS WHERE SCHED_NAME = ${this.#namespace}`;
    return rows(this.#db, query);
  }
}

const keyOf = (name: string) => ({ group: groupOf(name), name });

function triggerOf({ name, slots, misfire }: Schedule): TriggerDefinition {
  const [first, second] = slots;
  const timing: Timing =
    second === undefined
      ? { schedule: { kind: "once", at: first } }
      : { schedule: { kind: "interval", everyMs: second - first, repeatCount: slots.length - 1 }, startTime: first };
  return {
    spec: {
      key: keyOf(name),
      timing: checkTiming(timing),
      misfire: { ...DEFAULT_MISFIRE, policy: misfire, thresholdMs: MISFIRE_MS * 2 },
      priority: 5,
      data: {},
      description: "",
    },
  };
}

function commandOf(call: Call): Command {
  const { kind, name } = call;
  const key = keyOf(name);
  switch (kind) {
    case "schedule": {
      const { handler, tenant, durable, data, ...own } = call.definition;
      const policy = { ...DEFAULT_POLICY, ...own, timeoutMs: TIMEOUT_MS, initialBackoffMs: BACKOFF_MS, multiplier: 1 };
      const content = { data: { text: data }, payload: new Uint8Array() };
      const job = { key, handler, tenant, durable, description: "", managedBy: "", policy, content };
      const { replace, version } = call;
      return { kind, job, triggers: call.schedules.map(triggerOf), replace, version, skipPast: false };
    }
    case "reschedule":
      return { kind, triggerKey: key, trigger: triggerOf(call.schedule), version: call.version };
    case "unschedule":
      return { kind, triggerKey: key, version: call.version };
    case "delete":
      return { kind, jobKey: key, version: call.version };
    case "deleteGroup":
      return { kind, group: name };
    case "deleteTenant":
      return { kind, tenant: name };
    case "pause":
    case "resume": {
      const { scope } = call;
      if (scope === "trigger" || scope === "job") return { kind, target: { scope, key } };
      return { kind: `${kind}Wide`, target: { scope, name } };
    }
    case "runNow":
      return { kind, jobKey: key, data: {} };
    case "cancelRun":
    case "retryRun":
      return { kind, run: parseRunId(name) };
    case "limit":
      return {
        kind: "setLimits",
        handler: name,
        limits: {
          maxConcurrency: call.limits.concurrency,
          rate: 0,
          ratePeriodMs: call.limits.tenantGapMs || 1000,
          maxConcurrencyPerTenant: call.limits.tenantConcurrency || undefined,
          ratePerTenant: call.limits.tenantGapMs ? 1 : undefined,
        },
      };
  }
}
