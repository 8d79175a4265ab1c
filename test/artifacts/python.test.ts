import { copyFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import { createConnection } from "mysql2/promise";
import { expect, type TestContext, test } from "vitest";
import { inRepository } from "../conformance/language.ts";
import { ended, runsOf, type Service, until } from "../sdk/support.ts";
import { type Child, freePort, startChild, waitUntilUp } from "../support/process.ts";
import { tellReminderStory } from "./reminder-story.ts";
import { artifactsOf, outputOf, projectFor, serviceFor, userEnv, VERSION } from "./support.ts";

const requirementsOf = (example: string) => ["-r", inRepository(`sdk/python/examples/${example}/requirements.txt`)];

/** Installs the wheel into a new virtual environment in `cwd`, and returns the command of its Python. */
async function install(cwd: string, pipArguments: string[]): Promise<string> {
  const wheel = join(artifactsOf("python"), `detent-${VERSION}-py3-none-any.whl`);
  await outputOf(cwd, ["python3", "-m", "venv", "--without-pip", ".venv"]);
  await outputOf(cwd, ["python3", "-m", "pip", "--python", ".venv", "install", "--no-compile", wheel, ...pipArguments]);
  return join(cwd, ".venv/bin/python");
}

test.concurrent("FastAPI serves the reminders, on the oldest protobuf and grpcio", async (context) => {
  const cwd = await projectFor(context, "sdk/python/examples/fastapi");
  const oldest = await readFile(inRepository("sdk/python/requirements/oldest.txt"), "utf8");
  const python = await install(cwd, [...requirementsOf("fastapi"), ...oldest.match(/^(grpcio|protobuf)==.*/gm)]);
  const command = (port: number) => [python, "-m", "uvicorn", "reminders:app", "--port", String(port)];
  await tellReminderStory(context, { cwd, command, cleanExits: [0, null] });
});

test.concurrent("the inbox takes each kind of connection, and Django serves the reminders", async (context) => {
  const cwd = await projectFor(context, "sdk/python/examples/django");
  const python = await install(cwd, [...requirementsOf("django"), ...requirementsOf("fastapi"), "pytest"]);
  const service = await serviceFor(context);
  const env = { DETENT_SERVER: service.address, DATABASE_URL: service.database.url };

  await copyFile(inRepository("sdk/python/tests/mysql/test_inbox.py"), join(cwd, "test_inbox.py"));
  await outputOf(cwd, [python, "-m", "pytest", "--quiet", "test_inbox.py"], env);

  await outputOf(cwd, [python, "-m", "django", "migrate", "--run-syncdb", "--settings", "settings"], env);
  const port = await freePort();
  const options = ["--preload", "--workers", "2", "--bind", `127.0.0.1:${port}`];
  const gunicorn = startChild(python, ["-m", "gunicorn", ...options], { cwd, env: userEnv({ ...env, HOME: cwd }) });
  context.onTestFinished(async () => void (await gunicorn.stop(60_000)));
  await tellForkingStory(context, service, gunicorn, port);
});

/** The shared story kills one process, which would leave a forking server's children running. */
async function tellForkingStory(context: TestContext, { detent, database }: Service, gunicorn: Child, port: number) {
  const watchers = () => Array.fromAsync(detent.listWatchers());
  const keyOf = (id: number) => ({ group: "tasks", name: String(id) });
  const reminded = () => database.query("SELECT id FROM tasks WHERE reminded ORDER BY id");
  async function put(id: number, title: string, deadline = new Date()) {
    const body = JSON.stringify({ title, deadline });
    return (await fetch(`http://127.0.0.1:${port}/tasks/${id}`, { method: "PUT", body })).status;
  }
  await waitUntilUp(gunicorn, async () => (await watchers()).length === 2 || undefined);
  expect(new Set((await watchers()).map(({ worker }) => worker)).size).toBe(2);

  expect(await put(1, "x".repeat(101))).toBe(500);
  expect(await put(2, "write"), gunicorn.output()).toBe(204);
  expect((await ended(detent, keyOf(2))).state).toBe("succeeded");
  expect(await runsOf(detent, keyOf(1))).toEqual([]);
  expect(await reminded()).toEqual([{ id: 2 }]);

  // The handler waits for the task's row while the server is told to stop.
  await put(3, "review", new Date(Date.now() + 3_600_000));
  const holder = await createConnection(database.url);
  context.onTestFinished(() => holder.destroy());
  await holder.beginTransaction();
  await holder.query("SELECT 1 FROM tasks WHERE id = 3 FOR UPDATE");
  await until(() => detent.rescheduleJob({ triggerKey: keyOf(3), trigger: { once: { at: new Date() } } }));
  const waiting = "SELECT 1 FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND INFO LIKE 'UPDATE `tasks`%'";
  await until(async () => expect(await database.query(waiting), gunicorn.output()).toHaveLength(1));
  gunicorn.process.kill("SIGTERM");
  await until(async () => expect(await watchers()).toMatchObject([{ capacity: 0, executing: 1 }]));
  await holder.rollback();
  expect(await gunicorn.exited, gunicorn.output()).toBe(0);
  expect(await runsOf(detent, keyOf(3))).toMatchObject([{ state: "succeeded", attempts: { length: 1 } }]);
  expect(await reminded()).toEqual([{ id: 2 }, { id: 3 }]);
}
