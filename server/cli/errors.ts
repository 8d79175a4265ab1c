import { Code, ConnectError } from "@connectrpc/connect";

/** The command's exit codes. Scripts rely on them; docs/cli.md lists them. */
export const ExitCode = {
  failed: 1,
  usage: 2,
  notFound: 3,
  conflict: 4,
  unreachable: 5,
  denied: 6,
} as const;

/** A failure whose message is all that the user needs. Any other error is shown the same way, and exits with 1. */
export class CliError extends Error {
  readonly exitCode: number;

  constructor(message: string, exitCode: number = ExitCode.failed) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** Something on the command line, or in a file that it names, is wrong. */
export class UsageError extends CliError {
  constructor(message: string) {
    super(message, ExitCode.usage);
  }
}

const exitCodeOfStatus: Partial<Record<Code, number>> = {
  [Code.InvalidArgument]: ExitCode.usage,
  [Code.OutOfRange]: ExitCode.usage,
  [Code.NotFound]: ExitCode.notFound,
  [Code.AlreadyExists]: ExitCode.conflict,
  [Code.Aborted]: ExitCode.conflict,
  [Code.FailedPrecondition]: ExitCode.conflict,
  [Code.Unavailable]: ExitCode.unreachable,
  [Code.DeadlineExceeded]: ExitCode.unreachable,
  [Code.Unauthenticated]: ExitCode.denied,
  [Code.PermissionDenied]: ExitCode.denied,
};

export function exitCodeOf(error: unknown): number {
  if (error instanceof CliError) return error.exitCode;
  if (error instanceof ConnectError) return exitCodeOfStatus[error.code] ?? ExitCode.failed;
  return ExitCode.failed;
}

export function messageOf(error: unknown): string {
  if (error instanceof ConnectError) return messageOfStatus(error);
  // A failed connection to a name with several addresses has no message of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}

function messageOfStatus({ code, rawMessage }: ConnectError): string {
  if (code === Code.Unauthenticated) return `${rawMessage} (set --token or DETENT_TOKEN)`;
  const cause = /^No connection established\. Last error: (?:Error: )?(.*?)\.?(?: Resolution note.*)?$/s.exec(
    rawMessage,
  )?.[1];
  if (cause?.includes("wrong version number")) return "the server does not speak TLS at that address";
  if (cause) return `cannot reach the server (${cause.trim()}); check that it runs, and --server or DETENT_SERVER`;
  return rawMessage || Code[code];
}
