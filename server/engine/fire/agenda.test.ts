import { expect, test } from "vitest";
import { RunQueues } from "../dispatch/run-queues.ts";
import { Agenda } from "./agenda.ts";
import { Lead } from "./lead.ts";

const withRoom = { takingWork: () => new Set(["a watcher"]), hasRoom: () => true };
const agendaFor = (watchers) => new Agenda("default", new RunQueues("default", watchers), watchers, new Lead());
const LOCK_TAKEN = { acquisition: { kind: "lock taken" } };
const NOTHING = { nextClaims: new Map(), firedAllAcquired: false, broken: [], changedRuns: false, didWork: false };

function tryForLock(agenda: Agenda, now: number, result: object): number {
  const plan = agenda.plan(now, true);
  expect(plan.acquire).toBeDefined();
  agenda.notePass(plan, { ...NOTHING, now, ...result }, now);
  return agenda.dueAt() - now;
}

test("tries for a lock that a peer keeps grow further apart, and hold up no queued run", () => {
  const agenda = agendaFor(withRoom);
  agenda.expectFire(0);
  const pauses = [1, 2, 3, 4, 5, 6, 7, 8].map((second) => tryForLock(agenda, second * 1000, LOCK_TAKEN));
  expect(pauses).toEqual([3, 6, 12, 24, 48, 96, 100, 100]);

  agenda.queues.expectRun("handler", 8010);
  expect(agenda.dueAt()).toBe(8010);
  expect(agenda.plan(8010, true)).toEqual({ claim: ["handler"], waitingHandlers: new Set(), acquired: [] });

  tryForLock(agenda, 9000, { acquisition: { kind: "acquired", nextTime: 9000 }, acquiredTimes: [], didWork: true });
  expect(tryForLock(agenda, 10_000, LOCK_TAKEN)).toBe(3);
});

test("a node with no watcher leaves a namespace to a peer that has one, until that peer is late", () => {
  const namespacesOfPeers = new Set(["default"]);
  const agenda = agendaFor({ takingWork: () => new Set(), hasRoom: () => false, namespacesOfPeers });
  agenda.notePoll(1000, 0);
  expect(agenda.dueAt()).toBe(6000);
  agenda.notePoll(9000, 1000);
  expect(agenda.dueAt()).toBe(14_000);
  namespacesOfPeers.clear();
  expect(agenda.dueAt()).toBe(9100);
});
