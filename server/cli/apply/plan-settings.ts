// The plans for calendars, handler limits, pauses and notifications.

import { create, fromJson, type JsonObject, type MessageInitShape, toJson } from "@bufbuild/protobuf";
import { HandlerLimitsSchema, SetHandlerLimitsRequestSchema } from "../../../gen/detent/v1/edits_pb.ts";
import type { TargetSchema } from "../../../gen/detent/v1/job_pb.ts";
import { type Calendar, CalendarSchema } from "../../../gen/detent/v1/schedule_pb.ts";
import { COMMANDS } from "../../api/checks/commands.ts";
import { handlerOf } from "../../api/fields.ts";
import { Refusal } from "../../errors.ts";
import { LIMITS } from "../../limits.ts";
import { warn } from "../output.ts";
import { showKey } from "../show.ts";
import { toFileForm, yamlOf } from "./canonical-form.ts";
import { CALENDAR, LIMITS as LIMITS_TYPE } from "./file-schema.ts";
import type { Entry, Scope, Step } from "./plan.ts";
import {
  calendarsOf,
  faultOf,
  handlersOf,
  isSameCalendar,
  namespacesOf,
  pausedGroupsOf,
  unlessNotFound,
} from "./server.ts";

export type Target = MessageInitShape<typeof TargetSchema>["target"];

/** Plans a pause or a resume, but only if the file gives `paused` and the server's state differs. */
export function planPause(
  scope: Scope,
  subject: string,
  target: Target,
  wanted: boolean | undefined,
  isPaused: boolean,
): Step[] {
  if (wanted === undefined || wanted === isPaused) return [];
  const action = wanted ? "pause" : "resume";
  const carryOut = () => scope.client[action]({ namespace: scope.namespace, target: { target } }).catch(unlessNotFound);
  return [{ changes: [{ action, subject }], carryOut }];
}

/** `created` names the calendars that the server does not know yet. */
export async function planCalendars(scope: Scope): Promise<{ steps: Step[]; created: Set<string> }> {
  const { client, namespace } = scope;
  const entries = scope.entries("calendars", ({ name }) => name as string | undefined);
  const stored = entries.size > 0 ? await calendarsOf(client, namespace) : new Map<string, Calendar>();
  const wanted = new Map([...entries].map(([name, { value }]) => [name, fromJson(CalendarSchema, value)]));

  const planned: (Step & { depth: number })[] = [];
  for (const [name, entry] of entries) {
    const calendar = wanted.get(name) as Calendar;
    let depth = 1;
    for (let base = calendar.base; base && depth <= LIMITS.calendar_chain; depth++) {
      const next = wanted.get(base) ?? stored.get(base);
      if (!next && depth === 1) scope.fault(entry, ["base"], `there is no calendar "${base}"`);
      base = next?.base ?? "";
    }
    if (depth > LIMITS.calendar_chain) {
      scope.fault(entry, ["base"], `the bases form a circle, or a chain of more than ${LIMITS.calendar_chain}`);
    }
    const current = stored.get(name);
    if (checked(scope, entry, () => isSameCalendar(calendar, current))) continue;
    const [before, after] = [current, calendar].map(
      (each) => each && yamlOf(toFileForm(CALENDAR, toJson(CalendarSchema, each))),
    );
    planned.push({
      depth,
      changes: [{ action: current ? "update" : "create", subject: `calendar ${name}`, before, after }],
      async carryOut() {
        const { strandedTriggerKeys } = await client.putCalendar({ namespace, calendar });
        for (const key of strandedTriggerKeys) warn(`Calendar ${name} leaves trigger ${showKey(key)} no time to fire.`);
      },
    });
  }
  // A base is stored before the calendars that stand on it.
  return { steps: planned.sort((a, b) => a.depth - b.depth), created: new Set(entries.keys()).difference(stored) };
}

/** Handler limits, and the pauses of handlers, groups and the namespace. */
export async function planSettings(scope: Scope): Promise<Step[]> {
  const { client, namespace } = scope;
  const steps: Step[] = [];

  const wanted = scope.documents.findLast(({ content }) => content.paused !== undefined)?.content.paused;
  if (wanted !== undefined) {
    const isPaused = (await namespacesOf(client)).some(({ name, paused }) => name === namespace && paused);
    steps.push(
      ...planPause(scope, `namespace ${namespace}`, { case: "wholeNamespace", value: true }, wanted, isPaused),
    );
  }

  const groups = scope.entries("groups", ({ name }) => name);
  const pausedGroups = new Set(groups.size > 0 ? await pausedGroupsOf(client, namespace) : []);
  for (const [name, { value }] of groups) {
    steps.push(
      ...planPause(scope, `group ${name}`, { case: "group", value: name }, value.paused, pausedGroups.has(name)),
    );
  }

  const handlers = scope.entries("handlers", ({ name }) => name);
  const stored = handlers.size > 0 ? await handlersOf(client, namespace) : [];
  for (const [handler, entry] of handlers) {
    const current = stored.find(({ name }) => name === handler);
    const target = { case: "handler", value: handler } as const;
    steps.push(...planPause(scope, `handler ${handler}`, target, entry.value.paused, current?.paused !== undefined));
    if (!entry.value.limits) continue;

    const limits = fromJson(HandlerLimitsSchema, entry.value.limits);
    checked(scope, entry, () => COMMANDS.setHandlerLimits(create(SetHandlerLimitsRequestSchema, { handler, limits })));
    const [before, after] = [current?.limits, limits].map((each) =>
      limitsText(each ? (toJson(HandlerLimitsSchema, each) as JsonObject) : {}),
    );
    if (before === after) continue;
    steps.push({
      changes: [{ action: "update", subject: `limits of handler ${handler}`, before, after }],
      carryOut: () => client.setHandlerLimits({ namespace, handler, limits }),
    });
  }
  return steps;
}

/** Documents of one namespace may repeat the setting, and may not contradict each other. */
export async function planNotifications(scope: Scope): Promise<Step[]> {
  const { client, namespace } = scope;
  const [first, ...others] = scope.documents.flatMap((document): Entry<string> | [] => {
    const { notifications } = document.content;
    return notifications ? { value: notifications.handler ?? "", document, path: ["notifications"] } : [];
  });
  if (!first) return [];
  const handler = first.value;
  for (const other of others.filter(({ value }) => value !== handler)) {
    scope.fault(other, [], `differs from the one at ${first.document.locate(first.path)}`);
  }
  if (handler) checked(scope, first, () => handlerOf("handler", handler));
  const current = (await client.getNotifications({ namespace })).handler;
  if (current === handler) return [];
  const [before, after] = [current, handler].map((each) => (each ? yamlOf({ handler: each }) : ""));
  const changes: Step["changes"] = [{ action: "update", subject: "notifications", before, after }];
  return [{ changes, carryOut: () => client.setNotifications({ namespace, handler }) }];
}

function limitsText({ ratePeriod, ...limits }: JsonObject): string {
  const inFileForm = toFileForm(LIMITS_TYPE, limits.rate && ratePeriod ? { ...limits, ratePeriod } : limits);
  return Object.keys(inFileForm).length > 0 ? yamlOf(inFileForm) : "";
}

/** These calls have no `validate_only`, so the server's own checks are run here. */
function checked<T>(scope: Scope, entry: Entry<unknown>, check: () => T): T | undefined {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { path, message } = faultOf(error.describe());
    scope.fault(entry, path[0] === "calendar" ? path.slice(1) : path, message);
    return undefined;
  }
}
