// What an inbox command touches, read from its JSON without checking it, which takes a tenth of the time of decoding it.

import { DEFAULT_GROUP, defaultTriggerKey, type Key, keyId, sameKey } from "../../domain/key.ts";

export type Reach =
  /** The job or trigger that the command names comes first, and then the triggers that it submits. */
  | { scope: "keys"; keys: Key[] }
  /** `jobs` has the keys of each job that it submits, and `keys` those of them that are in other groups. */
  | { scope: "group"; group: string; jobs: Key[][]; keys: Key[] }
  /** A tenant, a handler or the namespace. Only a pause or a delete `stops` anything from firing. */
  | { scope: "wide"; stops?: { handler?: string; tenant?: string } };

/** Any JSON value. Reading a field of one that is not an object gives undefined. */
type Json = { [field: string]: Json } | null | undefined;

const textOf = (value: unknown) => (typeof value === "string" && value !== "" ? value : undefined);
const listOf = (value: unknown): Json[] => (Array.isArray(value) ? value : []);

function keyOf(key: Json, defaultGroup = DEFAULT_GROUP): Key[] {
  const name = textOf(key?.name);
  return name === undefined ? [] : [{ group: textOf(key?.group) ?? defaultGroup, name }];
}

function keysOfSchedule(request: Json, defaultGroup?: string): Key[] {
  const keys = keyOf(request?.job?.key, defaultGroup);
  const [jobKey] = keys;
  if (!jobKey) return [];
  const triggers = listOf(request?.triggers);
  for (const [index, trigger] of triggers.entries()) {
    const key = keyOf(trigger?.key)[0] ?? defaultTriggerKey(jobKey, index, triggers.length);
    if (!sameKey(key, jobKey)) keys.push(key);
  }
  return keys;
}

const onKeys = (keys: Key[]): Reach | undefined => (keys.length > 0 ? { scope: "keys", keys } : undefined);

function onGroup(name: unknown, requests?: unknown): Reach | undefined {
  const group = textOf(name);
  if (group === undefined) return undefined;
  const jobs = listOf(requests).map((request) => keysOfSchedule(request, group));
  return { scope: "group", group, jobs, keys: jobs.flat().filter((key) => key.group !== group) };
}

/** No key tells which jobs are a tenant's, so such a command keeps its place among all the others. */
function stoppingTenant(name: unknown): Reach | undefined {
  const tenant = textOf(name);
  return tenant === undefined ? undefined : { scope: "wide", stops: { tenant } };
}

const onTarget = (target: Json) => onKeys([...keyOf(target?.job), ...keyOf(target?.trigger)]) ?? onGroup(target?.group);

/** Protobuf's JSON allows a field's name in either spelling. */
const triggerKeyOf = (request: Json) => [...keyOf(request?.triggerKey), ...keyOf(request?.trigger_key)];

const READERS = new Map<string, (request: Json) => Reach | undefined>([
  ["schedulejob", (request) => onKeys(keysOfSchedule(request))],
  [
    "addtrigger",
    (request) => onKeys([...keyOf(request?.jobKey), ...keyOf(request?.job_key), ...keyOf(request?.trigger?.key)]),
  ],
  ["reschedulejob", (request) => onKeys([...triggerKeyOf(request), ...keyOf(request?.trigger?.key)])],
  ["unschedulejob", (request) => onKeys(triggerKeyOf(request))],
  ["deletejob", (request) => onKeys(keyOf(request?.key))],
  ["runjob", (request) => onKeys(keyOf(request?.key))],
  ["deletegroup", (request) => onGroup(request?.group)],
  ["deletetenant", (request) => stoppingTenant(request?.tenant)],
  ["replacegroup", (request) => onGroup(request?.group, request?.jobs)],
  ["resume", (request) => onTarget(request?.target) ?? { scope: "wide" }],
  [
    "pause",
    (request) => {
      const target = request?.target;
      const handler = textOf(target?.handler);
      const isWide = handler !== undefined || Boolean(target?.wholeNamespace || target?.whole_namespace);
      return onTarget(target) ?? (isWide ? { scope: "wide", stops: { handler } } : stoppingTenant(target?.tenant));
    },
  ],
]);

/** Undefined only for a command that would be refused. */
export function reachOf(command: string, request: string): Reach | undefined {
  try {
    return READERS.get(command.trim().toLowerCase())?.(JSON.parse(request.trim()));
  } catch {
    return undefined;
  }
}

// A command is indexed under tags. No name holds a NUL, and no group is empty, so tags of different kinds never meet.
const wholeGroup = (group: string) => `\0g${group}`;
const partOfGroup = (group: string) => `\0p${group}`;
const pausedHandler = (handler: string) => `\0h${handler}`;
const stoppedTenant = (tenant: string) => `\0t${tenant}`;
const PAUSED_NAMESPACE = "\0n";
/** The tag of a command that every later one waits for. */
export const WIDE = "\0w";

export function tagsOf(reach: Reach | undefined): string[] {
  if (!reach) return [];
  if (reach.scope === "wide") {
    const { handler, tenant } = reach.stops ?? {};
    if (tenant !== undefined) return [WIDE, stoppedTenant(tenant)];
    return reach.stops ? [WIDE, handler === undefined ? PAUSED_NAMESPACE : pausedHandler(handler)] : [WIDE];
  }
  const [only] = reach.keys;
  // A growing array would reserve room for many more, and most commands have one key.
  if (reach.scope === "keys" && only && reach.keys.length === 1) return [keyId(only), partOfGroup(only.group)];
  const own = reach.scope === "group" ? [wholeGroup(reach.group), partOfGroup(reach.group)] : [];
  return own.concat(...reach.keys.map((key) => [keyId(key), partOfGroup(key.group)]));
}

/** The tags of the earlier commands that a command on these keys, and perhaps on a whole group, must follow. */
export function tagsBefore(keys: Key[], group?: string): string[] {
  const tags = keys.flatMap((key) => [keyId(key), wholeGroup(key.group)]);
  return [WIDE, ...tags, ...(group === undefined ? [] : [partOfGroup(group)])];
}

/** Past this many tags, every later command must follow, which takes no more memory. */
const MAX_TAGS = 250_000;

/** Commands that cannot be applied yet, and that later ones may have to follow. */
export class EarlierCommands {
  #firstId = Infinity;
  readonly #firstIds = new Map<string, number>();

  add(id: number, tags: string[]): this {
    this.#firstId = Math.min(this.#firstId, id);
    for (const tag of this.#firstIds.size < MAX_TAGS ? tags : [WIDE])
      this.#firstIds.set(tag, Math.min(id, this.#firstIds.get(tag) ?? id));
    return this;
  }

  /** Whether any of them comes before `id`, and has one of the tags, if those are given. */
  precede(id: number, tags?: string[]): boolean {
    return tags ? tags.some((tag) => (this.#firstIds.get(tag) ?? id) < id) : this.#firstId < id;
  }
}

/** A trigger that is about to fire, or a run that is about to start. */
export interface Starting {
  jobKey: Key;
  triggerKey: Key;
  handler: string;
  tenant?: string;
}

/** The tags of the commands that must be applied first. */
export function tagsStopping({ jobKey, triggerKey, handler, tenant }: Starting): string[] {
  const groups = [wholeGroup(jobKey.group), wholeGroup(triggerKey.group)];
  const tenants = tenant === undefined ? [] : [stoppedTenant(tenant)];
  return [keyId(jobKey), keyId(triggerKey), ...groups, ...tenants, pausedHandler(handler), PAUSED_NAMESPACE];
}
