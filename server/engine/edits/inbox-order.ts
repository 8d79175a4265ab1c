// Keeps the inbox in order per key, although commits land out of order and urgent commands go first: a command waits
// while an earlier one that touches the same job is uncommitted, or is itself waiting. Commands on other keys go ahead.

import { type Key, keyId } from "../../domain/key.ts";
import { findKeyLinks } from "../../store/key-links.ts";
import type { Transaction } from "../transaction.ts";
import type { OpenTransaction } from "./inbox-open.ts";
import type { InboxQueue } from "./inbox-queue.ts";
import { EarlierCommands, type Reach, tagsBefore } from "./inbox-reach.ts";

export interface Candidate {
  id: number;
  /** Undefined for a command that will be refused, which need wait for nothing. */
  reach: Reach | undefined;
  tags: string[];
  /** Set if a caller has locked its row. */
  locker?: OpenTransaction;
}

export interface Order {
  ready: Set<number>;
  /** The commands that must wait for a transaction to end. */
  held: { id: number; tags: string[]; by: OpenTransaction }[];
}

/**
 * Decides which of a batch of commands, in the order of their ids, can be applied now. Where one must follow a committed
 * command that is not in the batch, that command becomes urgent. `isInBatch` also covers those that a peer has applied.
 */
export async function orderBatch(
  tx: Transaction,
  queue: InboxQueue,
  batch: Candidate[],
  isInBatch: (id: number) => boolean,
): Promise<Order> {
  const lastId = batch.at(-1)?.id ?? 0;
  const end = queue.waiting.findIndex(({ id }) => id > lastId);
  const passed = queue.waiting.slice(0, end < 0 ? undefined : end).filter(({ id }) => !isInBatch(id));
  const open = queue.open.all.filter(({ commands }) => commands.precede(lastId));
  if (passed.length + open.length === 0 && !batch.some(({ locker }) => locker))
    return { ready: new Set(batch.map(({ id }) => id)), held: [] };

  const follows = await findTagsToFollow(tx, batch);
  const lastFollowers = new Map(batch.flatMap(({ id }) => follows.get(id)?.map((tag) => [tag, id] as const) ?? []));
  const waiting = new EarlierCommands();
  for (const command of passed) {
    const tags = command.tags.filter((tag) => command.id < (lastFollowers.get(tag) ?? 0));
    command.isUrgent ||= tags.length > 0;
    waiting.add(command.id, tags);
  }

  const order: Order = { ready: new Set(), held: [] };
  // The transaction may be run again, so what it holds is added to the queue only after its commit.
  const heldHere = new Map<OpenTransaction, EarlierCommands>();
  for (const { id, reach, tags, locker } of batch) {
    const isBehind = (earlier: EarlierCommands) => reach !== undefined && earlier.precede(id, follows.get(id));
    const by =
      locker ??
      open.find(({ commands }) => isBehind(commands)) ??
      [...heldHere].find(([, held]) => isBehind(held))?.[0];
    if (by) {
      order.held.push({ id, tags, by });
      heldHere.set(by, (heldHere.get(by) ?? new EarlierCommands()).add(id, tags));
    } else if (isBehind(waiting)) waiting.add(id, tags);
    else order.ready.add(id);
  }
  return order;
}

/** For each command but the wide ones, which follow all, the tags of the earlier commands that it must follow. */
async function findTagsToFollow(tx: Transaction, batch: Candidate[]): Promise<Map<number, string[]>> {
  const narrow = batch.flatMap(({ id, reach }) => (reach && reach.scope !== "wide" ? { id, reach } : []));
  const groups = narrow.flatMap(({ reach }) => (reach.scope === "group" ? reach.group : []));
  const keys = narrow.flatMap(({ reach }) => reach.keys);
  const families = new Families();
  for (const [jobKey, triggerKey] of await findKeyLinks(tx, tx.namespace, keys, groups))
    families.join(jobKey, triggerKey);
  // The batch itself may give a job a trigger.
  for (const [subject, ...triggerKeys] of narrow.flatMap(({ reach }) => ("jobs" in reach ? reach.jobs : [reach.keys])))
    for (const triggerKey of triggerKeys) families.join(subject as Key, triggerKey);
  const tagsOf = (reach: Reach & { keys: Key[] }) =>
    reach.scope === "group"
      ? tagsBefore(families.outside(reach.group), reach.group)
      : tagsBefore(families.of(reach.keys[0] as Key));
  return new Map(narrow.map(({ id, reach }) => [id, tagsOf(reach)]));
}

/** The keys of a job and of its triggers are one family, and a command on any of them touches them all. */
class Families {
  readonly #byKey = new Map<string, Key[]>();
  /** For each group, the triggers that its jobs have in others. */
  readonly #outside = new Map<string, Key[]>();

  of(key: Key): Key[] {
    const family = this.#byKey.get(keyId(key)) ?? [key];
    this.#byKey.set(keyId(key), family);
    return family;
  }

  outside(group: string): Key[] {
    return [...new Set(this.#outside.get(group)?.map((key) => this.of(key)))].flat();
  }

  join(jobKey: Key, triggerKey: Key): void {
    if (jobKey.group !== triggerKey.group) this.#addOutside(jobKey.group, triggerKey);
    const [small, large] = [this.of(jobKey), this.of(triggerKey)].sort((a, b) => a.length - b.length) as [Key[], Key[]];
    for (const key of small === large ? [] : small) {
      large.push(key);
      this.#byKey.set(keyId(key), large);
    }
  }

  #addOutside(group: string, triggerKey: Key): void {
    const keys = this.#outside.get(group) ?? [];
    this.#outside.set(group, keys);
    keys.push(triggerKey);
  }
}
