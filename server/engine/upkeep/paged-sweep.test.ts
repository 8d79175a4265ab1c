import { expect, test } from "vitest";
import { PagedSweep } from "./paged-sweep.ts";

test("a sweep goes on where it stopped, and begins again after its end or a failure", async () => {
  let failsAt = -1;
  const sweep = new PagedSweep(async function* () {
    for (let page = 0; page < 5; page++) {
      if (page === failsAt) throw new Error("no database");
      yield page;
    }
  });
  const pass = () => Array.fromAsync(sweep.nextPages(3));
  expect([await pass(), await pass(), await pass()]).toEqual([
    [0, 1, 2],
    [3, 4],
    [0, 1, 2],
  ]);
  failsAt = 4;
  await expect(pass()).rejects.toThrow("no database");
  expect(await pass()).toEqual([0, 1, 2]);
});
