import { restTrigger } from "../../domain/edits/pauses.ts";
import { refitToZone } from "../../domain/edits/refit.ts";
import { ZONE_RULES } from "../../schedule/index.ts";
import { readInstallation, saveInstallation } from "../../store/installation.ts";
import { jobsWithZonedTriggers } from "../../store/job-searches.ts";
import { findZoneRulesInUse } from "../../store/nodes.ts";
import type { Context } from "../context.ts";
import type { Editor } from "../edits/editor.ts";
import { Workspace } from "../edits/workspace.ts";

/**
 * Moves stored fire times to where this build's time zone rules put them, if they were worked out by older rules. It
 * does so when the node starts, and again once no older node is left to write more. Then it records the edition.
 */
export class ZoneRefitter {
  readonly #context: Context;
  readonly #editor: Editor;
  #mode: "starting" | "waiting for older nodes" | "done" = "starting";
  #search: { isFinal: boolean; cursor?: string | number } | undefined;

  constructor(context: Context, editor: Editor) {
    this.#context = context;
    this.#editor = editor;
  }

  /** Refits one page of jobs. Says whether there are more. */
  async refit(): Promise<boolean> {
    const { db, log } = this.#context;
    this.#search ??= await this.#beginSearch();
    if (!this.#search) return false;
    const page = await jobsWithZonedTriggers(db, this.#search.cursor);
    for (const [namespace, jobs] of Map.groupBy(page.jobs, (job) => job.namespace)) {
      await this.#editor.step(namespace)(async (tx) => {
        const jobIds = jobs.map((job) => job.jobId);
        for await (const workspace of Workspace.ofJobIds(tx, jobIds)) {
          for (const { key } of workspace.jobs) {
            workspace.edit(key, { actor: "" }, (draft) => {
              for (const moved of draft.triggers.flatMap((trigger) => refitToZone(draft, trigger) ?? []))
                restTrigger(draft, moved);
            });
          }
        }
      });
    }
    this.#search.cursor = page.cursor;
    if (page.cursor !== undefined) return true;
    if (this.#search.isFinal) await saveInstallation(db, { zone_rules: ZONE_RULES }, "replace");
    log.info({ zoneRules: ZONE_RULES }, "moved stored fire times to the new time zone rules");
    [this.#mode, this.#search] = [this.#search.isFinal ? "done" : "waiting for older nodes", undefined];
    return false;
  }

  async #beginSearch(): Promise<{ isFinal: boolean } | undefined> {
    const { db } = this.#context;
    if (this.#mode === "done") return undefined;
    const stored = (await readInstallation(db)).zone_rules;
    if (stored === undefined) await saveInstallation(db, { zone_rules: ZONE_RULES }, "ignore");
    if (stored === undefined || stored >= ZONE_RULES) {
      this.#mode = "done";
      return undefined;
    }
    const isFinal = (await findZoneRulesInUse(db)).every((edition) => edition >= ZONE_RULES);
    return isFinal || this.#mode === "starting" ? { isFinal } : undefined;
  }
}
