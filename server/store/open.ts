import { randomBytes } from "node:crypto";
import { sql } from "kysely";
import { messageOf } from "../errors.ts";
import { insertRows } from "./bulk.ts";
import { Database, type Dialect, readNow, rows, type Session, sessionOn } from "./database.ts";
import { MIGRATIONS } from "./migrations.ts";
import { createNamespace } from "./namespaces.ts";

export interface OpenOptions {
  /** Replaces the database's clock, for tests that move time by hand. */
  clock?: () => number;
}

/** Connects to `mysql://…` or `sqlite:PATH`, and brings its tables up to date. No error holds the password. */
export async function openDatabase(url: string, { clock }: OpenOptions = {}): Promise<Database> {
  const dialect = await connect(url.trim()).catch((error) => {
    throw new Error(`cannot open the database: ${messageOf(error).replace(/^the database is unavailable: /, "")}`);
  });
  const db = new Database(dialect, clock);
  try {
    if ((await storedVersion(db)) < MIGRATIONS.length) {
      await dialect.exclusively(db.q, async (q) => migrate(await sessionOn(q, dialect)));
    }
    return db;
  } catch (error) {
    await db.close();
    throw error;
  }
}

/** Only the driver in use is loaded. */
async function connect(url: string): Promise<Dialect> {
  if (url.startsWith("mysql:")) return (await import("./mysql.ts")).mysqlDialect(url);
  const path = /^sqlite:(?:\/\/)?(.+)$/.exec(url)?.[1];
  if (path) return (await import("./sqlite.ts")).sqliteDialect(path);
  throw new Error("its URL is either mysql://USER:PASSWORD@HOST:PORT/DATABASE or sqlite:PATH");
}

async function storedVersion(session: Session): Promise<number> {
  const tables = (await rows(session, session.dialect.tableNames)).map((table) => table.NAME.toUpperCase());
  if (!tables.includes("DETENT_MIGRATIONS")) {
    if (!tables.some((table) => table.startsWith("QRTZ_"))) return 0;
    throw new Error(
      "this database holds Java Quartz's tables, which Detent does not share; " +
        "give Detent a database of its own, and copy the schedules with `detent import quartz`",
    );
  }
  const [row] = await rows(session, sql<{ V: number | null }>`SELECT MAX(VERSION) AS V FROM DETENT_MIGRATIONS`);
  const version = row?.V ?? 0;
  if (version <= MIGRATIONS.length) return version;
  throw new Error(
    `the tables are at version ${version}, newer than this server knows (${MIGRATIONS.length}); upgrade Detent`,
  );
}

async function migrate(session: Session): Promise<void> {
  const { ddl } = session.dialect;
  const run = async (statements: string[]) => {
    for (const statement of statements) await sql.raw(statement).execute(session.q);
  };
  const applied = await storedVersion(session);
  await run(ddl.table("DETENT_MIGRATIONS", `VERSION ${ddl.id}, APPLIED_TIME BIGINT NOT NULL`));
  for (const [index, migration] of MIGRATIONS.entries()) {
    if (index < applied) continue;
    await run(migration(ddl).flat());
    if (index === 0) await seed(session);
    await insertRows(session, "DETENT_MIGRATIONS", [{ VERSION: index + 1, APPLIED_TIME: await readNow(session) }]);
  }
}

async function seed(session: Session): Promise<void> {
  const secret = { NAME: "tokens", SECRET: randomBytes(16).toString("hex") };
  await insertRows(session, "DETENT_SECRETS", [secret], "ignore");
  await insertRows(session, "DETENT_IDS", [{ ID: 1, NEXT_ID: 1 }], "ignore");
  await createNamespace(session, "default");
}
