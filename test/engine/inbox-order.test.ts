// The inbox's promise and its order, over random stories of callers whose transactions overlap.

import * as fc from "fast-check";
import { sql } from "kysely";
import { describe, expect, test } from "vitest";
import { decodeInbox } from "../../server/api/inbox.ts";
import type { Command } from "../../server/domain/commands.ts";
import { type Key, keyText, sameKey } from "../../server/domain/key.ts";
import { Editor } from "../../server/engine/edits/editor.ts";
import { reachOf, type Starting } from "../../server/engine/edits/inbox-reach.ts";
import { isJobCommand, wantedBy } from "../../server/engine/edits/job-commands.ts";
import { Refusal } from "../../server/errors.ts";
import { rows } from "../../server/store/database.ts";
import { type InboxRig, NOW, openInboxRig, type Posted, textOf } from "../support/inbox-rig.ts";
import type { Row } from "../support/mysql.ts";
import { SharedDatabase } from "../support/shared-database.ts";
import { stores } from "../support/stores.ts";

const SEED = Number(process.env.INBOX_SEED ?? 14);
const STORIES = Number(process.env.INBOX_STORIES ?? 12);

const aGroup = fc.constantFrom("DEFAULT", "G", "H");
const keyAmong = (...names: string[]) =>
  fc.record({ group: fc.constantFrom("DEFAULT", "G", "G", "H", undefined), name: fc.constantFrom(...names) });
const aJobKey = keyAmong("a", "é");
const aTriggerKey = keyAmong("a", "a-1", "t", "t");
const aTrigger = fc.record({
  key: fc.option(aTriggerKey, { nil: undefined, freq: 2 }),
  once: fc.integer({ min: 1, max: 99 }).map((hours) => ({ at: new Date(NOW + hours * 3_600_000).toISOString() })),
});
const scheduleOf = (key: fc.Arbitrary<object>) =>
  fc.record({
    job: fc.record({ key, handler: fc.constantFrom("h", "i") }),
    triggers: fc.array(aTrigger, { minLength: 1, maxLength: 2 }),
    replace: fc.constantFrom(true, true, false),
  });
const aMember = scheduleOf(fc.record({ name: fc.constantFrom("a", "é") }));
const aTarget = fc.oneof(
  { weight: 3, arbitrary: fc.record({ job: aJobKey }) },
  { weight: 3, arbitrary: fc.record({ trigger: aTriggerKey }) },
  { weight: 6, arbitrary: fc.record({ group: aGroup }) },
  fc.constantFrom({ handler: "h" }, { wholeNamespace: true }),
);
const aVersion = fc.constantFrom(undefined, undefined, 1, 2);
const REQUESTS: [string, number, fc.Arbitrary<object>][] = [
  ["ScheduleJob", 4, scheduleOf(aJobKey)],
  ["AddTrigger", 2, fc.record({ jobKey: aJobKey, trigger: aTrigger })],
  ["RescheduleJob", 2, fc.record({ triggerKey: aTriggerKey, trigger: aTrigger })],
  ["UnscheduleJob", 2, fc.record({ triggerKey: aTriggerKey })],
  ["DeleteJob", 2, fc.record({ key: aJobKey })],
  ["RunJob", 1, fc.record({ key: aJobKey })],
  ["DeleteGroup", 1, fc.record({ group: aGroup })],
  ["ReplaceGroup", 2, fc.record({ group: aGroup, jobs: fc.array(aMember, { maxLength: 2 }), version: aVersion })],
  ["Pause", 2, fc.record({ target: aTarget })],
  ["Resume", 2, fc.oneof({ weight: 9, arbitrary: fc.record({ target: aTarget }) }, fc.constant({ all: true }))],
];

