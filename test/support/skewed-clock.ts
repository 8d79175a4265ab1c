// Preloaded into a node, this moves its wall clock and leaves its monotonic clock alone, as a step of the host's
// clock would. The offset in milliseconds starts at CLOCK_OFFSET_MS, and each line on standard input replaces it.
import { createInterface } from "node:readline";

const TrueDate = Date;
let offsetMs = Number(process.env.CLOCK_OFFSET_MS ?? 0);
const now = () => TrueDate.now() + offsetMs;

globalThis.Date = new Proxy(TrueDate, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
  get: (target, name) => (name === "now" ? now : Reflect.get(target, name)),
});
Object.defineProperty(performance, "timeOrigin", { value: performance.timeOrigin + offsetMs });

createInterface({ input: process.stdin }).on("line", (line) => {
  offsetMs = Number(line);
});
process.stdin.unref();
