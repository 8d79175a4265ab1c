// Prints how a handler ends, with no server. It also fails to compile if the client's types have decayed to `any`.
import type { Handler, JobInput } from "detent";
import { runHandler } from "detent/testing";

const poll: Handler = (run) => run.snooze("1s");
const { outcome, delay } = await runHandler(poll);
console.log(outcome, delay);

// @ts-expect-error
export const job: JobInput = { overlap: "sometimes" };
