// Brings a namespace's incidents up to date with what a transaction has done, as the last thing before it commits.

import { CALM_MS, IncidentGroups, isOutageOfOneShots, oneShotsSubject } from "../../domain/incidents/grouping.ts";
import {
  isInOpenIncident,
  refusalRef,
  type Trouble,
  type TroubleRef,
  troubleId,
  wholeGroupKey,
} from "../../domain/incidents/incident.ts";
import { isNoticeJob } from "../../domain/incidents/notices.ts";
import type { Signs } from "../../domain/incidents/signs.ts";
import { DELETED, type Facts, isKnown, isPastGrace, Troubles } from "../../domain/incidents/troubles.ts";
import type { Job } from "../../domain/job.ts";
import { type Key, keyId, sameKey } from "../../domain/key.ts";
import {
  findHandlerIncidents,
  findRecentIncidents,
  lockIncidents,
  saveIncidents,
} from "../../store/incidents/incidents.ts";
import {
  findBrokenTriggers,
  findInboxStates,
  findJobHealth,
  findLatestSuccesses,
} from "../../store/incidents/job-health.ts";
import { saveJobOptions } from "../../store/incidents/job-options.ts";
import { keepLastSuccesses } from "../../store/incidents/last-successes.ts";
import { findTroubles, findTroublesOfIncident, hastenReviews, saveTroubles } from "../../store/incidents/troubles.ts";
import { findJobBriefs, NO_CONTENT } from "../../store/job-briefs.ts";
import { findJobsByKey } from "../../store/jobs.ts";
import { type InboxOutcome, inboxOutcomes } from "./inbox-outcomes.ts";
import { carryEditToNotices, sendNotices } from "./notices.ts";
import type { IncidentTransaction } from "./transaction-part.ts";

/** Looking for a job's last success reads back through its failures, so it is not done past this many. */
const FAILURES_READ_BACK = 1000;
const HASTENED_REVIEWS = 1000;
const EDITED = "a later edit was applied";

/** What the transaction's signs are about. */
interface Concerns {
  jobIds: Set<number>;
  refusalTopics: Set<string>;
  inbox: InboxOutcome[];
}

/** Records notices among the transaction's runs, and says whether it must be flushed again. */
export async function trackIncidents(tx: IncidentTransaction): Promise<boolean> {
  const { signs, namespace, now } = tx;
  if (signs.isEmpty) return false;
  await saveJobOptions(tx, signs.jobs);
  const noticeEdits = signs.jobs.filter(({ before }) => isNoticeJob(before?.key));
  const concerns = await concernsOf(tx);
  if (noticeEdits.length === 0 && !(await needsLock(tx, concerns))) return false;

  await lockIncidents(tx, namespace, now);
  const [first, last] = [noticeEdits[0]?.before, noticeEdits.at(-1)?.after];
  if (first && last) await carryEditToNotices(tx, first, last);
  const [read, recent] = await Promise.all([
    findTroubles(tx, concerns.jobIds, concerns.refusalTopics),
    findRecentIncidents(tx, namespace, now - CALM_MS),
  ]);
  const reviewed = [...read.values()].filter((trouble) => signs.asksToReview(trouble));
  const facts = await readFacts(tx, read, reviewed);
  const incidents = new IncidentGroups(recent, now, () => tx.newId());
  const troubles = new Troubles(namespace, now, read, facts, incidents);
  applySigns(tx, concerns.inbox, troubles);
  for (const trouble of reviewed) troubles.review(trouble);
  const { saved, mended } = troubles.finish();
  if (signs.closing) signs.closing.wasOpen = incidents.close(signs.closing.id, "closed by hand", signs.closing.actor);
  incidents.closeRecovered(handlersOf(signs));

  await saveTroubles(tx, saved, mended);
  await nameJobsStillInTrouble(tx, incidents, mended);
  await saveIncidents(tx, incidents.changed);
  await keepLastSuccesses(tx, lastSuccessesToKeep(facts));
  const pausable = recent.filter(({ closed, kind }) => !closed && (kind === "WAITING" || kind === "SKIPPED"));
  for (const { id } of signs.hasWidePause ? pausable : []) await hastenReviews(tx, id, HASTENED_REVIEWS);
  await sendNotices(tx, incidents.news);
  return true;
}

const keysMendedBy = ({ key }: Job): Key[] => [key, wholeGroupKey(key.group)];
const handlersOf = (signs: Signs): Set<string> => new Set(signs.successes.map((run) => run.handler));

async function concernsOf(tx: IncidentTransaction): Promise<Concerns> {
  const { signs, namespace } = tx;
  const inbox = await inboxOutcomes(tx, namespace, signs.inbox);
  const keys = [...inbox.map(({ jobKey }) => jobKey), ...signs.edited.flatMap(({ after }) => keysMendedBy(after))];
  const refs: TroubleRef[] = [...keys.map((key) => refusalRef(namespace, key)), ...signs.reviews.values()];
  const jobIds = new Set([...signs.touchedJobIds, ...signs.brokenJobIds, ...refs.map((ref) => ref.jobId)]);
  for (const { jobId } of [...signs.successes, ...signs.bad.map(({ run }) => run)]) jobIds.add(jobId);
  jobIds.delete(0);
  return { jobIds, refusalTopics: new Set(refs.filter((ref) => ref.jobId === 0).map((ref) => ref.topic)), inbox };
}

