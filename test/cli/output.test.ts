import { writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe } from "vitest";
import { measureLoudProgram } from "../bench/loud-program.ts";
import { runDetent, startDetent } from "../support/node.ts";
import { job, succeeded, test, until } from "../support/rig.ts";

async function setUp(rig, script: string, options: string[] = [], workerEnv = {}) {
  const node = await rig.node("sqlite::memory:");
  const env = { DETENT_SERVER: node.address };
  const worker = startDetent(["work", "work", ...options, "--", "sh", "-c", script], { env: { ...env, ...workerEnv } });
  rig.defer(() => worker.stop());
  return { env, worker, client: rig.client(node) };
}

describe.concurrent("detent runs output", () => {
  test("follows both streams through a retry, as text", async ({ rig, expect }) => {
    const directory = await mkdtemp(join(tmpdir(), "detent-test-"));
    rig.defer(() => rm(directory, { recursive: true }));
    const script = `
      if [ $DETENT_ATTEMPT = 2 ]; then printf 'again\\r\\n'; exit; fi
      printf 'a\\tb \\033[2J \\0 \\377\\n' > /dev/stdout
      until [ -e "$DETENT_DATA_GATE" ]; do kill -0 $PPID || exit; sleep 0.1; done
      printf 'disk full' > /dev/stderr; exit 1`;
    const { env, client } = await setUp(rig, script);
    const gate = join(directory, "gate");
    await client.scheduleJob(job("a", undefined, { data: { gate }, retry: { initialBackoff: 10 } }));
    const { runId } = await until(
      async () => (await client.listRuns({ states: ["executing"] }).next()).value,
      "it runs",
    );
    const follower = startDetent(["runs", "output", runId, "--follow"], { env });
    rig.defer(() => follower.kill());
    await until(() => follower.stdout(), "the first line is printed");
    writeFileSync(gate, "");
    expect(await follower.exited).toBe(0);
    expect(follower.stdout()).toBe("a\tb \\u001b[2J \\u0000 \ufffd\ndisk full\nagain\n");
    expect(follower.stderr()).toMatch(/Attempt 2, on .*\n.* has ended: succeeded/);

    const { stdout } = await runDetent(["runs", "output", "--job", "a", "--attempt", "2", "--json"], { env });
    expect(JSON.parse(stdout)).toEqual({ runId, attempt: 2, output: "again\r\n" });
  });

  test("has nothing from a worker with --no-output", async ({ rig, expect }) => {
    const { env, worker, client } = await setUp(rig, "echo secret; echo secret >&2", ["--no-output"]);
    await client.scheduleJob(job("a"));
    const [{ runId }] = await succeeded(client, 1);
    expect(await runDetent(["runs", "output", runId], { env })).toMatchObject({ stdout: "", stderr: "No output.\n" });
    expect(worker.stdout()).toBe("secret\n");
  });

  test("has the output of a worker that has no temporary directory", async ({ rig, expect }) => {
    const { client } = await setUp(rig, "echo hello", [], { TMPDIR: "/dev/null/none" });
    await client.scheduleJob(job("a"));
    const [{ runId }] = await succeeded(client, 1);
    expect((await client.getRun({ runId })).run.attempts).toMatchObject([{ output: "hello\n" }]);
  });

  test("stops while a program's background child holds its streams", async ({ rig, expect }) => {
    const { worker, client } = await setUp(rig, "sleep 100 & echo $!");
    await client.scheduleJob(job("a"));
    await succeeded(client, 1);
    const pid = Number(await until(() => worker.stdout(), "the program has printed"));
    rig.defer(() => process.kill(pid));
    expect(await worker.stop()).toBe(0);
  });

  test.for(["slow", "closed"] as const)(
    "has both ends of a loud program whose worker's log is %s",
    async (log, { expect }) => {
      const { output, outputSize } = await measureLoudProgram(20e6, log);
      expect(outputSize).toBe(20e6 + 22);
      expect(output).toMatch(/^first line\nfiller[^[]+\[… \d+ bytes left out …\][^[]+\nlast line\n$/);
    },
  );
});
