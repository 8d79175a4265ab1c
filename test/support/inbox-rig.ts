// An inbox with no engine around it, so that a test decides when it reads and applies, and sees every statement.

import { type Connection, createConnection } from "mysql2/promise";
import { onTestFinished } from "vitest";
import { decodeInbox } from "../../server/api/inbox.ts";
import { Clock } from "../../server/engine/clock.ts";
import { type Context, newMemory } from "../../server/engine/context.ts";
import { Inbox } from "../../server/engine/edits/inbox.ts";
import type { Starting } from "../../server/engine/edits/inbox-reach.ts";
import { Ids } from "../../server/engine/ids.ts";
import { Tokens } from "../../server/engine/tokens.ts";
import { transact } from "../../server/engine/transaction.ts";
import { createLogger } from "../../server/logger.ts";
import { readTokenSecret } from "../../server/store/installation.ts";
import type { SharedDatabase } from "./shared-database.ts";

export type Posted = [command: string, request: object | string];

export const NOW = Date.parse("2030-01-07T00:00:00Z");
export const textOf = (request: object | string) => (typeof request === "string" ? request : JSON.stringify(request));

export async function openInboxRig(shared: SharedDatabase) {
  const { database, db } = shared;
  await shared.empty("DETENT_INBOX");
  const connections: Connection[] = [];
  const context: Context = {
    name: "rig",
    startTime: NOW,
    db,
    clock: new Clock(db.manualClock),
    ids: new Ids(db),
    tokens: new Tokens(await readTokenSecret(db)),
    ...newMemory(),
    log: createLogger("silent"),
  };
  const inbox = new Inbox(context, decodeInbox);
  onTestFinished(async () => {
    for (const connection of connections) connection.destroy();
    await inbox.stop();
  });

  return {
    database,
    context,
    inbox,
    /** A caller's own connection. */
    async connect(): Promise<Connection> {
      connections.push(await createConnection({ uri: database.url, allowPublicKeyRetrieval: true }));
      return connections.at(-1);
    },
    /** Without a connection, the commands are committed. Gives the id of the first, on MySQL. */
    async post(namespace: string, commands: Posted[], caller?: Connection): Promise<number> {
      const insert = `INSERT INTO DETENT_INBOX (SCHED_NAME, COMMAND, REQUEST) VALUES ${commands.map(() => "(?, ?, ?)")}`;
      const values = commands.flatMap(([command, request]) => [namespace, command, textOf(request)]);
      const [answer] = await (caller ? caller.query(insert, values) : database.query(insert, values).then(() => []));
      return answer?.insertId;
    },
    /** What a pass would be told about each of these. */
    held: (namespace: string, startings: Starting[]) =>
      transact(context, namespace, "start", async (tx) => startings.map(await inbox.holds(tx))),
  };
}

export type InboxRig = Awaited<ReturnType<typeof openInboxRig>>;
