// The plans for handler limits, pauses and notifications.

import { create, fromJson, type JsonObject, type MessageInitShape, toJson } from "@bufbuild/protobuf";
import { HandlerLimitsSchema, SetHandlerLimitsRequestSchema } from "../../../gen/detent/v1/edits_pb.ts";
import type { TargetSchema } from "../../../gen/detent/v1/job_pb.ts";
import { COMMANDS } from "../../api/checks/commands.ts";
import { handlerOf, nameOf } from "../../api/fields.ts";
import { toFileForm, yamlOf } from "./canonical-form.ts";
import { LIMITS } from "./file-schema.ts";
import type { Entry, Scope, Step } from "./plan.ts";
import { handlersOf, namespacesOf, pausedNamesOf, unlessNotFound } from "./server.ts";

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

/** Handler limits, and the pauses of handlers, groups, tenants and the namespace. */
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

  for (const kind of ["group", "tenant"] as const) {
    const entries = scope.entries(`${kind}s`, ({ name }) => name);
    const paused = new Set(entries.size > 0 ? await Array.fromAsync(pausedNamesOf(client, namespace, `${kind}s`)) : []);
    for (const [name, entry] of entries) {
      scope.checked(entry, () => nameOf("name", name));
      steps.push(
        ...planPause(scope, `${kind} ${name}`, { case: kind, value: name }, entry.value.paused, paused.has(name)),
      );
    }
  }

  const handlers = scope.entries("handlers", ({ name }) => name);
  const stored = handlers.size > 0 ? await handlersOf(client, namespace) : [];
  for (const [handler, entry] of handlers) {
    const current = stored.find(({ name }) => name === handler);
    const target = { case: "handler", value: handler } as const;
    steps.push(...planPause(scope, `handler ${handler}`, target, entry.value.paused, current?.paused !== undefined));
    if (!entry.value.limits) continue;

    const limits = fromJson(HandlerLimitsSchema, entry.value.limits);
    scope.checked(entry, () => COMMANDS.setHandlerLimits(create(SetHandlerLimitsRequestSchema, { handler, limits })));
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
  if (handler) scope.checked(first, () => handlerOf("handler", handler));
  const current = (await client.getNotifications({ namespace })).handler;
  if (current === handler) return [];
  const [before, after] = [current, handler].map((each) => (each ? yamlOf({ handler: each }) : ""));
  const changes: Step["changes"] = [{ action: "update", subject: "notifications", before, after }];
  return [{ changes, carryOut: () => client.setNotifications({ namespace, handler }) }];
}

function limitsText({ ratePeriod, ...limits }: JsonObject): string {
  const inFileForm = toFileForm(
    LIMITS,
    (limits.rate || limits.ratePerTenant) && ratePeriod ? { ...limits, ratePeriod } : limits,
  );
  return Object.keys(inFileForm).length > 0 ? yamlOf(inFileForm) : "";
}
