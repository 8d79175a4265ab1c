// A search through a large table must find every row that it wants, and no other, at a bounded cost for each page.

import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openDatabase } from "../../server/startup/open-database.ts";
import { insertRows } from "../../server/store/bulk.ts";
import { pausedJobs } from "../../server/store/job-searches.ts";
import { findOldHistory, findOldRuns, NAMESPACES_PER_PASS } from "../../server/store/retention/history.ts";
import { jobsThatMayHaveRows } from "../../server/store/retention/job-rows.ts";
import { findJobsToForget, findJobsToStamp, forgetJobs, stampEndedJobs } from "../../server/store/retention/jobs.ts";
import { rowCounter } from "../support/rows-read.ts";
import { createDatabase, stores } from "../support/stores.ts";

const CUTOFF = 100;

/** A job with one trigger or none, and maybe a live run or one in history. Few values, so that keys tie. */
const aJob = fc.record({
  namespace: fc.constantFrom("a", "b"),
  handler: fc.constantFrom("h", "H", "é"),
  editedTime: fc.constantFrom(1, 2, CUTOFF),
  renewedTime: fc.constantFrom(0, 0, CUTOFF),
  state: fc.constantFrom("none", "none", "none", "COMPLETE", "WAITING"),
  durable: fc.constantFrom(0, 0, 0, 1),
  next: fc.constantFrom(null, null, 1, 2),
  priority: fc.constantFrom(1, 5),
  run: fc.constantFrom("none", "none", "live", "ended"),
});

const PLAIN = { namespace: "a", handler: "h", editedTime: 1, renewedTime: 0, next: null, priority: 5, run: "none" };

const isLive = ({ state, run, durable }) => durable === 1 || state === "WAITING" || run === "live";

const SWEEPS = {
  runs: {
    find: (db, page) => findOldRuns(db, "a", "FAILED", CUTOFF, page),
    canGo: (job) => job.namespace === "a" && job.run === "ended" && !isLive(job),
  },
  jobs: {
    find: (db, page) => findJobsToForget(db, CUTOFF, page),
    canGo: (job) => !isLive(job) && job.run === "none" && Math.max(job.editedTime, job.renewedTime) < CUTOFF,
  },
};

async function store(tx, jobs) {
  const rowsOf = (columns) =>
    jobs.flatMap((job, id) => {
      const own = columns(job, id);
      return own ? { SCHED_NAME: job.namespace, JOB_ID: id, ...own } : [];
    });
  const key = (id) => ({ JOB_GROUP: "G", JOB_NAME: `${id}` });
  const occurrence = ({ handler }, id) => ({ TRIGGER_ID: id, SCHED_TIME: 0, HANDLER: handler });
  const tables = {
    DETENT_JOBS: rowsOf(({ handler, editedTime, renewedTime, durable = 0 }, id) => ({
      ...{ ...key(id), HANDLER: handler, EDITED_TIME: editedTime, RENEWED_TIME: renewedTime },
      ...{ DEFINITION_HASH: "", REVISION: 1, EDITED_BY: "", IS_DURABLE: durable },
    })),
    QRTZ_TRIGGERS: rowsOf(
      ({ state, next, priority }, id) =>
        state !== "none" && {
          ...{ ...key(id), TRIGGER_STATE: state, NEXT_FIRE_TIME: next, PRIORITY: priority },
          ...{ TRIGGER_ID: id, TRIGGER_GROUP: "G", TRIGGER_NAME: `${id}`, TRIGGER_TYPE: "SIMPLE", START_TIME: 0 },
        },
    ),
    DETENT_RUNS: rowsOf(
      (job, id) =>
        job.run === "live" && { ...occurrence(job, id), RUN_SEQ: id, PRIORITY: 5, STATE: "QUEUED", DUE_TIME: 0 },
    ),
    DETENT_HISTORY: rowsOf(
      (job, id) => job.run === "ended" && { ...occurrence(job, id), STATE: "FAILED", END_TIME: 1 },
    ),
  };
  for (const [table, rows] of Object.entries(tables)) {
    await tx.q.deleteFrom(table).execute();
    await insertRows(tx, table, rows);
  }
}

async function* pagesOf(db, find, size: number) {
  let after: unknown;
  do {
    const page = await find(db, { after, size });
    after = page.next;
    yield page;
  } while (after);
}

