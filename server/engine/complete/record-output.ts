import { NO_OUTPUT } from "../../../sdk/kept-output.ts";
import type { SentOutput } from "../../domain/commands.ts";
import { attemptNumbers, withSentOutput } from "../../domain/output.ts";
import { runId } from "../../domain/run.ts";
import {
  deleteOutputs,
  findOutputSizes,
  findOutputs,
  type OutputChange,
  type OutputKey,
  outputId,
  saveOutputs,
} from "../../store/output.ts";
import type { Lease } from "../tokens.ts";
import type { Transaction } from "../transaction.ts";
import { lockRunsWherever } from "./late-results.ts";

/** A few bytes in a call can stand for 64 KiB that is stored, so this many attempts are read at a time. */
const ATTEMPTS_AT_ONCE = 100;

export interface OutputReport {
  lease: Lease;
  output: SentOutput;
}

/**
 * Adds to the output of attempts. One that has timed out or been lost counts too, since its output is the most wanted.
 * The output of attempts that their run no longer lists is deleted, so a run that snoozes for ever stays small.
 */
export async function recordOutput(tx: Transaction, reports: OutputReport[]): Promise<void> {
  if (reports.length === 0) return;
  const runs = await lockRunsWherever(
    tx,
    reports.map(({ lease }) => lease),
  );
  const numberOf = (key: OutputKey) => {
    const run = runs.get(runId(key));
    return run && attemptNumbers(run).get(key.leaseId);
  };
  const listed = reports.filter(({ lease }) => numberOf(lease) !== undefined);
  const stored = await findOutputSizes(
    tx,
    listed.map(({ lease }) => lease),
  );
  await deleteOutputs(
    tx,
    stored.filter((key) => numberOf(key) === undefined),
  );

  const storedIds = new Set(stored.map(outputId));
  const attempts = [...Map.groupBy(listed, ({ lease }) => outputId(lease)).values()] as [
    OutputReport,
    ...OutputReport[],
  ][];
  while (attempts.length > 0) {
    const some = attempts.splice(0, ATTEMPTS_AT_ONCE);
    const found = await findOutputs(
      tx,
      some.map(([{ lease }]) => lease).filter((lease) => storedIds.has(outputId(lease))),
    );
    const changed = some.flatMap((ofAttempt): OutputChange[] => {
      const [{ lease }] = ofAttempt;
      const before = found.get(outputId(lease)) ?? { ...NO_OUTPUT, isClosed: false };
      const after = ofAttempt.map(({ output }) => output).reduce(withSentOutput, before);
      if (after.writtenBytes === before.writtenBytes) return [];
      return [{ key: lease, attempt: numberOf(lease) as number, before, after }];
    });
    await saveOutputs(tx, tx.namespace, changed);
  }
}
