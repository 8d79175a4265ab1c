// Requests that are inside every limit, and expand as far as they can. Each flood says how many of its calls ended in
// each way. `scale` is 1 at full size.

import http2 from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { create, toBinary } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { SchedulerService } from "../../../gen/detent/v1/scheduler_pb.ts";
import { LIMITS } from "../../../server/limits.ts";

export type Outcomes = Record<string, number>;
type MethodName = keyof typeof SchedulerService.method;
type Flood = (sender: Sender, scale: number) => Promise<string[]>;

/** What a node may say to a call that is inside the limits. */
export const ACCEPTABLE = ["served", "overloaded", "unread"];

const RESOURCE_EXHAUSTED = "8";
const HOLD_MS = 3000;
const YEARLY = { schedule: { case: "cron" as const, value: { expression: "0 0 0 1 1 ?" } } };

const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: Math.ceil(count) }, (_, index) => make(index));
const each = (count: number, call: (index: number) => Promise<string>) => Promise.all(times(count, call));

/** Makes calls on plain HTTP/2, without decoding their answers. */
class Sender {
  readonly #url: string;
  readonly #sessions: http2.ClientHttp2Session[] = [];
  readonly #first: http2.ClientHttp2Session;

  constructor(url: string) {
    this.#url = url;
    this.#first = this.connect();
  }

