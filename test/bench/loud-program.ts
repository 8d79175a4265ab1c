// `node test/bench/loud-program.ts [BYTES]`: what a program that prints a great deal costs `detent work` and the node.

import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { Detent } from "../../sdk/index.ts";
import { startDetent, startNode } from "../support/node.ts";
import { waitUntilUp } from "../support/process.ts";

/** The most memory that a process has held so far, in MB. NaN anywhere but on Linux. */
async function peakMb({ pid }: { pid: number }): Promise<number> {
  const status = await readFile(`/proc/${pid}/status`, "utf8").catch(() => "");
  return Math.round(Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) / 1024);
}

/** `log` is how the worker's own standard output is read: at once, with a stall of a second, or not at all. */
export async function measureLoudProgram(bytes: number, log: "fast" | "slow" | "closed") {
  await using cleanups = new AsyncDisposableStack();
  const node = cleanups.adopt(await startNode({ database: "sqlite::memory:" }), (node) => node.kill());
  const script = `echo first line; yes filler of some length | head -c ${bytes}; printf '\\nlast line\\n'`;
  const worker = startDetent(["work", "loud", "--", "sh", "-c", script], { env: { DETENT_SERVER: node.address } });
  cleanups.defer(async () => void (await worker.stop()));
  const detent = cleanups.adopt(new Detent({ servers: node.address }), (client) => client.close());
  await waitUntilUp(worker, () => worker.stderr());
  const stdout = worker.process.stdout.removeAllListeners("data");
  if (log === "closed") stdout.destroy();
  if (log === "slow") void sleep(1000, stdout.pause()).then(() => stdout.resume());

  const before = { worker: await peakMb(worker), node: await peakMb(node) };
  await detent.scheduleJob({ job: { key: "loud", handler: "loud" }, triggers: [{ once: { at: new Date() } }] });
  const ended = () => Array.fromAsync(detent.listRuns({ states: ["succeeded"] }));
  const { runId } = await waitUntilUp(worker, async () => (await sleep(200).then(ended))[0]);
  const [{ output, outputSize, duration }] = (await detent.getRun({ runId })).run.attempts;
  return { output, outputSize, duration, before, after: { worker: await peakMb(worker), node: await peakMb(node) } };
}

if (import.meta.main) {
  for (const log of ["fast", "slow"] as const) {
    const { output, outputSize, duration, before, after } = await measureLoudProgram(
      Number(process.argv[2] ?? 1e9),
      log,
    );
    const lines = output.trimEnd().split("\n");
    console.log(
      `${log} log: ${outputSize} bytes in ${duration} ms; kept ${Buffer.byteLength(output)}, from "${lines[0]}" to "${lines.at(-1)}"; ` +
        `peak MB of the worker ${before.worker} → ${after.worker}, of the node ${before.node} → ${after.node}`,
    );
  }
}
