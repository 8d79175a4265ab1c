import { createInterface } from "node:readline/promises";
import { CliError, UsageError } from "./errors.ts";
import { printable } from "./output.ts";

/** Returns if the user agrees, at the terminal or beforehand with --yes. A script is never left waiting. */
export async function confirm(question: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw new UsageError(`${question} There is no terminal to ask at: add --yes to confirm.`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D reject the question, and mean no.
  const answer = await terminal.question(`${printable(question)} [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new CliError("not confirmed, so nothing was changed");
}
