// Observers share what is read and encoded, and each still gets its own events exactly once.

import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { describe, expect, onTestFinished, test } from "vitest";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { WatchEventsResponseSchema } from "../../gen/detent/v1/work_pb.ts";
import { toBinaryEventsMessage, toJsonEventsMessage } from "../../server/api/event-messages.ts";
import type { StoredEvent } from "../../server/engine/journal.ts";
import { type EventFilter, MESSAGE_BYTES } from "../../server/engine/observe/event-batch.ts";
import type { Observation } from "../../server/engine/observe/observer.ts";
import { Observers } from "../../server/engine/observe/observers.ts";
import { ObserverTurns } from "../../server/engine/observe/turns.ts";
import { insertRows } from "../../server/store/bulk.ts";
import { appendToJournal } from "../../server/store/journal.ts";
import { serve } from "../api/support.ts";
import { Random } from "../chaos/random.ts";
import { connectTo } from "../support/client.ts";
import { type StoreName, stores } from "../support/stores.ts";
import { range, setUpCluster } from "./support.ts";

const EVERYTHING: EventFilter = { group: "", handler: "" };
const eventsOf = ({ batches }: Observation) => batches.flatMap((batch) => batch.events);

/** An event is known by its scheduled time. Its job is in the group "g0" or "g1". */
const event = (time: number, group = 0, handler = "work", reason = ""): StoredEvent => [
  group + 1,
  1,
  time,
  handler,
  null,
  "FAILED",
  reason,
];

async function setUp(store: StoreName) {
  const cluster = await setUpCluster(store);
  const context = await cluster.addNode("one");
  const jobs = range(2).map((group) => ({
    JOB_ID: group + 1,
    SCHED_NAME: "default",
    JOB_GROUP: `g${group}`,
    JOB_NAME: "job",
    HANDLER: "work",
    IS_DURABLE: 1,
    CONTENT_BYTES: 0,
    DEFINITION_HASH: "",
    REVISION: 1,
    EDITED_BY: "test",
    EDITED_TIME: 0,
    ENDED_TIME: 0,
    IS_DELETED: 0,
  }));
  await insertRows(cluster.db, "DETENT_JOBS", jobs as never);
  const observers = new Observers(
    context,
    () => 3_600_000,
    () => false,
  );
  return {
    ...cluster,
    observers,
    async observe({ namespace = "default", filter = EVERYTHING, cursor = undefined as string | undefined } = {}) {
      const stream = observers.observe({ namespace, cursor, filter, weight: 1 }, new AbortController().signal);
      const next = async () => (await stream.next()).value as Observation;
      const close = () => stream.return(undefined);
      onTestFinished(() => void close());
      return { first: await next(), next, close };
    },
    append(entries: StoredEvent[][], namespace = "default") {
      const texts = entries.map((events) => JSON.stringify(events));
      return cluster.db.transaction((tx) => appendToJournal(tx, namespace, texts, context.clock.now()));
    },
  };
}

describe.each(stores)("on %s", (store) => {
  test("a hundred observers share one transaction to open, one reading of the journal, and one encoding", async () => {
    const { observers, observe, append, statementsOf } = await setUp(store);
    let streams: Awaited<ReturnType<typeof observe>>[];
    const opening = await statementsOf(async () => {
      streams = await Promise.all(
        range(100).map((n) => observe({ filter: { group: n % 2 ? "g0" : "", handler: "" } })),
      );
    });
    expect(opening.length).toBeLessThanOrEqual(5);

    await append([range(50).map((time) => event(time))]);
    let messages: Observation[];
    const reading = await statementsOf(async () => {
      await observers.poll();
      messages = await Promise.all(streams.map((stream) => stream.next()));
    });
    expect(reading).toHaveLength(3);
    expect(messages.map((message) => eventsOf(message).length)).toEqual(range(100).map(() => 50));
    expect(new Set(messages.flatMap((message) => toBinaryEventsMessage(message).$unknown)).size).toBe(1);
  });

  test("a cursor whose next entry has been trimmed is refused", async () => {
    const { db, observe, append } = await setUp(store);
    const { first } = await observe();
    await append([[event(1)], [event(2)]]);
    await db.q.deleteFrom("DETENT_JOURNAL").where("ENTRY", "=", 1).execute();
    await expect(observe({ cursor: first.cursor })).rejects.toMatchObject({ reason: "CURSOR_EXPIRED" });
  });
});