  connect(): http2.ClientHttp2Session {
    const session = http2.connect(this.#url, { maxSessionMemory: 2000 }).on("error", () => {});
    this.#sessions.push(session);
    return session;
  }

  open(name: MethodName, headers = {}, session = this.#first): http2.ClientHttp2Stream {
    const path = `/${SchedulerService.typeName}/${SchedulerService.method[name].name}`;
    const stream = session.request({
      ":method": "POST",
      ":path": path,
      "content-type": "application/grpc",
      ...headers,
    });
    return stream.on("error", () => {});
  }

  call(name: MethodName, request: object | Buffer): Promise<string> {
    return outcomeOf(this.open(name).end(Buffer.isBuffer(request) ? request : framed(name, request)));
  }

  callInJson(name: MethodName, body: string): Promise<string> {
    return outcomeOf(this.open(name, { "content-type": "application/json" }).end(body));
  }

  /** For what a flood needs stored first. It tries again while the node is overloaded. */
  async prepare(name: MethodName, request: object): Promise<string> {
    for (const body = framed(name, request); ; await sleep(200)) {
      const outcome = await this.call(name, body);
      if (outcome !== "overloaded") return outcome;
    }
  }

  [Symbol.dispose](): void {
    for (const session of this.#sessions) session.destroy();
  }
}

function framed(name: MethodName, request: object): Buffer {
  const { input } = SchedulerService.method[name];
  const message = toBinary(input, create(input, request));
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

function outcomeOf(stream: http2.ClientHttp2Stream): Promise<string> {
  const seen: http2.IncomingHttpHeaders = {};
  const note = (headers: object) => Object.assign(seen, headers);
  stream.on("response", note).on("trailers", note).resume();
  return new Promise((resolve) =>
    stream.on("close", () => {
      const [status, http, message] = [
        seen["grpc-status"],
        Number(seen[":status"]),
        decodeURI(String(seen["grpc-message"])),
      ];
      if (status === "0" || (status === undefined && seen["content-type"] === "application/json" && http === 200))
        resolve("served");
      else if (http === 429 || (status === RESOURCE_EXHAUSTED && message.endsWith("try again later")))
        resolve("overloaded");
      else resolve(status ? message.slice(0, 80) : http ? `HTTP ${http}` : "cut off");
    }),
  );
}

/** Keeps calls open for a while, and reads nothing. */
async function hold(streams: http2.ClientHttp2Stream[]): Promise<string[]> {
  await sleep(HOLD_MS);
  for (const stream of streams) stream.close(http2.constants.NGHTTP2_CANCEL);
  return streams.map(() => "unread");
}

const jobs = (group: string, count: number, triggers: number, job = {}) =>
  times(count, (i) => ({
    job: { key: { group, name: `job-${i}` }, handler: "flood", durable: true, ...job },
    triggers: times(triggers, () => YEARLY),
  }));

export const FLOODS = {
  /** Twelve calls at once, each of 500 jobs with 100 triggers. */
  triggers: (sender, scale) =>
    each(12, (i) => sender.call("scheduleJobs", { requests: jobs(`triggers-${i}`, 500 * scale, 100) })),

  /** The most parts that one request may have, with an answer to be remembered. */
  async largest(sender, scale) {
    const request = { requests: jobs("largest", 1000 * scale, 98), requestId: "largest" };
    return [await sender.prepare("scheduleJobs", request), await sender.prepare("scheduleJobs", request)];
  },

  /** Each trigger takes its job's key, which is as long as can be. A small heap refuses the larger of these. */
  async longKeys(sender, scale) {
    const withLongKeys = (count: number) =>
      jobs("글".repeat(LIMITS.key_length), count * scale, 98).map(({ job, triggers }) => ({
        job: { ...job, key: { ...job.key, name: job.key.name.padEnd(LIMITS.key_length - 3, "글") } },
        triggers,
      }));
    const tooMany = await sender.prepare("scheduleJobs", { requests: withLongKeys(1000), validateOnly: true });
    const most = await sender.prepare("scheduleJobs", { requests: withLongKeys(280), validateOnly: true });
    return [tooMany.includes("triggers' keys") ? "overloaded" : tooMany, most];
  },

  /** Short requests that name jobs with very many triggers. */
  async stored(sender, scale) {
    const stored = jobs("stored", 200 * scale, LIMITS.triggers_per_job);
    const outcomes = [];
    for (let first = 0; first < stored.length; first += 50)
      outcomes.push(await sender.prepare("scheduleJobs", { requests: stored.slice(first, first + 50) }));
    const calls = [
      each(8, () => sender.call("listJobs", { group: "stored", pageSize: 1000, includeData: true })),
      each(stored.length, (i) => sender.call("runJob", { key: stored[i].job.key })),
      each(1, () => sender.call("pause", { target: { target: { case: "group", value: "stored" } } })),
    ];
    outcomes.push(...(await Promise.all(calls)).flat());
    return [
      ...outcomes,
      await sender.prepare("replaceGroup", { group: "stored", jobs: jobs("stored", 100 * scale, 1) }),
    ];
  },

  /** JSON counts no part for the entries of a map. */
  tinyFields(sender, scale) {
    const data = Object.fromEntries(times(55_000, (i) => [`_${i.toString(36)}`, ""]));
    const requests = times(7, (i) => ({ job: { key: { name: `tiny-${i}` }, handler: "flood", durable: true, data } }));
    const body = JSON.stringify({ requests, validateOnly: true });
    return each(12 * scale, () => sender.callInJson("scheduleJobs", body));
  },

  results(sender, scale) {
    const setData = Object.fromEntries(times(190, (i) => [`key-${i}`, "value"]));
    const results = times(LIMITS.batch_size, () => ({
      token: "t",
      outcome: { case: "succeeded", value: {} },
      setData,
    }));
    const body = framed("completeRuns", { results });
    return each(12 * scale, () => sender.call("completeRuns", body));
  },

  /** Compression is refused, so a gigabyte of zeros is never unpacked. */
  async gzip(sender) {
    const body = Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(1e6))));
    const headers = { "content-type": "application/json", "content-encoding": "gzip" };
    const outcome = await outcomeOf(sender.open("scheduleJobs", headers).end(body));
    return [outcome === "HTTP 501" ? "unread" : outcome];
  },

