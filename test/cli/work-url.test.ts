import { readdirSync, readFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, describe } from "vitest";
import type { Detent, JobInput } from "../../sdk/index.ts";
import { certificateMaker, pem } from "../api/certificates.ts";
import { type Answerer, type Call, jsonOf, startEndpoint } from "../support/endpoint.ts";
import { type DetentNode, runDetent, startDetent } from "../support/node.ts";
import { hasPrograms, waitUntilUp } from "../support/process.ts";
import { job, Rig, test, until } from "../support/rig.ts";
import { type Database, stores } from "../support/stores.ts";

const [NEW_SECRET, OLD_SECRET, OTHER_SECRET] = ["new", "old", "odd"].map(
  (word) => `whsec_${Buffer.from(word.repeat(8)).toString("base64")}`,
);
const SECRETS = {
  user: "user-7f3a",
  password: "p@ss/w0rd&+1",
  path: "T0ken1nThePath",
  query: "qu3ry/s3cret=&",
  header: "sk_live_4eC39Hq",
  signing: NEW_SECRET.slice("whsec_".length),
};
const TWICE: JobInput = { retry: { maxAttempts: 2, initialBackoff: 10, maxBackoff: 10 } };

/** Says back all that it was sent, as it is and as servers escape it. */
function echo({ path, headers }: Call): string {
  const credentials = Buffer.from(headers.authorization.split(" ")[1], "base64").toString();
  const told = JSON.stringify({ path, credentials, key: new URL(path, "http://x").searchParams.get("key"), headers });
  const escaped = [told.replaceAll("/", "\\/").replaceAll("&", "\\u0026"), told.replaceAll("&", "&amp;")];
  return [told, ...escaped, encodeURIComponent(told), NEW_SECRET].join("\n");
}

function* forever(text: string) {
  for (;;) yield text;
}

function drip(response: ServerResponse) {
  const timer = setInterval(() => response.write("more "), 50);
  response.once("close", () => clearInterval(timer));
}

/** Each job says in its data how it is to be answered. */
const ANSWERS: Record<string, Answerer> = {
  plain: (_, response) => response.end("done"),
  hang: () => {},
  reset: (_, response) => response.socket.resetAndDestroy(),
  nonsense: ({ path }, response) => response.socket.end(`${path} is not HTTP\r\n\r\n`),
  upgrade: (_, response) => response.socket.write("HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n"),
  endless: (_, response) => Readable.from(forever("filler ".repeat(1000))).pipe(response),
  drip: (_, response) => drip(response),
  broken: (_, response) => response.write(`it begins ${SECRETS.header.slice(0, -1)}`, () => response.socket.end()),
  echo: (call, response) => response.writeHead(response.statusCode, SECRETS.path).end(echo(call)),
};

function answerAsAsked(call: Call, response: ServerResponse) {
  const { answer = "plain", status = 200, headers = "{}" } = jsonOf(call).data;
  response.statusCode = Number(status);
  response.setHeaders(new Headers(JSON.parse(headers)));
  ANSWERS[answer](call, response);
}

const shared = new Rig();
const makeCertificate = certificateMaker();
let node: DetentNode;
let client: Detent;
let endpoint: Awaited<ReturnType<typeof startEndpoint>>;
let worker: Awaited<ReturnType<typeof startWorker>>;

async function startWorker(rig: Rig, args: string[], env = {}, server = node) {
  const child = startDetent(["work", ...args], { env: { DETENT_SERVER: server.address, ...env } });
  rig.defer(() => child.kill());
  await waitUntilUp(child, () => child.stderr().includes("Waiting for runs"));
  return child;
}

/** A worker with a secret in every place that can hold one. */
function startSecretiveWorker(rig: Rig, port: number, server = node) {
  const url = `http://${SECRETS.user}:\${PASSWORD}@127.0.0.1:${port}/hooks/${SECRETS.path}?key=\${KEY}`;
  const args = ["work", "--url", url, "-H", `X-Api-Key: Token ${SECRETS.header}`, "--capacity", "50"];
  const env = { DETENT_WEBHOOK_SECRET: `${NEW_SECRET} ${OLD_SECRET}`, PASSWORD: SECRETS.password, KEY: SECRETS.query };
  return startWorker(rig, args, env, server);
}

beforeAll(async () => {
  node = await shared.node(await shared.database(stores.includes("mysql") ? "mysql" : "sqlite"));
  client = shared.client(node);
  endpoint = await startEndpoint(answerAsAsked);
  shared.defer(endpoint.stop);
  worker = await startSecretiveWorker(shared, endpoint.port);
});
afterAll(() => shared.dismantle());