test.each(stores.filter((store) => store !== "sqlite"))(
  "on %s, one poll among 200 observed namespaces reads few rows, and finds the one with news",
  async (store) => {
    const { observers, observe, append, rowsReadBy } = await setUp(store);
    const streams = await Promise.all(range(200).map((n) => observe({ namespace: `n${n}` })));
    await append([[event(7)]], "n150");
    expect(await rowsReadBy(() => observers.poll())).toBeLessThan(120);
    expect(eventsOf(await streams[150].next())).toMatchObject([{ scheduledTime: 7 }]);
  },
);

test.for(range(5))("with any filter, and resuming anywhere, no event is missed or repeated (seed %i)", async (seed) => {
  const random = new Random(seed, "events");
  const { observers, observe, append } = await setUp("sqlite");
  const start = (await observe()).first.cursor;
  let time = 0;
  const entries = range(30).map(() =>
    range(random.pick([1, 3, 100, 250])).map(() =>
      event(time++, random.pick([0, 1]), random.pick(["a", "b", "한글"]), "x".repeat(random.pick([0, 200]))),
    ),
  );
  await append(entries);
  await observers.poll();

  const filters = ["", "g0", "g1"].flatMap((group) => ["", "a", "한글"].map((handler) => ({ group, handler })));
  for (const filter of filters) {
    const wanted = entries
      .flat()
      .filter(
        ([jobId, , , handler]) =>
          ["", `g${jobId - 1}`].includes(filter.group) && ["", handler].includes(filter.handler),
      )
      .map(([, , scheduledTime]) => scheduledTime);
    const seen: number[] = [];
    let stream = await observe({ filter, cursor: start });
    for (let message = stream.first; ; ) {
      const decoded = fromBinary(
        WatchEventsResponseSchema,
        toBinary(WatchEventsResponseSchema, toBinaryEventsMessage(message)),
      );
      expect(decoded.events.map(({ runId }) => runId)).toEqual(
        toJsonEventsMessage(message).events.map(({ runId }) => runId),
      );
      expect(message.batches.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(1.1 * MESSAGE_BYTES);
      seen.push(...eventsOf(message).map(({ scheduledTime }) => scheduledTime));
      if (seen.length >= wanted.length) break;
      const resumes = random.pick([true, false]);
      if (resumes) stream = await stream.close().then(() => observe({ filter, cursor: message.cursor }));
      message = resumes ? stream.first : await stream.next();
    }
    expect(seen).toEqual(wanted);
  }
});

test("a namespace with one observer does not wait behind another's hundred", async () => {
  const turns = new ObserverTurns(() => false);
  const served: string[] = [];
  const namespaces = [...range(100).map(() => "crowded"), "quiet"];
  await Promise.all(namespaces.map((each) => turns.take(each, MESSAGE_BYTES).then(() => served.push(each))));
  expect(served.indexOf("quiet")).toBeLessThan(3);
});

test("JSON, gRPC and gRPC-Web streams carry the same events", async () => {
  const server = await serve();
  const closing = new AbortController();
  onTestFinished(() => closing.abort());
  const clients = [connectTo(server.url), connectTo(server.url, { protocol: "grpc-web" }), jsonClient(server.url)];
  const streams = clients.map((client) => client.watchEvents({}, { signal: closing.signal })[Symbol.asyncIterator]());
  await Promise.all(streams.map((stream) => stream.next()));
  await server.client.scheduleJob({ job: { key: { name: "한글" }, handler: "work", durable: true } });
  await server.client.runJob({ key: { name: "한글" } });
  const [binary, ...others] = await Promise.all(streams.map(async (stream) => (await stream.next()).value.events));
  expect(binary).toMatchObject([{ jobKey: { name: "한글" }, handler: "work" }]);
  expect(others).toEqual([binary, binary]);
});

function jsonClient(baseUrl: string) {
  return createClient(
    SchedulerService,
    createConnectTransport({ baseUrl, httpVersion: "1.1", useBinaryFormat: false }),
  );
}
