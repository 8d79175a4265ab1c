// Where the SDK goes when its node is lost, slow or full. The nodes are stand-ins that only greet.

import { once } from "node:events";
import { createServer, type Http2Session } from "node:http2";
import type { AddressInfo } from "node:net";
import type { ServiceImpl } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { expect, type TestContext, test } from "vitest";
import { Detent, SchedulerService } from "../../sdk/index.ts";
import { fromRefusal } from "../../server/api/errors.ts";
import { overloaded } from "../../server/limits.ts";
import { until } from "../sdk/support.ts";
import { range } from "./support.ts";

type Watch = ServiceImpl<typeof SchedulerService>["watchTriggers"];

async function startNode(context: TestContext, watchTriggers: Watch) {
  const server = createServer(
    connectNodeAdapter({ routes: (router) => router.service(SchedulerService, { watchTriggers }) }),
  );
  const sessions = new Set<Http2Session>();
  server.on("session", (session) => sessions.add(session));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const kill = () => {
    server.close();
    for (const session of sessions) session.destroy();
  };
  context.onTestFinished(kill);
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, sessions, kill };
}

function connect(context: TestContext, nodes: { address: string }[]): Detent {
  const detent = new Detent({ servers: nodes.map((node) => node.address), onError() {} });
  context.onTestFinished(() => detent.close());
  return detent;
}

test("the clients of a lost node spread over the nodes that are left", async (context) => {
  const greeter = (node: number): Watch =>
    async function* () {
      yield { hello: { node: `${node}` } };
    };
  const nodes = await Promise.all(range(3).map((node) => startNode(context, greeter(node))));
  const clients = range(120).map(() => connect(context, nodes));
  const nodeOf = async (client: Detent) => (await Array.fromAsync(client.rpc.watchTriggers({})))[0].hello.node;
  await Promise.all(clients.map(nodeOf));
  await until(() => expect(nodes.map(({ sessions }) => sessions.size)).toEqual([120, 120, 120]));
  const before = await Promise.all(clients.map(nodeOf));

  nodes[0].kill();
  const stranded = clients.filter((_, index) => before[index] === "0");
  const after = await Promise.all(stranded.map((client) => until(() => nodeOf(client))));
  expect(new Set(after)).toEqual(new Set(["1", "2"]));
});

test.for(["slow", "full"])("a worker takes its run to another node when one is %s", async (trouble, context) => {
  const opens: { node: number; heldTokens: string[] }[] = [];
  const ending = Promise.withResolvers<void>();
  const watch = (node: number): Watch =>
    async function* ({ heldTokens }, { signal }) {
      const count = opens.push({ node, heldTokens });
      if (count === 2 && trouble === "full") throw fromRefusal(overloaded("streams_per_node"));
      if (count !== 2) yield { hello: { resumeToken: "resume" } };
      if (count === 1) yield { fired: [{ token: "held", handler: "work", timeout: { seconds: 3600n } }] };
      await (count === 1 ? ending.promise : once(signal, "abort"));
    };
  const nodes = await Promise.all(range(2).map((node) => startNode(context, watch(node))));
  const started = Promise.withResolvers<AbortSignal>();
  const work = ({ signal }: { signal: AbortSignal }) => {
    started.resolve(signal);
    return once(signal, "abort").then(() => {});
  };
  connect(context, nodes).work({ work }, { grace: 0 });
  const signal = await started.promise;
  await until(() => expect(nodes.map(({ sessions }) => sessions.size)).toEqual([1, 1]));

  ending.resolve();
  // A stream that is merely silent is given 30 s.
  await until(() => expect(opens).toHaveLength(3), 20_000);
  expect(opens[2]).toEqual({ node: 1 - opens[1].node, heldTokens: ["held"] });
  expect(signal.aborted).toBe(false);
});
