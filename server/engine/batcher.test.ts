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
