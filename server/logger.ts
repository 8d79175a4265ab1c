import { type Logger, pino } from "pino";
import pretty from "pino-pretty";

/** Writes to standard output: readable lines on a terminal, and JSON lines anywhere else. */
export function createLogger(level: string): Logger {
  const options = {
    level,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
    // A driver's error carries its statement as a property, and so job data.
    serializers: {
      err: (error: unknown) =>
        error instanceof Error ? { type: error.name, message: error.message, stack: error.stack } : String(error),
    },
  };
  const destination = process.stdout.isTTY
    ? pretty({ destination: process.stdout, ignore: "pid,hostname", singleLine: true })
    : process.stdout;
  return pino(options, destination);
}
