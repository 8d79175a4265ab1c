// The SDK's checks of an inbox request agree with the server's about whatever is missing from it.
import { fromJsonString } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { INBOX_COMMANDS } from "../../sdk/inbox-commands.ts";
import { inboxStatement, SchedulerService } from "../../sdk/index.ts";
import { toMessage } from "../../sdk/plain.ts";
import { COMMANDS } from "../../server/api/checks/commands.ts";

const key = { group: "g", name: "a" };
const TRIGGERS = [
  { key, once: { at: "2030-01-01T00:00:00Z" } },
  { cron: { expression: "@daily", timeZone: "Asia/Seoul" } },
  { interval: { every: "1h" } },
  { calendarInterval: { every: 1, unit: "day" } },
  { dailyWindow: { every: "1h" } },
  { recurrence: { rule: "FREQ=DAILY" } },
];
const job = { job: { key, handler: "h", tenant: "t" }, triggers: [TRIGGERS[0]] };
const TARGETS = [
  { job: key },
  { trigger: key },
  { group: "g" },
  { handler: "h" },
  { tenant: "t" },
  { wholeNamespace: true },
];

const COMPLETE = {
  scheduleJob: [job, { job: { key, handler: "h", durable: true } }],
  addTrigger: TRIGGERS.map((trigger) => ({ jobKey: key, trigger })),
  rescheduleJob: [{ triggerKey: key, trigger: TRIGGERS[1] }],
  unscheduleJob: [{ triggerKey: key }],
  deleteJob: [{ key }],
  runJob: [{ key }],
  deleteGroup: [{ group: "g" }],
  deleteTenant: [{ tenant: "t" }],
  replaceGroup: [{ group: "g", jobs: [job] }],
  pause: TARGETS.map((target) => ({ target })),
  resume: [{ all: true }, { target: { job: key } }],
};

/** Every copy of a value that lacks one of its fields, at any depth. */
function withOneFieldMissing(value: unknown): unknown[] {
  if (typeof value !== "object") return [];
  if (Array.isArray(value)) return value.flatMap((item, i) => withOneFieldMissing(item).map((x) => value.with(i, x)));
  return Object.entries(value).flatMap(([name, field]) =>
    [undefined, ...withOneFieldMissing(field)].map((lesser) => ({ ...value, [name]: lesser })),
  );
}

function isRefused(check: () => unknown): boolean {
  try {
    check();
    return false;
  } catch {
    return true;
  }
}

test.for(INBOX_COMMANDS)(
  "a %s that lacks a field is refused if, and only if, the server would refuse it",
  (command) => {
    for (const request of COMPLETE[command]) expect(() => inboxStatement(command, request)).not.toThrow();
    for (const request of COMPLETE[command].flatMap(withOneFieldMissing)) {
      const byServer = isRefused(() => COMMANDS[command](toMessage(SchedulerService.method[command].input, request)));
      const bySdk = isRefused(() => inboxStatement(command, request));
      expect(bySdk, JSON.stringify(request)).toBe(byServer);
    }
  },
);

test("a refusal names the field by its path", () => {
  const jobs = [job, { ...job, triggers: [{ cron: {} }] }];
  expect(() => inboxStatement("replaceGroup", { group: "g", jobs })).toThrow(
    "[invalid_argument] jobs[1].triggers[0].cron.expression: is required",
  );
});

test("text that was cut in the middle of an emoji is mended as in a call, where the server would refuse its JSON", () => {
  const [, , json] = inboxStatement("runJob", { key, data: { title: "a🌍".slice(0, 2) } }).values;
  expect(fromJsonString(SchedulerService.method.runJob.input, json).data).toEqual({ title: "a\uFFFD" });
});
