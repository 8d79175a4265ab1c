// The story that the deadline-reminder service goes through, in each framework. The service keeps this contract.
//
// It reads DETENT_SERVER, DATABASE_URL (mysql://USER@HOST:PORT/SCHEMA, the schema of Detent's own tables) and PORT, and
// listens on 127.0.0.1. A framework with names of its own for these gets them through `env`. At start-up it runs:
//
//   CREATE TABLE IF NOT EXISTS tasks (id BIGINT PRIMARY KEY, title VARCHAR(100) NOT NULL, deadline DATETIME NOT NULL,
//     done BOOLEAN NOT NULL DEFAULT FALSE, reminded BOOLEAN NOT NULL DEFAULT FALSE)
//
// PUT /tasks/ID, with the JSON {"title": TEXT, "deadline": "2030-01-31T09:00:00Z"}
//   In one transaction: first schedules, through the inbox and with `replace`, the one-shot job tasks/ID for the handler
//   "remind" at the deadline, even a past one. Then inserts or updates the task. A title that is too long for its column
//   thus rolls the reminder back, and the answer is any status from 400 up.
// POST /tasks/ID/complete
//   In one transaction: deletes that job through the inbox, and sets `done`.
// The handler "remind" runs in the same process, and sets the task's `reminded` with one `UPDATE tasks`.
// On SIGTERM the process lets its running handlers finish, and exits.
import { createConnection } from "mysql2/promise";
import { expect, type TestContext } from "vitest";
import { ended, runsOf, type Service, until } from "../sdk/support.ts";
import { type Child, freePort, startChild, waitUntilUp } from "../support/process.ts";
import { serviceFor, userEnv } from "./support.ts";

export interface ReminderService {
  cwd: string;
  /** The service's own process, with no shell or build tool around it, since it is sent signals. */
  command(port: number): string[];
  env?(settings: { server: string; databaseUrl: URL; port: number }): Record<string, string>;
  /** What it may exit with after a SIGTERM. Null is death by that signal, which uvicorn raises again once it has stopped. */
  cleanExits: (number | null)[];
}

const START_MS = 150_000;

const keyOf = (id: number) => ({ group: "tasks", name: String(id) });
const inSeconds = (seconds: number) => new Date((Math.ceil(Date.now() / 1000) + seconds) * 1000);

