// The process that holds a row's observers. Its argument is an ObserverPlan in JSON. It prints their number, and answers
// each [EVENTS, DEADLINE] with the fewest events that any has read, once all have that many or the time has come.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Code, ConnectError } from "@connectrpc/connect";
import pMap from "p-map";
import { Detent } from "../../../sdk/index.ts";
import { connectTo } from "../../support/client.ts";
import { handlerName, range } from "../work.ts";

export interface ObserverPlan {
  address: string;
  count: number;
  habit: "reading" | "filtering" | "stalled";
}

const { address, count, habit }: ObserverPlan = JSON.parse(process.argv[2]);
const seen = new Uint32Array(count);

/** The SDK takes in 4 MB of a stream that is not read, so only one in ten of those that stall uses it. */
function connect(i: number) {
  return habit === "stalled" && i % 10 > 0 ? connectTo(`http://${address}`) : new Detent({ servers: address }).rpc;
}

async function observe(i: number) {
  const client = connect(i);
  const open = (cursor = "") => client.watchEvents({ handler: habit === "filtering" ? "nobody" : "", cursor });
  const reader = open()[Symbol.asyncIterator]();
  let { cursor } = (await reader.next()).value;
  if (habit === "stalled") return reader;
  // One process that decodes for a hundred can miss its pings' answers, and must then resume, as any observer does.
  void (async () => {
    for (let messages = { [Symbol.asyncIterator]: () => reader }; ; messages = open(cursor)) {
      try {
        for await (const message of messages) {
          for (const { handler } of message.events) if (handler === handlerName(0)) seen[i]++;
          cursor = message.cursor;
        }
      } catch (error) {
        if (ConnectError.from(error).code !== Code.Unavailable) throw error;
      }
    }
  })();
  return reader;
}

const readers = await pMap(range(count), observe, { concurrency: 50 });
console.log(readers.length);

for await (const line of createInterface(process.stdin)) {
  const [events, deadline]: number[] = JSON.parse(line);
  while (Math.min(...seen) < events && Date.now() < deadline) await sleep(50);
  console.log(Math.min(...seen));
}
