import { create } from "@bufbuild/protobuf";
import { type Run, RunSchema } from "../../../gen/detent/v1/run_pb.ts";
import { attemptNumbers, outputText } from "../../domain/output.ts";
import { invalid } from "../../errors.ts";
import type { Session } from "../../store/database.ts";
import type { ListedRun } from "../../store/listings/runs.ts";
import { findOutputSizes, findOutputs, outputId } from "../../store/output.ts";
import { toRun } from "./run-messages.ts";

/** A cursor says how many bytes its reader has seen of each attempt, by lease id: "71:120,95:4". */
function readCursor(cursor: string): Map<number, number> {
  if (!/^(\d{1,16}:\d{1,16}(,|$)){0,100}$/.test(cursor)) {
    throw invalid("output_cursor", "is not one that GetRun gave");
  }
  return new Map(Array.from(cursor.matchAll(/(\d+):(\d+)/g), ([, leaseId, bytes]) => [Number(leaseId), Number(bytes)]));
}

/** GetRun's answer. The run was read before its output, so an attempt that shows as ended has what its result carried. */
export async function toRunWithOutput(
  session: Session,
  listed: ListedRun,
  cursor: string,
): Promise<{ run: Run; outputCursor: string }> {
  const seen = readCursor(cursor);
  const run = create(RunSchema, toRun(listed));
  if (run.attempts.length === 0) return { run, outputCursor: "" };
  const numbers = attemptNumbers(listed.run);
  const sizes = (await findOutputSizes(session, [listed.run])).filter(({ leaseId }) => numbers.has(leaseId));
  const grown = await findOutputs(
    session,
    sizes.filter(({ leaseId, writtenBytes }) => writtenBytes > (seen.get(leaseId) ?? 0)),
  );
  const positions: string[] = [];
  for (const size of sizes) {
    const output = grown.get(outputId(size));
    const { writtenBytes } = output ?? size;
    positions.push(`${size.leaseId}:${writtenBytes}`);
    const attempt = run.attempts.find(({ number }) => number === numbers.get(size.leaseId));
    if (!attempt) continue;
    attempt.outputSize = BigInt(writtenBytes);
    attempt.output = output ? outputText(output, seen.get(size.leaseId) ?? 0) : "";
  }
  return { run, outputCursor: positions.join() };
}