/** Reads without the lock, so that one job's open incident does not make all the healthy ones take turns. */
async function needsLock(tx: IncidentTransaction, { jobIds, refusalTopics }: Concerns): Promise<boolean> {
  const { signs } = tx;
  if (signs.isCertainToMatter) return true;
  const [troubles, outages] = await Promise.all([
    findTroubles(tx, jobIds, refusalTopics),
    findHandlerIncidents(tx, tx.namespace, [...handlersOf(signs)].map(oneShotsSubject)),
  ]);
  const troubleOf = (jobId: number) => troubles.get(troubleId({ jobId, topic: "runs" }));
  const news = signs.bad.filter((sign) => !isKnown(sign, troubleOf(sign.run.jobId)));
  const { retrying = [], other = [] } = Object.groupBy(news, ({ type }) => (type === "retrying" ? type : "other"));
  const mayChange =
    other.length > 0 ||
    outages.some(isOutageOfOneShots) ||
    signs.successes.some((run) => troubleOf(run.jobId)) ||
    [...troubles.values()].some((trouble) => trouble.jobId === 0 || signs.asksToReview(trouble));
  if (mayChange) return true;
  const jobs = await findJobBriefs(
    tx,
    retrying.map(({ run }) => run.jobId),
    NO_CONTENT,
  );
  return retrying.some(({ run, since }) => isPastGrace(jobs.get(run.jobId), since, tx.now));
}

async function readFacts(tx: IncidentTransaction, read: Map<string, Trouble>, reviewed: Trouble[]): Promise<Facts> {
  const { signs } = tx;
  const { runs = [], trigger = [] } = Object.groupBy(reviewed, ({ topic }) => topic);
  const ailing = signs.bad.map(({ run }) => run.jobId);
  const broken = [...signs.brokenJobIds, ...trigger.map(({ jobId }) => jobId)];
  const unsettled = [
    ...ailing.filter((jobId) => !isInOpenIncident(read.get(troubleId({ jobId, topic: "runs" })))),
    ...runs.filter(({ failures }) => failures < FAILURES_READ_BACK).map(({ jobId }) => jobId),
  ];
  const [jobs, successes, brokenTriggers, endedRefusals] = await Promise.all([
    findJobHealth(tx, new Set([...ailing, ...broken, ...runs.map(({ jobId }) => jobId)])),
    findLatestSuccesses(tx, [...new Set(unsettled)]),
    findBrokenTriggers(tx, broken),
    findEndedRefusals(
      tx,
      reviewed.filter(({ kind }) => kind === "REFUSED"),
    ),
  ]);
  for (const success of successes) {
    const job = jobs.get(success.jobId);
    if (job) job.lastSuccess = success;
  }
  return { jobs, brokenTriggers, endedRefusals };
}

/** A refusal outlasts its row in the inbox only while its job is still scheduled as the command found it. */
async function findEndedRefusals(tx: IncidentTransaction, refusals: Trouble[]): Promise<Map<number, string>> {
  const states = await findInboxStates(
    tx,
    refusals.flatMap(({ inboxId }) => inboxId ?? []),
  );
  const trimmed = refusals.filter(({ inboxId = 0 }) => !states.has(inboxId));
  const jobs = await findJobsByKey(
    tx,
    tx.namespace,
    trimmed.flatMap(({ jobKey }) => jobKey ?? []),
  );
  const health = [...(await findJobHealth(tx, new Set(jobs.map(({ id }) => id)))).values()];
  const scheduled = new Set(health.filter((job) => job.hasTrigger).map((job) => keyId(job.key)));
  const ended = new Map<number, string>();
  for (const [id, state] of states)
    if (state === "APPLIED") ended.set(id, "its row in the inbox was applied after all");
  for (const { inboxId = 0, jobKey } of trimmed) {
    if (!jobKey || !scheduled.has(keyId(jobKey))) ended.set(inboxId, "its row in the inbox is gone");
  }
  return ended;
}

function applySigns({ signs, namespace }: IncidentTransaction, inbox: InboxOutcome[], troubles: Troubles): void {
  for (const { before, after } of signs.edited) {
    for (const key of keysMendedBy(after)) troubles.mend(refusalRef(namespace, key), EDITED);
    if (before && before.firstLife !== after.firstLife) troubles.mend({ jobId: after.id, topic: "runs" }, DELETED);
  }
  for (const outcome of inbox) {
    if (outcome.isRefused) troubles.refused(outcome);
    else troubles.mend(refusalRef(namespace, outcome.jobKey), EDITED);
  }
  const outcomes = [...signs.successes.map((run) => ({ type: "succeeded" as const, run })), ...signs.bad];
  for (const sign of outcomes.sort((a, b) => a.run.scheduledTime - b.run.scheduledTime)) {
    if (sign.type === "succeeded") troubles.succeeded(sign.run);
    else troubles.wentWrong(sign);
  }
  for (const jobId of signs.brokenJobIds) troubles.triggerBroke(jobId);
}

/** An incident of several jobs names one of them, which may be the one that has just recovered. */
async function nameJobsStillInTrouble(
  tx: IncidentTransaction,
  incidents: IncidentGroups,
  mended: Trouble[],
): Promise<void> {
  for (const { id, closed, jobKey } of incidents.changed) {
    const isNamed = (trouble: Trouble) =>
      trouble.incidentId === id &&
      (trouble.jobKey && jobKey ? sameKey(trouble.jobKey, jobKey) : trouble.jobKey === jobKey);
    if (closed || !mended.some(isNamed)) continue;
    for (const trouble of await findTroublesOfIncident(tx, id, 1)) incidents.rename(id, trouble);
  }
}

function lastSuccessesToKeep({ jobs }: Facts): Map<number, number> {
  const times = new Map<number, number>();
  for (const { id, policy, lastSuccess } of jobs.values()) {
    if (policy.incidents?.lastSuccessMetric && lastSuccess) times.set(id, lastSuccess.endTime);
  }
  return times;
}
