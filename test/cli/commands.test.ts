import { randomUUID } from "node:crypto";
import { afterAll, describe, test, vi } from "vitest";
import { Detent, PermanentError } from "../../sdk/index.ts";
import { run } from "../../server/cli/program.ts";
import { certificateMaker } from "../api/certificates.ts";
import { runDetent, startDetent, startNode } from "../support/node.ts";
import { freePort, hasPrograms } from "../support/process.ts";
import { until } from "../support/rig.ts";
import { createDatabase } from "../support/stores.ts";

const certify = certificateMaker();
const database = await createDatabase("sqlite");
const node = await startNode({ database });
afterAll(async () => {
  await node.stop();
  await database.drop();
});

/** Saves starting a process for each of many commands. One runs at a time, because it takes over the output. */
async function runHere(args, { env }) {
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    vi.spyOn(process[name], "write").mockImplementation((text) => {
      output[name] += text;
      return true;
    });
  }
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  await run(args);
  const code = process.exitCode ?? 0;
  process.exitCode = undefined;
  vi.restoreAllMocks();
  return { code, ...output };
}

/** The command and an SDK client, in a namespace of the test's own. */
function setUp({ expect, onTestFinished }) {
  const namespace = randomUUID();
  const env = { DETENT_SERVER: node.address, DETENT_NAMESPACE: namespace, DETENT_TOKEN: undefined, TZ: "America/Lima" };
  const sdk = new Detent({ servers: node.address, namespace, onError() {} });
  onTestFinished(() => sdk.close());
  const attempt = (line, input) => {
    const runner = input || process.env.DETENT_TEST_RUNTIME ? runDetent : runHere;
    return runner(Array.isArray(line) ? line : words(line), { env, input });
  };
  async function detent(line, input) {
    const { code, stdout, stderr } = await attempt(line, input);
    expect(code, stderr).toBe(0);
    return stdout;
  }
  const store = (key, trigger = { cron: { expression: "0 9 * * *" } }, job = {}) =>
    sdk.scheduleJob({ job: { key, handler: "work", ...job }, triggers: [trigger] });
  return { env, sdk, attempt, detent, store, json: async (line) => JSON.parse(await detent(`${line} --json`)) };
}

const words = (line) => line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ""));

