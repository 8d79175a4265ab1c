import type { EditAction } from "../../domain/audit.ts";
import type { Author } from "../../domain/commands.ts";
import type { JobDraft } from "../../domain/edits/draft.ts";
import type { JobSearch } from "../../store/job-searches.ts";
import type { Transaction } from "../transaction.ts";
import { Workspace } from "./workspace.ts";

/** The most run ids or keys that one answer names. */
export const NAMED = 1000;

/**
 * Runs one step of a wide command under JOB_ACCESS. For a call each step has its own transaction, so that a huge group
 * holds nothing up for long; for the inbox they share one. A step may be run twice, so it changes nothing outside.
 */
export type RunStep = <T>(work: (tx: Transaction) => Promise<T>, haste?: StepHaste) => Promise<T>;

export interface StepHaste {
  /** For a step that costs next to nothing, and ends its command: it does not queue behind the others again. */
  goesFirst: boolean;
}

export function recordWide(tx: Transaction, actor: string, action: EditAction, subject: string): void {
  tx.audit.push({
    id: tx.newId(),
    namespace: tx.namespace,
    jobId: 0,
    action,
    subject,
    actor,
    time: tx.now,
    droppedFireTime: null,
  });
}

export interface Visit<T> {
  author: Author;
  searches: JobSearch[];
  /** Runs first, in the same step as the first pages. */
  prepare?(tx: Transaction): Promise<unknown>;
  visit(draft: JobDraft): T;
  /** Is given what `visit` returned, once its step is done. */
  collect(result: T): void;
}

/** Visits every job that the searches lead to. If each search has one page, it is all one step. */
export async function visitJobs<T>(
  step: RunStep,
  { author, searches, prepare, visit, collect }: Visit<T>,
): Promise<void> {
  let ahead: { search: JobSearch; cursor?: string | number }[] = searches.map((search) => ({ search }));
  for (let isFirst = true; isFirst || ahead.length > 0; isFirst = false) {
    const done = await step(async (tx) => {
      if (isFirst) await prepare?.(tx);
      const results: T[] = [];
      const rest: typeof ahead = [];
      for (const { search, cursor } of ahead) {
        const page = await search(tx, cursor);
        if (page.cursor !== undefined) rest.push({ search, cursor: page.cursor });
        const jobIds = page.jobs.map((job) => job.jobId);
        for await (const workspace of Workspace.ofJobIds(tx, jobIds)) {
          for (const job of workspace.jobs) results.push(workspace.edit(job.key, author, visit));
        }
      }
      return { results, rest };
    });
    ahead = done.rest;
    for (const result of done.results) collect(result);
  }
}

export function addNamed<T>(list: T[], more: T[]): void {
  list.push(...more.slice(0, NAMED - list.length));
}