const escaped = (text: string) => text.replace(/./g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
/** Each leaves the meaning of a request as it was. */
const SPELLINGS: ((json: string) => string)[] = [
  (json) => json,
  (json) => `\ufeff \n${JSON.stringify(JSON.parse(json), null, "\t")}\r\n`,
  (json) => json.replace(/"(job|trigger)Key"/g, '"$1_key"').replace("wholeNamespace", "whole_namespace"),
  (json) => json.replace(/"([^"]*)"/g, (_, text) => `"${escaped(text)}"`),
  (json) => json.replace(/"name":/g, '"name":"overwritten","name":'),
  (json) => json.replace(/\{"name"/g, '{"group":null,"name"'),
  (json) => json.replace("{", `{${" ".repeat(3000)}`),
];
const aCommand: fc.Arbitrary<Posted> = fc
  .tuple(
    fc.oneof(
      ...REQUESTS.map(([name, weight, request]) => ({ weight, arbitrary: fc.tuple(fc.constant(name), request) })),
    ),
    fc.constantFrom(...SPELLINGS),
    fc.boolean(),
  )
  .map(([[name, request], spell, loud]) => [loud ? ` ${name.toUpperCase()}` : name, spell(JSON.stringify(request))]);

function decode(namespace: string, [name, request]: Posted) {
  try {
    return decodeInbox(namespace, name, textOf(request));
  } catch {
    return undefined;
  }
}

test("the quick reading of a command finds the keys that decoding it does, however it is spelled", () => {
  const texts = (keys: Key[]) => new Set(keys.map(keyText));
  const property = fc.property(aCommand, (posted) => {
    const command = decode("default", posted)?.command;
    fc.pre(command !== undefined);
    const reach = reachOf(posted[0], textOf(posted[1]));
    if (isJobCommand(command)) {
      const { jobKeys, triggerKeys } = wantedBy([command]);
      expect(reach.scope === "keys" && texts(reach.keys)).toEqual(texts([...jobKeys, ...triggerKeys]));
    } else if (groupOf(command)) expect(reach).toMatchObject({ scope: "group", group: groupOf(command) });
    else expect(reach.scope).toBe("wide");
  });
  fc.assert(property, { seed: SEED, numRuns: 1000 });
});

function groupOf(command: Command): string | undefined {
  if ("group" in command) return command.group;
  return "target" in command && command.target.scope === "group" ? command.target.name : undefined;
}

function touches(command: Command, { jobKey, triggerKey, handler }: Starting): boolean {
  if (isJobCommand(command)) {
    const { jobKeys, triggerKeys } = wantedBy([command]);
    return [...jobKeys, ...triggerKeys].some((key) => sameKey(key, jobKey) || sameKey(key, triggerKey));
  }
  if (groupOf(command)) return [jobKey.group, triggerKey.group].includes(groupOf(command));
  return command.kind === "pauseWide" && (command.target.scope === "namespace" || command.target.name === handler);
}

const aCaller = fc.nat(2);
const aStarting = fc
  .record({ jobKey: aJobKey, triggerKey: aTriggerKey, handler: fc.constantFrom("h", "i") })
  .map(({ jobKey, triggerKey, handler }) => ({
    jobKey: { name: jobKey.name, group: jobKey.group ?? "DEFAULT" },
    triggerKey: { name: triggerKey.name, group: triggerKey.group ?? "DEFAULT" },
    handler,
  }));
const someCommands = fc.array(aCommand, { minLength: 1, maxLength: 5 });
const aStep = fc.oneof(
  { weight: 4, arbitrary: fc.record({ kind: fc.constant("post" as const), commands: someCommands }) },
  {
    weight: 2,
    arbitrary: fc.record({ kind: fc.constant("insert" as const), caller: aCaller, commands: someCommands }),
  },
  { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom("COMMIT", "COMMIT", "ROLLBACK"), caller: aCaller }) },
  {
    weight: 4,
    arbitrary: fc.record({ kind: fc.constant("pass" as const), starting: aStarting, settles: fc.boolean() }),
  },
);

/** Stories that chance is slow to find: a job and its trigger, in another group, are named by different commands. */
const EXAMPLES = (() => {
  const [jobKey, triggerKey] = [
    { group: "G", name: "a" },
    { group: "H", name: "t" },
  ];
  const job = { key: jobKey, handler: "h" };
  const cron = { expression: "@daily" };
  const pass = { kind: "pass", starting: { jobKey, triggerKey, handler: "h" }, settles: true };
  const later: Posted[] = [
    ["DeleteGroup", { group: "G" }],
    ["ScheduleJob", { job, triggers: [{ cron }], replace: true }],
  ];
  return later.map((command) => [
    [
      { kind: "post", commands: [["ScheduleJob", { job, triggers: [{ key: triggerKey, cron }] }]] },
      pass,
      { kind: "insert", caller: 0, commands: [["UnscheduleJob", { triggerKey }]] },
      { kind: "post", commands: [command] },
      pass,
      { kind: "COMMIT", caller: 0 },
      pass,
    ],
  ]);
})();

