import { setTimeout as sleep } from "node:timers/promises";
import { lockAllTables, openSnapshot } from "../support/backup-locks.ts";
import { stepClock } from "../support/node.ts";
import { type FaultProxy, moments } from "../support/proxy.ts";
import { setReadOnly } from "../support/replicated-mysql.ts";
import type { Cluster, Member, Node } from "./cluster.ts";
import type { Random } from "./random.ts";
import type { Topology } from "./topologies.ts";

export interface Scene {
  cluster: Cluster;
  /** Schedules runs for the crowd. */
  feedCrowd(): Promise<unknown>;
  /** Acts on the first of the candidates that suffers no other fault, and waits if there is none. */
  withOneOf<T extends object>(candidates: T[], act: (target: T) => Promise<unknown>): Promise<unknown>;
  random: Random;
  /** How long a freeze or a stall lasts: some end before the peers take over, and some after. */
  spellMs: number;
}

/** An injection resolves once its fault has been undone; to false if it never found its moment. */
type Injection<Target> = (target: Target, scene: Scene) => Promise<unknown>;

export type Fault = {
  name: string;
  weight: number;
  /** Default: all. */
  topologies?: Topology[];
} & (
  | { on: "crowd"; inject: Injection<Cluster["crowd"]> }
  | { on: "backup"; inject: Injection<object> }
  | { on: "node"; inject: Injection<Node> }
  | { on: "worker"; inject: Injection<Member> }
  | { on: "mysql"; inject: Injection<Cluster["mysql"]> }
  | { on: "every node" | "every worker"; inject: Injection<Member[]> }
);

const MOMENT_TIMEOUT_MS = 2_000;
const COMMITS = [moments.commitOfFire, moments.commitOfResults, moments.commitOfEdit, moments.commitOfClaim];

async function killAndStart(member: Member, { random }: Scene) {
  await member.end("kill");
  await sleep(random.between(0, 2_000));
  await member.start();
}

async function freeze({ child }: Member, { spellMs }: Scene) {
  await child.kill("SIGSTOP");
  await sleep(spellMs);
  await child.kill("SIGCONT");
}

async function stall(proxy: FaultProxy, { spellMs }: Scene) {
  const resume = proxy.stall();
  await sleep(spellMs);
  resume();
}

async function restart(member: Member) {
  await member.end("stop");
  await member.start();
}

async function restartInTurn(members: Member[], { withOneOf }: Scene) {
  for (const member of members) await withOneOf([member], restart);
}

const holdingTheLock = (inject: Injection<Node>) => (node: Node, scene: Scene) => {
  const act = () => inject(node, scene).then(() => "forward" as const);
  return node.toDatabase.intercept(moments.holdingTriggerAccess, act, MOMENT_TIMEOUT_MS);
};

const atCommit = (verdict: "cut" | "cut after the server has answered") => (node: Node, scene: Scene) =>
  node.toDatabase.intercept(scene.random.pick(COMMITS), () => verdict, MOMENT_TIMEOUT_MS);

async function slowLink({ toDatabase }: Node, { random, spellMs }: Scene) {
  toDatabase.roundTripMs = random.between(20, 200);
  await sleep(spellMs);
  toDatabase.roundTripMs = 0;
}

async function massReconnect(crowd: Cluster["crowd"], scene: Scene) {
  await scene.withOneOf(scene.random.shuffle(scene.cluster.nodes), async (node) => {
    crowd.home = node.index;
    await crowd.start();
    await scene.feedCrowd();
    await sleep(3_000);
    await node.end(scene.random.pick(["kill", "stop"] as const));
    await node.start();
  });
  await crowd.end("stop");
}

/** Other faults go on meanwhile, so MySQL may be away when it is tried. */
async function holdSnapshot(_backup: object, { cluster, spellMs }: Scene) {
  await using snapshot = await openSnapshot(cluster.mysql.primary.url).catch(() => undefined);
  await sleep(snapshot ? spellMs : MOMENT_TIMEOUT_MS);
  return snapshot !== undefined;
}