describe("the command line", () => {
  test("takes a job from schedule to delete", async (context) => {
    const { expect } = context;
    const { detent, attempt, json, sdk } = setUp(context);
    const schedule = 'jobs schedule task-42/deadline --handler remind --at "2099-03-01 09:00" --zone Asia/Seoul';
    const policies = "-d task=42 -d url=a=b --payload - --timeout 2h --max-attempts 3 --overlap queue-one";
    expect(await detent(`${schedule} ${policies}`, "bytes")).toMatch(/was created.*2099-03-01 09:00:00 KST/s);
    expect(await json("jobs get task-42/deadline")).toMatchObject({
      job: { data: { task: "42", url: "a=b" }, payload: btoa("bytes"), timeout: "7200s", retry: { maxAttempts: 3 } },
      triggers: [{ nextFireTime: "2099-03-01T00:00:00Z" }],
    });
    expect((await attempt(schedule)).code).toBe(4);

    const before = Date.now();
    await detent("triggers reschedule task-42/deadline --in 10m");
    const { triggers } = await sdk.getJob({ key: { group: "task-42", name: "deadline" } });
    expect(triggers[0].nextFireTime - 600_000).toSatisfy((time) => time >= before && time <= Date.now());

    await detent("jobs pause task-42/deadline");
    expect(await detent("jobs get task-42/deadline")).toMatch(/^Overlap +queue-one$.*^Paused +by anonymous/ms);
    expect(await detent("explain task-42/deadline")).toMatch(/paused.*Next step: /s);
    expect(await detent("jobs resume task-42/deadline")).toMatch(/was resumed.*fires at/s);
    await detent("jobs delete task-42/deadline");
    expect((await attempt("jobs get task-42/deadline")).code).toBe(3);
    expect(await json("explain task-42/deadline")).toMatchObject({ cause: "CAUSE_DELETED" });
  });

  test.for([
    ['--cron "0 0 9 ? * MON-FRI" --zone Asia/Seoul', ["03-15 09:00:00 KST", "03-16 09:00:00 KST"]],
    ['--every 1d --start "2027-03-13 09:00" --zone America/New_York', ["03-13 09:00:00 EST", "03-14 09:00:00 EDT"]],
    ['--every month --start "2027-04-15 09:00"', ["04-15 09:00:00 UTC", "05-15 09:00:00 UTC"]],
    ["--every 90m --times 1 --start 2027-03-14", ["03-14 00:00:00 UTC"]],
    ["--every 8h --between 9am-5pm --days mon --start 2027-03-13", ["03-15 09:00:00 UTC", "03-15 17:00:00 UTC"]],
  ])("previews %s", async ([options, times], context) => {
    const output = await setUp(context).detent(`preview ${options} --after 2027-03-13 --count 2`);
    context.expect(output.split("\n").slice(1, -1)).toEqual(times.map((time) => `  2027-${time}`));
  });

  test("takes a recurrence rule wherever it takes a schedule", async (context) => {
    const { expect } = context;
    const { detent, attempt, json } = setUp(context);
    const rule = "--rrule rrule:freq=monthly;byday=2tu,4tu --start 2090-03-01T09:00 --zone Europe/Berlin";
    expect(await detent(`preview ${rule} --count 2`)).toMatch(
      /Tuesday.*\n {2}2090-03-14 09:00:00 CET\n {2}2090-03-28 09:00:00 CEST\n$/,
    );
    expect(await detent(`jobs schedule meeting --handler h ${rule}`)).toContain("fires at 2090-03-14 09:00:00 CET");
    expect(await detent(`jobs schedule meeting --handler h ${rule}`)).toContain("is unchanged");

    const lines = ["DTSTART;TZID=Asia/Seoul:20900301T090000", "RRULE:FREQ=DAILY", "EXDATE:20900301T000000Z"];
    const event = ["BEGIN:VEVENT", "SUMMARY:Stand-up", ...lines, "END:VEVENT", ""].join("\r\n");
    const saved = Buffer.from(`\ufeff${event}`, "utf16le");
    expect(await detent("triggers reschedule meeting --rrule-file -", saved)).toContain("2090-03-02 00:00:00 UTC");
    expect(await detent("jobs get meeting")).toMatch(/^Rule +DTSTART:20900301T090000\n +RRULE:FREQ=DAILY\n +EXDATE:/m);
    await detent(["triggers", "add", "meeting", "--key", "even", "--rrule", `${lines[0]}\\n${lines[1]};INTERVAL=2`]);
    expect((await json("triggers")).map(({ key, nextFireTime }) => [key.name, nextFireTime])).toEqual([
      ["even", "2090-03-01T00:00:00Z"],
      ["meeting", "2090-03-02T00:00:00Z"],
    ]);

    const twice = await attempt("jobs schedule other --handler h --rrule-file - --payload -", event);
    expect([twice.code, twice.stderr]).toEqual([2, expect.stringContaining("only one file")]);
  });

  test("lists, pauses, retries and deletes one tenant, and leaves the others alone", async (context) => {
    const { expect } = context;
    const { detent, attempt, json, sdk, store } = setUp(context);
    await store("plain");
    expect(await detent("jobs")).not.toContain("TENANT");
    for (const tenant of ["acme", "acme-2"]) {
      await detent(`jobs schedule ${tenant}/report --handler work --tenant ${tenant} --at 2090-01-01`);
    }
    expect(await detent("jobs")).toMatch(/^JOB +HANDLER +TENANT .*^DEFAULT\/plain +work +- /ms);
    expect(await detent("jobs get acme/report")).toMatch(/^Tenant +acme$/m);
    expect(await json("jobs --tenant acme")).toMatchObject([{ job: { tenant: "acme" } }]);
    expect(await json("triggers --tenant acme")).toMatchObject([{ key: { group: "acme" } }]);

    const worker = sdk.work({ work: () => Promise.reject(new PermanentError("no")) });
    for (const tenant of ["acme", "acme-2"]) await detent(`jobs run ${tenant}/report`);
    await until(async () => (await json("runs --state failed")).length === 2, "both runs have failed");
    await worker.stop();
    expect(await detent("runs --tenant acme")).toMatch(/^RUN +JOB +TENANT .*\n\S+ +acme\/report +acme .*\n$/);
    expect(await detent("runs retry --all-failed --tenant acme --yes")).toBe("Put 1 run back in the queue.\n");
    const [{ runId }] = await json("runs --state queued");
    expect(await detent(`runs get ${runId}`)).toMatch(/^Tenant +acme$/m);

    expect(await detent("tenants pause acme")).toBe("Tenant acme was paused.\n");
    expect(await detent("tenants")).toMatch(/^acme +by anonymous.*\nacme-2 +-$/m);
    expect(await json("tenants --paused")).toMatchObject([{ name: "acme" }]);
    expect(await json("tenants --prefix acme-")).toEqual([{ name: "acme-2" }]);
    expect(await detent("explain acme/report --at 2090-01-01")).toContain("tenants resume");
    expect(await detent("tenants resume acme")).toContain("Tenant acme was resumed.");

    expect(await attempt("tenants delete acme", "y\n")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Delete 1 job of tenant acme"),
    });
    expect((await attempt("tenants delete nobody")).code).toBe(3);
    expect(await detent("tenants delete acme --yes")).toBe("Deleted 1 job.\n");
    expect((await json("jobs")).map(({ job }) => job.key.group).sort()).toEqual(["DEFAULT", "acme-2"]);
  });

  test("limits each tenant of a handler, and brings two rates to one period", async (context) => {
    const { expect } = context;
    const { detent, json } = setUp(context);
    await detent("handlers limit mail --rate 20/s --tenant-concurrency 3 --tenant-rate 10/m");
    expect((await json("handlers"))[0].limits).toEqual({
      rate: 1200,
      ratePeriod: "60s",
      maxConcurrencyPerTenant: 3,
      ratePerTenant: 10,
    });
    expect(await detent("handlers")).toContain("1200 every 1m; 3 at once, 10 every 1m for each tenant");
    expect(await detent("handlers limit mail --tenant-rate 5/10s")).toContain(
      "limited to 5 every 10s for each tenant.",
    );
  });

  test("adds, backfills and deletes triggers, and cancels a run", async (context) => {
    const { expect } = context;
    const { detent, json, store } = setUp(context);
    await store("report");
    await detent('triggers add report --key hourly --cron "0 * * * *"');
    expect(await detent("triggers --before 61m")).toMatch(/^DEFAULT\/hourly +DEFAULT\/report +(waiting|acquired)/m);
    const { runIds } = await json('triggers backfill hourly --from "2020-01-01 01:00" --to "2020-01-01 03:00"');
    expect(runIds).toHaveLength(3);
    expect(await detent(`runs cancel ${runIds[0]}`)).toContain("cancelled");
    expect(await json("runs --state cancelled")).toMatchObject([{ runId: runIds[0] }]);
    await detent("triggers delete hourly");
    expect(await json("triggers list")).toMatchObject([{ key: { name: "report" } }]);
  });

  test("pages through a long list, and asks before deleting it", async (context) => {
    const { expect } = context;
    const { detent, attempt, json, sdk } = setUp(context);
    const request = (name) => ({ job: { key: { group: "many", name }, handler: "work", durable: true } });
    for (const batch of "ab") {
      await sdk.scheduleJobs({ requests: Array.from({ length: 600 }, (_, index) => request(batch + index)) });
    }
    const page = await attempt("jobs");
    expect([page.stdout.match(/^many\//gm).length, page.stderr]).toEqual([100, expect.stringContaining("--all")]);
    expect(new Set((await detent("jobs --all")).match(/^many\/\w+/gm)).size).toBe(1200);

    expect(await attempt("groups delete many", "y\n")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("--yes"),
    });
    expect(await json("jobs")).toHaveLength(1200);
    expect(await detent("groups delete many --yes")).toBe("Deleted 1,200 jobs.\n");

    await detent("groups replace many - --yes", Buffer.from(`\ufeff${JSON.stringify([request("é")])}`, "utf16le"));
    expect(await json("jobs")).toMatchObject([{ job: { key: { name: "é" } } }]);
  });

  test("manages calendars", async (context) => {
    const { expect } = context;
    const { detent, attempt, json } = setUp(context);
    await detent("calendars put weekends --weekdays sat-sun");
    await detent("calendars put off --dates 2027-03-15 --base weekends");
    expect(await detent("calendars")).toMatch(/^off +UTC +weekends +2027-03-15\nweekends +UTC +- +saturday, sunday$/m);
    expect(await json("preview --cron @daily --calendar off --after 2027-03-12 --count 1")).toMatchObject({
      fireTimes: ["2027-03-16T00:00:00Z"],
    });
    expect((await attempt("calendars delete weekends")).code).toBe(4);
    await detent("calendars delete off");
    expect((await attempt("calendars get off")).code).toBe(3);
  });

  test("limits and pauses handlers, groups and namespaces", async (context) => {
    const { expect } = context;
    const { detent, json, env } = setUp(context);
    const pauses = ["handlers pause mail", "groups pause reports", "namespaces pause"];
    for (const line of ["handlers limit mail --concurrency 3 --rate 100/m", ...pauses]) await detent(line);
    expect(await detent("handlers")).toMatch(/^mail .* 3 at once, 100 every 1m +by anonymous/m);
    expect(await detent("namespaces")).toMatch(new RegExp(`^${env.DETENT_NAMESPACE} +by anonymous`, "m"));
    expect(await json("groups --paused")).toMatchObject([{ name: "reports" }]);
    await detent(`--namespace elsewhere namespaces resume ${env.DETENT_NAMESPACE} --everything`);
    expect(await json("groups --paused")).toEqual([]);
  });

  test("shows the cluster, and the doctor's exit code follows its checks", async (context) => {
    const { expect } = context;
    const { detent, attempt } = setUp(context);
    expect(await detent("nodes")).toMatch(/ live /);
    expect(await detent("stats")).toMatch(/^Fired +0$/m);
    const { code, stdout } = await attempt("doctor");
    expect(stdout).toMatch(/^ok /m);
    expect(code).toBe(/^PROBLEM /m.test(stdout) ? 1 : 0);
  });

  test("prints terminal escapes in names and errors as text", async (context) => {
    const { expect } = context;
    const { detent, attempt, sdk, store, env } = setUp(context);
    const nasty = "\u001b]0;owned\u0007\u001b[2J\u009b31m\u202e\rx";
    const shown = "\\u001b]0;owned\\u0007\\u001b[2J\\u009b31m\\u202e\\rx";
    const tail = startDetent(["tail", "--count", "2"], { env });
    await until(() => tail.stderr(), "tail is following");
    const fail = () => Promise.reject(new PermanentError(nasty));
    await sdk.work({ [nasty]: fail }, { name: nasty }).ready();
    await store({ group: nasty, name: nasty }, undefined, {
      handler: nasty,
      description: nasty,
      data: { [nasty]: nasty },
    });
    const key = `${nasty}/${nasty}`;
    const { runId } = JSON.parse(await detent(["jobs", "run", key, "--json"]));
    expect(await tail.exited).toBe(0);

    const lists = ["jobs", "triggers", "runs", "groups", "handlers", "watchers"].map((noun) => [noun]);
    const others = [["jobs", "get", key], ["runs", "get", runId], ["explain", key], ["jobs", "get", nasty], [nasty]];
    const results = [];
    for (const args of [...lists, ...others, ["runs", "--json"]]) results.push(await attempt(args));
    for (const output of [tail.output(), ...results.map(({ stdout, stderr }) => stdout + stderr)]) {
      expect(output.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(output).toContain(shown);
    }
    expect(JSON.parse(results.at(-1).stdout)[0].reason).toBe(nasty);
    expect(await detent("runs retry --all-failed --yes")).toBe("Put 1 run back in the queue.\n");
  });

  test.for([
    ["job shedule", "shedule"],
    ["jobs schedule a --handler h", "--at, --in, --cron, --rrule or --every"],
    ["jobs schedule a --handler h --in 10", "unit"],
    ["jobs schedule a --handler h --at 2027-02-30", "not a time"],
    ["jobs schedule a --handler h --at 09:00 --zone Mars/Olympus", "Mars/Olympus"],
    ['jobs schedule a --handler h --cron "61 * * * *"', "61"],
    ['runs retry --all-failed --yes --group ""', "empty"],
    ['runs retry --all-failed --yes --tenant ""', "empty"],
    ['tenants delete "" --yes', "empty"],
    ["handlers limit h --rate 1000/ms --tenant-rate 1/30d", "share a period"],
    ["preview --rrule FREQ=DAILY --cron @daily", "--cron"],
    ["preview --rrule FREQ=FORTNIGHTLY", "FORTNIGHTLY"],
    ["jobs schedule a --handler h --rrule FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", "never"],
    ["work h -- no-such-program", "no-such-program"],
  ])("refuses `%s` in one line", async ([line, cause], context) => {
    const { code, stdout, stderr } = await setUp(context).attempt(line);
    context.expect([code, stdout, stderr]).toEqual([2, "", context.expect.stringMatching(/^detent: .*\n$/)]);
    context.expect(stderr).toContain(cause);
  });

  test.for(["jobs", "tail"])("%s exits with 5 when no server listens", async (command, context) => {
    const address = `127.0.0.1:${await freePort()}`;
    const { code, stderr } = await setUp(context).attempt(`--server ${address} ${command}`);
    context
      .expect([code, stderr])
      .toEqual([5, context.expect.stringMatching(`^detent: cannot reach .*${address}.*\n$`)]);
  });

  test.runIf(hasPrograms("openssl"))("connects with mutual TLS and a token", async (context) => {
    const { expect, onTestFinished } = context;
    const { detent, attempt } = setUp(context);
    const authority = certify("authority");
    const [server, client] = ["server", "client"].map((name) => certify(name, authority));
    const guarded = await createDatabase("sqlite");
    onTestFinished(() => guarded.drop());
    const token = (await detent(`token create viewer --role read --all-namespaces --database ${guarded.url}`)).trim();
    const args = ["--tls-cert", server.cert, "--tls-key", server.key, "--tls-client-ca", authority.cert];
    const secure = await startNode({ database: guarded, args });
    onTestFinished(() => secure.kill());

    const trusting = `--server localhost:${secure.port} --ca-cert ${authority.cert}`;
    const known = `${trusting} --client-cert ${client.cert} --client-key ${client.key}`;
    expect(await detent(`nodes ${known} --token ${token}`)).toMatch(/ live /);
    const refused = [
      `nodes ${trusting}`,
      `nodes ${known}`,
      `groups pause a ${known} --token ${token}`,
      `work h ${known} -- true`,
    ];
    const answers = [];
    for (const line of refused) answers.push(await attempt(line));
    expect(answers.map(({ code, stderr }) => [code, stderr.split("\n").length - 1])).toEqual([
      [5, 1],
      [6, 1],
      [6, 1],
      [6, 1],
    ]);
  });

  test("names the Node that it needs", async ({ expect }) => {
    const pretend = encodeURIComponent('Object.defineProperty(process.versions, "node", { value: "22.9.0" })');
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${pretend}` };
    expect(await runDetent(["--version"], { env, runtime: "node" })).toMatchObject({
      code: 1,
      stderr: "detent: needs Node 22.18 or later, and this is 22.9.0\n",
    });
  });

  test("starts without loading the server, a driver or zone rules", async ({ expect }) => {
    const hook = `import { registerHooks } from "node:module";
      registerHooks({ load: (url, context, next) => (console.error(url), next(url, context)) });`;
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(hook)}` };
    const { stderr } = await runDetent(["--help"], { env, runtime: "node" });
    expect(stderr).toContain("server/cli/program.ts");
    expect(
      stderr.match(/server\/engine|node_modules\/(mysql2|kysely|moment|yaml|pino|@grpc|@opentelemetry)/g),
    ).toBeNull();
  });

  test("the demo fires its job with no set-up", async ({ expect }) => {
    const { code, stdout, stderr } = await runDetent(["demo"]);
    expect([code, stderr]).toEqual([0, ""]);
    expect(stdout).toMatch(/Hello, world!.*succeeded/s);
  });
});
