// A batch of edits may take the short path for new jobs, the ordinary one, or go in slices. Callers cannot tell which.

import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { EditOutcome } from "../../gen/detent/v1/edits_pb.ts";
import { reasonOf } from "../../sdk/errors.ts";
import { Creator } from "../../server/engine/edits/creator.ts";
import { SLICE_ROWS, Workspace } from "../../server/engine/edits/workspace.ts";
import { jobRequest, LATER, post, serve } from "../api/support.ts";
import { createDatabase, stores } from "../support/stores.ts";

const times = <T>(count: number, make: (index: number) => T) => Array.from({ length: count }, (_, i) => make(i));
const START = Date.UTC(2030, 0, 1);

/** Few names, so that job keys, trigger keys and request ids all collide. */
const aRequest = fc
  .record({
    name: fc.constantFrom("a", "b", "c", "d", "e"),
    triggerName: fc.constantFrom("", "", "a", "t"),
    description: fc.constantFrom("", "changed"),
    at: fc.constantFrom(LATER.once.at, "2020-01-01T00:00:00Z"),
    replace: fc.boolean(),
    requestId: fc.constantFrom("", "", "1", "2"),
  })
  .map(({ name, triggerName, description, at, ...rest }) => ({
    ...jobRequest(name, { description }, { once: { at }, ...(triggerName && { key: { name: triggerName } }) }),
    ...rest,
    skipPast: true,
  }));
const aBatch = fc.record({
  requests: fc.array(aRequest, { minLength: 1, maxLength: 3 }),
  independent: fc.boolean(),
  requestId: fc.constantFrom("", "", "2", "3"),
});

describe.each(stores)("on %s", (store) => {
  async function setUp(nodes = 1) {
    const database = await createDatabase(store);
    onTestFinished(() => database.drop());
    onTestFinished(() => void vi.restoreAllMocks());
    const servers = [];
    while (servers.length < nodes) servers.push(await serve({ database: database.url, clock: () => START }));
    const countOf = async (table: string) => (await database.query(`SELECT COUNT(*) AS N FROM ${table}`))[0].N;
    return { servers, server: servers[0], countOf };
  }

  test("guessing that jobs are new changes no answer", async () => {
    const { server } = await setUp();
    const { tryCreate } = Creator.prototype;
    let guessedRight = 0;
    vi.spyOn(Creator.prototype, "tryCreate").mockImplementation(async (namespace, ...rest) => {
      // A fresh creator has no memory of wrong guesses, so it guesses every time.
      const results = namespace.startsWith("guessing")
        ? await tryCreate.call(new Creator(), namespace, ...rest)
        : undefined;
      if (results) guessedRight++;
      return results;
    });
    let story = 0;
    const tell = async (namespace: string, batches: object[]) => {
      const answers = [];
      for (const batch of batches) answers.push(await post(server, "ScheduleJobs", { ...batch, namespace }));
      answers.push(await post(server, "ListJobs", { namespace }));
      return JSON.stringify(answers).replace(/"etag":"\d+"/g, "");
    };
    const property = fc.asyncProperty(fc.array(aBatch, { minLength: 2, maxLength: 4 }), async (batches) => {
      expect(await tell(`guessing ${++story}`, batches)).toBe(await tell(`looking ${story}`, batches));
    });
    await fc.assert(property, { seed: 15, numRuns: store === "sqlite" ? 40 : 10 });
    expect(guessedRight).toBeGreaterThan(0);
  });

  test.skipIf(store === "sqlite")("nodes that create the same jobs at once create each once", async () => {
    const { servers, countOf } = await setUp(2);
    const requests = times(200, (i) => jobRequest(`${i}`));
    const calls = [requests, requests.toReversed()].flatMap((requests) =>
      servers.map((server) => post(server, "ScheduleJobs", { requests })),
    );
    const outcomes = (await Promise.all(calls)).flatMap(({ results }) => results.map((each) => each.scheduled.outcome));
    expect(outcomes.filter((outcome) => outcome === "EDIT_OUTCOME_CREATED")).toHaveLength(200);
    expect(outcomes.filter((outcome) => outcome === "EDIT_OUTCOME_UNCHANGED")).toHaveLength(600);
    expect(await countOf("QRTZ_TRIGGERS")).toBe(200);
  });

  test("many namespaces share transactions, and each keeps its own answer", async () => {
    const { server, countOf } = await setUp();
    const schedule = (i: number, description = "") =>
      server.client
        .scheduleJob({
          namespace: `${i}`,
          job: { key: { name: "a" }, handler: "h", durable: true, description },
          triggers: times(i === 20 ? 101 : 1, () => ({ schedule: { case: "cron", value: { expression: "@yearly" } } })),
        })
        .then(({ outcome }) => outcome, reasonOf);
    const pause = (i: number) =>
      server.client.pause({ namespace: `${i}`, target: { target: { case: "job", value: { name: "a" } } } });
    expect(await Promise.all(times(40, (i) => schedule(i)))).toEqual(Array(40).fill(EditOutcome.CREATED));

    const transaction = vi.spyOn(server.engine.db, "transaction");
    const answers = await Promise.all(times(20, (i) => schedule(i, i % 2 ? "another" : "")));
    expect(answers).toEqual(times(20, (i) => (i % 2 ? "JOB_EXISTS" : EditOutcome.UNCHANGED)));
    expect(transaction.mock.calls.filter(([, options]) => options?.retries === false).length).toBeGreaterThan(0);

    // One of these is too heavy to share.
    await Promise.all(times(40, pause));
    expect(await countOf("QRTZ_TRIGGERS WHERE TRIGGER_STATE = 'PAUSED'")).toBe(140);
  });

  test("a list of many triggers goes in slices, and is still all or nothing", async () => {
    const { server, countOf } = await setUp();
    const save = vi.spyOn(Workspace.prototype, "save");
    const heavy = times(30, (i) => ({ ...jobRequest(`${i}`), triggers: times(SLICE_ROWS / 25, () => LATER) }));
    const refused = jobRequest("0", { description: "another definition" });
    expect((await post(server, "ScheduleJobs", { requests: [...heavy, refused] })).message).toContain("requests[30]");
    expect((await post(server, "ScheduleJobs", { requests: heavy, validateOnly: true })).results).toHaveLength(30);
    expect(await countOf("DETENT_JOBS")).toBe(0);

    const request = { requests: heavy, requestId: "heavy" };
    const first = await post(server, "ScheduleJobs", request);
    expect(await post(server, "ScheduleJobs", request)).toEqual(first);
    expect(await countOf("QRTZ_TRIGGERS")).toBe(1.2 * SLICE_ROWS);

    save.mockClear();
    await post(server, "ScheduleJobs", { requests: times(30, (i) => ({ ...jobRequest(`${i}`), replace: true })) });
    expect(save.mock.contexts.map((workspace) => workspace.jobs.length).filter(Boolean)).toEqual([15, 15]);
    expect(await countOf("QRTZ_TRIGGERS")).toBe(30);
  });
});
