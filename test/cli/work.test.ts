import { describe } from "vitest";
import { runDetent, startDetent } from "../support/node.ts";
import { job, succeeded, test, until } from "../support/rig.ts";

/** A node, and `detent work` running a script. */
async function setUp(rig, script, { options = [], args = [] } = {}) {
  const database = await rig.database("sqlite");
  const node = await rig.node(database);
  const env = { DETENT_SERVER: node.address };
  const worker = startDetent(["work", "work", ...options, "--", "sh", "-c", script, "sh", ...args], { env });
  rig.defer(() => worker.stop());
  const client = rig.client(node);
  const ended = (state) =>
    until(async () => (await client.listRuns({ states: [state] }).next()).value, `a run is ${state}`);
  return { database, node, env, worker, client, ended };
}

function alive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

describe.concurrent("detent work", () => {
  test("hands over the run, and no shell reads its text", async ({ rig, expect }) => {
    const script = 'printf "%s\\n" "$@" "$DETENT_JOB_NAME" "$DETENT_RUN_ID" "$DETENT_DATA_TASK_ID" "$DETENT_DATA"; cat';
    const { worker, client } = await setUp(rig, script, { args: ["--json", "$HOME; *"] });
    const data = { "task-id": "$(exit 1) `x`" };
    await client.scheduleJob(job("a b", undefined, { data, payload: Buffer.from("payload") }));
    const [{ runId }] = await succeeded(client, 1);
    expect(await worker.stop()).toBe(0);
    const lines = ["--json", "$HOME; *", "a b", runId, data["task-id"], JSON.stringify(data), "payload"];
    expect(worker.stdout()).toBe(lines.join("\n"));
  });

  test("lets a program open its streams by name, with no other program on PATH", async ({ rig, expect }) => {
    const node = await rig.node("sqlite::memory:");
    const script = "echo out > /dev/stdout && echo err > /dev/stderr";
    const env = { DETENT_SERVER: node.address, PATH: "/dev/null/none", TMPDIR: "/dev/null/none" };
    const worker = startDetent(["work", "work", "--", "/bin/sh", "-c", script], { env });
    rig.defer(() => worker.stop());
    const client = rig.client(node);
    await client.scheduleJob(job("a"));
    const [{ runId }] = await succeeded(client, 1);
    const [{ output }] = (await client.getRun({ runId })).run.attempts;
    expect(output.trim().split("\n").sort()).toEqual(["err", "out"]);
  });

  test("retries a failure, and stops at a permanent exit code", async ({ rig, expect }) => {
    const script = 'echo "disk full" >&2; exit $DETENT_ATTEMPT';
    const { client, ended } = await setUp(rig, script, { options: ["--permanent-exit", "2"] });
    await client.scheduleJob(job("a", undefined, { retry: { initialBackoff: 10 } }));
    const { attempts } = await ended("failed");
    expect(attempts.map(({ error }) => error)).toEqual(["sh exited with 1: disk full", "sh exited with 2: disk full"]);
  });

  test("says when data cannot fit in the environment", async ({ rig, expect }) => {
    const { client, ended } = await setUp(rig, "true");
    await client.scheduleJob(job("a", undefined, { data: { text: "x".repeat(200_000) } }));
    expect((await ended("failed")).attempts).toMatchObject([{ error: expect.stringContaining("too large") }]);
  });

  test("kills a cancelled program that ignores SIGTERM", async ({ rig, expect }) => {
    const { worker, client, ended } = await setUp(rig, 'trap "" TERM; echo $$; sleep 50; echo survived');
    await client.scheduleJob(job("a"));
    const pid = Number(await until(() => worker.stdout(), "the program has started"));
    await client.cancelRun({ runId: (await ended("executing")).runId });
    await ended("cancelled");
    expect([alive(pid), worker.stdout()]).toEqual([false, `${pid}\n`]);
  });

  test("lets a program finish after SIGTERM, past its timeout if it has heartbeats", async ({ rig, expect }) => {
    const { worker, client } = await setUp(rig, "echo started; sleep 4", { options: ["--heartbeat", "200ms"] });
    await client.scheduleJob(job("a", undefined, { timeout: "3s" }));
    await until(() => worker.stdout(), "the program has started");
    expect(await worker.stop()).toBe(0);
    expect((await succeeded(client, 1))[0].attempts).toHaveLength(1);
  });

  test("works on, and `tail` misses nothing, across a restart of the server", async ({ rig, expect }) => {
    const { database, node, env, client } = await setUp(rig, "true");
    const tail = startDetent(["tail", "--json", "--count", "2"], { env });
    await until(() => tail.stderr(), "tail is following");
    await tail.kill("SIGSTOP");
    await node.kill();
    await rig.node(database, { port: node.port });
    await client.scheduleJob(job("a"));
    await succeeded(client, 1);
    await tail.kill("SIGCONT");
    expect(await tail.exited).toBe(0);
    const events = tail
      .stdout()
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(events).toMatchObject([{ kind: "EVENT_KIND_FIRED" }, { state: "RUN_STATE_SUCCEEDED" }]);
  });
});

test.concurrent("doctor exits with 1 when a trigger is in error, and `triggers reset` mends it", async ({
  rig,
  expect,
}) => {
  const database = await rig.database("sqlite");
  const node = await rig.node(database);
  const detent = (...args) => runDetent([...args, "--server", node.url]);
  await rig.client(node).scheduleJob(job("a", { cron: { expression: "0 0 9 1 1 ? 2099" } }));
  await database.query("UPDATE QRTZ_TRIGGERS SET TRIGGER_STATE = 'ERROR'");
  expect(await detent("doctor")).toMatchObject({ code: 1, stdout: expect.stringMatching(/^PROBLEM /m) });
  expect((await detent("triggers", "reset", "a")).stdout).toContain("fires at 2099-01-01 09:00:00 UTC");
  expect(await detent("doctor")).toMatchObject({ code: 0, stdout: expect.stringContaining("No problem") });
});