export async function tellReminderStory(context: TestContext, reminders: ReminderService): Promise<void> {
  const service = await serviceFor(context);
  const { detent, database } = service;
  let app = await startApp(context, service, reminders);

  const taskOf = async (id: number) => (await database.query("SELECT * FROM tasks WHERE id = ?", [id]))[0];
  const plannedFor = async (id: number) => (await detent.getJob({ key: keyOf(id) })).triggers[0].nextFireTime;
  const outcomesOf = async (id: number) => (await ended(detent, keyOf(id))).attempts.map(({ outcome }) => outcome);
  const lastInboxId = async () => (await database.query("SELECT MAX(ID) AS id FROM DETENT_INBOX"))[0].id;
  const put = (id: number, deadline: Date, title = "보고서 쓰기") =>
    app.call("PUT", `/tasks/${id}`, { title, deadline: deadline.toISOString().replace(".000", "") });
  async function store(id: number, deadline: Date) {
    expect(await put(id, deadline), app.output()).toBeLessThan(300);
  }
  async function plan(id: number, deadline: Date) {
    await store(id, deadline);
    await until(async () => expect(await plannedFor(id)).toEqual(deadline));
  }

  /** Brings a task's reminder forward, and keeps its handler waiting for the task's row until `release` is called. */
  async function holdHandler(id: number) {
    await plan(id, inSeconds(3600));
    const holder = await createConnection(database.url);
    context.onTestFinished(() => holder.destroy());
    await holder.beginTransaction();
    await holder.query("SELECT 1 FROM tasks WHERE id = ? FOR UPDATE", [id]);
    const [{ key }] = (await detent.getJob({ key: keyOf(id) })).triggers;
    await detent.rescheduleJob({ triggerKey: key, trigger: { once: { at: new Date() } } });
    const waiting =
      "SELECT 1 FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND INFO REGEXP '^.?update .?tasks'";
    await until(async () => expect(await database.query(waiting), app.output()).toHaveLength(1));
    return () => holder.rollback();
  }

  // A task is stored with its reminder, and its deadline moves, later and then to now.
  await plan(1, inSeconds(3600));
  await plan(1, inSeconds(7200));
  expect(await taskOf(1)).toMatchObject({ title: "보고서 쓰기", reminded: 0 });
  await store(1, inSeconds(0));
  expect(await outcomesOf(1)).toEqual(["succeeded"]);
  expect(await taskOf(1)).toMatchObject({ reminded: 1 });

  // Two transactions roll back, one for a new task and one that would move a deadline. Each had used an inbox ID.
  const deadline = inSeconds(3600);
  await plan(2, deadline);
  const before = await lastInboxId();
  for (const id of [2, 3]) expect(await put(id, inSeconds(0), "x".repeat(101))).toBeGreaterThanOrEqual(400);
  await plan(4, deadline);
  const later = await database.query("SELECT ID FROM DETENT_INBOX WHERE ID > ?", [before]);
  expect(later, "the reminder is written before the task").toEqual([{ ID: before + 3 }]);
  expect(await plannedFor(2)).toEqual(deadline);
  await expect(plannedFor(3)).rejects.toThrow("[not_found]");
  expect(await taskOf(3)).toBeUndefined();

  // A completed task loses its reminder.
  expect(await app.call("POST", "/tasks/2/complete")).toBeLessThan(300);
  await until(() => expect(plannedFor(2)).rejects.toThrow("[not_found]"));
  expect(await taskOf(2)).toMatchObject({ done: 1, reminded: 0 });

  // The service is killed in the middle of one reminder, and another comes due while it is down.
  await plan(5, inSeconds(3600));
  const releaseKilled = await holdHandler(6);
  await app.kill("SIGKILL");
  await releaseKilled();
  const [{ key }] = (await detent.getJob({ key: keyOf(5) })).triggers;
  await detent.rescheduleJob({ triggerKey: key, trigger: { once: { at: new Date() } } });
  app = await startApp(context, service, reminders);
  expect(await outcomesOf(5)).toEqual(["succeeded"]);
  expect(await taskOf(5)).toMatchObject({ reminded: 1 });
  expect(await outcomesOf(6)).toEqual(["lost", "succeeded"]);

  // On SIGTERM it takes no more work, finishes the reminder that it has, and exits.
  const releaseDrained = await holdHandler(7);
  app.process.kill("SIGTERM");
  const draining = expect.objectContaining({ capacity: 0, executing: 1 });
  await until(async () => expect(await Array.fromAsync(detent.listWatchers()), app.output()).toContainEqual(draining));
  await releaseDrained();
  await until(() => expect(app.running(), app.output()).toBe(false));
  expect(reminders.cleanExits, app.output()).toContain(await app.exited);
  expect(await runsOf(detent, keyOf(7))).toMatchObject([{ state: "succeeded", attempts: { length: 1 } }]);
  expect(await taskOf(7)).toMatchObject({ reminded: 1 });

  for (const id of [2, 3, 4]) expect(await runsOf(detent, keyOf(id))).toEqual([]);
}

interface App extends Child {
  /** Resolves to the answer's status. */
  call(method: string, path: string, json?: object): Promise<number>;
}

async function startApp(
  context: TestContext,
  { address, database }: Service,
  reminders: ReminderService,
): Promise<App> {
  const port = await freePort();
  const own = reminders.env?.({ server: address, databaseUrl: new URL(database.url), port });
  const env = userEnv({ DETENT_SERVER: address, DATABASE_URL: database.url, PORT: String(port), ...own });
  const [program, ...args] = reminders.command(port);
  const child = startChild(program, args, { cwd: reminders.cwd, env });
  context.onTestFinished(() => child.kill());

  async function call(method: string, path: string, json?: object) {
    // A server may close its connection after an error, so none is used twice.
    const headers = { "content-type": "application/json", connection: "close" };
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { method, headers, body: JSON.stringify(json) });
    await response.arrayBuffer();
    return response.status;
  }
  await waitUntilUp(child, () => call("GET", "/").catch(() => undefined), START_MS);
  return { ...child, call };
}
