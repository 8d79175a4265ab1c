export function printTable(headings: string[], rows: (string | number)[][]): void {
  const lines = [headings, headings.map((_, column) => (column === 0 ? "---" : "---:")), ...rows];
  console.log(
    `\n${lines.map((cells) => `| ${cells.map((cell) => cell.toLocaleString("en")).join(" | ")} |`).join("\n")}`,
  );
}

/** How often each name occurs. */
export function tally(names: string[]): [string, number][] {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort(([a], [b]) => a.localeCompare(b));
}
