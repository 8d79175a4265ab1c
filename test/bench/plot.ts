// Draws the headline rates as a bar chart:
//
//   node test/bench/plot.ts RESULTS.json [OUTPUT.svg]

import { readFileSync, writeFileSync } from "node:fs";
import { formatNumber, medianOf, type Results } from "./results.ts";

const [input, output = new URL("../../docs/performance.svg", import.meta.url)] = process.argv.slice(2);
if (!input) throw new Error("Give the file that `npm run bench -- --json FILE` wrote.");
const results: Results = JSON.parse(readFileSync(input, "utf8"));

const GROUPS = {
  "A one-shot job's whole life: stored, run and tidied": {
    Detent: "whole-life",
    "db-scheduler": "db-scheduler:whole-life",
    Quartz: "quartz:whole-life",
  },
  "One-shot jobs due at once, fired and completed": {
    Detent: "burst",
    "db-scheduler": "db-scheduler:burst",
    Quartz: "quartz:burst",
  },
  "Cron jobs due at once, fired and completed": { Detent: "cron-burst", Quartz: "quartz:cron-burst" },
  "Scheduling, one job a call": {
    "Detent, SDK": "schedule-by-sdk",
    "Detent, gRPC": "schedule",
    "db-scheduler": "db-scheduler:schedule",
    Quartz: "quartz:schedule",
  },
  "Scheduling, 1,000 jobs a call": { Detent: "schedule-batch", "db-scheduler": "db-scheduler:schedule-batch" },
};

const WIDTH = 720;
const MARGIN = 20;
const BAR = { left: 124, longest: 516, height: 16 };
const ROW = 24;

// An image cannot know the page's theme, which may not be the system's, so the chart brings its own background.
const STYLE = `
  svg { font: 13px system-ui, sans-serif; --paper: #fff; --ink: #1f2328; --quiet: #59636e; --peer: #9aa4af; --own: #0969da }
  @media (prefers-color-scheme: dark) {
    svg { --paper: #0d1117; --ink: #f0f6fc; --quiet: #9198a1; --peer: #59636e; --own: #4493f8 }
  }
  text { fill: var(--ink, #1f2328) }
  .paper { fill: var(--paper, #fff) }
  .title { font-size: 16px; font-weight: 600 }
  .heading { font-weight: 600 }
  .quiet { fill: var(--quiet, #59636e) }
  .own { fill: var(--own, #0969da) }
  .peer { fill: var(--peer, #9aa4af) }`;

const groups = Object.entries(GROUPS)
  .map(([heading, trials]) => {
    const bars = Object.entries(trials).map(([label, trial]) => ({ label, rate: medianOf(results, trial) }));
    return { heading, bars: bars.filter(({ rate }) => rate > 0) };
  })
  .filter(({ bars }) => bars.length > 0);
if (groups.length === 0) throw new Error(`${input} has none of the headline rates.`);
const highest = Math.max(...groups.flatMap(({ bars }) => bars.map(({ rate }) => rate)));

const TITLE = "Jobs a second, on the same MySQL";
const text = (x: number, y: number, content: string, style = "") =>
  `<text x="${x}" y="${y}"${style && ` class="${style}"`}>${content}</text>`;

let y = MARGIN + 14;
const shapes = [text(MARGIN, y, TITLE, "title")];
for (const { heading, bars } of groups) {
  y += ROW + 12;
  shapes.push(text(MARGIN, y, heading, "heading"));
  for (const { label, rate } of bars) {
    y += ROW;
    const width = Math.max(1, Math.round((rate / highest) * BAR.longest));
    const style = label.startsWith("Detent") ? "own" : "peer";
    shapes.push(
      text(MARGIN, y, label, "quiet"),
      `<rect class="${style}" x="${BAR.left}" y="${y - 13}" width="${width}" height="${BAR.height}" rx="2"/>`,
      text(BAR.left + width + 8, y, formatNumber(Math.round(rate))),
    );
  }
}

const height = y + MARGIN;
writeFileSync(
  output,
  `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">
<title>${TITLE}</title>
<style>${STYLE}
</style>
<rect class="paper" width="${WIDTH}" height="${height}" rx="8"/>
${shapes.join("\n")}
</svg>
`,
);
