import { randomBytes } from "node:crypto";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createConnection } from "mysql2/promise";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { Detent, type DetentOptions } from "../../sdk/index.ts";
import { certificateMaker } from "../api/certificates.ts";
import { inRepository } from "../conformance/language.ts";
import { accountFor, emptyDatabase, releasedDatabase } from "../migration/support.ts";
import { due, ended, until } from "../sdk/support.ts";
import { freePort, hasPrograms, run } from "../support/process.ts";
import { FaultProxy } from "../support/proxy.ts";
import { buildImage, type Manifest, Pod } from "./helm/pod.ts";
import { artifactsOf, VERSION } from "./support.ts";

const GRANTS = "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, CREATE VIEW";
const makeCertificate = certificateMaker();

function helm(command: string[], values: object) {
  const chart = join(artifactsOf("helm"), `detent-${VERSION}.tgz`);
  const input = JSON.stringify({ image: "registry.example.com/detent:1", ...values });
  return run("helm", [...command, chart, "--values", "-"], { input });
}

/** The rendered objects, by kind. */
async function render(values: object = {}, release = "detent"): Promise<Manifest> {
  const { code, stdout, stderr } = await helm(["template", release, "--namespace", "jobs"], values);
  expect(code, stderr).toBe(0);
  const documents = parseAllDocuments(stdout);
  expect(documents.flatMap(({ errors }) => errors)).toEqual([]);
  return Object.fromEntries(documents.map((document) => [document.get("kind"), document.toJS()]));
}

function clientOf(pods: Pod[], options: Partial<DetentOptions>): Detent {
  const client = new Detent({ servers: pods.map(({ port }) => `127.0.0.1:${port}`), onError() {}, ...options });
  onTestFinished(() => client.close());
  return client;
}

const untilProbe = (pod: Pod, kind: Parameters<Pod["passes"]>[0], passes = true) =>
  until(async () => expect(await pod.passes(kind), pod.output()).toBe(passes));

describe.runIf(hasPrograms("helm"))("the chart", () => {
  const everything = {
    tls: { secretName: "tls" },
    database: { filesSecretName: "mysql" },
    env: [{ name: "DETENT_LOG_LEVEL", value: "debug" }],
    monitoring: { enabled: true, labels: { release: "prometheus" }, token: { secretName: "scrape" } },
  };

  test.for([{}, everything])("passes helm lint with %j", async (values) => {
    const { code, stdout } = await helm(["lint", "--strict"], values);
    expect(code, stdout).toBe(0);
  });

  test("holds no secret, selects its own pods, and has the alert rules as they are", async () => {
    const { Deployment, Service, PodDisruptionBudget, ServiceMonitor, PrometheusRule, ...others } = await render(
      everything,
      "true",
    );
    expect(others).toEqual({});
    const selector = { "app.kubernetes.io/name": "detent", "app.kubernetes.io/instance": "true" };
    expect(Service.spec.selector).toEqual(selector);
    for (const { spec } of [Deployment, PodDisruptionBudget, ServiceMonitor]) {
      expect(spec.selector.matchLabels).toEqual(selector);
    }
    for (const { metadata } of [Deployment.spec.template, Service]) expect(metadata.labels).toMatchObject(selector);
    expect(ServiceMonitor.spec.endpoints).toMatchObject([{ port: Service.spec.ports[0].name, scheme: "https" }]);
    expect(PrometheusRule.metadata.labels.release).toBe("prometheus");
    expect(PrometheusRule.spec).toEqual(parse(await readFile(inRepository("ops/alerts.yaml"), "utf8")));
  });

  test("gives a migration its time, and a breaking one a strategy without rolling settings", async () => {
    const { spec } = (await render({ startupSeconds: 1_000_001, strategy: "Recreate" })).Deployment;
    const { periodSeconds, failureThreshold } = spec.template.spec.containers[0].startupProbe;
    expect(periodSeconds * failureThreshold).toBeGreaterThanOrEqual(1_000_001);
    expect(spec.progressDeadlineSeconds).toBeGreaterThan(1_000_001);
    expect(spec.strategy).toEqual({ type: "Recreate" });
  });

  test.for<[object, string]>([
    [{ image: "" }, "set image"],
    [{ replicaCount: 3 }, "replicaCount"],
    [{ port: 80 }, "port"],
    [{ env: [{ name: "DETENT_PORT", value: "8000" }] }, "the chart sets DETENT_PORT"],
    [{ env: [{ name: "DETENT_TLS_CLIENT_CA", value: "ca.crt" }] }, "mutual TLS"],
  ])("refuses %j", async ([values, cause]) => {
    expect(await helm(["template", "detent"], values)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(cause),
    });
  });
});

