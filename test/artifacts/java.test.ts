// The Spring Boot examples, built outside the checkout from the built libraries, on each major version of Boot.
import { cp, mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import pLimit from "p-limit";
import { expect, type TestContext, test } from "vitest";
import { Detent } from "../../sdk/index.ts";
import { certificateMaker, pem } from "../api/certificates.ts";
import { inRepository } from "../conformance/language.ts";
import { ended, runsOf, until } from "../sdk/support.ts";
import { startNode } from "../support/node.ts";
import { freePort, startChild, waitUntilUp } from "../support/process.ts";
import { createDatabase } from "../support/stores.ts";
import { tellReminderStory } from "./reminder-story.ts";
import { artifactsOf, outputOf, projectFor, userEnv } from "./support.ts";

const QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];
const EXAMPLES = ["reminders", "from-quartz"];
const START_MS = 150_000;

const read = (path: string) => readFile(inRepository(path), "utf8");
const manual = await read("docs/java.md");
const starterPom = await read("sdk/java/spring-boot-starter/pom.xml");
const blocksOf = (language: string) =>
  Array.from(manual.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms")), ([, code]) => code);
const makeCertificate = certificateMaker();
/** Maven 3.8 does not lock its cache against another run. */
const oneMavenAtATime = pLimit(1);

/** A local repository that shares Maven's cache, but for Detent itself, of which that may hold an older build. */
async function makeLocalRepository(directory: string): Promise<void> {
  const cache = join(homedir(), ".m2/repository");
  await mkdir(directory);
  const groups = (await readdir(cache)).filter((group) => group !== "dev");
  for (const group of groups) await symlink(join(cache, group), join(directory, group));
}

/** Builds both examples in one run of Maven, with the repository that the manual tells users to add. */
async function buildExamples(context: TestContext, bootVersion: string): Promise<string> {
  const cwd = await projectFor(context, "sdk/java/examples");
  const repository = pathToFileURL(join(artifactsOf("java"), "maven")).href;
  const repositories = blocksOf("xml")[0].replace(/file:[^<]+/, repository);
  for (const example of EXAMPLES) {
    const pom = await readFile(join(cwd, example, "pom.xml"), "utf8");
    const onBoot = pom.replace(/(?<=starter-parent<\/artifactId>\s*<version>)[^<]+/, bootVersion);
    await writeFile(join(cwd, example, "pom.xml"), onBoot.replace("</project>", `${repositories}</project>`));
  }
  const probe = inRepository("sdk/java/conformance/StarterProbe.java");
  await cp(probe, join(cwd, "from-quartz/src/main/java/example/StarterProbe.java"));
  const modules = EXAMPLES.map((example) => `<module>${example}</module>`).join("");
  const ids = "<groupId>example</groupId><artifactId>all</artifactId><version>1</version><packaging>pom</packaging>";
  const aggregator = `<project><modelVersion>4.0.0</modelVersion>${ids}<modules>${modules}</modules></project>`;
  await writeFile(join(cwd, "pom.xml"), aggregator);
  await makeLocalRepository(join(cwd, "repository"));
  const goals = ["resources:resources", "compiler:compile", "jar:jar", "spring-boot:repackage"];
  const options = ["-B", "-q", `-Dmaven.repo.local=${join(cwd, "repository")}`, "--projects", EXAMPLES.join()];
  await outputOf(cwd, ["mvn", ...options, ...goals], { MAVEN_OPTS: QUICK_START.join(" ") });
  return cwd;
}

const commandOf = (example: string) => ["java", ...QUICK_START, "-jar", `${example}/target/${example}.jar`];

const springEnv = ({ databaseUrl, port }: { databaseUrl: URL; port: number }) => ({
  SERVER_PORT: String(port),
  SPRING_DATASOURCE_URL: `jdbc:mysql://${databaseUrl.host}${databaseUrl.pathname}?sslMode=DISABLED`,
  SPRING_DATASOURCE_USERNAME: databaseUrl.username,
});

/** The application that moved from Quartz, as two instances that reach their node over mutual TLS. */
async function tellTrialsStory(context: TestContext, cwd: string, name: string): Promise<void> {
  const authority = makeCertificate(`${name}-authority`);
  const [server, client] = ["server", "client"].map((role) => makeCertificate(`${name}-${role}`, authority));
  const database = await createDatabase("mysql");
  const args = ["--tls-cert", server.cert, "--tls-key", server.key, "--tls-client-ca", authority.cert];
  let node = await startNode({ database, args });
  const detent = new Detent({ servers: node.address, tls: { ca: pem(authority).cert, ...pem(client) }, onError() {} });
  context.onTestFinished(async () => {
    await detent.close();
    await node.kill();
    await database.drop();
  });

  async function startInstance(own: Record<string, string>) {
    const port = await freePort();
    const tls = { DETENT_CA_CERT: authority.cert, DETENT_CLIENT_CERT: client.cert, DETENT_CLIENT_KEY: client.key };
    const env = userEnv({
      ...springEnv({ databaseUrl: new URL(database.url), port }),
      ...tls,
      DETENT_SERVER: node.address,
      MANAGEMENT_ENDPOINT_HEALTH_SHOWDETAILS: "always",
      ...own,
    });
    const [program, ...rest] = commandOf("from-quartz");
    const child = startChild(program, rest, { cwd, env });
    context.onTestFinished(() => child.kill());
    const call = (method: string, path: string) => fetch(`http://127.0.0.1:${port}${path}`, { method });
    await waitUntilUp(child, () => call("GET", "/").catch(() => undefined), START_MS);
    return {
      send: async (method: string, path: string) => expect((await call(method, path)).status, child.output()).toBe(200),
      health: async () => (await (await call("GET", "/actuator/health")).json()).components.detent,
    };
  }
  const jobsIn = (group: string) => Array.fromAsync(detent.listJobs({ group }));
  const namesIn = async (group: string) => (await jobsIn(group)).map(({ job }) => job.key.name).sort();
  const trials = () => database.query("SELECT id, ended FROM trials ORDER BY id");
  const up = { status: "UP", details: { worker: "connected", schedules: "declared" } };

  const first = await startInstance({ PROBE: "1h" });
  await until(async () => expect(await first.health()).toMatchObject(up));
  expect(await namesIn("trials.schedules")).toEqual(["purge", "tick"]);
  const purge = { group: "trials.schedules", name: "purge" };
  const declared = await detent.getJob({ key: purge });
  expect(declared.triggers).toMatchObject([{ cron: { expression: "0 0 3 * * ?", timeZone: "Europe/Berlin" } }]);

  // A handler's own transaction takes its edit with it when it rolls back.
  const { attempts } = await ended(detent, { group: "trials.schedules", name: "tick" });
  expect(attempts).toMatchObject([{ outcome: "failed", error: "rolled back" }, { outcome: "succeeded" }]);
  await until(async () => expect(await namesIn("ticks")).toEqual(["attempt-2"]));
  expect(await jobsIn("ticks")).toMatchObject([
    { job: { tenant: "acme" }, triggers: [{ recurrence: { timeZone: "GMT+09:00" } }] },
  ]);

  // Typed data goes through the application's Jackson. An edit that is made after the commit is a call.
  await first.send("POST", "/probe");
  const { job: order } = await detent.getJob({ key: "order" });
  expect(order.edited.actor).toBe(`CN=${name}-client`);
  expect(order.data).toEqual({
    id: "9223372036854775807",
    due: "2030-01-31T09:00:00Z",
    day: "FRIDAY",
    lines: '[{"item_name":"차","count":2}]',
    note: "[1]",
  });
  expect((await ended(detent, "order")).attempts).toMatchObject([{ outcome: "succeeded", output: "as it was sent" }]);

  // With no node, the application says so, still takes edits, and can start. The new version lacks one annotation.
  await node.kill();
  await until(async () => expect(await first.health()).toMatchObject({ status: "DOWN" }));
  const second = await startInstance({ DETENT_STARTUPWAIT: "0s" });
  const later = new Date(Date.now() + 3_600_000).toISOString();
  for (const id of [1, 2, 3]) await second.send("POST", `/trials/${id}?until=${later}`);
  await first.send("PATCH", `/trials/1?until=${new Date(Date.now() + 1000).toISOString()}`);
  await first.send("DELETE", "/trials/2");
  expect(await second.health()).toMatchObject({ status: "DOWN", details: { schedules: "pending" } });

  node = await startNode({ database, args, port: node.port });
  for (const instance of [first, second]) await until(async () => expect(await instance.health()).toMatchObject(up));
  expect(await namesIn("trials.schedules")).toEqual(["purge"]);
  expect((await detent.getJob({ key: purge })).job.etag).toBe(declared.job.etag);
  expect((await ended(detent, { group: "trials", name: "trial-1" })).state).toBe("succeeded");
  await until(async () => expect(await namesIn("trials")).toEqual(["trial-3"]));
  expect(await runsOf(detent, { group: "trials", name: "trial-2" })).toEqual([]);
  await detent.runJob({ key: purge });
  await until(async () => expect(await trials()).toEqual([{ id: 3, ended: 0 }]));
}

test.concurrent.for([
  { boot: 3, protobuf: 3 },
  { boot: 4, protobuf: 4 },
])("the examples serve on Spring Boot $boot, with protobuf $protobuf", async ({ boot, protobuf }, context) => {
  const [version] = starterPom.match(new RegExp(`(?<=<boot${boot}.version>)[^<]+`));
  const cwd = await oneMavenAtATime(() => buildExamples(context, version));
  const contents = await outputOf(cwd, ["jar", "--list", "--file", "reminders/target/reminders.jar"]);
  expect(contents).toContain(`/spring-boot-${version}.jar`);
  expect(contents).toContain(`/protobuf-java-${protobuf}.`);

  await tellReminderStory(context, { cwd, command: () => commandOf("reminders"), env: springEnv, cleanExits: [143] });
  await tellTrialsStory(context, cwd, `boot-${boot}`);
});

test("the manual's code is the examples' and the tests' own", async () => {
  const sources = [
    "examples/Hello.java",
    "examples/reminders/src/main/java/example/Reminders.java",
    "examples/from-quartz/src/main/java/example/Trials.java",
    "examples/from-quartz/pom.xml",
    "client/src/test/java/dev/detent/TestRunTest.java",
  ];
  const squeeze = (code: string) => code.replace(/\s+/g, " ").trim();
  const code = squeeze((await Promise.all(sources.map((path) => read(`sdk/java/${path}`)))).join(""));
  const afterChange = (diff: string) => diff.replace(/^-.*\n/gm, "").replace(/^\+/gm, "");
  const shown = [...blocksOf("java"), ...blocksOf("diff").map(afterChange), ...blocksOf("xml").slice(1)];
  expect(shown.length).toBeGreaterThan(5);
  for (const block of shown) expect(code).toContain(squeeze(block));
});
