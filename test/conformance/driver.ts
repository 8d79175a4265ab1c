// The program that the conformance suite and the benchmarks drive, in TypeScript. Every language has one that behaves
// the same, written with its library's public interface. `DETENT_TEST_LANGUAGES=go npm run conformance` tests one.
//
// It reads DETENT_SERVER (addresses, separated by commas), DETENT_NAMESPACE and DETENT_TOKEN; the last two may be unset.
// If the server refuses it, it prints the gRPC code's name and exits with 1. It prints in UTF-8, a whole line at a time,
// unbuffered. SECONDS is a Unix time. Jobs are in the default group.
//
// produce NAME HANDLER SECONDS
//   For each of NAME and NAME-deleted: schedules a one-shot job with the data {"say": "안녕 🌍"} for a day after SECONDS,
//   and reschedules its trigger, which has the job's key, to SECONDS. Then deletes NAME-deleted, and exits.
//
// inbox NAME HANDLER SECONDS
//   Calls no server. On one connection to DETENT_DATABASE (mysql://USER@HOST:PORT/SCHEMA, with no password or TLS):
//   1. Begins a transaction, does what `produce` does for the name NAME-rolled-back through the inbox, and rolls back.
//   2. Begins another. Tries to schedule a job whose handler is "", and then one whose name is "". The library must
//      refuse each, naming the field, and insert nothing. The driver prints "refused MESSAGE" for each.
//   3. In that same transaction, does what `produce` does for NAME through the inbox. Commits, and exits.
//
// work HANDLER [GRACE_MS]
//   Runs a worker with a capacity of 4 and no automatic heartbeats. On SIGTERM it stops the worker, with that grace or
//   the library's own, and then exits even if a handler is still running. The handler is `act`, below. It prints
//   "started JOB_NAME ATTEMPT SAY", and then follows the entries of the run's data:
//     do=fail      on attempt 1, fails with the message "boom", repeated `times` times (default 1)
//     do=give-up   fails permanently
//     do=end       ends its job
//     do=snooze    unless the data has `snoozed`: sets snoozed=yes, and snoozes for 100 ms
//     do=oversize  sets the entry `large` to 5 MiB of "x"
//     do=print     writes "line I SAY\n" to the run's output, for each I from 0 up to but not including `times`
//     do=wait      until the file `gate` exists: writes "waiting I\n" to the output, with I from 0, and waits 100 ms.
//                  Then prints "finished JOB_NAME". If it is told to stop first, in the language's own way, it sets
//                  checkpoint=saved, prints "cancelled JOB_NAME", and carries on as if all were well
//     do=beat      like `wait`, with a heartbeat whose progress is "halfway" after each 100 ms
//     do=hang      never returns, whatever it is told
//   Last, it fails with the message "thrown" if the data has ending=throw, and otherwise returns.
//
// bench-work HANDLER CAPACITY
//   Runs a worker whose handler does nothing, until it is killed.
//
// bench-schedule HANDLER CALLERS COUNT...
//   For each COUNT in turn, on one client: schedules the one-shot jobs job-ROUND-I, with ROUND and I from 0, each with a
//   call of its own, from CALLERS concurrent callers. They are due in a day, and their data is {"payload": 200 × "x"}.
//   After each round it prints "scheduled COUNT MILLISECONDS". Then it exits.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Detent, type Inbox, inbox, PermanentError, type Run } from "../../sdk/index.ts";

const DAY_MS = 86_400_000;

async function act(run: Run) {
  const { do: mode, say = "", times = "1", ending } = run.data;
  console.log("started", run.jobKey.name, String(run.attempt), say);
  if (mode === "fail" && run.attempt === 1) throw new Error("boom".repeat(Number(times)));
  if (mode === "give-up") throw new PermanentError("no use");
  if (mode === "end") run.endJob();
  if (mode === "snooze" && !run.data.snoozed) {
    run.setData({ snoozed: "yes" });
    run.snooze(100);
  }
  if (mode === "oversize") run.setData({ large: "x".repeat(5 << 20) });
  if (mode === "print") for (let i = 0; i < Number(times); i++) run.write(`line ${i} ${say}\n`);
  if (mode === "wait" || mode === "beat") await waitForGate(run, mode === "beat");
  if (mode === "hang") await new Promise(() => {});
  if (ending === "throw") throw new Error("thrown");
}

async function waitForGate(run: Run, beat: boolean) {
  try {
    for (let i = 0; !existsSync(run.data.gate); i++) {
      run.write(`waiting ${i}\n`);
      await sleep(100, undefined, { signal: run.signal });
      if (beat) await run.heartbeat("halfway");
    }
  } catch {
    run.setData({ checkpoint: "saved" });
    return console.log("cancelled", run.jobKey.name);
  }
  console.log("finished", run.jobKey.name);
}

async function produce(editor: Detent | Inbox, name: string, handler: string, seconds: string) {
  const at = Number(seconds) * 1000;
  for (const key of [name, `${name}-deleted`]) {
    const job = { key, handler, data: { say: "안녕 🌍" } };
    await editor.scheduleJob({ job, triggers: [{ once: { at: at + DAY_MS } }] });
    await editor.rescheduleJob({ triggerKey: key, trigger: { once: { at } } });
  }
  await editor.deleteJob({ key: `${name}-deleted` });
}

const { DETENT_SERVER: servers = "", DETENT_NAMESPACE: namespace, DETENT_TOKEN: token } = process.env;
const connect = () => new Detent({ servers, namespace, token });

const commands: Record<string, (...args: string[]) => unknown> = {
  async produce(name, handler, seconds) {
    await using detent = connect();
    await produce(detent, name, handler, seconds);
  },

  async inbox(name, handler, seconds) {
    const { createConnection } = await import("mysql2/promise");
    const connection = await createConnection(process.env.DETENT_DATABASE);
    const editor = inbox(connection, { namespace });
    await connection.beginTransaction();
    await produce(editor, `${name}-rolled-back`, handler, seconds);
    await connection.rollback();

    await connection.beginTransaction();
    for (const job of [
      { key: name, handler: "" },
      { key: "", handler },
    ]) {
      const triggers = [{ once: { at: Number(seconds) * 1000 } }];
      await editor.scheduleJob({ job, triggers }).catch((error) => console.log("refused", error.message));
    }
    await produce(editor, name, handler, seconds);
    await connection.commit();
    await connection.end();
  },

  work(handler, graceMs) {
    const detent = connect();
    detent.work({ [handler]: act }, { capacity: 4, grace: graceMs === undefined ? undefined : Number(graceMs) });
    process.once("SIGTERM", () => detent.close());
  },

  "bench-work": (handler, capacity) => connect().work({ [handler]() {} }, { capacity: Number(capacity) }),

  async "bench-schedule"(handler, callers, ...counts) {
    await using detent = connect();
    const data = { payload: "x".repeat(200) };
    for (const [round, count] of counts.map(Number).entries()) {
      const [startedAt, at] = [performance.now(), new Date(Date.now() + DAY_MS)];
      let next = 0;
      const call = async () => {
        while (next < count) {
          const job = { key: `job-${round}-${next++}`, handler, data };
          await detent.scheduleJob({ job, triggers: [{ once: { at } }] });
        }
      };
      await Promise.all(Array.from({ length: Number(callers) }, call));
      console.log(`scheduled ${count} ${Math.round(performance.now() - startedAt)}`);
    }
  },
};

const [command, ...args] = process.argv.slice(2);
await commands[command](...args);
