import { type Incident, troubleId } from "../../domain/incidents/incident.ts";
import type { Signs } from "../../domain/incidents/signs.ts";
import { LIMITS } from "../../limits.ts";
import {
  deleteOldIncidents,
  findIncidents,
  findNamespacesWithSettledIncidents,
} from "../../store/incidents/incidents.ts";
import { findUnnoticedBrokenJobs } from "../../store/incidents/job-health.ts";
import { deleteOrphanedOptions, OPTION_TABLES } from "../../store/incidents/job-options.ts";
import { findTroublesToReview } from "../../store/incidents/troubles.ts";
import type { Cursor } from "../../store/paging.ts";
import type { Context } from "../context.ts";
import { transact } from "../transaction.ts";
import { WaitingSearch } from "./waiting.ts";

/** Results that end badly wait for the incident lock, so a review holds it for few rows at a time. */
const REVIEW_BATCH = 200;

/** Does for incidents what no other commit does: notices that time has passed, closes by hand, and trims. */
export class IncidentKeeper {
  readonly #context: Context;
  readonly #waiting: WaitingSearch;
  readonly #trimCursors = new Map<string, Cursor | undefined>();

  constructor(context: Context) {
    this.#context = context;
    this.#waiting = new WaitingSearch(context);
  }

  async findWaitingRuns(): Promise<void> {
    for await (const { namespace, signs: found } of this.#waiting.search()) {
      await this.#report(namespace, (signs) => signs.bad.push(...found));
    }
  }

  /** Says whether there is more to do. */
  async review(): Promise<boolean> {
    const { db } = this.#context;
    const due = await findTroublesToReview(db, REVIEW_BATCH);
    for (const [namespace, refs] of Map.groupBy(due, (ref) => ref.namespace)) {
      await this.#report(namespace, (signs) => {
        for (const ref of refs) signs.reviews.set(troubleId(ref), ref);
      });
    }
    const broken = await findUnnoticedBrokenJobs(db, REVIEW_BATCH);
    for (const [namespace, jobs] of Map.groupBy(broken, (job) => job.namespace)) {
      await this.#report(namespace, (signs) => {
        for (const { jobId } of jobs) signs.brokenJobIds.add(jobId);
      });
    }
    for (const namespace of await findNamespacesWithSettledIncidents(db)) {
      await this.#report(namespace, (signs) => Object.assign(signs, { hasSettled: true }));
    }
    return due.length === REVIEW_BATCH || broken.length === REVIEW_BATCH;
  }

  /** Undefined if there is no such incident. */
  async close(
    namespace: string,
    id: number,
    actor: string,
  ): Promise<{ incident: Incident; wasOpen: boolean } | undefined> {
    const find = async () => (await findIncidents(this.#context.db, namespace, [id])).get(id);
    const found = await find();
    if (!found || found.closed) return found && { incident: found, wasOpen: false };
    const signs = await this.#report(namespace, (each) => Object.assign(each, { closing: { id, actor } }));
    return { incident: (await find()) ?? found, wasOpen: signs.closing?.wasOpen === true };
  }

  /** Closed incidents are kept as long as failed runs. Says whether there is more to do. */
  async trim(failuresMs: number): Promise<boolean> {
    const { db, clock } = this.#context;
    const counts = [await deleteOldIncidents(db, clock.now() - failuresMs, LIMITS.batch_size)];
    for (const table of OPTION_TABLES) {
      const { count, cursor } = await deleteOrphanedOptions(db, table, this.#trimCursors.get(table), LIMITS.batch_size);
      this.#trimCursors.set(table, cursor);
      counts.push(count);
    }
    return counts.includes(LIMITS.batch_size);
  }

  #report(namespace: string, note: (signs: Signs) => unknown): Promise<Signs> {
    return transact(this.#context, namespace, "plain", async ({ signs }) => {
      note(signs);
      return signs;
    });
  }
}
