import { fromJson } from "@bufbuild/protobuf";
import pMap from "p-map";
import { beforeAll, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { CalendarSchema } from "../../gen/detent/v1/schedule_pb.ts";
import { Scope } from "../../server/cli/apply/plan.ts";
import { planCalendars } from "../../server/cli/apply/plan-calendars.ts";
import { readDocuments } from "../../server/cli/apply/read.ts";
import { type Server, testServers } from "./apply-support.ts";

const { start } = testServers();
let server: Server;
beforeAll(async () => {
  server = await start("sqlite");
});

const weekly = (name: string, base = "") => ({ name, base, weekly: { daysOfWeek: ["DAY_OF_WEEK_SUNDAY"] } });

test("a small file reads only its own calendars and their bases, however far down", async () => {
  const namespace = "chains";
  const put = (json) => server.client.putCalendar({ namespace, calendar: fromJson(CalendarSchema, json) });
  for (let depth = 1; depth <= 8; depth++) await put(weekly(`c${depth}`, depth > 1 ? `c${depth - 1}` : ""));
  await pMap(["unrelated", "same"], (name) => put(weekly(name)));

  const asked: string[] = [];
  const client = {
    getCalendar(request) {
      asked.push(request.name);
      return server.client.getCalendar(request);
    },
  };
  const calendars = [weekly("same"), weekly("fits", "c7"), weekly("deep", "c8"), weekly("loose", "gone")];
  const scope = new Scope(client, namespace, readDocuments("-", JSON.stringify({ calendars })));
  const { created } = await planCalendars(scope);
  expect([...created]).toEqual(["fits", "deep", "loose"]);
  expect(scope.faults.map(({ entry, message }) => [entry.value.name, message])).toEqual([
    ["deep", "the bases form a circle, or a chain of more than 8"],
    ["loose", 'there is no calendar "gone"'],
  ]);
  expect(asked.sort().join(" ")).toBe("c1 c2 c3 c4 c5 c6 c7 c8 deep fits gone loose same");
});

test("many calendars are exported in several documents, and a base may come in a later one", async () => {
  const calendars = [...Array.from({ length: 1010 }, (_, index) => weekly(`t${index}`, "z")), weekly("z")];
  const trigger = { cron: { expression: "@yearly" }, calendar: "t7" };
  const file = JSON.stringify({ calendars, jobs: [{ key: { name: "j" }, handler: "h", triggers: [trigger] }] });
  expect((await server.detent(["apply", "-f", "-", "-n", "many"], file)).stdout).toContain("Made 1,012 changes.");

  const { stdout: exported } = await server.detent(["export", "-n", "many"]);
  const documents = parseAllDocuments(exported).map((document) => document.toJS());
  expect(documents.map(({ calendars, jobs = [] }) => [calendars.length, jobs.length])).toEqual([
    [1000, 0],
    [11, 1],
  ]);
  expect((await server.detent(["apply", "-f", "-"], exported)).stdout).toBe("Nothing to change.\n");
});
