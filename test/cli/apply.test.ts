import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import { Ajv } from "ajv";
import { beforeAll, describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { TriggerState } from "../../gen/detent/v1/job_pb.ts";
import { stores } from "../support/stores.ts";
import { examplesIn, type Server, testServers } from "./apply-support.ts";

const { start } = testServers();
const [example] = examplesIn("cli.md", "yaml");
const schemaText = readFileSync("proto/schedules.schema.json", "utf8");

function expectToFitSchema(file: string) {
  const validate = new Ajv({ strict: false }).compile(JSON.parse(schemaText));
  for (const document of parseAllDocuments(file)) expect(validate(document.toJS()) || validate.errors).toBe(true);
}

test("the JSON Schema is fresh; `npm run generate` renews it", () => {
  const input = execFileSync("node_modules/.bin/buf", ["build", "-o", "-"]);
  expect(execFileSync(process.execPath, ["server/cli/apply/json-schema.ts"], { input }).toString()).toBe(schemaText);
});

describe("apply", () => {
  let server: Server;
  beforeAll(async () => {
    server = await start("sqlite");
  });
  const apply = (file: string | Uint8Array, ...args: string[]) => server.detent(["apply", "-f", "-", ...args], file);
  const names = async (namespace) => (await server.client.listJobs({ namespace })).jobs.map(({ job }) => job.key.name);
  const job = (name, more = "") =>
    `- {key: {name: ${name}}, handler: h, triggers: [{cron: {expression: "@yearly"}${more}}]}\n`;

  test("the manual's example does what the manual shows, once", async () => {
    expectToFitSchema(example);
    expect((await apply(example, "--dry-run")).stdout).toContain("6 changes would be made");
    expect(await names("default")).toEqual([]);

    const [shown] = examplesIn("cli.md", "console");
    expect(await apply(example)).toMatchObject({ code: 0, stdout: shown.replace(/^\$.*\n/, "") });
    const get = (name) => server.client.getJob({ key: { group: "billing", name } });
    expect((await get("invoices")).job).toMatchObject({ data: { account: "007" }, managedBy: "billing" });
    const rates = await get("rates");
    expect([!!rates.job.paused, rates.triggers[0].paused]).toEqual([true, undefined]);

    const asWindowsSavesIt = Buffer.from(`\uFEFF${example.replaceAll("\n", "\r\n")}`, "utf16le");
    expect((await apply(asWindowsSavesIt)).stdout).toBe("Nothing to change.\n");
  });

  test("an edit shows its lines, and leaves an operator's pause", async () => {
    const key = { group: "billing", name: "invoices" };
    await server.client.pause({ target: { target: { case: "job", value: key } } });
    const { stdout } = await apply(example.replace("0 9 *", "0 10 *").replace("paused: true", "paused: false"));
    expect(stdout.match(/^( {4})?[-+~] .*/gm).map((line) => line.replace(/\s+/g, " ").trim())).toEqual([
      "~ update job billing/invoices",
      "- expression: 0 9 * * MON-FRI",
      "+ expression: 0 10 * * MON-FRI",
      "~ resume job billing/rates",
    ]);
    expect((await server.client.getJob({ key })).triggers[0].state).toBe(TriggerState.PAUSED);
  });

  test("--prune removes only the set's own jobs, and a set takes no other's", async () => {
    const shared = ", key: {name: t}";
    await apply(
      `set: a\njobs:\n${job("a1")}${job("a2", shared)}---\nset: b\njobs:\n${job("b1")}---\njobs:\n${job("free")}`,
      "-n",
      "p",
    );
    expect(await apply(`set: a\njobs:\n${job("a1")}${job("renamed", shared)}`, "-n", "p", "--prune")).toMatchObject({
      code: 0,
    });
    expect((await names("p")).sort()).toEqual(["a1", "b1", "free", "renamed"]);

    expect(await apply(`jobs:\n${job("free")}`, "-n", "p", "--prune")).toMatchObject({ code: 2 });
    const taking = `set: a\njobs:\n${job("b1")}`;
    expect((await apply(taking, "-n", "p")).stderr).toContain(
      '-:3: jobs[0]: DEFAULT/b1 exists, and belongs to the set "b"',
    );
    expect(await apply(taking, "-n", "p", "--adopt", "--prune")).toMatchObject({ code: 0 });
    expect((await names("p")).sort()).toEqual(["b1", "free"]);
  });

  test("what the server would refuse is named by line, and nothing is stored", async () => {
    const file = `calendars:
  - name: c
    holiday:
      dates: [2030-02-30]
jobs:
${job("good")}- key: {name: bad}
  handler: h
  triggers:
    - cron:
        expression: 0 9 * * *
        time_zone: Asia/Seul
${job("good")}`;
    const { code, stderr } = await apply(file, "-n", "faults");
    expect([code, ...stderr.match(/^-:\d+: \S+/gm).sort()]).toEqual([
      2,
      "-:12: jobs[1].triggers[0].cron.timeZone:",
      "-:13: jobs[2]:",
      "-:4: calendars[0].holiday.dates:",
    ]);
    expect(await names("faults")).toEqual([]);
  });

  test("a rule means the same however YAML writes it, and an edit shows only the line that changed", async () => {
    const lines = [
      "DTSTART;TZID=Europe/Berlin:20900301T090000",
      "RRULE:FREQ=WEEKLY;BYDAY=MO,WE",
      "EXDATE;TZID=Europe/Berlin:20900301T090000",
    ];
    const indented = (each: string[]) => each.map((line) => `\n        ${line}`).join("");
    const file = (rule: string) =>
      `jobs:\n- key: {name: j}\n  handler: h\n  triggers:\n  - recurrence:\n      rule: ${rule}\n`;
    expect(await apply(file(`|${indented(lines)}`), "-n", "rules")).toMatchObject({ code: 0 });
    const { triggers } = await server.client.getJob({ namespace: "rules", key: { name: "j" } });
    expect(timestampMs(triggers[0].nextFireTime)).toBe(Date.parse("2090-03-06T09:00:00+01:00"));

    const spellings = [
      `>${indented(lines)}`,
      indented(lines),
      JSON.stringify(lines.join("\r\n").toLowerCase()),
      `'${lines.join("\\n")}'`,
      `|-${indented(["BEGIN:VEVENT", "SUMMARY:Stand-up", ...lines, "END:VEVENT"])}`,
    ];
    const edited = file(`|${indented(lines)}`).replace("MO,WE", "MO,TH");
    const outputs = await Promise.all(
      [...spellings.map(file), edited].map(async (each) => (await apply(each, "-n", "rules", "--dry-run")).stdout),
    );
    expect(
      outputs
        .pop()
        .match(/(?<=^ {4})[-+] .*/gm)
        .map((line) => line.replace(/ +/, " ")),
    ).toEqual(["- RRULE:FREQ=WEEKLY;BYDAY=MO,WE", "+ RRULE:FREQ=WEEKLY;BYDAY=MO,TH"]);
    expect(outputs).toEqual(spellings.map(() => "Nothing to change.\n"));
  });

  test("a time that has passed does not fire", async () => {
    const file =
      "jobs:\n- {key: {name: old}, handler: h, paused: true, triggers: [{once: {at: 2020-01-01T00:00:00Z}}]}";
    expect(await apply(file, "-n", "past")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("time has passed"),
    });
    expect((await apply(file, "-n", "past")).stdout).toContain("Nothing to change.");
    expect((await server.client.listRuns({ namespace: "past", states: [1, 2] })).runs).toEqual([]);
  });

  test("more than a request holds goes in several", async () => {
    const jobs = Array.from({ length: 1030 }, (_, index) => ({
      key: { name: `j${index}` },
      handler: "h",
      durable: true,
      data: { text: "x".repeat(index < 25 ? 200_000 : 1) },
    }));
    expect((await apply(JSON.stringify({ jobs }), "-n", "many")).stdout).toContain("Made 1,030 changes.");
    const { stdout: file } = await server.detent(["export", "-n", "many"]);
    expect(file.match(/handler: h/g)).toHaveLength(1030);
    expect((await apply(file)).stdout).toBe("Nothing to change.\n");
  });
});

