import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Detent, type JobInput } from "../../sdk/index.ts";
import { MAX_OUTPUT_BYTES } from "../../sdk/kept-output.ts";
import { ended, runsOf, until } from "../sdk/support.ts";
import { type DetentNode, startNode } from "../support/node.ts";
import { type Child, freePort } from "../support/process.ts";
import { createDatabase, type Database } from "../support/stores.ts";
import { languages, START_MS, startDriver } from "./languages.ts";

const printedLines = (count: number, say = "") =>
  Array.from({ length: count }, (_, index) => `line ${index} ${say}\n`).join("");

// Languages run side by side, each with its own nodes. The tests of one language share its worker, in order.
describe.concurrent.for(languages)("$name", (language) => {
  const { name, cleanExit } = language;
  describe("worker", { concurrent: false }, () => {
    const gates = mkdtempSync(join(tmpdir(), "detent-gates-"));
    const open = (gate: string) => writeFileSync(join(gates, gate), "");
    let database: Database;
    let node: DetentNode;
    /** The worker's other address, where nothing listens until the test of failover. */
    let sparePort: number;
    let detent: Detent;
    let worker: Child;

    const lines = (start: string) =>
      worker
        .stdout()
        .split("\n")
        .filter((line) => line.startsWith(start));
    const printed = (start: string, count = 1) =>
      until(() => expect(lines(start), worker.output().slice(-2000)).toHaveLength(count));
    const watchers = () => Array.fromAsync(detent.listWatchers());
    const outcomes = async (key: string) => (await ended(detent, key)).attempts.map(({ outcome }) => outcome);

    function schedule(key: string, data: Record<string, string>, job: JobInput = {}) {
      return detent.scheduleJob({
        job: { key, handler: "act", data, retry: { initialBackoff: 10 }, ...job },
        triggers: [{ once: { at: new Date() } }],
      });
    }
    const waitAt = (gate: string, mode = "wait") => ({ do: mode, gate: join(gates, gate) });

    beforeAll(async () => {
      database = await createDatabase("mysql");
      node = await startNode({ database });
      sparePort = await freePort();
      const servers = `127.0.0.1:${sparePort},${node.address}`;
      detent = new Detent({ servers, namespace: name, onError() {} });
      worker = startDriver(language, ["work", "act"], { DETENT_SERVER: servers, DETENT_NAMESPACE: name });
      await until(async () => expect(await watchers(), worker.output()).toMatchObject([{ capacity: 4 }]), START_MS);
    });

    afterAll(async () => {
      await worker?.kill();
      await detent?.close();
      await node?.kill();
      await database?.drop();
      rmSync(gates, { recursive: true });
    });

    test("delivers data and reports success", async () => {
      await schedule("plain", { say: "안녕 🌍" });
      expect(await outcomes("plain")).toEqual(["succeeded"]);
      await printed("started plain 1 안녕 🌍");
    });

    test("reports a failure with its message, and takes the retry", async () => {
      await schedule("flaky", { do: "fail" });
      expect((await ended(detent, "flaky")).attempts).toMatchObject([
        { outcome: "failed", error: expect.stringContaining("boom") },
        { outcome: "succeeded" },
      ]);
    });

    test("cuts an error that is larger than a message", async () => {
      await schedule("verbose", { do: "fail", times: "1100000" });
      expect((await ended(detent, "verbose")).attempts[0].error).toContain("boomboom");
    });

    test("fails permanently", async () => {
      await schedule("hopeless", { do: "give-up" });
      expect(await outcomes("hopeless")).toEqual(["failed"]);
    });

    test("snoozes and sets data", async () => {
      await schedule("sleepy", { do: "snooze" }, { retry: { maxAttempts: 1 } });
      expect(await outcomes("sleepy")).toEqual(["snoozed", "succeeded"]);
    });

    test("ends its job's triggers", async () => {
      const job = { key: "last", handler: "act", data: { do: "end" } };
      await detent.scheduleJob({ job, triggers: [{ interval: { every: "1h" } }] });
      await ended(detent, "last");
      await expect(detent.getJob({ key: "last" })).rejects.toThrow("[not_found]");
    });

    test("a result that the server cannot take holds up no other", async () => {
      await Promise.all([
        schedule("oversize", { do: "oversize" }, { retry: { maxAttempts: 1 } }),
        schedule("next", {}),
      ]);
      expect(await outcomes("next")).toEqual(["succeeded"]);
      expect(await outcomes("oversize")).toHaveLength(1);
    });

    test.for(["return", "throw"])("keeps the output of a handler that ends with a %s", async (ending) => {
      await schedule(`brief-${ending}`, { do: "print", times: "3", ending }, { retry: { maxAttempts: 1 } });
      expect((await ended(detent, `brief-${ending}`)).attempts).toMatchObject([
        { outcome: ending === "return" ? "succeeded" : "failed", output: printedLines(3) },
      ]);
    });

    test("keeps both ends of output that is larger than a message, and counts all of it", async () => {
      await schedule("loud", { do: "print", times: "4200", say: "가".repeat(340) });
      const [{ outcome, output, outputSize }] = (await ended(detent, "loud")).attempts;
      const written = printedLines(4200, "가".repeat(340));
      expect({ outcome, outputSize }).toEqual({ outcome: "succeeded", outputSize: Buffer.byteLength(written) });
      expect(output.slice(0, 10_000)).toBe(written.slice(0, 10_000));
      expect(output.slice(-10_000)).toBe(written.slice(-10_000));
      expect(Buffer.byteLength(output)).toBeLessThanOrEqual(MAX_OUTPUT_BYTES);
    });

    test("sends output while the handler runs, and each part once", async () => {
      await schedule("live", waitAt("live"));
      await printed("started live");
      const [{ runId }] = await runsOf(detent, "live");
      await until(async () => expect((await detent.getRun({ runId })).run.attempts[0].output).toContain("waiting 1\n"));
      open("live");
      const lines = (await ended(detent, "live")).attempts[0].output.split("\n").slice(0, -1);
      expect(lines).toEqual(lines.map((_, index) => `waiting ${index}`));
    });

    test("runs handlers concurrently, up to its capacity", async () => {
      const keys = Array.from({ length: 6 }, (_, index) => `crowd-${index}`);
      await Promise.all(keys.map((key) => schedule(key, waitAt("crowd"))));
      await printed("started crowd", 4);
      await sleep(300);
      expect(lines("started crowd")).toHaveLength(4);
      open("crowd");
      for (const key of keys) expect(await outcomes(key)).toEqual(["succeeded"]);
    });

    test("obeys a cancellation", async () => {
      await schedule("unwanted", waitAt("never"));
      await printed("started unwanted");
      const [{ runId }] = await runsOf(detent, "unwanted");
      await detent.cancelRun({ runId });
      await printed("cancelled unwanted");
      expect((await ended(detent, "unwanted")).state).toBe("cancelled");
      expect(await outcomes("unwanted")).toEqual(["interrupted"]);
    });

    test("stops a handler at its timeout, whatever it prints, unless it sends heartbeats", async () => {
      await schedule("beating", waitAt("beating", "beat"), { timeout: "3s" });
      await printed("started beating");
      await schedule("hung", waitAt("never"), { timeout: "4s", retry: { maxAttempts: 1 } });
      await printed("cancelled hung");
      expect(await outcomes("hung")).toEqual(["timed_out"]);
      expect(await runsOf(detent, "beating")).toMatchObject([{ state: "executing", progress: "halfway" }]);
      open("beating");
      expect(await outcomes("beating")).toEqual(["succeeded"]);
    });

    test("keeps its results and its running attempts across a kill -9 of the server", async () => {
      await Promise.all([schedule("outage-done", waitAt("down")), schedule("outage-long", waitAt("later"))]);
      await printed("started outage", 2);
      await node.kill();
      open("down");
      await printed("finished outage-done");
      node = await startNode({ database, port: node.port });
      expect(await outcomes("outage-done")).toEqual(["succeeded"]);
      // Longer than an attempt outlives its stream, if the new stream does not name it.
      await sleep(13_000);
      open("later");
      expect(await outcomes("outage-long")).toEqual(["succeeded"]);
      expect(lines("started outage")).toHaveLength(2);
    });

    test("moves to another node, with its running attempt, when its own is killed", async () => {
      await schedule("moving", waitAt("moved"));
      await printed("started moving");
      const spare = await startNode({ database, port: sparePort });
      await node.kill();
      node = spare;
      await schedule("after-move", {});
      expect(await outcomes("after-move")).toEqual(["succeeded"]);
      open("moved");
      expect(await outcomes("moving")).toEqual(["succeeded"]);
      expect(lines("started moving")).toHaveLength(1);
    });

    test("drains on SIGTERM: finishes what it has, and takes no more", async () => {
      await schedule("begun", waitAt("begun"));
      await printed("started begun");
      worker.process.kill("SIGTERM");
      await until(async () =>
        expect(await watchers()).toContainEqual(expect.objectContaining({ capacity: 0, executing: 1 })),
      );
      await schedule("too-late", {});
      await until(async () => expect(await runsOf(detent, "too-late")).toHaveLength(1));
      open("begun");
      expect(await worker.exited).toBe(cleanExit);
      expect(await runsOf(detent, "begun")).toMatchObject([{ state: "succeeded" }]);
      expect(await runsOf(detent, "too-late")).toMatchObject([{ state: "queued", attempts: [] }]);
    });
  });
});
