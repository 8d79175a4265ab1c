import { expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../server/startup/open-database.ts";
import { listAccessTokens, revokeAccessToken } from "../../server/store/access-tokens.ts";
import { storeFirstToken } from "../../server/store/first-token.ts";
import { runDetent } from "../support/node.ts";
import { createDatabase, stores } from "../support/stores.ts";

test.each(stores)("of racing first tokens one stands, and a revoked one stays revoked, on %s", async (store) => {
  const database = await createDatabase(store);
  onTestFinished(() => database.drop());
  const db = await openDatabase(database.url);
  onTestFinished(() => db.close());

  const secrets = ["a", "b", "c", "d"].map((letter) => letter.repeat(32));
  const stored = await Promise.all(secrets.map((secret) => storeFirstToken(db, secret)));
  expect(stored.filter(Boolean)).toHaveLength(1);
  const winner = secrets[stored.indexOf(true)];
  expect(await storeFirstToken(db, winner)).toBe(true);
  expect(await listAccessTokens(db)).toMatchObject([{ name: "first", roles: ["admin"], namespaces: ["*"] }]);

  await revokeAccessToken(db, "first");
  expect(await storeFirstToken(db, winner)).toBe(false);
});

test("a short first token is refused, and is not shown", async () => {
  const env = { DETENT_FIRST_TOKEN: "hunter2", DETENT_DATABASE: "sqlite::memory:" };
  const { code, stderr } = await runDetent(["token", "init"], { env });
  expect(code).toBeGreaterThan(0);
  expect(stderr).toContain("at least 32");
  expect(stderr).not.toContain("hunter2");
});