describe.runIf(hasPrograms("helm", "openssl"))("its pods", () => {
  let image: string;
  beforeAll(async () => {
    image = await mkdtemp(join(tmpdir(), "detent-image-"));
    await buildImage(image);
  });
  afterAll(() => rm(image, { recursive: true, force: true }));

  async function podFor(values: object, secrets: Record<string, Record<string, string>>): Promise<Pod> {
    const { Deployment, Service } = await render({ port: await freePort(), stopDelaySeconds: 1, ...values });
    const pod = new Pod({ Deployment, Service }, image, secrets);
    onTestFinished(() => pod.kill());
    return pod;
  }

  test("start together on an empty database, ride out its loss, and hand a run over when one is deleted", async () => {
    const url = await accountFor(await emptyDatabase("mysql"), GRANTS);
    const proxy = await FaultProxy.start(Number(new URL(url).port));
    onTestFinished(() => proxy.stop());
    const token = randomBytes(32).toString("hex");
    // A Secret that was made from files has their line ends.
    const secrets = { detent: { "database-url": `${proxy.route(url)}\n`, "first-token": `${token}\n` } };
    const pods = [await podFor({}, secrets), await podFor({}, secrets)];
    await Promise.all(pods.map((pod) => pod.start()));
    for (const pod of pods) await untilProbe(pod, "startup");
    await expect(clientOf(pods, {}).getStats()).rejects.toThrow("a token is needed");

    const databasePort = proxy.target;
    proxy.target = await freePort();
    proxy.cut();
    await untilProbe(pods[0], "readiness", false);
    expect(await pods[0].passes("liveness")).toBe(true);
    proxy.target = databasePort;
    for (const pod of pods) await untilProbe(pod, "readiness");

    // The worker knows one address, as it would a Service's.
    const service = await FaultProxy.start(pods[0].port);
    onTestFinished(() => service.stop());
    const client = clientOf([], { servers: `127.0.0.1:${service.port}`, token });
    const [started, deleted] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    const act = () => {
      started.resolve();
      return deleted.promise;
    };
    client.work({ act }, { grace: 0 });
    await client.scheduleJob(due("long"));
    await started.promise;
    service.target = pods[1].port;
    expect(await pods[0].delete(), pods[0].output()).toBe(0);
    deleted.resolve();
    expect(await ended(client, "long")).toMatchObject({ state: "succeeded", attempts: [{ number: 1 }] });

    await pods[0].start();
    await untilProbe(pods[0], "readiness");
    expect(pods.map((pod) => pod.output()).join()).not.toContain(token);
  });

  test("pass no probe until a slow migration ends, and then serve TLS", async () => {
    const { database } = await releasedDatabase("mysql");
    await database.query("DELETE FROM DETENT_NODES");
    const authority = makeCertificate("authority");
    const { cert, key } = makeCertificate("node", authority);
    const pod = await podFor(
      { firstToken: { secretName: "" }, tls: { secretName: "tls" }, strategy: "Recreate" },
      {
        detent: { "database-url": await accountFor(database, GRANTS) },
        tls: { "tls.crt": await readFile(cert, "utf8"), "tls.key": await readFile(key, "utf8") },
      },
    );
    // An open transaction that has read a table holds up its ALTER.
    const reader = await createConnection(database.url);
    onTestFinished(() => reader.destroy());
    await reader.beginTransaction();
    await reader.query("SELECT * FROM DETENT_HISTORY");
    await pod.start();
    await until(() => expect(pod.output()).toContain("DETENT_HISTORY"));
    expect(await pod.passes("startup")).toBe(false);

    await reader.commit();
    for (const kind of ["startup", "liveness", "readiness"] as const) await untilProbe(pod, kind);
    const client = clientOf([pod], { tls: { ca: await readFile(authority.cert) } });
    await expect(client.getStats()).rejects.toThrow("a token is needed");
    expect(await pod.delete(), pod.output()).toBe(0);
  });
});
