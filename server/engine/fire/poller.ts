import { type NamespaceOutlook, type QueueOutlook, readOutlook, readQueueOutlook } from "../../store/due-work.ts";
import type { Context } from "../context.ts";
import type { Watchers } from "../dispatch/watchers.ts";
import type { Inbox } from "../edits/inbox.ts";
import type { Pace } from "../loop.ts";
import { PollScope, SOON_MS } from "./poll-scope.ts";

/** How soon a node notices what another has stored. */
export const POLL: Pace = { intervalMs: 100, restFactor: 4, maxIntervalMs: 1000 };
/** While peers store work that is due at once, and for a while after, polls come this often instead. */
const QUICK_POLL: Pace = { ...POLL, intervalMs: 7 };
const QUICK_FOR_MS = 2000;
const MOST_POLLED_QUICKLY = 200;
/** A bounded poll looks back this far, in this many of the busiest namespaces. */
const LOOK_BACK_MS = 1000;
const MOST_BOUNDED = 20;
/** After a whole poll, bounded ones take its place for this many times as long as it was slower than they are. */
const WHOLE_POLL_REST_FACTOR = 20;
const LONGEST_WHOLE_POLL_REST_MS = 3000;
const NOTICEABLE_MS = 5;

export interface Outlook {
  namespaces: NamespaceOutlook[];
  queues: QueueOutlook[];
}

/** Reads what other nodes, and operators, have changed. */
export class Poller {
  readonly scope: PollScope;
  readonly #context: Context;
  readonly #watchers: Watchers;
  readonly #inbox: Inbox;
  /** The namespaces that had a trigger due soon at the last poll. */
  #busy: string[] = [];
  #quickUntil = 0;
  /** How many namespaces the last poll read. */
  #lastSize = 0;
  /** On the monotonic clock. */
  #wholePollAt = 0;
  #boundedPollMs = 0;
  /** How long the last few whole polls took. One that was slow only because the node was busy must not count. */
  #wholePollsMs = [0, 0, 0];

  constructor(context: Context, watchers: Watchers, inbox: Inbox) {
    this.scope = new PollScope(context);
    // What has been repaired is overdue, and so out of a bounded poll's sight.
    context.events.on("recovered", () => {
      this.#wholePollAt = 0;
    });
    this.#context = context;
    this.#watchers = watchers;
    this.#inbox = inbox;
  }

  get pace(): Pace {
    return performance.now() < this.#quickUntil && this.#lastSize <= MOST_POLLED_QUICKLY ? QUICK_POLL : POLL;
  }

  quicken(): void {
    this.#quickUntil = performance.now() + QUICK_FOR_MS;
  }

  /** `withAgendas` are the namespaces in which this node already has something to do. */
  async read(withAgendas: Iterable<string>): Promise<Outlook> {
    const chosen = await this.scope.choose(withAgendas);
    const namespaces = await this.#readNamespaces(chosen);
    this.#lastSize = namespaces.length;
    if (!chosen) this.scope.noteCount(namespaces.length);
    const handlers = namespaces.flatMap(({ namespace, hasQueuedRuns }) => {
      const watchers = hasQueuedRuns ? [...this.#watchers.takingWork(namespace)] : [];
      return [...new Set(watchers.flatMap((each) => each.handlers))].map((each): [string, string] => [namespace, each]);
    });
    return { namespaces, queues: handlers.length > 0 ? await readQueueOutlook(this.#context.db, handlers) : [] };
  }

  async #readNamespaces(namespaces: Set<string> | undefined): Promise<NamespaceOutlook[]> {
    const { db, name, clock } = this.#context;
    const startedAt = performance.now();
    const isWhole = startedAt >= this.#wholePollAt || this.#busy.length === 0 || db.manualClock !== undefined;
    const bounded = isWhole ? undefined : { namespaces: this.#busy, from: clock.now() - LOOK_BACK_MS };
    const { namespaces: found, hasNews } = await readOutlook(db, name, { namespaces, bounded }, this.#inbox.newsTest());
    const tookMs = performance.now() - startedAt;
    this.#inbox.noteRead(tookMs, hasNews);
    if (isWhole) this.#wholePollsMs = [...this.#wholePollsMs.slice(1), tookMs];
    else this.#boundedPollMs = tookMs;
    const slowerMs = Math.min(...this.#wholePollsMs) - this.#boundedPollMs;
    if (isWhole && slowerMs > NOTICEABLE_MS)
      this.#wholePollAt = startedAt + Math.min(slowerMs * WHOLE_POLL_REST_FACTOR, LONGEST_WHOLE_POLL_REST_MS);
    const busy = found.filter(({ fireTime, now }) => (fireTime ?? Infinity) <= now + SOON_MS);
    busy.sort((a, b) => (a.fireTime ?? 0) - (b.fireTime ?? 0));
    this.#busy = busy.slice(0, MOST_BOUNDED).map(({ namespace }) => namespace);
    return found;
  }
}
