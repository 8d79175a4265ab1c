/** Named after the gRPC status that each becomes. */
export type RefusalKind =
  | "invalidArgument"
  | "notFound"
  | "alreadyExists"
  | "aborted"
  | "failedPrecondition"
  | "outOfRange"
  | "resourceExhausted"
  | "unavailable";

/** An error whose message is meant for the caller. Anything else that is thrown is a fault of the server. */
export class Refusal extends Error {
  override readonly name: string = "Refusal";
  readonly kind: RefusalKind;
  /** A stable word that programs can match. */
  readonly reason: string;
  /** The path of the request's field that is at fault, which the message does not repeat. */
  readonly field: string | undefined;

  constructor(kind: RefusalKind, reason: string, message: string, field?: string) {
    super(message);
    this.kind = kind;
    this.reason = reason;
    this.field = field;
  }

  /** The same refusal, for a request that is nested at `path` in a larger one. */
  within(path: string): Refusal {
    return new Refusal(this.kind, this.reason, this.message, this.field ? `${path}.${this.field}` : path);
  }

  /** The message, with the field in front. */
  describe(): string {
    return this.field ? `${this.field}: ${this.message}` : this.message;
  }
}

export function invalid(field: string, message: string): Refusal {
  return new Refusal("invalidArgument", "INVALID_FIELD", message, field);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