test.each(stores.slice(-1))("an export from SQLite moves to %s whole, and repeats nothing", async (store) => {
  const [from, to] = await Promise.all([start("sqlite"), start(store)]);
  const file = `${example}---
namespace: other
paused: true
groups: [{ name: empty, paused: true }]
tenants: [{ name: acme, paused: true }, { name: active, paused: false }]
handlers:
  - { name: slow, paused: true, limits: { rate: 5, ratePeriod: 1m } }
  - { name: shared, limits: { maxConcurrencyPerTenant: 3, ratePerTenant: 10, ratePeriod: 1h } }
calendars:
  - { name: a, base: z, daily: { startTimeOfDay: "01:00", endTimeOfDay: "02:00:00.500", invert: true } }
  - { name: z, weekly: {} }
jobs:
  - key: { group: "a/b", name: " no: 🚀 " }
    handler: slow
    tenant: acme
    payload: AAH/
    data: { "1": "true", empty: "", lines: "a\\n\\tb \\n", null: "null", escape: "\\e[0m\\x9b" }
    retry: { maxAttempts: 2, initialBackoff: 1500ms, maxBackoff: 400d, multiplier: 1.5 }
    triggers:
      - { once: { at: 2040-01-01T00:00:00.001Z }, priority: 0, paused: true }
      - { calendarInterval: { every: 1, unit: month }, startTime: 2020-01-31T00:00:00Z, jitter: 5s }
      - { dailyWindow: { every: 1h, daysOfWeek: [monday], repeatCount: 0 }, startTime: 2040-01-01T00:00:00Z }
      - { recurrence: { rule: "DTSTART;TZID=Asia/Seoul:20200106T090000\\nRRULE:FREQ=WEEKLY;INTERVAL=2" } }
  - key: { name: fortnightly }
    handler: shared
    triggers:
      - recurrence: { rule: FREQ=WEEKLY;INTERVAL=2 }
        initial: { effectiveStartTime: 2020-01-06T09:00:00Z }
`;
  expect(await from.detent(["apply", "-f", "-"], file)).toMatchObject({ code: 0, stderr: "" });
  const key = { name: "weekly" };
  const schedule = { case: "interval", value: { every: { seconds: 604_800n }, repeatCount: 2 } } as const;
  await from.client.scheduleJob({ job: { key, handler: "h" }, triggers: [{ schedule }] });
  const once = { case: "once", value: { at: timestampFromMs(Date.now()) } } as const;
  await from.client.scheduleJob({ job: { key: { name: "fired" }, handler: "h" }, triggers: [{ schedule: once }] });
  await expect
    .poll(async () => (await from.client.listRuns({ handler: "h" })).runs, { timeout: 20_000 })
    .toHaveLength(2);

  const { stdout: exported, stderr: warning } = await from.detent(["export"]);
  expect(warning).toContain("2 runs in namespace default");
  expectToFitSchema(exported);
  for (const part of [
    "ratePeriod: 1m",
    "name: empty",
    "tenants:\n  - name: acme\n    paused: true\nhandlers:",
    "tenant: acme",
    "maxConcurrencyPerTenant: 3",
    "ratePeriod: 1h",
    "rule: |-\n",
    "priority: 0",
    "repeatCount: 0",
    "payload: AAH/",
    "maxBackoff: 400d",
  ]) {
    expect(exported).toContain(part);
  }
  const { stdout: asJson } = await from.detent(["export", "--json"]);
  expect(await to.detent(["apply", "-f", "-"], asJson)).toMatchObject({ code: 0, stderr: "" });
  expect((await to.detent(["export"])).stdout).toBe(exported);
  for (const server of [from, to]) {
    expect((await server.detent(["apply", "-f", "-"], exported)).stdout).toBe("Nothing to change.\n");
  }

  const nextOf = async ({ client }, job) => timestampMs((await client.getJob(job)).triggers[0].nextFireTime);
  expect(await nextOf(to, { key })).toBe(await nextOf(from, { key }));
  // A rule without a start of its own keeps its rhythm.
  const fortnightly = await nextOf(to, { namespace: "other", key: { name: "fortnightly" } });
  expect((fortnightly - Date.parse("2020-01-06T09:00:00Z")) % (14 * 86_400_000)).toBe(0);
  // Slots that passed before the move are recorded as skipped, and nothing runs.
  expect((await to.client.listRuns({})).runs.filter(({ skipped }) => !skipped)).toEqual([]);
});
