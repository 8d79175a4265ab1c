import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { clientFor, due, ended, type Service, startService, until } from "../sdk/support.ts";
import { runDetent } from "../support/node.ts";
import { languages, launch, START_MS, startDriver } from "./languages.ts";

test("a job scheduled from each language is handled in another, across a kill -9 of the server", async (context) => {
  const service = await startService("mysql");
  context.onTestFinished(service.stop);
  const { detent } = service;
  const env = { DETENT_SERVER: service.address, DETENT_NAMESPACE: "default" };
  const workers = languages.map((language) => startDriver(language, ["work", language.name], env));
  context.onTestFinished(() => Promise.all(workers.map((worker) => worker.kill())));

  // Nothing is delivered before the restart, however long the producers take.
  await detent.pause({ target: { wholeNamespace: true } });
  const seconds = String(Math.ceil(Date.now() / 1000));
  const previous = (index: number) => languages.at(index - 1);
  const producers = languages.map(({ name }, index) =>
    startDriver(previous(index), ["produce", `from-${previous(index).name}`, name, seconds], env),
  );
  for (const producer of producers) expect(await producer.exited, producer.output()).toBe(0);
  await until(
    async () => expect(await Array.fromAsync(detent.listWatchers())).toHaveLength(languages.length),
    START_MS,
  );

  await service.kill();
  await service.start();
  await detent.resume({ all: true });
  await until(async () => expect(await Array.fromAsync(detent.listJobs())).toEqual([]));
  for (const [index, worker] of workers.entries()) {
    const expected = [`started from-${previous(index).name} 1 안녕 🌍`];
    await until(() => expect(worker.stdout().match(/^started.*/gm)).toEqual(expected));
  }
});

describe("examples", () => {
  let service: Service;
  beforeAll(async () => {
    service = await startService("mysql");
  });
  afterAll(() => service.stop());

  test.for(languages.filter(({ example }) => example))("$name greets the world", async ({ example, env }) => {
    const succeeded = async () => (await Array.fromAsync(service.detent.listRuns({ states: ["succeeded"] }))).length;
    const before = await succeeded();
    const program = launch(example, { ...env, DETENT_SERVER: service.address });
    expect(await program.exited, program.output()).toBe(0);
    expect(program.stdout()).toContain("Hello, world!");
    expect(await succeeded()).toBe(before + 1);
  });
});

describe("tokens", () => {
  let service: Service;
  let token: string;
  beforeAll(async () => {
    service = await startService("mysql");
    const made = await runDetent(["token", "create", "all", "--role", "admin", "--database", service.database.url]);
    token = made.stdout.trim();
    await until(() => expect(service.detent.listCalendars().next()).rejects.toThrow("[unauthenticated]"));
  });
  afterAll(() => service.stop());

  test.for(languages)(
    "$name is admitted with a token, and fails loudly with a wrong one",
    async (language, context) => {
      const { name } = language;
      const admin = clientFor(context, service.address, { namespace: "default", token });
      const env = { DETENT_SERVER: service.address, DETENT_NAMESPACE: "default" };
      const [admitted, refused] = [token, "wrong"].map((DETENT_TOKEN) =>
        startDriver(language, ["work", name], { ...env, DETENT_TOKEN }),
      );
      context.onTestFinished(() => Promise.all([admitted.kill(), refused.kill()]));
      await admin.scheduleJob(due(name, { handler: name }));
      expect(await refused.exited, refused.output()).toBe(1);
      expect(refused.output()).toMatch(/unauthenticated/i);
      expect((await ended(admin, name)).state).toBe("succeeded");
    },
  );
});
