import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { cleanEnv } from "../support/node.ts";
import { type Child, startChild } from "../support/process.ts";

export const PATIENCE_MS = 60_000;

/** A script in a process of its own. Its argument, each question and each answer is one line of JSON. */
export class LineProcess {
  readonly #script: string;
  readonly #child: Child;
  readonly #lines: AsyncIterator<string>;

  constructor(script: string, argument: unknown) {
    this.#script = script;
    this.#child = startChild(process.execPath, [script, JSON.stringify(argument)], { env: cleanEnv() });
    this.#child.process.stderr.pipe(process.stderr);
    this.#lines = createInterface(this.#child.process.stdout)[Symbol.asyncIterator]();
  }

  get pid(): number {
    return this.#child.pid;
  }

  ask<Answer>(question: unknown, patienceMs?: number): Promise<Answer> {
    this.#child.process.stdin.write(`${JSON.stringify(question)}\n`);
    return this.answer(patienceMs);
  }

  async answer<Answer>(patienceMs = PATIENCE_MS): Promise<Answer> {
    const line = await Promise.race([this.#lines.next(), sleep(patienceMs, undefined, { ref: false })]);
    assert(line, `${this.#script} had not answered after ${patienceMs} ms`);
    assert(!line.done, `${this.#script} ended`);
    return JSON.parse(line.value);
  }

  kill(): Promise<void> {
    return this.#child.kill();
  }
}
