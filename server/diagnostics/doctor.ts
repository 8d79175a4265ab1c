// The checks behind `detent doctor`: what counts as unhealthy, and what to do about it.

import { setTimeout as sleep } from "node:timers/promises";
import prettyMs from "pretty-ms";
import { summaryOf } from "../domain/incidents/notices.ts";
import { readNow, type Session } from "../store/database.ts";
import { findOpenIncidents } from "../store/incidents/listing.ts";
import {
  type FirstTrigger,
  findFirstTriggers,
  findHeldLocks,
  findLateRuns,
  findLocks,
  type LateRuns,
  type Lock,
  type Namespaces,
  readDurability,
} from "../store/inspection/doctor-queries.ts";
import {
  countCommands,
  countFiresSince,
  findBusiestNamespaces,
  findOldestCommands,
  timeDueScan,
} from "../store/inspection/open-transactions.ts";
import { type ListedNode, listNodes } from "../store/listings/nodes.ts";

export interface Check {
  name: string;
  healthy: boolean;
  finding: string;
  remedy?: string;
}

interface Scope {
  session: Session;
  now: number;
  /** Those that the caller may read. */
  namespaces: Namespaces;
}

const CLOCK_TOLERANCE_MS = 2000;
const LOCK_TOLERANCE_MS = 2000;
/** Long enough for a dead node's rows to have been recovered. */
const STUCK_AFTER_MS = 30_000;
const BACKLOG_TOLERANCE_MS = 60_000;
const OPEN_INBOX_TOLERANCE_MS = 10_000;
/** Crossing 25,000 deleted index entries takes about this long. */
const SCAN_TOLERANCE_MS = 1;
/**
 * So that a busy server is not taken for a snapshot, a scan must be slow every time, be slower than so many statements
 * that read nothing, and follow enough fires to explain it.
 */
const SCAN_TRIES = 5;
const SCAN_IDLE_FACTOR = 5;
const SCAN_FEWEST_FIRES = 10_000;
/** The past is searched in spans, newest first, so that the search ends soon however old the snapshot is. */
const SCAN_AGES_MS = [0.5, 2, 8, 32, 128, 512, 2048].map((minutes) => minutes * 60_000);
const NAMED_PROBLEMS = 3;

export async function diagnose(session: Session, namespaces: Namespaces): Promise<Check[]> {
  const scope = { session, now: await readNow(session), namespaces };
  const nodes = await listNodes(session);
  return [
    checkNodes(nodes, scope.now),
    checkClocks(nodes),
    await checkLocks(scope),
    await checkOverdueTriggers(scope),
    await checkBrokenTriggers(scope),
    await checkStuckRuns(scope),
    await checkBacklog(scope),
    await checkInbox(scope),
    await checkSnapshots(scope),
    await checkDurability(session),
    await checkIncidents(scope),
  ];
}

function verdict(
  name: string,
  problems: string[],
  texts: { healthy: string; remedy: string },
  total = problems.length,
): Check {
  if (problems.length === 0) return { name, healthy: true, finding: texts.healthy };
  const rest = total > NAMED_PROBLEMS ? [`and ${total - NAMED_PROBLEMS} more`] : [];
  const finding = [...problems.slice(0, NAMED_PROBLEMS), ...rest].join("; ");
  return { name, healthy: false, finding, remedy: texts.remedy };
}

const span = (ms: number) => prettyMs(Math.abs(ms), { unitCount: 2, secondsDecimalDigits: 0 });

function checkNodes(nodes: ListedNode[], now: number): Check {
  const silent = nodes.filter((node) => !node.live);
  const problems = silent.map((node) => `${node.name} has been silent for ${span(now - node.checkInTime)}`);
  if (silent.length === nodes.length) problems.unshift("no node is live");
  return verdict("nodes", problems, {
    healthy: `${nodes.length} live, running ${[...new Set(nodes.map((node) => node.version))].join(" and ")}`,
    remedy: "Read the silent node's log, and start it again. A live node takes over its work and removes its row.",
  });
}

function checkClocks(nodes: ListedNode[]): Check {
  const problems = nodes
    .filter((node) => node.live && Math.abs(node.clockOffsetMs) > CLOCK_TOLERANCE_MS)
    .map(({ name, clockOffsetMs: ms }) => `${name} is ${span(ms)} ${ms > 0 ? "ahead of" : "behind"} the database`);
  return verdict("clocks", problems, {
    healthy: `every node is within ${span(CLOCK_TOLERANCE_MS)} of the database`,
    remedy: "Check NTP on both hosts. Jobs fire by the database's clock, so that is the one that must be right.",
  });
}

