import type { JobBrief, JobContent } from "../../domain/job.ts";
import type { Key } from "../../domain/key.ts";
import type { Run } from "../../domain/run.ts";
import { runId } from "../../domain/run.ts";
import { end, expire, isSuspect, start } from "../../domain/run-lifecycle.ts";
import { isUnderLimit } from "../../domain/settings.ts";
import { dataBytes, LIMITS } from "../../limits.ts";
import { ALL_CONTENT, findBriefsOfRuns } from "../../store/job-briefs.ts";
import type { Tokens } from "../tokens.ts";
import type { Transaction } from "../transaction.ts";
import type { InboxGate, IsHeld } from "./inbox-gate.ts";
import type { Watcher } from "./watcher.ts";
import type { Watchers } from "./watchers.ts";

const BATCH_BYTES = 8 * 2 ** 20;
/** About what a delivery carries besides its content and names. */
const ENVELOPE_BYTES = 250;

/** How many of the least busy watchers share a batch until they are full. Each message costs a call for its results. */
const WATCHERS_IN_TURN = 32;

/** A transaction that other namespaces share handles no more triggers than this, nor more queued runs. */
export const SHARED_BATCH_SIZE = 100;
export const batchSizeOf = (tx: Transaction): number => (tx.isShared ? SHARED_BATCH_SIZE : LIMITS.batch_size);

/** A result may wait to share a commit only if its attempt has far longer than that wait. */
const PATIENT_TIMEOUT_MS = 1000;

export interface Assigned {
  run: Run;
  job: JobBrief;
  watcher: Watcher;
  bytes: number;
  /** Nothing waits for its result, unless its watcher is short of room. */
  resultMayWait: boolean;
  /** It is committed ahead of its time. */
  isAhead: boolean;
}

/** A handler's watchers that have room, and the index of the next to get a run. */
interface Rotation {
  watchers: Watcher[];
  next: number;
}

/** Shares out runs among this node's watchers, within their room, for one transaction. */
export class Assignment {
  assigned: Assigned[] = [];
  /** Something had to wait for a command in the inbox. */
  metInbox = false;
  /** A claim has moved tenants out of the way, so the next may find others even if this one started nothing. */
  postponedTenants = false;
  readonly #tx: Transaction;
  readonly #watchers: Watchers;
  readonly #inbox: InboxGate;
  #isHeld: IsHeld | undefined;
  /** The lease id of every attempt in the batch. One is enough, since no transaction starts a run twice. */
  readonly #leaseId: number;
  /** How many attempts this transaction has given each watcher, less those that it has ended. */
  readonly #given = new Map<Watcher, number>();
  readonly #givenSuspect = new Set<Watcher>();
  readonly #rotations = new Map<string, Rotation>();
  #bytes = 0;

  constructor(tx: Transaction, watchers: Watchers, inbox: InboxGate) {
    this.#inbox = inbox;
    this.#tx = tx;
    this.#watchers = watchers;
    this.#leaseId = tx.newId();
  }