export const faultsOf = (topology: Topology): Fault[] =>
  FAULTS.filter(({ topologies }) => topologies?.includes(topology) ?? true);

const FAULTS: Fault[] = [
  { name: "kill -9 a node", weight: 3, on: "node", inject: killAndStart },
  { name: "kill -9 a node holding TRIGGER_ACCESS", weight: 2, on: "node", inject: holdingTheLock(killAndStart) },
  { name: "SIGSTOP a node", weight: 2, on: "node", inject: freeze },
  { name: "SIGSTOP a node holding TRIGGER_ACCESS", weight: 1, on: "node", inject: holdingTheLock(freeze) },
  { name: "kill -9 a worker", weight: 4, on: "worker", inject: killAndStart },
  { name: "SIGSTOP a worker", weight: 3, on: "worker", inject: freeze },
  { name: "cut a node's MySQL connections", weight: 7, on: "node", inject: async (node) => node.toDatabase.cut() },
  {
    name: "stall a node's MySQL connections",
    weight: 2,
    on: "node",
    inject: (node, scene) => stall(node.toDatabase, scene),
  },
  { name: "slow a node's link to MySQL", weight: 2, on: "node", inject: slowLink },
  { name: "end the node of 300 workers", weight: 1, on: "crowd", inject: massReconnect },
  { name: "cut a node's clients", weight: 7, on: "node", inject: async (node) => node.fromClients.cut() },
  { name: "stall a node's clients", weight: 1, on: "node", inject: (node, scene) => stall(node.fromClients, scene) },
  { name: "cut just before a COMMIT", weight: 10, on: "node", inject: atCommit("cut") },
  { name: "cut just after a COMMIT", weight: 12, on: "node", inject: atCommit("cut after the server has answered") },
  {
    name: "step a node's clock",
    weight: 4,
    on: "node",
    inject: async ({ child }, { random }) => stepClock(child, random.between(-3_600_000, 3_600_000)),
  },
  { name: "restart the nodes in turn", weight: 1, on: "every node", inject: restartInTurn },
  { name: "restart the workers in turn", weight: 1, on: "every worker", inject: restartInTurn },
  {
    name: "kill -9 MySQL",
    topologies: ["single", "standby"],
    weight: 1,
    on: "mysql",
    async inject({ primary }) {
      await primary.kill();
      await primary.restart();
    },
  },
  {
    name: "make MySQL read-only",
    topologies: ["single", "standby"],
    weight: 1,
    on: "mysql",
    async inject({ primary }, { random }) {
      await setReadOnly(primary, true);
      await sleep(random.between(1_000, 4_000));
      await setReadOnly(primary, false);
    },
  },
  {
    name: "hold a global read lock",
    weight: 1,
    on: "mysql",
    async inject({ primary }, { spellMs }) {
      await using _lock = await lockAllTables(primary.url);
      await sleep(spellMs);
    },
  },
  { name: "keep a snapshot open", weight: 1, on: "backup", inject: holdSnapshot },
  {
    name: "switch to the standby",
    topologies: ["standby"],
    weight: 1,
    on: "mysql",
    async inject(mysql, { cluster }) {
      await mysql.pair.switchPrimary();
      for (const node of cluster.nodes) node.toDatabase.target = mysql.primary.port;
    },
  },
  {
    name: "switch the group's primary",
    topologies: ["group"],
    weight: 1,
    on: "mysql",
    inject: ({ group }) => group.switchPrimary(),
  },
  {
    name: "kill -9 the group's primary",
    topologies: ["group"],
    weight: 2,
    on: "mysql",
    async inject({ group, primary }) {
      await primary.kill();
      await group.awaitElection();
      await primary.restart();
      await group.join(primary);
    },
  },
];