async function checkLocks(scope: Scope): Promise<Check> {
  const problems = scope.session.dialect.name === "sqlite" ? [] : await describeHeldLocks(scope);
  return verdict("locks", problems, {
    healthy: `no lock has been held for more than ${span(LOCK_TOLERANCE_MS)}`,
    remedy:
      "Find the holder with ops/sql/lock-holders.sql, and KILL its connection. Its work is rolled back and redone.",
  });
}

/** A node signs a lock's row as it takes it. So a row that is locked, and has no fresh signature, is held too long. */
async function describeHeldLocks({ session, now, namespaces }: Scope): Promise<string[]> {
  const signedBefore = now - LOCK_TOLERANCE_MS;
  const nameOf = (lock: Lock) => `${lock.name} of the namespace ${lock.namespace}`;
  const suspects = new Set((await findHeldLocks(session, namespaces, signedBefore)).map(nameOf));
  if (suspects.size === 0) return [];

  // A second look tells a holder from a node that was just about to sign.
  await sleep(100);
  const committed = new Map(
    (await findLocks(session, namespaces, signedBefore)).map((lock) => [nameOf(lock), lock.signedTime]),
  );
  return (await findHeldLocks(session, namespaces, signedBefore))
    .filter((lock) => suspects.has(nameOf(lock)))
    .map((lock) =>
      committed.get(nameOf(lock)) === lock.signedTime
        ? `${nameOf(lock)} is held by a session that is not a node`
        : `${nameOf(lock)} has been held for ${span(now - lock.signedTime)} by ${lock.node}, ` +
          `on connection ${lock.connectionId}`,
    );
}

const triggerName = ({ key, namespace }: FirstTrigger) => `${key.group}/${key.name} in the namespace ${namespace}`;

async function checkOverdueTriggers({ session, now, namespaces }: Scope): Promise<Check> {
  const first = [
    ...(await findFirstTriggers(session, namespaces, "WAITING")),
    ...(await findFirstTriggers(session, namespaces, "ACQUIRED")),
  ];
  const problems = first.flatMap((trigger) => {
    const lateMs = now - (trigger.nextFireTime ?? now);
    return lateMs > STUCK_AFTER_MS ? [`${triggerName(trigger)} is still ${trigger.state}, ${span(lateMs)} late`] : [];
  });
  return verdict("overdue triggers", problems, {
    healthy: `no trigger is more than ${span(STUCK_AFTER_MS)} late`,
    remedy: "See the nodes and locks checks, and the database's load. ops/sql/overdue-triggers.sql lists the triggers.",
  });
}

async function checkBrokenTriggers({ session, namespaces }: Scope): Promise<Check> {
  const broken = await findFirstTriggers(session, namespaces, "ERROR");
  const problems = broken.map(
    (trigger) => `${triggerName(trigger)} has stopped: ${trigger.error ?? "its state is ERROR"}`,
  );
  return verdict("broken triggers", problems, {
    healthy: "no trigger is in the state ERROR",
    remedy: 'List them with "detent triggers list --state error", mend the cause, and run "detent triggers reset".',
  });
}

const counted = ({ count, isCapped }: { count: number; isCapped: boolean }, noun: string) =>
  `${isCapped ? "at least " : ""}${count} ${noun}${count === 1 ? "" : "s"}`;

const runsOf = (late: LateRuns) =>
  `the handler ${late.handler} in the namespace ${late.namespace} has ${counted(late, "run")}`;

async function checkStuckRuns({ session, now, namespaces }: Scope): Promise<Check> {
  const stuck = await findLateRuns(session, namespaces, "EXECUTING", now - STUCK_AFTER_MS);
  const problems = stuck.map((late) => `${runsOf(late)} executing up to ${span(now - late.since)} past the deadline`);
  return verdict("stuck runs", problems, {
    healthy: "no attempt has outlived its deadline",
    remedy: "A live node times these out, so read the nodes' logs. ops/sql/stuck-states.sql lists the runs.",
  });
}

async function checkBacklog({ session, now, namespaces }: Scope): Promise<Check> {
  const waiting = await findLateRuns(session, namespaces, "QUEUED", now - BACKLOG_TOLERANCE_MS);
  const problems = waiting.map((late) => `${runsOf(late)} waiting for up to ${span(now - late.since)}`);
  return verdict("backlog", problems, {
    healthy: `no run has been ready for more than ${span(BACKLOG_TOLERANCE_MS)}`,
    remedy: '"detent handlers list" shows whether the handler lacks a watcher, lacks capacity or is held by a limit.',
  });
}

