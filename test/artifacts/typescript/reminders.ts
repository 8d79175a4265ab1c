// The deadline-reminder service of ../reminder-story.ts, on the client alone.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { Detent, type Inbox, inbox } from "detent";
import { createPool, type PoolConnection } from "mysql2/promise";

const { DETENT_SERVER = "", DATABASE_URL = "", PORT } = process.env;
const pool = createPool({ uri: DATABASE_URL, timezone: "Z" });
await pool.query(`CREATE TABLE IF NOT EXISTS tasks (id BIGINT PRIMARY KEY, title VARCHAR(100) NOT NULL,
  deadline DATETIME NOT NULL, done BOOLEAN NOT NULL DEFAULT FALSE, reminded BOOLEAN NOT NULL DEFAULT FALSE)`);

async function transact(work: (connection: PoolConnection, jobs: Inbox) => Promise<unknown>): Promise<void> {
  const connection = await pool.getConnection();
  try {
    await connection.beginTransaction();
    await work(connection, inbox(connection));
    await connection.commit();
  } catch (error) {
    await connection.rollback();
    throw error;
  } finally {
    connection.release();
  }
}

const putTask = (id: string, { title, deadline }: { title: string; deadline: string }) =>
  transact(async (connection, jobs) => {
    const job = { key: { group: "tasks", name: id }, handler: "remind" };
    await jobs.scheduleJob({ job, triggers: [{ once: { at: deadline } }], replace: true });
    await connection.query("REPLACE INTO tasks (id, title, deadline) VALUES (?, ?, ?)", [
      id,
      title,
      new Date(deadline),
    ]);
  });

const completeTask = (id: string) =>
  transact(async (connection, jobs) => {
    await jobs.deleteJob({ key: { group: "tasks", name: id } });
    await connection.query("UPDATE tasks SET done = TRUE WHERE id = ?", [id]);
  });

const detent = new Detent({ servers: DETENT_SERVER });
detent.work({ remind: (run) => pool.query("UPDATE tasks SET reminded = TRUE WHERE id = ?", [run.jobKey.name]) });

const server = createServer(async (request, response) => {
  const [, id, complete] = /^\/tasks\/(\d+)(\/complete)?$/.exec(request.url ?? "") ?? [];
  try {
    if (!id) response.statusCode = 404;
    else if (complete) await completeTask(id);
    else await putTask(id, (await json(request)) as Parameters<typeof putTask>[1]);
    response.end();
  } catch (error) {
    response.writeHead(400).end(String(error));
  }
}).listen(Number(PORT), "127.0.0.1");

process.once("SIGTERM", async () => {
  server.close();
  await detent.close();
  await pool.end();
});
