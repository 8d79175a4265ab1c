// Runs every snippet of the guides as it stands on its page, with only addresses and schema names changed.
import { readFileSync } from "node:fs";
import { type DescMessage, fromJson, type JsonValue } from "@bufbuild/protobuf";
import { createConnection } from "mysql2/promise";
import { describe, expect, onTestFinished, test } from "vitest";
import { TriggerSchema } from "../../gen/detent/v1/job_pb.ts";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { jobRequest, post, serve } from "../api/support.ts";
import { hasPrograms, run } from "../support/process.ts";
import { createDatabase, stores } from "../support/stores.ts";

const PAGES = ["jobs.md", "runs.md", "schedules.md", "tenants.md"];
/** Before the dates in the snippets, so that they stay in the future. */
const NOW = Date.parse("2029-12-01T00:00:00Z");

const snippets = PAGES.flatMap((page) => {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), "utf8");
  return Array.from(text.matchAll(/^```(\w*)\n(.*?)^```/gms), ({ 1: language, 2: code, index }) => {
    return { place: `${page}:${text.slice(0, index).split("\n").length}`, language, code };
  });
});
const snippetsIn = (language: string) => snippets.filter((snippet) => snippet.language === language);

test("every snippet is in a language that is run here, or is plain text", () => {
  // The one exception is the quotation in runs.md, which examples.test.ts compares with the program that it quotes.
  expect(snippets.filter(({ language }) => !["json", "sh", "sql", "text"].includes(language))).toEqual([
    { place: expect.stringMatching(/^runs\.md:/), language: "ts", code: expect.stringMatching(/^function publish/) },
  ]);
  for (const language of ["json", "sh", "sql"]) expect(snippetsIn(language), language).not.toEqual([]);
});

function fits(schema: DescMessage, json: JsonValue): boolean {
  try {
    return Boolean(fromJson(schema, json));
  } catch {
    return false;
  }
}

/** A JSON snippet is a trigger, or the request of the first method that has all its fields. */
function callOf(json: JsonValue): [method: string, request: unknown] {
  if (fits(TriggerSchema, json)) return ["ScheduleJob", jobRequest("example", {}, json as object)];
  const method = SchedulerService.methods.find(({ input }) => fits(input, json));
  if (!method) throw new Error("The snippet is neither a trigger nor a request.");
  return [method.name, json];
}

test.for(snippetsIn("json"))("the request at $place is accepted", async ({ code }) => {
  const server = await serve({ clock: () => NOW });
  const weekends = { name: "weekends", weekly: { daysOfWeek: ["DAY_OF_WEEK_SATURDAY", "DAY_OF_WEEK_SUNDAY"] } };
  expect(await post(server, "PutCalendar", { calendar: weekends })).not.toHaveProperty("code");

  const answer = await post(server, ...callOf(JSON.parse(code)));
  expect(answer).not.toHaveProperty("code");
  for (const trigger of [answer, ...(answer.jobs ?? [])].flatMap(({ triggers = [] }) => triggers)) {
    expect(trigger).toHaveProperty("nextFireTime");
  }
});

const curlCommands = snippetsIn("sh").filter(({ code }) => code.includes("curl"));

test.runIf(hasPrograms("curl")).for(curlCommands)("the command at $place is answered", async ({ code }) => {
  const { address } = await serve({ clock: () => NOW });
  const finished = await run("sh", ["-ec", code.replaceAll("localhost:7420", address)]);
  expect(finished).toMatchObject({ code: 0, stderr: "" });
  expect(JSON.parse(finished.stdout)).not.toHaveProperty("code");
});

describe.for(stores.filter((store) => store !== "sqlite"))("on %s", (store) => {
  test("the SQL runs, its commands are applied, and a refusal reads as its comment says", async () => {
    const database = await createDatabase(store);
    onTestFinished(() => database.drop());
    const server = await serve({ database: database.url });
    const connection = await createConnection({ uri: database.url, multipleStatements: true });
    onTestFinished(() => connection.end());
    await connection.query("CREATE TABLE trials (id INT PRIMARY KEY, ends_at DATETIME)");
    const script = snippetsIn("sql")
      .map(({ code }) => code.replace(/\b(shop|detent)\.(?=\w)/g, ""))
      .join("");
    const commands = () => database.query("SELECT STATE, ERROR FROM DETENT_INBOX ORDER BY ID");
    const states = async () => [...new Set((await commands()).map(({ STATE }) => STATE))];

    await connection.query(script);
    await expect.poll(states).toEqual(["APPLIED"]);
    expect((await server.client.listJobs({})).jobs).not.toEqual([]);

    await connection.query(script.replace('"replace": true', '"replace": false').replace('"handler": "', "$&other-"));
    await expect.poll(states).toEqual(["APPLIED", "REFUSED"]);
    expect(script).toContain(`-- ${(await commands()).find(({ ERROR }) => ERROR).ERROR}\n`);
  });
});
