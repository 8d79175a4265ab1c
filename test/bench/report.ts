import { type Floor, floorsOf } from "./floors.ts";
import { formatNumber, medianOf, type Results, valuesOf } from "./results.ts";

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
const EDIT_TRIALS = ["edits-few", "edits-many"];

/** The results in Markdown. */
export function report(results: Results): string {
  const scaled = results.scale === 1 ? "" : ` Sizes are scaled by ${results.scale}; the floors are for full size.`;
  return [
    `${results.machine}. Figures are medians, with the range in brackets.${scaled}`,
    trialsTable(results),
    editsTable(results),
    table(["Measure", "Result", "Floor", "Met"], floorsOf(results).map(floorRow)),
    results.failures.map((failure) => `- Failed: ${failure}`).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function trialsTable(results: Results): string {
  const rows = Object.entries(results.trials)
    .filter(([trial]) => !EDIT_TRIALS.includes(trial))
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

function editsTable(results: Results): string {
  const calls = Object.keys(results.trials["edits-few"]?.[0] ?? {}).filter((figure) => !(figure in COLUMNS));
  const rows = calls.map((call) => {
    const [few, many] = EDIT_TRIALS.map((trial) => medianOf(results, trial, call));
    return [call, ...[few, many, many / few].map(formatNumber)];
  });
  return table(["Call", "ms among 100 triggers", `ms among ${formatNumber(1e6 * results.scale)}`, "Ratio"], rows);
}

function floorRow({ what, value, unit, atLeast, atMost }: Floor): string[] {
  const measured = [what, `${formatNumber(value)} ${unit}`];
  if (atLeast !== undefined) return [...measured, `≥ ${atLeast}`, value >= atLeast ? "yes" : "**no**"];
  if (atMost !== undefined) return [...measured, `≤ ${atMost}`, value <= atMost ? "yes" : "**no**"];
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