describe.each(stores)("on %s", (name) => {
  async function setUp() {
    const database = await createDatabase(name);
    const db = await openDatabase(database.url);
    onTestFinished(() => db.close().then(database.drop));
    return { database, db };
  }

  test("a round finds what can go, once, and only that is deleted", async () => {
    const { database, db } = await setUp();
    const cases = fc.tuple(fc.array(aJob, { maxLength: 60, size: "max" }), fc.integer({ min: 1, max: 30 }));
    const property = fc.asyncProperty(cases, async ([jobs, size]) => {
      await db.transaction((tx) => store(tx, jobs));
      const idsOf = (chosen) => [...jobs.keys()].filter((id) => chosen(jobs[id]));
      for (const { find, canGo } of Object.values(SWEEPS)) {
        const found = (await Array.fromAsync(pagesOf(db, find, size))).flatMap((page) => page.found);
        const going = found.map(({ jobId }) => jobId);
        expect(going.sort((a, b) => a - b)).toEqual(idsOf(canGo));
      }
      const toStamp = await findJobsToStamp(db, { after: undefined, size: 100 }, 100);
      expect(toStamp.map(({ jobId }) => jobId)).toEqual(idsOf((job) => !isLive(job)));
      await db.transaction((tx) => forgetJobs(tx, [...jobs.keys()], CUTOFF));
      await db.transaction((tx) => stampEndedJobs(tx, [...jobs.keys()]));
      const left = await database.query("SELECT JOB_ID, ENDED_TIME FROM DETENT_JOBS ORDER BY JOB_ID");
      expect(left.map((row) => row.JOB_ID)).toEqual(idsOf((job) => !SWEEPS.jobs.canGo(job)));
      expect(left.filter((row) => row.ENDED_TIME === 0).map((row) => row.JOB_ID)).toEqual(idsOf(isLive));
    });
    await fc.assert(property, { seed: 7, numRuns: 25 });
  });

  test("a look at ranges of ids misses no job with a row, however the ids lie", async () => {
    const { db } = await setUp();
    const hasTrigger = (id: number) => id % 97 === 0;
    const jobs = Array.from({ length: 2000 }, (_, id) => ({ ...PLAIN, state: hasTrigger(id) ? "WAITING" : "none" }));
    await db.transaction((tx) => store(tx, jobs));
    const stretches = (count: number, length: number) =>
      Array.from({ length: count * length }, (_, i) => Math.floor(i / length) * (length + 20) + (i % length));
    for (const ids of [stretches(1, 2000), stretches(2000, 9), stretches(60, 3)]) {
      const found = await jobsThatMayHaveRows(db, ids, ["trigger", "liveRun"]);
      expect(ids.filter((id) => id < jobs.length && hasTrigger(id) && !found.has(id))).toEqual([]);
    }
    expect(await jobsThatMayHaveRows(db, stretches(1, 100), ["trigger"])).toEqual(new Set([0, 97]));
  });

  test("old history is found a page of namespaces at a time, in each of them once", async () => {
    const { db } = await setUp();
    const names = Array.from({ length: 2 * NAMESPACES_PER_PASS + 10 }, (_, index) => `n${index}`);
    await insertRows(
      db,
      "DETENT_NAMESPACES",
      names.map((SCHED_NAME) => ({ SCHED_NAME })),
    );
    await db.transaction((tx) =>
      store(
        tx,
        names.map((namespace) => ({ ...PLAIN, namespace, state: "COMPLETE", run: "ended" })),
      ),
    );
    const find = (_, { after }) => findOldHistory(db, { history: CUTOFF, failures: CUTOFF } as never, after);
    const pages = (await Array.fromAsync(pagesOf(db, find, 0))).map(({ found }) => found.map((old) => old.namespace));
    expect(pages.flat().sort()).toEqual(names.sort());
    expect(Math.max(...pages.map((page) => page.length))).toBe(NAMESPACES_PER_PASS);
  });

  test("pauses are found across the strides of a table, however sparse or dense", async () => {
    const { db } = await setUp();
    const dense = Array.from({ length: 1500 }, (_, index) => 9990 + index);
    const paused = new Set([0, ...dense, 31_999]);
    const jobs = Array.from({ length: 32_000 }, (_, id) => ({
      ...PLAIN,
      state: paused.has(id) ? "PAUSED" : "WAITING",
    }));
    await db.transaction((tx) => store(tx, jobs));
    const [, ofTriggers] = pausedJobs("a");
    const pages = [await ofTriggers(db)];
    while (pages.at(-1).cursor !== undefined) pages.push(await ofTriggers(db, pages.at(-1).cursor));
    expect(pages.flatMap((page) => page.jobs.map((job) => job.jobId))).toEqual([...paused]);
    expect(pages.map((page) => page.jobs.length)).toEqual([12, 1000, 489, 0, 1]);
  });

  test.skipIf(name === "sqlite")("no page reads far past its size, when all must stay", async () => {
    const { database, db } = await setUp();
    const [count, size] = [10_000, 200];
    const held = { ...PLAIN, state: "WAITING", run: "ended" };
    await db.transaction((tx) => store(tx, Array(count).fill(held)));
    const countRowsRead = await rowCounter(database);
    const run = vi.spyOn(db, "run");
    for (const [kind, { find }] of Object.entries(SWEEPS)) {
      for await (const { found } of pagesOf(db, find, size)) {
        expect(found).toEqual([]);
        expect(await countRowsRead(run.mock.calls.flat()), kind).toBeLessThan(15 * size);
        run.mockClear();
      }
    }
  });
});
