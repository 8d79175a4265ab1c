import { cleanEnv } from "../support/node.ts";
import { type Child, startChild } from "../support/process.ts";
import type { Language } from "./language.ts";
import { go } from "./languages/go.ts";
import { java } from "./languages/java.ts";
import { python } from "./languages/python.ts";
import { typescript } from "./languages/typescript.ts";

export const ALL_LANGUAGES: Language[] = [typescript, python, go, java];

/** DETENT_TEST_LANGUAGES=go,java narrows a run, and what is built for it. */
export const languages: Language[] = process.env.DETENT_TEST_LANGUAGES?.match(/[^\s,]+/g)?.map(named) ?? ALL_LANGUAGES;

/** On a busy machine, a JVM takes this long to start. */
export const START_MS = 150_000;

function named(name: string): Language {
  const language = ALL_LANGUAGES.find((each) => each.name === name.toLowerCase());
  if (language) return language;
  throw new Error(`DETENT_TEST_LANGUAGES takes ${ALL_LANGUAGES.map((each) => each.name).join(", ")}; not ${name}`);
}

export function launch([program, ...args]: string[], env: Record<string, string>): Child {
  return startChild(program, args, { env: cleanEnv(env) });
}

export function startDriver(language: Language, args: string[], env: Record<string, string>): Child {
  return launch([...language.driver, ...args], { ...language.env, ...env });
}