/** All that the commands can change, without ids. */
async function stateOf({ context: { db } }: InboxRig, namespace: string) {
  const read = async (select: string, where = "") => {
    const found = await rows(db, sql`${sql.raw(select)} WHERE x.SCHED_NAME = ${namespace} ${sql.raw(where)}`);
    return found.map((row) => JSON.stringify(row)).sort();
  };
  return Promise.all([
    read("SELECT JOB_GROUP, JOB_NAME, HANDLER, PAUSED_BY, CALLER_VERSION FROM DETENT_JOBS x", "AND IS_DELETED = 0"),
    read("SELECT TRIGGER_GROUP, TRIGGER_NAME, JOB_GROUP, JOB_NAME, TRIGGER_STATE, NEXT_FIRE_TIME FROM QRTZ_TRIGGERS x"),
    read("SELECT JOB_GROUP, JOB_NAME, STATE FROM DETENT_RUNS x JOIN DETENT_JOBS j ON j.JOB_ID = x.JOB_ID"),
    read("SELECT GROUP_NAME, PAUSED_BY, CALLER_VERSION FROM DETENT_GROUPS x"),
    read("SELECT HANDLER FROM DETENT_HANDLERS x", "AND PAUSED_BY IS NOT NULL"),
    read("SELECT 1 FROM DETENT_NAMESPACES x", "AND PAUSED_BY IS NOT NULL"),
  ]);
}

describe.each(stores.filter((store) => store !== "sqlite"))("on %s", (store) => {
  const shared = new SharedDatabase(store, NOW);

  test("a committed command holds its jobs, and all end as if applied one by one in the order of their inserts", async () => {
    const rig = await openInboxRig(shared);
    const editor = new Editor(rig.context);
    const [plain, ...callers] = await Promise.all([0, 1, 2, 3].map(() => rig.connect()));
    for (const caller of callers) await caller.query("SET autocommit = 0");
    let stories = 0;

    const property = fc.asyncProperty(fc.array(aStep, { minLength: 12, maxLength: 24 }), async (steps) => {
      const namespace = `story-${stories++}`;
      const firstOpenIds = new Map<number, number>();
      const committed = async () =>
        (await plain.query("SELECT * FROM DETENT_INBOX WHERE SCHED_NAME = ? ORDER BY ID", [namespace]))[0] as Row[];
      const waitingFor = async (starting: Starting) =>
        (await committed()).filter(({ STATE, COMMAND, REQUEST }) => {
          const edit = STATE === "PENDING" && decode(namespace, [COMMAND, REQUEST]);
          return edit && touches(edit.command, starting);
        });
      for (const caller of callers) await caller.query("ROLLBACK");

      for (const step of steps) {
        if (step.kind === "post") await rig.post(namespace, step.commands, plain);
        else if (step.kind === "insert") {
          const id = await rig.post(namespace, step.commands, callers[step.caller]);
          firstOpenIds.set(step.caller, firstOpenIds.get(step.caller) ?? id);
        } else if (step.kind === "pass") {
          const [isHeld] = await rig.held(namespace, [step.starting]);
          // Only a command behind an open transaction may be passed.
          const firstOpenId = Math.min(...firstOpenIds.values());
          if (!isHeld) expect((await waitingFor(step.starting)).filter(({ ID }) => ID < firstOpenId)).toEqual([]);
          if (!step.settles) continue;
          await rig.inbox.settle();
          expect(await rig.held(namespace, [step.starting])).toEqual([false]);
        } else {
          await callers[step.caller].query(step.kind);
          firstOpenIds.delete(step.caller);
          // What a rollback lets go counts from the next poll.
          if (step.kind === "ROLLBACK") await rig.inbox.settle();
        }
      }
      for (const caller of callers) await caller.query("COMMIT");
      await rig.inbox.settle();

      const twin = `twin of ${namespace}`;
      const all = await committed();
      const expected: string[] = [];
      for (const { COMMAND, REQUEST } of all) {
        try {
          await editor.edit(decodeInbox(twin, COMMAND, REQUEST));
          expected.push("APPLIED");
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          expected.push(error.reason);
        }
      }
      expect(all.map(({ STATE, ERROR }) => ERROR?.split(":")[0] ?? STATE)).toEqual(expected);
      expect(await stateOf(rig, namespace)).toEqual(await stateOf(rig, twin));
    });
    await fc.assert(property, { seed: SEED, numRuns: STORIES, examples: EXAMPLES as never, endOnFailure: true });
  });
});
