import { type Command, InvalidArgumentError, type OptionValues } from "@commander-js/extra-typings";
import { nonEmpty } from "./values.ts";

function version(text: string): bigint {
  if (/^\d+$/.test(text.trim()) && BigInt(text) < 2n ** 63n) return BigInt(text);
  throw new InvalidArgumentError("Give a whole number that fits in 63 bits.");
}

type Guards = { requestId?: string; etag?: string; entityVersion?: bigint };

/** Adds the options that make an edit safe to repeat or to race. */
export function withGuards<Args extends unknown[], Options extends OptionValues>(command: Command<Args, Options>) {
  command
    .optionsGroup("Guards:")
    .option("--request-id <id>", "repeating the command with this id gives the first answer", nonEmpty)
    .option("--etag <etag>", "fail unless the job's etag is still this", nonEmpty)
    .option("--entity-version <number>", "change nothing if the job has seen a newer version", version);
  return command as unknown as Command<Args, Options & Guards>;
}

export function guardsOf(options: Guards) {
  return { requestId: options.requestId, etag: options.etag, version: options.entityVersion };
}
