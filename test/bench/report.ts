import { CELLS } from "./bystanders/trials.ts";
import { type Floor, floorsOf } from "./floors.ts";
import { formatFigures, formatNumber, medianOf, type Results, valuesOf } from "./results.ts";
import { cellName, SETUPS } from "./setups.ts";

const COLUMNS = {
  count: "Jobs",
  perSecond: "A second",
  p50Ms: "p50 ms",
  p99Ms: "p99 ms",
  peakMb: "Peak MB",
  serverCpuS: "Server CPU s",
  workerCpuS: "Client CPU s",
  mysqlCpuS: "MySQL CPU s",
};
/** Trials that give a time for each of many calls, once as NAME-few and once as NAME-many. */
const PAIRS = ["edits", "people"];

/** The results in Markdown. */
export function report(results: Results): string {
  const scaled = results.scale === 1 ? "" : ` Sizes are scaled by ${results.scale}; the floors are for full size.`;
  return [
    `${results.machine}. Figures are medians, with the range in brackets.${scaled}`,
    trialsTable(results),
    wideTable(results),
    bystandersTable(results),
    ...PAIRS.map((name) => pairTable(results, name)),
    table(["Measure", "Result", "Floor", "Met"], floorsOf(results).map(floorRow)),
    results.failures.map((failure) => `- Failed: ${failure}`).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function trialsTable(results: Results): string {
  const rows = Object.entries(results.trials)
    .filter(([trial]) => !PAIRS.includes(trial.split("-")[0]) && !trial.startsWith("bystanders:"))
    .map(([trial, runs]) => {
      const cell = (figure: string) => {
        const values = valuesOf(results, trial, figure);
        const range = [Math.min(...values), Math.max(...values)].map(formatNumber).join("–");
        const showsRange = figure === "perSecond" && values.length > 1;
        return formatNumber(medianOf(results, trial, figure)) + (showsRange ? ` (${range})` : "");
      };
      const others = [...new Set(runs.flatMap(Object.keys))].filter((figure) => !(figure in COLUMNS));
      const rest = others.map((figure) => `${figure} ${cell(figure)}`).join(", ");
      return [trial, String(runs.length), ...Object.keys(COLUMNS).map(cell), rest];
    });
  return table(["Trial", "Runs", ...Object.values(COLUMNS), "Also"], rows);
}

/** The bystanders' lateness is given as the median and the worst. */
function bystandersTable(results: Results): string {
  const rows = CELLS.flatMap(({ trial, name, size, row }) =>
    ["", " (against)"].flatMap((suffix) =>
      (results.trials[trial + suffix] ?? []).map((figures) => {
        const { sameP50Ms, sameMaxMs, otherP50Ms, otherMaxMs, seconds, peakMb, reached, ...own } = figures;
        return [
          name + suffix,
          size,
          [sameP50Ms, sameMaxMs].map(formatNumber).join(" / "),
          [otherP50Ms, otherMaxMs].map(formatNumber).join(" / "),
          formatNumber(seconds),
          formatNumber(peakMb),
          formatFigures(own),
          row.right,
          reached ? "yes" : "**no**",
        ];
      }),
    ),
  );
  const lateness = ["Same namespace, p50 / max ms", "Another, p50 / max ms"];
  return table(["Load", "Size", ...lateness, "Seconds", "Peak MB", "Figures", "Right", "Reached"], rows);
}

/** Each cell is a trial's main figure. */
function wideTable(results: Results): string {
  const cells = Object.keys(results.trials).filter((trial) => trial.includes("@") && !trial.endsWith(")"));
  const rows = [...new Set(cells.map((trial) => trial.split("@")[0]))].map((feature) => {
    const figuresOf = (figure: string) =>
      Object.keys(SETUPS).map((setup) => formatNumber(medianOf(results, cellName(feature, setup), figure)));
    const figure = ["perSecond", "p99Ms", "slowestMs"].find((each) => figuresOf(each).some(Boolean));
    return [feature, figure, ...figuresOf(figure)];
  });
  return table(["Work", "Figure", ...Object.keys(SETUPS)], rows);
}

function pairTable(results: Results, name: string): string {
  const rows = Object.keys(results.trials[`${name}-few`]?.[0] ?? {}).map((call) => {
    const [few, many] = ["few", "many"].map((size) => medianOf(results, `${name}-${size}`, call));
    return [call, ...[few, many, many / few].map(formatNumber)];
  });
  return table(["Call", "ms among 100 triggers", `ms among ${formatNumber(1e6 * results.scale)}`, "Ratio"], rows);
}

function floorRow({ what, value, unit, atLeast, atMost }: Floor): string[] {
  const measured = [what, `${formatNumber(value)} ${unit}`];
  if (atLeast !== undefined) return [...measured, `≥ ${atLeast}`, value >= atLeast ? "yes" : "**no**"];
  if (atMost !== undefined) return [...measured, `≤ ${formatNumber(atMost)}`, value <= atMost ? "yes" : "**no**"];
  return [...measured, "", ""];
}

/** Columns that hold nothing are left out. */
function table(headings: string[], rows: string[][]): string {
  if (rows.length === 0) return "";
  const used = [...headings.keys()].filter((column) => rows.some((row) => row[column]));
  const widths = headings.map((heading, column) =>
    Math.max(3, heading.length, ...rows.map((row) => row[column].length)),
  );
  const line = (cells: string[]) => `| ${used.map((column) => cells[column].padEnd(widths[column])).join(" | ")} |`;
  return [headings, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}