  /** How many more attempts the watchers can take, of one handler or of any. */
  room(handler?: string): number {
    let room = 0;
    if (this.#bytes >= BATCH_BYTES) return room;
    for (const watcher of this.#watchers.takingWork(this.#tx.namespace, handler)) room += this.#roomOf(watcher);
    return room;
  }

  /** Counts the room of the attempts that the transaction has ended, and flushed, as free. Returns those attempts. */
  freeEnded(): Run[] {
    const ended: Run[] = [];
    for (const { before, after } of this.#tx.activity.changes) {
      if (before?.state !== "EXECUTING" || after?.state === "EXECUTING") continue;
      ended.push(before);
      const watcher = this.#watchers.holderOf(before);
      if (watcher) this.#given.set(watcher, (this.#given.get(watcher) ?? 0) - 1);
    }
    return ended;
  }

  /** Starts a queued run if a watcher can take it, or ends it if it may not start. Says whether it left the queue. */
  offer(run: Run, job: JobBrief | undefined): boolean {
    const tx = this.#tx;
    const { stop } = run.detail;
    const ended = stop ? end(run, "CANCELLED", stop.reason, tx.now) : expire(run, tx.now);
    if (ended || !job || job.corrupt) {
      tx.changeRun(run, ended ?? unreadable(run, job, tx.now));
      return true;
    }
    const mayStart = this.#bytes < BATCH_BYTES && !this.waitsForInbox(job, run.detail.triggerKey ?? job.key);
    const watcher = mayStart ? this.#choose(run) : undefined;
    if (!watcher) return false;
    this.#start(run, job, watcher, tx.now);
    return true;
  }

  /** Call it once there are rows to start or fire, beside the read of their jobs, so that it costs no round trip. */
  async readInbox(): Promise<void> {
    this.#isHeld ??= await this.#inbox.holds(this.#tx);
  }

  waitsForInbox({ key: jobKey, handler, tenant }: JobBrief, triggerKey: Key): boolean {
    const isHeld = this.#isHeld?.({ jobKey, triggerKey, handler, tenant }) ?? true;
    this.metInbox ||= isHeld;
    return isHeld;
  }

  hasSpareRoom(): boolean {
    for (const watcher of this.#watchers.takingWork(this.#tx.namespace)) if (this.#isRoomy(watcher)) return true;
    return false;
  }

  /**
   * If a watcher has room to spare, has `fire` make a run of the job whose time has yet to come, and starts it as of
   * that time. Says whether it did. An at-most-once run would be lost if the node died before then.
   */
  offerAhead(job: JobBrief, fire: () => Run | undefined): boolean {
    const watcher = job.policy.atMostOnce || this.#bytes >= BATCH_BYTES ? undefined : this.#nextInTurn(job.handler);
    const run = watcher && this.#isRoomy(watcher) ? fire() : undefined;
    if (watcher && run) this.#start(run, job, watcher, run.scheduledTime);
    return run !== undefined;
  }

  #start(run: Run, job: JobBrief, watcher: Watcher, time: number): void {
    const tx = this.#tx;
    const { overlap, atMostOnce, timeoutMs } = job.policy;
    const started = start(run, this.#leaseId, watcher, timeoutMs, time);
    const resultMayWait =
      overlap === "allow" && !atMostOnce && timeoutMs >= PATIENT_TIMEOUT_MS && !tx.context.db.manualClock;
    const names = job.key.group.length + job.key.name.length + run.handler.length + (run.tenant?.length ?? 0);
    const bytes = ENVELOPE_BYTES + 2 * names + job.contentBytes + (run.detail.data ? dataBytes(run.detail.data) : 0);
    tx.changeRun(run, started);
    this.assigned.push({ run: started, job, watcher, bytes, resultMayWait, isAhead: time > tx.now });
    this.#bytes += bytes;
    this.#given.set(watcher, (this.#given.get(watcher) ?? 0) + 1);
  }

  /** Writes the attempts that have started so far, with whatever else the transaction has recorded. */
  async write(): Promise<void> {
    await this.#loadContent();
    const settings = await this.#tx.settings();
    for (const each of this.assigned) if (isUnderLimit(settings, each.run)) each.resultMayWait = false;
    await this.#tx.flush();
  }

  /** Reads the content that was too large to come with its job. */
  async #loadContent(): Promise<void> {
    const tx = this.#tx;
    const lacking = this.assigned.filter(({ job }) => !job.content);
    if (lacking.length === 0) return;
    const jobOf = await findBriefsOfRuns(
      tx,
      lacking.map(({ run }) => run),
      ALL_CONTENT,
    );
    for (const each of lacking) {
      const job = jobOf(each.run);
      if (job?.content) each.job = job;
      else tx.changeRun(each.run, unreadable(each.run, job, tx.now));
    }
    this.assigned = this.assigned.filter(({ job }) => job.content);
  }

  #roomOf(watcher: Watcher): number {
    return watcher.roomAfter(this.#given.get(watcher) ?? 0);
  }

  /** Whether half of its capacity would still be free after one more attempt. */
  #isRoomy(watcher: Watcher): boolean {
    return this.#roomOf(watcher) - 1 >= watcher.capacity / 2;
  }

  #rotationOf(handler: string): Rotation {
    let rotation = this.#rotations.get(handler);
    if (!rotation) {
      const watchers = [...this.#watchers.takingWork(this.#tx.namespace, handler)].filter(
        (each) => this.#roomOf(each) > 0,
      );
      rotation = {
        watchers: watchers.sort((a, b) => a.load - b.load || a.servedAt - b.servedAt),
        next: 0,
      };
      this.#rotations.set(handler, rotation);
    }
    return rotation;
  }

  #choose(run: Run): Watcher | undefined {
    const rotation = this.#rotationOf(run.handler);
    if (isSuspect(run)) {
      const watcher = rotation.watchers.find(
        (each) => this.#roomOf(each) > 0 && each.suspects === 0 && !this.#givenSuspect.has(each),
      );
      if (watcher) this.#givenSuspect.add(watcher);
      return watcher;
    }
    // A run that timed out goes to another worker if it can. Behind a proxy a frozen worker looks healthy, and would
    // use up all its attempts.
    const last = run.detail.attempts?.at(-1);
    if (last?.outcome === "timedOut") {
      const another = rotation.watchers.find((each) => each.worker !== last.worker && this.#roomOf(each) > 0);
      if (another) return another;
    }
    return this.#nextInTurn(run.handler);
  }

  #nextInTurn(handler: string): Watcher | undefined {
    const rotation = this.#rotationOf(handler);
    while (rotation.watchers.length > 0) {
      rotation.next %= Math.min(rotation.watchers.length, WATCHERS_IN_TURN);
      const watcher = rotation.watchers[rotation.next] as Watcher;
      if (this.#roomOf(watcher) === 0) rotation.watchers.splice(rotation.next, 1);
      else return rotation.watchers[rotation.next++];
    }
    return undefined;
  }
}

function unreadable(run: Run, job: JobBrief | undefined, now: number) {
  return end(run, "FAILED", job?.corrupt ?? "its job's row is missing", now);
}

/** Hands an attempt to its watcher's stream. Call it only after the commit. */
export function deliver({ run, job, watcher, bytes, resultMayWait }: Assigned, tokens: Tokens): void {
  const { data, payload } = job.content as JobContent;
  const delivery = {
    runId: runId(run),
    attempt: run.attempt,
    token: tokens.ofAttempt(run),
    jobKey: job.key,
    triggerKey: run.detail.triggerKey ?? job.key,
    handler: run.handler,
    tenant: run.tenant,
    scheduledTime: run.scheduledTime,
    data: run.detail.data ? { ...data, ...run.detail.data } : data,
    payload,
    timeoutMs: job.policy.timeoutMs,
    version: job.version,
    traceparent: job.traceparent,
    resultMayWait,
  };
  watcher.deliver(run, delivery, bytes);
}
