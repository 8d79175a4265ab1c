import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { inRepository } from "../conformance/language.ts";
import { emptyDatabase } from "../migration/support.ts";
import { ended } from "../sdk/support.ts";
import { hasPrograms, startChild } from "../support/process.ts";
import { artifactsOf, outputOf, projectFor, serviceFor, userEnv } from "./support.ts";

const manual = await readFile(inRepository("docs/go.md"), "utf8");
const blocksOf = (language: string) =>
  Array.from(manual.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms")), ([, code]) => code);

test.runIf(hasPrograms("go"))("the Go module installs as its manual says, and its examples run", async (context) => {
  const cwd = await projectFor(context, "sdk/go/examples");
  await outputOf(cwd, ["sh", "-ec", "rm go.mod go.sum; go mod init shop"]);
  const [install] = blocksOf("sh");
  await outputOf(cwd, ["sh", "-ec", install], { ARTIFACTS: join(artifactsOf("go"), "..") });
  await outputOf(cwd, ["go", "build", "-o", "bin/", "./..."]);

  const { address, database, detent } = await serviceFor(context);
  expect(await outputOf(cwd, ["bin/quickstart"], { DETENT_SERVER: address })).toBe("Hello, world!\n");

  const own = await emptyDatabase("mysql");
  await own.query("CREATE TABLE tasks (id BIGINT PRIMARY KEY, deadline DATETIME NOT NULL)");
  const { username, password, host, pathname } = new URL(own.url);
  const env = userEnv({
    DATABASE: `${username}:${decodeURIComponent(password)}@tcp(${host})${pathname}`,
    DETENT_SCHEMA: new URL(database.url).pathname.slice(1),
    DETENT_SERVER: address,
  });
  const reminders = startChild("bin/reminders", [], { cwd, env });
  context.onTestFinished(() => reminders.kill());
  expect(await ended(detent, { group: "tasks", name: "42" })).toMatchObject({
    state: "succeeded",
    attempts: [{ output: "reminded of task 42\n" }],
  });
  expect(await own.query("SELECT id FROM tasks")).toEqual([{ id: 42 }]);
  expect([await reminders.stop(), reminders.output()]).toEqual([0, "Task 42 is due soon.\n"]);
});

test("the Go manual's code is taken from the examples", async () => {
  const files = ["quickstart/main.go", "reminders/main.go", "reminders/main_test.go"];
  const sources = await Promise.all(files.map((file) => readFile(inRepository(`sdk/go/examples/${file}`), "utf8")));
  const unindented = (code: string) => code.replace(/^\t+/gm, "");
  expect(blocksOf("go").length).toBeGreaterThan(0);
  for (const block of blocksOf("go")) expect(unindented(sources.join())).toContain(unindented(block));
});