async function checkInbox({ session, now, namespaces }: Scope): Promise<Check> {
  const problems: string[] = [];
  for (const oldest of await findOldestCommands(session, namespaces)) {
    const ageMs = now - (oldest.time ?? now);
    if (ageMs <= (oldest.isCommitted ? BACKLOG_TOLERANCE_MS : OPEN_INBOX_TOLERANCE_MS)) continue;
    const waiting = `the namespace ${oldest.namespace} has ${counted(await countCommands(session, oldest), "command")} waiting`;
    problems.push(
      oldest.isCommitted
        ? `${waiting} for up to ${span(ageMs)}`
        : `${waiting}, the first in a transaction that has been open for ${span(ageMs)} on connection ${oldest.connectionId}`,
    );
  }
  return verdict("inbox", problems, {
    healthy: `no command has been uncommitted for more than ${span(OPEN_INBOX_TOLERANCE_MS)}, or unapplied for more than ${span(BACKLOG_TOLERANCE_MS)}`,
    remedy:
      "An open transaction holds up later commands on its keys: end it, or KILL its connection. Otherwise read the nodes' logs.",
  });
}

async function checkSnapshots(scope: Scope): Promise<Check> {
  const { session, now, namespaces } = scope;
  const busiest =
    session.dialect.name === "sqlite"
      ? []
      : await findBusiestNamespaces(session, namespaces, now - 60_000, NAMED_PROBLEMS);
  const problems: string[] = [];
  for (const namespace of busiest) problems.push(...(await describeUnpurged(scope, namespace)));
  return verdict("snapshots", problems, {
    healthy: "no old snapshot slows the search for due triggers",
    remedy:
      "Find the oldest transaction in information_schema.INNODB_TRX, as an administrator, and end it. Take backups from a replica.",
  });
}

async function describeUnpurged({ session, now }: Scope, namespace: string): Promise<string[]> {
  for (const [index, ageMs] of SCAN_AGES_MS.entries()) {
    const from = now - (SCAN_AGES_MS[index + 1] ?? now);
    let [scanMs, idleMs] = [Infinity, Infinity];
    for (let tries = 0; tries < SCAN_TRIES && scanMs > SCAN_TOLERANCE_MS; tries++) {
      const took = await timeDueScan(session, namespace, from, now - ageMs);
      [scanMs, idleMs] = [Math.min(scanMs, took.scanMs), Math.min(idleMs, took.idleMs)];
    }
    if (scanMs <= SCAN_TOLERANCE_MS + SCAN_IDLE_FACTOR * idleMs) continue;
    if ((await countFiresSince(session, namespace, from)) < SCAN_FEWEST_FIRES) continue;
    return [
      `a snapshot has been open for more than ${span(ageMs)}, or purge is as far behind: in the namespace ${namespace}, ` +
        `crossing the rows that it keeps takes at least ${Math.floor(scanMs)} ms`,
    ];
  }
  return [];
}

async function checkDurability(session: Session): Promise<Check> {
  const durability = await readDurability(session);
  if (durability.kind === "sqlite") {
    return verdict("durability", durability.isInMemory ? ["the database is in memory, and ends with the node"] : [], {
      healthy: "SQLite syncs each commit to its file",
      remedy: "Give --database a file or a MySQL URL.",
    });
  }
  const { flushLogAtCommit, hasBinlog, syncBinlog, isReadOnly } = durability;
  const problems = [];
  // MariaDB also has 3, which syncs more often than 1.
  if (flushLogAtCommit !== 1 && flushLogAtCommit !== 3) {
    problems.push(`innodb_flush_log_at_trx_commit is ${flushLogAtCommit}, so a crash can lose commits`);
  }
  if (hasBinlog && syncBinlog !== 1)
    problems.push(`sync_binlog is ${syncBinlog}, so replicas and restores can lack commits`);
  if (isReadOnly) problems.push("the server is read-only");
  return verdict("durability", problems, {
    healthy: "each commit is synced to disk before it is answered",
    remedy: "Connect to the primary, and set innodb_flush_log_at_trx_commit = 1 and sync_binlog = 1 on it.",
  });
}

async function checkIncidents({ session, now, namespaces }: Scope): Promise<Check> {
  const { newest, count } = await findOpenIncidents(session, namespaces, NAMED_PROBLEMS);
  const problems = newest.map(
    (incident) =>
      `for ${span(now - incident.openedTime)} in the namespace ${incident.namespace}, ${summaryOf(incident)}`,
  );
  const remedy = 'List them with "detent incidents", and ask "detent explain" about each job.';
  return verdict("incidents", problems, { healthy: "no incident is open", remedy }, count);
}
