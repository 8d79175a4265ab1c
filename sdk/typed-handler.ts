// Typed data. A job's data is a map of text that people and other languages also read, so each field is one entry: a
// string as it is, and anything else as JSON. A null or undefined field is left out.
import { Code, ConnectError } from "@connectrpc/connect";
import { PermanentError } from "./errors.ts";
import type { Handler, Run } from "./run.ts";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}
type Verdict<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** The part of Standard Schema that is used here. Schemas of Zod, Valibot and ArkType have it. */
export interface DataSchema<Given, Data> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Verdict<Data> | Promise<Verdict<Data>>;
    readonly types?: { readonly input: Given; readonly output: Data } | undefined;
  };
}

/** A handler's name and the type of its data, for the code that schedules and the code that handles. */
export interface TypedHandler<Name extends string, Given, Data> {
  /** The `handler` and `data` of a job. Throws INVALID_ARGUMENT if the data does not fit, or would not arrive intact. */
  job(data: Given): { handler: string; data: Record<string, string> };
  /** An entry for `work`. A run whose data does not fit fails permanently, and `handle` is not called. */
  handle(handle: (data: Data, run: Run) => unknown): Record<Name, Handler>;
}

export function defineHandler<Name extends string, Given extends object, Data extends object>(
  name: Name,
  schema: DataSchema<Given, Data>,
): TypedHandler<Name, Given, Data> {
  return {
    job: (given) => ({ handler: name, data: encode(schema, given) }),
    handle(handle) {
      const handler: Handler = (run) => {
        const verdict = decode(schema, run.data);
        if (verdict.issues) throw new PermanentError(describeIssues(verdict.issues));
        return handle(verdict.value, run);
      };
      return { [name]: handler } as Record<Name, Handler>;
    },
  };
}

/** Decodes what it has encoded, so that data which text cannot carry is refused at the call and not in the handler. */
function encode<Data extends object>(schema: DataSchema<object, Data>, given: object): Record<string, string> {
  const refuse = (message: string) => new ConnectError(message, Code.InvalidArgument);
  const sent = validate(schema, given);
  if (sent.issues) throw refuse(describeIssues(sent.issues));
  const fields = Object.entries(given).map(([field, value]) => [field, toJson(value)] as const);
  const entries = Object.fromEntries(
    fields
      .filter(([, json]) => json !== "null")
      .map(([field, json]): [string, string] => [field, json.startsWith('"') ? JSON.parse(json) : json]),
  );
  const received = decode(schema, entries);
  if (received.issues) throw refuse(`${describeIssues(received.issues)}, once the data is stored as text`);
  for (const [field] of fields) {
    const [before, after] = [sent, received].map(({ value }) => toJson(Reflect.get(value, field)));
    if (before !== after)
      throw refuse(`data.${field}: the handler would get another value, since it is stored as text`);
  }
  return entries;
}

/** Text stays text wherever the schema takes it. Only a field that refuses is read as JSON, or as null if it is absent. */
function decode<Data>(schema: DataSchema<unknown, Data>, entries: Record<string, string>): Verdict<Data> {
  const texts = new Map(Object.entries(entries));
  const parsed = new Map<string, unknown>();
  for (;;) {
    const verdict = validate(schema, Object.fromEntries([...texts, ...parsed]));
    const before = parsed.size;
    for (const [field] of verdict.issues?.map(pathOf) ?? []) {
      if (field === undefined || parsed.has(field)) continue;
      try {
        parsed.set(field, JSON.parse(texts.get(field) ?? "null"));
      } catch {
        // The text is not JSON, so the schema's complaint about it stands.
      }
    }
    if (parsed.size === before) return verdict;
  }
}

function validate<Data>(schema: DataSchema<unknown, Data>, value: unknown): Verdict<Data> {
  const verdict = schema["~standard"].validate(value);
  if (verdict instanceof Promise) throw new TypeError("the schema of a job's data must not be asynchronous");
  return verdict;
}

const toJson = (value: unknown): string =>
  JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part)) ?? "null";

const pathOf = ({ path = [] }: Issue): string[] =>
  Array.from(path, (step) => String(typeof step === "object" ? step.key : step));

const describeIssues = (issues: readonly Issue[]): string =>
  issues.map((issue) => `${["data", ...pathOf(issue)].join(".")}: ${issue.message}`).join("; ");
