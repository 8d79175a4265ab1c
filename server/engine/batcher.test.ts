import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Batcher } from "./batcher.ts";

test("an item whose caller has gone by its turn is not run", async () => {
  const ran: string[] = [];
  const run = async (_namespace: string, items: string[]) => {
    ran.push(...items);
    return items;
  };
  const batcher = new Batcher({ run, maxWeight: 2, limit: "pending_edits" });
  const caller = new AbortController();
  const answers = ["gone", "gone", "gone", "waiting"].map((item) =>
    batcher.add("default", item, 1, item === "gone" ? caller.signal : undefined).catch(() => "dropped"),
  );
  caller.abort();

  expect(await Promise.all(answers)).toEqual(["dropped", "dropped", "dropped", "waiting"]);
  expect(ran).toEqual(["waiting"]);
});

test("two large batches overlap only if both may, and one bad item is found by halving", async () => {
  const underWay = new Set<string>();
  const seen: string[] = [];
  const run = async (_namespace: string, items: string[]) => {
    seen.push([...underWay.add(items.join())].join(" beside "));
    await sleep(5);
    underWay.delete(items.join());
    if (items.includes("bad")) throw new Error("a fault");
    return items;
  };
  const mayOverlap = (_namespace: string, items: string[]) => items.every((item) => item.startsWith("new"));
  const batcher = new Batcher({ run, mayOverlap, maxWeight: 1000, limit: "pending_edits" });
  await Promise.all(["old", "new 1", "new 2", "other"].map((item) => batcher.add("default", item, 1000)));
  expect(seen.splice(0)).toEqual(["old", "new 1", "new 1 beside new 2", "other"]);

  const answers = ["a", "b", "c", "bad"].map((item) => batcher.add("default", item).catch(() => "failed"));
  expect(await Promise.all(answers)).toEqual(["a", "b", "c", "failed"]);
  expect(seen).toEqual(["a,b,c,bad", "a,b", "c,bad", "c", "bad"]);
});

test.each([
  { mayLeaveSome: true, expected: ["abc", "bc", "c"] },
  { mayLeaveSome: false, expected: ["abc"] },
])("items that get no answer are run again only if that is asked for: %o", async ({ mayLeaveSome, expected }) => {
  const batches: string[] = [];
  const run = async (_namespace: string, items: string[]) => {
    batches.push(items.join(""));
    return items.slice(0, 1);
  };
  const batcher = new Batcher({ run, mayLeaveSome, maxWeight: 3, limit: "pending_edits" });
  await Promise.all([..."abc"].map((item) => batcher.add("default", item)));
  expect(batches).toEqual(expected);
});
