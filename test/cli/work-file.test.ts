import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe } from "vitest";
import { Detent } from "../../sdk/index.ts";
import { certificateMaker, pem } from "../api/certificates.ts";
import { jsonOf, startEndpoint } from "../support/endpoint.ts";
import { logOf, runDetent, startDetent } from "../support/node.ts";
import { hasPrograms } from "../support/process.ts";
import { job, type Rig, succeeded, test, until } from "../support/rig.ts";
import { stores } from "../support/stores.ts";

const page = readFileSync(new URL("../../docs/workers.md", import.meta.url), "utf8");
const [CRONTAB_RECIPE, CHAT_RECIPE] = Array.from(page.matchAll(/^```yaml\n(.*?)^```/gms), ([, text]) => text);
const store = stores.includes("mysql") ? "mysql" : "sqlite";
const makeCertificate = certificateMaker();

function makeFolder(rig: Rig, yaml: string) {
  const folder = mkdtempSync(join(tmpdir(), "detent-test-"));
  rig.defer(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "detent.yaml");
  writeFileSync(file, yaml);
  return { folder, file };
}

async function serveFile(rig: Rig, database, args: string[], env = {}) {
  const node = await rig.node(database, { args: ["--file", ...args], env });
  await until(() => node.stdout().includes('"a worker ') || !node.running(), "its workers have started");
  return node;
}

async function outputsOf(client: Detent, count: number) {
  const runs = await Promise.all((await succeeded(client, count)).map(({ runId }) => client.getRun({ runId })));
  return Object.fromEntries(runs.map(({ run }) => [run.jobKey.name, run.attempts.at(-1).output]));
}

