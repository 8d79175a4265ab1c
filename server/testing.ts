// `detent/testing`: the real server, in memory, on a clock that moves only when a test moves it.

import { setTimeout as sleep } from "node:timers/promises";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import { Detent, type DurationInput, type TimeInput } from "../sdk/index.ts";
import { toMs, toTimestamp } from "../sdk/values.ts";
import { startServer } from "./index.ts";
import { createLogger } from "./logger.ts";
import { findNextDueTime, isResultOwed } from "./store/next-due-time.ts";

export { runHandler, type TestResult, type TestRun } from "../sdk/testing.ts";

export interface TestServerOptions {
  /** Where the clock starts. Default: the real time. */
  now?: TimeInput | undefined;
}

export interface AdvanceOptions {
  /** Set it to false to move on while handlers still run, as a test of a timeout or an overlap must. Default: true. */
  waitForResults?: boolean | undefined;
}

export interface TestServer extends AsyncDisposable {
  /** host:port, for the code under test. */
  readonly address: string;
  readonly url: string;
  /** A client of this server, which `stop` closes. */
  readonly client: Detent;
  now(): Date;
  /** Moves the clock, stopping wherever something comes due, so that nothing misfires. */
  advance(duration: DurationInput, options?: AdvanceOptions): Promise<void>;
  advanceTo(time: TimeInput, options?: AdvanceOptions): Promise<void>;
  /** Runs what is due now, without moving the clock. */
  settle(options?: AdvanceOptions): Promise<void>;
  stop(): Promise<void>;
}

const RESULT_POLL_MS = 1;

const instantOf = (time: TimeInput) => timestampMs(toTimestamp(time));

export async function startTestServer(options: TestServerOptions = {}): Promise<TestServer> {
  let now = instantOf(options.now ?? Date.now());
  const server = await startServer({
    database: "sqlite::memory:",
    port: 0,
    clock: () => now,
    logger: createLogger("error"),
  });
  const { engine } = server;
  const client = new Detent({ servers: server.address });
  let changes = 0;
  engine.events.on("committed", (activity) => {
    changes += activity.changes.length;
  });

  /** Runs what is due, again and again until nothing changes, because a result can free more work. */
  async function settle({ waitForResults = true }: AdvanceOptions = {}): Promise<void> {
    for (let before = -1; before !== changes; ) {
      before = changes;
      await engine.settle();
      while (waitForResults && (await isResultOwed(engine.db))) await sleep(RESULT_POLL_MS);
    }
  }

  async function moveTo(target: number, options?: AdvanceOptions): Promise<void> {
    if (target < now) throw new RangeError(`the clock is at ${new Date(now).toISOString()}, and cannot go back`);
    await settle(options);
    while (now < target) {
      now = Math.min((await findNextDueTime(engine.db, now)) ?? target, target);
      await settle(options);
    }
  }

  async function stop(): Promise<void> {
    await client.close();
    await server.stop();
  }

  return {
    address: server.address,
    url: server.url,
    client,
    now: () => new Date(now),
    advance: async (duration, options) => moveTo(now + Math.round(toMs(duration)), options),
    advanceTo: async (time, options) => moveTo(instantOf(time), options),
    settle,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
