// What people wait for: commands, from the start of their process, and the dashboard's pages in a real browser.
// The figures are medians in milliseconds.

import assert from "node:assert/strict";
import { launchChromium } from "../dashboard/browser.ts";
import { runDetent } from "../support/node.ts";
import type { Database } from "../support/stores.ts";
import { type Bench, type Figures, Lab } from "./lab.ts";
import { median, timeMs } from "./statistics.ts";
import { jobName, range } from "./work.ts";

const ROUNDS = 3;
const PLANTED = "large/planted-0";

/** In this order, they leave things as they found them. */
const COMMANDS = [
  "jobs list",
  `jobs get ${PLANTED}`,
  "triggers list",
  "runs list",
  "groups list",
  "handlers list",
  `explain ${PLANTED}`,
  "stats",
  "doctor",
  "preview --every 1d --zone Asia/Seoul",
  "jobs schedule typed --handler none --in 1h",
  "triggers reschedule typed --in 2h",
  "jobs pause typed",
  "jobs delete typed",
];
const PAGES = ["", "timeline", "jobs", "job?group=large&name=planted-0", "runs", "cluster"];

export async function timePeople(bench: Bench, database: Database): Promise<Figures> {
  await using lab = await Lab.open(bench, { database });
  await using browser = await launchChromium();
  const [{ address, url }] = lab.nodes;
  const times: Record<string, number[]> = {};
  const time = async (name: string, work: () => Promise<unknown>) => {
    times[name] = [...(times[name] ?? []), await timeMs(work)];
  };
  for (const _ of range(ROUNDS)) {
    for (const command of COMMANDS) {
      await time(`detent ${command}`, async () => {
        const { code, stderr } = await runDetent([...command.split(" "), "--server", address]);
        // The planted jobs have no workers, of which the doctor complains.
        assert(code === 0 || (command === "doctor" && code === 1), stderr);
      });
    }
    for (const path of PAGES) {
      await using page = await browser.newPage();
      await time(`page /${path.split("?")[0]}`, async () => {
        await page.goto(`${url}/${path}`);
        await page.locator("main :is(td, canvas)").first().waitFor();
        await page.waitForFunction("!document.querySelector('[aria-busy=true]')");
      });
    }
  }
  return Object.fromEntries(Object.entries(times).map(([name, all]) => [name, median(all)]));
}

const FILE_ITEMS = {
  jobs: (i: number) =>
    `  - key: { name: ${jobName(i)} }\n    handler: h\n    triggers:\n      - cron: { expression: ${i % 60} 9 * * * }`,
  calendars: (i: number) => `  - name: tenant-${i}\n    holiday: { dates: [2099-01-01, 2099-12-25] }`,
};

/** The commands that carry many jobs or calendars. */
export async function timeFiles(
  bench: Bench,
  fullCount: number,
  list: keyof typeof FILE_ITEMS = "jobs",
): Promise<Figures> {
  await using lab = await Lab.open(bench);
  const count = bench.sized(fullCount);
  const items = [...range(count)].map(FILE_ITEMS[list]);
  const time = (args: string[], input?: string) =>
    timeMs(async () => {
      const { code, stderr } = await runDetent([...args, "--server", lab.nodes[0].address], { input });
      assert.equal(code, 0, stderr);
    });
  const apply = (some: string[]) => time(["apply", "-f", "-"], `set: bench\n${list}:\n${some.join("\n")}\n`);
  return {
    count,
    applyMs: await apply(items),
    applyAgainMs: await apply(items),
    applyOneMs: await apply(items.slice(0, 1)),
    exportMs: await time(["export"]),
    listAllMs: await time([list, "list", "--all"]),
  };
}