const callsOf = (name: string) => endpoint.calls.filter((call) => jsonOf(call).jobKey.name === name);

/** Waits until the job's run is as `isReady` wants it, and returns it with its output. */
async function runOf(name: string, isReady = (run) => run.endTime, through = client) {
  const find = async () => (await Array.fromAsync(through.listRuns({ jobKey: { name } }))).find(isReady);
  const { runId } = await until(find, `the run of ${name} is ready`);
  return (await through.getRun({ runId })).run;
}

async function outcomeOf(name: string, data: Record<string, string>, rest: JobInput = {}, through = client) {
  await through.scheduleJob(job(name, undefined, { data, ...TWICE, ...rest }));
  return runOf(name, undefined, through);
}

describe.concurrent("detent work --url", () => {
  test("posts the run, signed with both secrets, in its trace, and with its text in the body alone", async ({
    expect,
  }) => {
    const name = "../x?y#z ü";
    const data = { url: "http://127.0.0.1:1/", Host: "a\r\nX-Evil: 1", text: "한글 😀" };
    const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    const at = new Date(Date.now() - 1000);
    const request = { job: { key: { name }, handler: "work", data, payload: "AP8=" }, triggers: [{ once: { at } }] };
    await fetch(`${node.url}/detent.v1.SchedulerService/ScheduleJob`, {
      method: "POST",
      headers: { "content-type": "application/json", traceparent },
      body: JSON.stringify(request),
    });
    const { runId, state, attempts } = await runOf(name);
    expect({ state, attempts }).toMatchObject({ state: "succeeded", attempts: [{ output: "HTTP 200 OK\ndone" }] });

    const [{ method, path, headers, body }] = callsOf(name);
    const key = { group: "DEFAULT", name };
    const sent = { runId, attempt: 1, namespace: "default", handler: "work", jobKey: key, triggerKey: key, data };
    const verify = (secret: string) => new Webhook(secret).verify(body, headers as Record<string, string>);
    for (const secret of [NEW_SECRET, OLD_SECRET]) {
      expect(verify(secret)).toEqual({ ...sent, scheduledTime: at.toISOString(), payload: "AP8=" });
    }
    expect(() => verify(OTHER_SECRET)).toThrow("No matching signature");
    expect([method, path]).toEqual(["POST", `/hooks/${SECRETS.path}?key=${encodeURIComponent(SECRETS.query)}`]);
    expect(headers).toEqual({
      host: `127.0.0.1:${endpoint.port}`,
      connection: expect.any(String),
      "user-agent": expect.stringMatching(/^Detent\//),
      "accept-encoding": "identity",
      "content-type": "application/json",
      "content-length": String(body.length),
      authorization: `Basic ${btoa(`${SECRETS.user}:${SECRETS.password}`)}`,
      "x-api-key": `Token ${SECRETS.header}`,
      "webhook-id": runId,
      "webhook-timestamp": expect.stringMatching(/^\d{10}$/),
      "webhook-signature": expect.stringMatching(/^v1,\S+ v1,\S+$/),
      traceparent,
    });
  });

  test.for([
    ...[200, 202, 204, 299].map((status) => [status, "succeeded", 1] as const),
    ...[400, 410, 422].map((status) => [status, "failed", 1] as const),
    ...[304, 401, 403, 404, 408, 409, 429, 500, 503].map((status) => [status, "failed", 2] as const),
  ])("after a %i the run has %s, with %i calls", async ([status, ending, count], { expect }) => {
    const { runId, state, attempts } = await outcomeOf(`status-${status}`, { status: String(status) });
    expect([state, attempts.length]).toEqual([ending, count]);
    expect(attempts[0].output).toMatch(new RegExp(`^HTTP ${status}`));
    expect(callsOf(`status-${status}`).map(({ headers }) => headers["webhook-id"])).toEqual(Array(count).fill(runId));
  });

  test.for([301, 302, 307, 308])("follows no %i", async (status, { rig, expect }) => {
    const elsewhere = await startEndpoint();
    rig.defer(elsewhere.stop);
    const headers = JSON.stringify({ location: elsewhere.url });
    const { attempts } = await outcomeOf(`redirect-${status}`, { status: String(status), headers });
    expect(attempts).toMatchObject(Array(2).fill({ error: expect.stringContaining("no redirect is followed") }));
    expect(elsewhere.calls).toEqual([]);
  });

  test.for([
    ["seconds", { "retry-after": "3600" }],
    ["a date", { "retry-after": "Sun, 06 Nov 1994 09:49:37 GMT", date: "Sun, 06 Nov 1994 08:49:37 GMT" }],
  ] as const)("waits for a Retry-After in %s", async ([name, headers], { expect }) => {
    const data = { status: "503", headers: JSON.stringify(headers) };
    await client.scheduleJob(job(name, undefined, { data, ...TWICE }));
    const { readyTime, attempts } = await runOf(name, (run) => run.state === "queued" && run.attempts.length > 0);
    const [{ startTime, duration, outcome }] = attempts;
    expect([outcome, readyTime.getTime() - startTime.getTime() - duration]).toEqual(["failed", 3_600_000]);
  });

  test("counts an answer with Retry-After against the job's attempts", async ({ expect }) => {
    const { state } = await outcomeOf("busy", { status: "429", headers: '{"retry-after": "1"}' });
    const [first, second, ...more] = callsOf("busy");
    expect([state, more]).toEqual(["failed", []]);
    expect(second.time - first.time).toBeGreaterThanOrEqual(990);
  });

  test.for(["reset", "nonsense", "upgrade"])("retries after the answer: %s", async (answer, { expect }) => {
    const { attempts } = await outcomeOf(answer, { answer });
    const error = expect.stringContaining(`127.0.0.1:${endpoint.port}`);
    expect(attempts).toMatchObject(Array(2).fill({ outcome: "failed", error }));
    expect(callsOf(answer)).toHaveLength(2);
  });

  test("calls once for an at-most-once run, even if a kept connection is reset", async ({ expect }) => {
    await outcomeOf("warm-up", {});
    const { state } = await outcomeOf("once", { answer: "reset" }, { atMostOnce: true, retry: undefined });
    expect([state, callsOf("once").length]).toEqual(["failed", 1]);
  });

  test("hangs up at the job's timeout", async ({ expect }) => {
    const { attempts } = await outcomeOf("hang", { answer: "hang" }, { timeout: "2s" });
    expect(attempts.map(({ outcome }) => outcome)).toEqual(["timed_out", "timed_out"]);
    await until(() => callsOf("hang").every(({ isOver }) => isOver), "the calls are over");
  });

  test.for(["endless", "drip", "broken"])("goes by the status of a body that is %s", async (answer, { expect }) => {
    const { state, attempts } = await outcomeOf(answer, { answer });
    expect([state, attempts.length]).toEqual(["succeeded", 1]);
    expect(attempts[0].output).toMatch(/^HTTP 200 OK\n(filler|more|it begins) .*was not read]$/s);
    expect(attempts[0].output).not.toContain(SECRETS.header.slice(0, 6));
    await until(() => callsOf(answer)[0].isOver, "the call is over");
  });

  test("hangs up when the run is cancelled", async ({ expect }) => {
    await client.scheduleJob(job("cancelled", undefined, { data: { answer: "hang" } }));
    const call = await until(() => callsOf("cancelled")[0], "it is called");
    await client.cancelRun({ runId: jsonOf(call).runId });
    expect((await runOf("cancelled")).state).toBe("cancelled");
    await until(() => call.isOver, "the call is over");
    expect(worker.running()).toBe(true);
  });

  test("drains on SIGTERM, and hands back the call that outlasts the grace", async ({ rig, expect }) => {
    const held = new Map<string, ServerResponse>();
    const own = await startEndpoint((call, response) => held.set(call.body.toString(), response));
    rig.defer(own.stop);
    const options = ["--method", "put", "--body", "payload", "--grace", "5s", "--no-output"];
    const stopping = await startWorker(rig, ["stopping", "--url", own.url, ...options]);
    for (const name of ["quick", "slow"]) {
      await client.scheduleJob(job(name, undefined, { handler: "stopping", payload: Buffer.from(name) }));
    }
    await until(() => held.size === 2, "both are called");
    const exited = stopping.stop();
    await until(() => stopping.stderr().includes("Stopping"), "it is stopping");
    held.get("quick").end("private");
    expect(await exited).toBe(0);
    expect(await runOf("quick")).toMatchObject({ state: "succeeded", attempts: [{ output: "" }] });
    expect(await runOf("slow", Boolean)).toMatchObject({ state: "queued", attempts: [{ outcome: "interrupted" }] });
    expect(own.calls[0].method).toBe("PUT");
    expect(own.calls[0].headers).not.toHaveProperty("webhook-signature");
  });

  test("lets no secret into a log, an error or the database", async ({ rig, expect }) => {
    const database: Database = await rig.database("sqlite");
    const server = await rig.node(database, { args: ["--log-level", "debug"] });
    const own = await startEndpoint(answerAsAsked);
    rig.defer(own.stop);
    const secretive = await startSecretiveWorker(rig, own.port, server);
    const through = rig.client(server);
    const asked = [{ status: "200" }, { status: "400" }, { status: "500" }, { answer: "nonsense" }];
    const runs = await Promise.all(
      asked.map((data, i) => outcomeOf(`echo-${i}`, { answer: "echo", ...data }, {}, through)),
    );
    own.stop();
    runs.push(await outcomeOf("refused", {}, {}, through));
    expect(runs[1].attempts[0].error).toContain('answered 400 Bad Request: {"path":"[hidden]?[hidden]"');
    expect(runs[2].attempts[0].output).toContain('"x-api-key":"[hidden]"');
    expect(runs[4].attempts[1].error).toMatch(/no answer from .*ECONNREFUSED/);

    const folder = dirname(database.url.slice("sqlite:".length));
    const stored = readdirSync(folder).map((file) => readFileSync(join(folder, file), "latin1"));
    expect(stored.join()).toContain("[hidden]");
    const everything = [JSON.stringify(runs), secretive.output(), server.output(), ...stored].join();
    const { authorization, "webhook-signature": signatures } = own.calls[0].headers;
    const telltales = [...Object.values(SECRETS), authorization.slice(6), signatures, "w0rd", "s3cret"].flatMap(
      (secret) => secret.match(/[a-z\d]{8,}|w0rd|s3cret|7f3a|4eC39Hq/gi) ?? [],
    );
    expect(telltales.filter((text) => everything.includes(text))).toEqual([]);
  });

  test.runIf(hasPrograms("openssl"))("verifies an endpoint's certificate", async ({ rig, expect }) => {
    const authority = makeCertificate("authority");
    const secure = await startEndpoint(undefined, pem(makeCertificate("endpoint", authority)));
    rig.defer(secure.stop);
    const env = { NODE_EXTRA_CA_CERTS: authority.cert };
    await startWorker(rig, ["trusting", "--url", secure.url, "--method", "GET"], env);
    await startWorker(rig, ["wary", "--url", secure.url]);
    expect((await outcomeOf("trusting", {}, { handler: "trusting" })).state).toBe("succeeded");
    expect((await outcomeOf("wary", {}, { handler: "wary" })).reason).toMatch(/no answer .*certificate/i);
    expect(secure.calls).toMatchObject([{ method: "GET", body: Buffer.alloc(0) }]);
  });

  test("goes through a proxy, but not to loopback", async ({ rig, expect }) => {
    const [proxy, target] = [await startEndpoint(), await startEndpoint()];
    for (const server of [proxy, target]) rig.defer(server.stop);
    const env = { http_proxy: proxy.url, HTTP_PROXY: proxy.url, no_proxy: "", NO_PROXY: "" };
    // 0.0.0.0 is not a loopback address, and yet a call that missed the proxy would stay on this machine.
    const far = `http://0.0.0.0:${target.port}/far`;
    await Promise.all([
      startWorker(rig, ["far", "--url", far], env),
      startWorker(rig, ["near", "--url", target.url], env),
    ]);
    for (const handler of ["far", "near"]) await outcomeOf(handler, {}, { handler });
    expect([proxy.calls, target.calls]).toMatchObject([[{ path: far }], [{ path: "/" }]]);
  });

  test("waits for a slow proxy's tunnel, and keeps the proxy's password to itself", async ({ rig, expect }) => {
    const proxy = await startEndpoint();
    rig.defer(proxy.stop);
    proxy.server.on("connect", (_, socket) => setTimeout(() => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"), 1500));
    const address = proxy.url.replace("//", "//ada:hunter22@");
    const env = { https_proxy: address, HTTPS_PROXY: address, no_proxy: "", NO_PROXY: "" };
    await startWorker(rig, ["tunnel", "--url", `https://0.0.0.0:${proxy.port}/`], env);
    const { reason } = await outcomeOf("tunnel", {}, { handler: "tunnel", retry: { maxAttempts: 1 } });
    expect(reason).toContain("403");
    expect(reason).not.toContain("hunter22");
  });

  test.for([
    [["--url", "ftp://u:hunter22@127.0.0.1/"], "--url: expected one URL"],
    [["--url", "http://127.0.0.1:1/", "-H", "Bearer hunter22"], '--header: expected "Name: value"'],
    [["http://127.0.0.1:1/hunter22"], "a URL is not a program"],
    [["--url", "http://127.0.0.1:1/hunter22", "--", "true"], "either a program or --url"],
  ] as const)("refuses %j without repeating it", async ([args, message], { expect }) => {
    const { code, stderr } = await runDetent(["work", "work", ...args], { env: { DETENT_SERVER: node.address } });
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(stderr).not.toContain("hunter22");
  });
});
