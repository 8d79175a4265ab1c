import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import { type Flavor, findServer, queryOnce, type Row } from "./mysql.ts";

export type StoreName = "sqlite" | Flavor;

export interface Database {
  /** What `detent serve --database` takes. */
  url: string;
  /** Runs one statement, with `?` for each parameter, on a connection of its own. */
  query(sql: string, params?: unknown[]): Promise<Row[]>;
  drop(): Promise<void>;
}

/** The variables that name running servers. The global set-up fills in those that it starts. */
export const SERVER_VARIABLES = { mysql: "DETENT_TEST_MYSQL_URL", mariadb: "DETENT_TEST_MARIADB_URL" } as const;

/** DETENT_TEST_STORES=sqlite,mysql narrows a run. */
export const wantedStores = (process.env.DETENT_TEST_STORES || "sqlite,mysql,mariadb").split(",") as StoreName[];

/** The stores that this run can test. */
export const stores = wantedStores.filter((store) => store === "sqlite" || process.env[SERVER_VARIABLES[store]]);

/** Tests that kill or reconfigure MySQL need a server of their own. Under CI they run regardless, and fail without. */
export const canStartMysql = () => Boolean(process.env.CI || (stores.includes("mysql") && findServer("mysql")));

/** A fresh, empty schema or file. */
export async function createDatabase(store: StoreName): Promise<Database> {
  if (store === "sqlite") return createFile();
  const serverUrl = process.env[SERVER_VARIABLES[store]];
  if (!serverUrl) throw new Error(`There is no ${store} server: set ${SERVER_VARIABLES[store]}.`);
  return createSchema(serverUrl);
}

/** A fresh schema on a given server, such as one from `startMysql`. */
export async function createSchema(serverUrl: string): Promise<Database> {
  const name = `detent_test_${randomBytes(6).toString("hex")}`;
  await queryOnce(serverUrl, `CREATE DATABASE ${name}`);
  const url = Object.assign(new URL(serverUrl), { pathname: `/${name}` }).href;
  return {
    url,
    query: (sql, params) => queryOnce(url, sql, params),
    async drop() {
      await queryOnce(serverUrl, `DROP DATABASE IF EXISTS ${name}`);
    },
  };
}

async function createFile(): Promise<Database> {
  const directory = await mkdtemp(join(tmpdir(), "detent-sqlite-"));
  const path = join(directory, "detent.db");
  return {
    url: `sqlite:${path}`,
    async query(sql, params = []) {
      const file = new DatabaseSync(path, { timeout: 10_000 });
      try {
        const rows = file.prepare(sql).all(...(params as SQLInputValue[]));
        return rows.map((row) => ({ ...row }));
      } finally {
        file.close();
      }
    },
    drop: () => rm(directory, { recursive: true, force: true }),
  };
}
