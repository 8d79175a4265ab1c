import { setTimeout as sleep } from "node:timers/promises";
import { stepClock } from "../support/node.ts";
import { type FaultProxy, moments } from "../support/proxy.ts";
import { setReadOnly } from "../support/replicated-mysql.ts";
import type { Cluster, Member, Node } from "./cluster.ts";
import type { Random } from "./random.ts";

interface Scene {
  cluster: Cluster;
  random: Random;
  /** How long a freeze or a stall lasts: some end before the peers take over, and some after. */
  spellMs: number;
}

/** An injection resolves once its fault has been undone; to false if it never found its moment. */
type Injection<Target> = (target: Target, scene: Scene) => Promise<unknown>;

export type Fault = { name: string; weight: number } & (
  | { on: "node"; inject: Injection<Node> }
  | { on: "worker"; inject: Injection<Member> }
  | { on: "mysql"; inject: Injection<Cluster["mysql"]> }
  | { on: "every node"; inject: Injection<Member[]> }
  | { on: "every worker"; inject: Injection<Member[]> }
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

async function restartInTurn(members: Member[]) {
  for (const member of members) {
    await member.end("stop");
    await member.start();
  }
}

const holdingTheLock = (inject: Injection<Node>) => (node: Node, scene: Scene) => {
  const act = () => inject(node, scene).then(() => "forward" as const);
  return node.toDatabase.intercept(moments.holdingTriggerAccess, act, MOMENT_TIMEOUT_MS);
};

const atCommit = (verdict: "cut" | "cut after the server has answered") => (node: Node, scene: Scene) =>
  node.toDatabase.intercept(scene.random.pick(COMMITS), () => verdict, MOMENT_TIMEOUT_MS);

export const FAULTS: Fault[] = [
  { name: "kill -9 a node", weight: 3, on: "node", inject: killAndStart },
  { name: "kill -9 a node holding TRIGGER_ACCESS", weight: 2, on: "node", inject: holdingTheLock(killAndStart) },
  { name: "SIGSTOP a node", weight: 2, on: "node", inject: freeze },
  { name: "SIGSTOP a node holding TRIGGER_ACCESS", weight: 1, on: "node", inject: holdingTheLock(freeze) },
  { name: "kill -9 a worker", weight: 4, on: "worker", inject: killAndStart },
  { name: "SIGSTOP a worker", weight: 3, on: "worker", inject: freeze },
  { name: "cut a node's MySQL connections", weight: 3, on: "node", inject: async (node) => node.toDatabase.cut() },
  {
    name: "stall a node's MySQL connections",
    weight: 2,
    on: "node",
    inject: (node, scene) => stall(node.toDatabase, scene),
  },
  { name: "cut a node's clients", weight: 3, on: "node", inject: async (node) => node.fromClients.cut() },
  { name: "stall a node's clients", weight: 1, on: "node", inject: (node, scene) => stall(node.fromClients, scene) },
  { name: "cut just before a COMMIT", weight: 4, on: "node", inject: atCommit("cut") },
  { name: "cut just after a COMMIT", weight: 5, on: "node", inject: atCommit("cut after the server has answered") },
  {
    name: "step a node's clock",
    weight: 2,
    on: "node",
    inject: async ({ child }, { random }) => stepClock(child, random.between(-3_600_000, 3_600_000)),
  },
  { name: "restart the nodes in turn", weight: 1, on: "every node", inject: restartInTurn },
  { name: "restart the workers in turn", weight: 1, on: "every worker", inject: restartInTurn },
  {
    name: "kill -9 MySQL",
    weight: 1,
    on: "mysql",
    async inject({ primary }) {
      await primary.kill();
      await primary.restart();
    },
  },
  {
    name: "make MySQL read-only",
    weight: 1,
    on: "mysql",
    async inject({ primary }, { random }) {
      await setReadOnly(primary, true);
      await sleep(random.between(1_000, 4_000));
      await setReadOnly(primary, false);
    },
  },
  {
    name: "switch the primary",
    weight: 1,
    on: "mysql",
    async inject(mysql, { cluster }) {
      await mysql.switchPrimary();
      for (const node of cluster.nodes) node.toDatabase.target = mysql.primary.port;
    },
  },
];
