import { diffLines } from "diff";
import type { Connection } from "../connection.ts";
import { UsageError } from "../errors.ts";
import { count, print, printJson } from "../output.ts";
import { faultText, type SourceDocument } from "./document.ts";
import { type Change, Scope, type Step } from "./plan.ts";
import { planCalendars } from "./plan-calendars.ts";
import { type JobOptions, planJobs } from "./plan-jobs.ts";
import { planNotifications, planSettings } from "./plan-settings.ts";
import { refuse } from "./read.ts";

export interface ApplyOptions extends JobOptions {
  dryRun?: boolean;
  /** The namespace that the user chose, which no document may contradict. */
  namespace?: string;
  /** Is told of each job that cannot be stored, and the others then are. Without it, one fault stops everything. */
  leaveOut?(place: string, reason: string): void;
  /** Is told of each change, and nothing is then printed. */
  report?(namespace: string, change: Change): void;
}

const MARKS = { create: "+", update: "~", delete: "-", pause: "~", resume: "~", skip: "!" };

/** Checks everything, shows the difference, and only then changes anything. */
export async function apply(connection: Connection, documents: SourceDocument[], options: ApplyOptions): Promise<void> {
  if (options.prune && !documents.some(({ content }) => content.set)) {
    throw new UsageError(
      '--prune removes only the jobs of the file\'s set, so the file needs a line such as "set: billing"',
    );
  }
  const plans = new Map<string, Step[]>();
  const faults: string[] = [];
  for (const [namespace, own] of Map.groupBy(documents, ({ content }) => content.namespace || connection.namespace)) {
    if (options.namespace !== undefined && namespace !== options.namespace) {
      const message = `the file says "${namespace}", but the command was given "${options.namespace}"`;
      refuse([faultText(own[0] as SourceDocument, { path: ["namespace"], message })]);
    }
    const scope = new Scope(connection.client, namespace, own);
    const calendars = await planCalendars(scope);
    // Pauses and limits are in place before the jobs that they hold.
    plans.set(namespace, [
      ...calendars.steps,
      ...(await planSettings(scope)),
      ...(await planNotifications(scope)),
      ...(await planJobs(scope, calendars.created, options)),
    ]);
    for (const { entry, within, message } of scope.faults) {
      const { document, path } = entry;
      if (options.leaveOut)
        options.leaveOut(document.locate(path), faultText({ locate: () => "" }, { path: within, message }));
      else faults.push(faultText(document, { path: [...path, ...within], message }));
    }
  }
  if (faults.length > 0) refuse(faults);

  const printsText = !connection.json && !options.report;
  let total = 0;
  for (const [namespace, steps] of plans) {
    const changes = steps.flatMap((step) => step.changes);
    total += changes.filter(({ action }) => action !== "skip").length;
    if (changes.length > 0 && printsText) print(`Namespace ${namespace}:`);
    for (const change of changes) {
      if (options.report) options.report(namespace, change);
      else connection.json ? printJson({ namespace, ...change }) : show(change);
    }
  }
  if (!options.dryRun) for (const step of [...plans.values()].flat()) await step.carryOut();
  if (!printsText) return;
  if (total === 0) print("Nothing to change.");
  else
    print(
      options.dryRun
        ? `${count(total, "change")} would be made; this was a dry run.`
        : `Made ${count(total, "change")}.`,
    );
}

function show({ action, subject, before, after }: Change): void {
  print(`${MARKS[action]} ${action} ${subject}`);
  if (before === undefined || after === undefined) return;
  for (const { added, removed, value } of diffLines(before, after)) {
    for (const line of value.replace(/\n$/, "").split("\n")) print(`    ${added ? "+" : removed ? "-" : " "} ${line}`);
  }
}
