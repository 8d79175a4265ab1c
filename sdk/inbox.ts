// Edits made inside the caller's own database transaction, through the DETENT_INBOX table.
import { type DescMessage, toJson } from "@bufbuild/protobuf";
import { SchedulerService } from "../gen/detent/v1/scheduler_pb.ts";
import { checkInboxRequest } from "./inbox-checks.ts";
import { INBOX_COMMANDS, type InboxCommand } from "./inbox-commands.ts";
import { toMessage } from "./plain.ts";
import type { Input } from "./plain-types.ts";

export type InboxRequest<C extends InboxCommand> = Input<(typeof SchedulerService.method)[C]["input"]>;

export interface InboxOptions {
  /** For every request that names none. Default: "default". */
  namespace?: string | undefined;
  /** The schema that holds Detent's tables. Default: the connection's own. */
  schema?: string | undefined;
}

type Statement = (sql: string, values: string[]) => Promise<unknown>;

/** A connection of mysql2/promise, or anything with the same `execute` or `query`. */
export type InboxConnection = { execute: Statement } | { query: Statement };

/** A method for each command. It resolves to the ID of the new row, if the driver reports one. */
export type Inbox = { [C in InboxCommand]: (request: InboxRequest<C>) => Promise<number | undefined> };

/** Half a surrogate pair becomes U+FFFD, as it does in a call. The server would refuse it in JSON. */
const mendText = (_: string, value: unknown): unknown => (typeof value === "string" ? value.toWellFormed() : value);

/** The INSERT for one command, for any driver or query builder. It throws if the request lacks a required part. */
export function inboxStatement<C extends InboxCommand>(
  command: C,
  request: InboxRequest<C>,
  { namespace, schema }: InboxOptions = {},
): { sql: string; values: [namespace: string, command: string, request: string] } {
  if (!INBOX_COMMANDS.includes(command))
    throw new TypeError(`the inbox takes ${INBOX_COMMANDS.join(", ")}; not ${command}`);
  const { name, input }: { name: string; input: DescMessage } = SchedulerService.method[command];
  const message = toMessage(input, request as Input<DescMessage>);
  checkInboxRequest({ case: command, value: message } as Parameters<typeof checkInboxRequest>[0]);
  const json = JSON.stringify(toJson(input, message), mendText);
  const table = schema ? `\`${schema.replaceAll("`", "``")}\`.DETENT_INBOX` : "DETENT_INBOX";
  return {
    sql: `INSERT INTO ${table} (SCHED_NAME, COMMAND, REQUEST) VALUES (?, ?, ?)`,
    values: [(request as { namespace?: string }).namespace || namespace || "default", name, json],
  };
}

/** Commands that take effect if, and only if, the transaction that is open on `connection` commits. */
export function inbox(connection: InboxConnection, options: InboxOptions = {}): Inbox {
  // mysql2's callback connections would swallow the error of a statement that has no callback.
  const driver: InboxConnection = (connection as { promise?(): InboxConnection }).promise?.() ?? connection;
  const method = (command: InboxCommand) => async (request: InboxRequest<InboxCommand>) => {
    const { sql, values } = inboxStatement(command, request, options);
    const answer = await ("execute" in driver ? driver.execute(sql, values) : driver.query(sql, values));
    const [header] = [answer].flat() as ({ insertId?: number | bigint } | undefined)[];
    return header?.insertId === undefined ? undefined : Number(header.insertId);
  };
  return Object.fromEntries(INBOX_COMMANDS.map((command) => [command, method(command)])) as Record<
    InboxCommand,
    ReturnType<typeof method>
  >;
}
