import assert from "node:assert/strict";
import { run } from "../support/process.ts";
import { inRepository, type Language } from "./language.ts";
import { typescript } from "./languages/typescript.ts";
import { languages } from "./languages.ts";

/** Runs the language's sdk/LANG/conformance/setup. TypeScript runs from its source. */
export async function buildDriver(language: Language): Promise<void> {
  if (language === typescript) return;
  const script = inRepository(`sdk/${language.name}/conformance/setup`);
  const { code, stdout, stderr } = await run(script, []);
  assert(code === 0, `${script} failed:\n${stdout}${stderr}`);
}

/** The suite's global set-up. */
export async function setup(): Promise<void> {
  await Promise.all(languages.map(buildDriver));
}
