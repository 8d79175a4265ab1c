// Prints how a typed handler ends, with no server. It also fails to compile if the client's types have decayed to `any`.
import { defineHandler, type JobInput } from "detent";
import { runHandler } from "detent/testing";
import { z } from "zod";

const poll = defineHandler("poll", z.object({ seconds: z.number() }));
const handlers = poll.handle(({ seconds }, run) => run.snooze(seconds * 1000));
const { outcome, delay } = await runHandler(handlers.poll, poll.job({ seconds: 1 }));
console.log(outcome, delay);

// @ts-expect-error
export const job: JobInput = { overlap: "sometimes" };
// @ts-expect-error
export const given = () => poll.job({ seconds: "1" });
// @ts-expect-error
export const received = poll.handle(({ minutes }) => minutes);