describe.concurrent("a file of workers", () => {
  test("replaces a crontab, as the manual shows", async ({ rig, expect }) => {
    const app = await startEndpoint();
    rig.defer(app.stop);
    // The backup's time is moved out of reach, so that it runs only when it is asked to.
    const recipe = CRONTAB_RECIPE.replace("https://app.example.com", app.url).replace("0 3 * * *", "0 0 3 1 1 ? 2099");
    const { folder, file } = makeFolder(rig, recipe);
    mkdirSync(join(folder, "data"));
    writeFileSync(join(folder, "api-key.txt"), "k3y-0f-the-app\n");
    const database = await rig.database(store);
    const node = await serveFile(rig, database, [file, "--prune"]);
    const client = rig.client(node);
    await client.runJob({ key: "backup" });
    expect(await outputsOf(client, 2)).toEqual({ backup: "saved\n", digest: "HTTP 200 OK\nok" });
    expect(existsSync(join(folder, "backup.tar.gz"))).toBe(true);
    expect(app.calls).toMatchObject([{ path: "/hooks/digest", headers: { authorization: "Bearer k3y-0f-the-app" } }]);
    expect(await node.stop()).toBe(0);
    expect(logOf(node)).toHaveLength(node.output().trim().split("\n").length);
    expect(node.output()).not.toMatch(/saved|k3y/);

    writeFileSync(file, recipe.replace(/ {2}- key: { name: backup }.*?(?= {2}- key)/s, ""));
    const again = await serveFile(rig, database, [file, "--prune"]);
    const changes = logOf(again).filter(({ action }) => action);
    expect(changes).toMatchObject([{ action: "delete", subject: expect.stringContaining("backup") }]);
    expect(await Array.fromAsync(rig.client(again).listJobs(), ({ job }) => job.key.name)).toEqual(["digest"]);
  });

  test("sends notices to a chat, as the manual shows", async ({ rig, expect }) => {
    const chat = await startEndpoint();
    rig.defer(chat.stop);
    const failing = '  - handler: work\n    command: test -e mended || { echo "<!channel> R&D" >&2; exit 1; }\n';
    const { folder, file } = makeFolder(rig, CHAT_RECIPE + failing);
    const node = await serveFile(rig, "sqlite::memory:", [file], { CHAT_WEBHOOK_URL: `${chat.url}/services/T0/B0/X` });
    const client = rig.client(node);
    await client.scheduleJob(job("ops", undefined, { durable: true, retry: { maxAttempts: 1 } }));
    await until(() => chat.calls[0], "the chat is told");
    writeFileSync(join(folder, "mended"), "");
    await client.runJob({ key: "ops" });
    await until(() => chat.calls[1], "the chat is told again");
    expect(chat.calls.map(jsonOf)).toEqual([
      { text: "DEFAULT/ops failed: sh exited with 1: &lt;!channel&gt; R&amp;D" },
      { text: "Resolved for DEFAULT/ops: a run succeeded" },
    ]);
    expect(logOf(node)).toContainEqual(expect.objectContaining({ level: "warn", cause: "sh exited with 1" }));
  });

  test.runIf(hasPrograms("openssl"))(
    "drains in a node that asks for tokens and mutual TLS",
    async ({ rig, expect }) => {
      const { folder, file } = makeFolder(
        rig,
        `jobs:
  - { key: { name: quick }, handler: quick, triggers: [{ interval: { every: 1d } }] }
  - { key: { name: slow }, handler: slow, triggers: [{ interval: { every: 1d } }] }
workers:
  - handler: quick
    command: touch quick; until test -e gate; do kill -0 $PPID || exit; sleep 0.1; done; echo "[$DETENT_DATABASE]"
  - { handler: slow, command: touch slow; sleep 60, grace: 0s }`,
      );
      const database = await rig.database(store);
      const env = { DETENT_DATABASE: database.url };
      const token = (await runDetent(["token", "create", "ops", "--role", "read", "--all-namespaces"], { env })).stdout;
      const authority = makeCertificate("authority");
      const own = makeCertificate("node", authority);
      const tls = ["--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca", authority.cert];
      const node = await serveFile(rig, database, [file, ...tls], env);
      const clientOf = (secret?: string) => {
        const client = new Detent({
          servers: node.address,
          token: secret,
          tls: { ca: pem(authority).cert, ...pem(own) },
        });
        rig.defer(() => client.close());
        return client;
      };
      await expect(clientOf().getJob({ key: "quick" })).rejects.toThrow("a token is needed");
      await until(() => ["quick", "slow"].every((name) => existsSync(join(folder, name))), "both have started");

      await node.kill("SIGHUP");
      const reader = clientOf(token);
      const handedBack = await until(
        async () => (await reader.listRuns({ states: ["queued"] }).next()).value,
        "one waits",
      );
      expect(handedBack).toMatchObject({ jobKey: { name: "slow" }, attempts: [{ outcome: "interrupted" }] });
      writeFileSync(join(folder, "gate"), "");
      expect(await node.exited).toBe(0);
      expect(await database.query("SELECT STATE FROM DETENT_HISTORY")).toEqual([{ STATE: "SUCCEEDED" }]);
      const { stdout } = await runDetent(["runs", "output", "--job", "quick", "--token", token], {
        env: { DETENT_SERVER: (await rig.node(database)).address },
      });
      expect(stdout).toBe("[]\n");
    },
  );

  test("runs under `detent work`, in each document's namespace", async ({ rig, expect }) => {
    const [node, app] = await Promise.all([rig.node("sqlite::memory:"), startEndpoint()]);
    rig.defer(app.stop);
    const { file } = makeFolder(
      rig,
      `workers:
  - handler: work
    command: echo "[$APP_KEY] [$DETENT_WEBHOOK_SECRET] $GREETING $DETENT_TENANT"
    env:
      GREETING: hello \${WHO}
---
namespace: other
workers:
  - { handler: work, url: "${app.url}?key=\${APP_KEY}" }`,
    );
    const env = { DETENT_SERVER: node.address, APP_KEY: "k3y", WHO: "world", DETENT_WEBHOOK_SECRET: "whsec_c2VjcmV0" };
    const worker = startDetent(["work", "--file", file], { env });
    rig.defer(() => worker.kill());
    const client = rig.client(node);
    const request = job("a", undefined, { tenant: "acme", retry: { maxAttempts: 1 } });
    for (const namespace of ["default", "other"]) await client.scheduleJob({ ...request, namespace });
    expect(await outputsOf(client, 1)).toEqual({ a: "[] [] hello world acme\n" });
    const call = await until(() => app.calls[0], "the endpoint is called");
    expect(call).toMatchObject({ path: "/?key=k3y", headers: { "webhook-signature": expect.stringMatching(/^v1,/) } });
    expect(jsonOf(call)).toMatchObject({ namespace: "other", tenant: "acme" });

    // A notice has its text at the top even in the default body.
    await client.setNotifications({ namespace: "other", handler: "work" });
    const stuck = job("b", undefined, { handler: "nobody", incidents: { grace: "1s" }, deliverWithin: "1s" });
    await client.scheduleJob({ ...stuck, namespace: "other" });
    expect(jsonOf(await until(() => app.calls[1], "the notice arrives")).text).toMatch(/^DEFAULT\/b /);
    expect(await worker.stop()).toBe(0);
  });

  test("makes a node's span the parent of its call", async ({ rig, expect }) => {
    const [app, collector] = await Promise.all([startEndpoint(), startEndpoint()]);
    for (const server of [app, collector]) rig.defer(server.stop);
    const { file } = makeFolder(rig, `workers: [{ handler: work, url: "${app.url}" }]`);
    const env = { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
    const node = await serveFile(rig, "sqlite::memory:", [file], env);
    await rig.client(node).scheduleJob(job("a"));
    const { headers } = await until(() => app.calls[0], "the endpoint is called");
    await node.stop();
    const [, traceId, spanId] = String(headers.traceparent).split("-");
    const spans = collector.calls
      .flatMap((call) => jsonOf(call).resourceSpans[0].scopeSpans)
      .flatMap(({ spans }) => spans);
    expect(spans).toContainEqual(expect.objectContaining({ name: "handle work", traceId, spanId }));
    expect(spans).toContainEqual(expect.objectContaining({ name: expect.stringContaining("ScheduleJob"), traceId }));
  });

  test("stops a node whose file has a job that cannot be stored", async ({ rig, expect }) => {
    const { file } = makeFolder(rig, CRONTAB_RECIPE.replace("0 3 * * *", "0 33 * * *").replace(/^workers:.*/ms, ""));
    const { code, stderr } = await runDetent(["serve", "--database", "sqlite::memory:", "--port", "0", "-f", file]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`${file}:8: jobs[0].triggers[0].cron.expression`)]);
  });
});
