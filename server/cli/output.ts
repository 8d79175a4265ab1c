// Everything that the command prints passes through here, so that stored text can never drive the terminal.

import { getBorderCharacters, table } from "table";

// Controls, line separators, and the marks that reorder the text around them.
const unprintable = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
const shortEscapes: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function escapeCharacter(character: string): string {
  return shortEscapes[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Spells out every character that a terminal would act on, line breaks included. */
export function printable(text: string): string {
  return text.replace(unprintable, escapeCharacter);
}

/** Prints each argument as one line of standard output. */
export function print(...lines: string[]): void {
  for (const line of lines) process.stdout.write(`${printable(line)}\n`);
}

/** Prints each argument as one line of standard error. */
export function warn(...lines: string[]): void {
  for (const line of lines) process.stderr.write(`${printable(line)}\n`);
}

/** Prints a value as one line of JSON. The escapes of `printable` are JSON's own, so it parses to the same value. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}

/** Prints rows in aligned columns. The headings, if any, are the first row. */
export function printTable(rows: string[][]): void {
  if (rows.length === 0) return;
  const text = table(
    rows.map((row) => row.map(printable)),
    {
      border: getBorderCharacters("void"),
      columnDefault: { paddingLeft: 0, paddingRight: 2 },
      drawHorizontalLine: () => false,
    },
  );
  process.stdout.write(text.replace(/ +$/gm, ""));
}

/** Prints "Label  value" lines, leaving out those without a value. A list takes a line for each item. */
export function printFields(fields: Record<string, string | string[] | undefined>): void {
  printTable(
    Object.entries(fields).flatMap(([label, value]) =>
      [value || []].flat().map((line, index) => [index === 0 ? label : "", line]),
    ),
  );
}

/** "1 job", "2 jobs". */
export function count(amount: number | bigint, noun: string): string {
  return `${amount.toLocaleString("en-US")} ${noun}${Number(amount) === 1 ? "" : "s"}`;
}