  async calendars(sender, scale) {
    const dates = times(LIMITS.calendar_dates, (day) => new Date(day * 86_400_000).toISOString().slice(0, 10));
    const put = (i: number) => ({ calendar: { name: `c${i}`, exclusion: { case: "holiday", value: { dates } } } });
    const outcomes = await each(100 * scale, (i) =>
      sender.prepare("putCalendar", { namespace: "calendars", ...put(i) }),
    );
    const preview = { namespace: "calendars", trigger: { ...YEARLY, calendar: "c0" }, count: LIMITS.preview_count };
    const reads = [
      each(100 * scale, () => sender.call("previewSchedule", preview)),
      each(20 * scale, () => sender.call("listCalendars", { namespace: "calendars", pageSize: 1000 })),
    ];
    return [...outcomes, ...(await Promise.all(reads)).flat()];
  },

  async backfills(sender, scale) {
    const everyMinute = { schedule: { case: "cron", value: { expression: "0 * * * * ?" } } };
    const requests = jobs("backfills", 50 * scale, 0).map(({ job }) => ({ job, triggers: [everyMinute] }));
    const start = Date.UTC(2020, 0, 1);
    const range = {
      startTime: timestampFromMs(start),
      endTime: timestampFromMs(start + 999 * 60_000),
      runForgotten: true,
    };
    return [
      await sender.prepare("scheduleJobs", { requests }),
      ...(await each(requests.length, (i) =>
        sender.call("backfillTrigger", { triggerKey: requests[i].job.key, ...range }),
      )),
      await sender.prepare("deleteGroup", { group: "backfills" }),
    ];
  },

  /** Full pages of jobs with their data, on several connections. */
  async unreadAnswers(sender, scale) {
    const requests = jobs("pages", 15, 0, { data: { text: "x".repeat(250_000) } });
    const sessions = times(40 * scale, () => sender.connect());
    const stored = await sender.prepare("scheduleJobs", { requests });
    const body = framed("listJobs", { group: "pages", includeData: true });
    return [
      stored,
      ...(await hold(sessions.flatMap((on) => times(10, () => sender.open("listJobs", {}, on).end(body))))),
    ];
  },

  unfinishedCalls: (sender, scale) => hold(times(30_000 * scale, () => sender.open("getJob"))),

  longHeaders: (sender, scale) =>
    hold(times(4000 * scale, () => sender.open("getJob", { padding: "x".repeat(60_000) }))),

  streams(sender, scale) {
    const handlers = times(LIMITS.handlers_per_watcher, (i) => String(i).padEnd(LIMITS.handler_length, "h"));
    const body = framed("watchTriggers", { namespace: "streams", handlers, capacity: 1 });
    return hold(times(300 * scale, () => sender.open("watchTriggers").end(body)));
  },

  async connections(sender, scale) {
    const sessions = [];
    for (let left = 9000 * scale; left > 0; left -= 100) {
      const wave = times(Math.min(left, 100), () => sender.connect());
      await Promise.all(
        wave.map((session) => new Promise((done) => session.on("remoteSettings", done).on("close", done))),
      );
      sessions.push(...wave);
    }
    const { open = [], refused = [] } = Object.groupBy(sessions, (session) => (session.destroyed ? "refused" : "open"));
    return [...refused.map(() => "overloaded"), ...(await hold(open.map((on) => sender.open("getJob", {}, on))))];
  },
} satisfies Record<string, Flood>;

export type FloodName = keyof typeof FLOODS;

/** Runs these floods at once. Their connections stay open until all have ended. */
export async function flood(url: string, names: FloodName[], scale: number): Promise<Outcomes> {
  using cleanups = new DisposableStack();
  const ended = await Promise.all(names.map((name) => FLOODS[name](cleanups.use(new Sender(url)), scale)));
  const outcomes: Outcomes = {};
  for (const [index, name] of names.entries()) {
    for (const outcome of ended[index]) {
      const key = ACCEPTABLE.includes(outcome) ? outcome : `${name}: ${outcome}`;
      outcomes[key] = (outcomes[key] ?? 0) + 1;
    }
  }
  return outcomes;
}
