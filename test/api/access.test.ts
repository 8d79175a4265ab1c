import { once } from "node:events";
import { get, request } from "node:http";
import type { DescMethod } from "@bufbuild/protobuf";
import { createClient } from "@connectrpc/connect";
import { describe, expect, test, vi } from "vitest";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { Health } from "../../gen/health/v1/health_pb.ts";
import { createAccessToken, ROLES, revokeAccessToken } from "../../server/store/access-tokens.ts";
import { DatabaseError } from "../../server/store/database-error.ts";
import { connectTo, transportTo } from "../support/client.ts";
import { runDetent } from "../support/node.ts";
import { createDatabase, stores } from "../support/stores.ts";
import { jobRequest, NOW, post, reasonOf, serve, serveFile, watch } from "./support.ts";

/** Written apart from the server's own table, from docs/security.md. */
const NEEDS = {
  read: `GetJob ListJobs ListTriggers PreviewSchedule ListGroups GetCalendar ListCalendars ListHandlers GetRun ListRuns
    WatchEvents Explain Diagnose GetStats ListWatchers ListNodes ListNamespaces ListIncidents GetNotifications
    ListTenants`,
  schedule: `ScheduleJob ScheduleJobs AddTrigger RescheduleJob UnscheduleJob DeleteJob RunJob BackfillTrigger
    ResetTrigger Pause Resume DeleteGroup ReplaceGroup PutCalendar DeleteCalendar CancelRun RetryRuns
    CloseIncident SetNotifications DeleteTenant`,
  work: "WatchTriggers CompleteRuns Heartbeat",
  admin: "SetHandlerLimits",
};
const GRANTS = { read: ["read"], schedule: ["read", "schedule"], work: ["work"], admin: Object.keys(NEEDS) };

const server = await serveFile();
const tokens: Record<string, string> = {};
for (const role of ROLES)
  tokens[role] = await createAccessToken(server.engine.db, { name: role, roles: [role], namespaces: ["a"] });
await reasonOf(connectTo(server.url, { token: tokens.read }).listNodes({}));

const bearer = (token: string | undefined) => ({ authorization: `Bearer ${token}` });

/** "admitted", whatever then becomes of the empty request, or the reason for the denial. */
async function admission(method: DescMethod, token: string | undefined, namespace: string) {
  const abort = new AbortController();
  const call = connectTo(server.url, { token })[method.localName]({ namespace }, { signal: abort.signal });
  const reason = await reasonOf(method.methodKind === "unary" ? call : call[Symbol.asyncIterator]().next());
  abort.abort();
  if (/^TOKEN_|_DENIED$/.test(reason)) return reason;
  return ["ok", "INVALID_FIELD"].includes(reason) ? "admitted" : reason;
}

describe.each(SchedulerService.methods)("$name", (method) => {
  const need = Object.keys(NEEDS).find((kind) => NEEDS[kind].split(/\s+/).includes(method.name));

  test("admits only its roles", async () => {
    expect(need, "a new method needs a rule").toBeDefined();
    for (const role of ROLES) {
      const expected = GRANTS[role].includes(need as string) ? "admitted" : "ROLE_DENIED";
      expect(await admission(method, tokens[role], "a"), role).toBe(expected);
    }
    expect(await admission(method, undefined, "a")).toBe("TOKEN_MISSING");
    expect(await admission(method, "detent_guess", "a")).toBe("TOKEN_INVALID");
  });

  if (method.name === "ListNamespaces") return;
  test("refuses another namespace's token", async () => {
    for (const namespace of ["b", "", "A", "a ", "*"]) {
      expect(await admission(method, tokens.admin, namespace), namespace).toBe("NAMESPACE_DENIED");
    }
  });
});

describe("a token of one namespace", async () => {
  const root = await createAccessToken(server.engine.db, { name: "root", roles: ["admin"], namespaces: ["*"] });

  test("cannot reach another through a batch", async () => {
    const [mine, theirs] = ["a", "b"].map((namespace) => ({ ...jobRequest("smuggled"), namespace }));
    const call = (method: string, request: object) => post(server, method, request, bearer(tokens.admin));
    expect(await call("ScheduleJobs", { requests: [theirs] })).toMatchObject({ reason: "NAMESPACE_DENIED" });
    expect(await call("ScheduleJobs", { requests: [mine, theirs] })).toMatchObject({ reason: "INVALID_FIELD" });
    expect(await call("ReplaceGroup", { namespace: "a", group: "g", jobs: [theirs] })).toMatchObject({
      reason: "INVALID_FIELD",
    });
    const { results } = await call("ScheduleJobs", { namespace: "a", independent: true, requests: [theirs] });
    expect(results).toMatchObject([{ refused: { reason: "INVALID_FIELD" } }]);
    expect(await post(server, "ListJobs", { namespace: "b" }, bearer(root))).toEqual({});
  });

  test("cannot see, end or take over another's runs", async () => {
    const { fired } = await watch(connectTo(server.url, { token: root }), { namespace: "b", handlers: ["h"] });
    await post(server, "ScheduleJob", { ...jobRequest("theirs", {}, NOW), namespace: "b" }, bearer(root));
    await expect.poll(() => fired.length).toBe(1);
    const { runId, token } = fired[0] as (typeof fired)[number];

    const call = (method: string, request: object) =>
      post(server, method, { namespace: "a", ...request }, bearer(tokens.admin));
    for (const method of ["GetRun", "CancelRun", "RetryRuns"]) {
      expect(await call(method, { runId }), method).toMatchObject({ code: "not_found" });
    }
    expect(await call("CompleteRuns", { results: [{ token, succeeded: {} }] })).toEqual({
      answers: [{ status: "RESULT_STATUS_STALE" }],
    });
    const thief = connectTo(server.url, { token: tokens.admin });
    await watch(thief, { namespace: "a", handlers: ["h"], heldTokens: [token], worker: "thief" });
    const { run } = await post(server, "GetRun", { namespace: "b", runId }, bearer(root));
    expect(run).toMatchObject({ state: "RUN_STATE_EXECUTING" });
    expect(JSON.stringify(run)).not.toContain("thief");
  });

  test("lists only its own, and its edits carry its name", async () => {
    await post(server, "ScheduleJob", { ...jobRequest("mine"), namespace: "a" }, bearer(tokens.schedule));
    expect(await post(server, "ListNamespaces", {}, bearer(tokens.read))).toEqual({ namespaces: [{ name: "a" }] });
    const { job } = await post(server, "GetJob", { namespace: "a", key: { name: "mine" } }, bearer(tokens.read));
    expect(job.edited.actor).toBe("schedule");
  });
});

test("probes need no token", async () => {
  expect(await createClient(Health, transportTo(server.url)).check({})).toMatchObject({ status: 1 });
  expect((await fetch(`${server.url}/readyz`)).status).toBe(200);
});

test("the first token ends open streams; revoking the last ends its own, and opens nothing", async () => {
  const { url, engine, client } = await serve();
  const anonymous = await watch(client, { handlers: ["h"] });
  const token = await createAccessToken(engine.db, { name: "only", roles: ["admin"], namespaces: ["*"] });
  const holder = connectTo(url, { token });
  const work = await watch(holder, { handlers: ["h"] });
  const events = reasonOf(holder.watchEvents({}));
  expect(await anonymous.ended).toBe("TOKEN_INVALID");

  await revokeAccessToken(engine.db, "only");
  expect([await work.ended, await events]).toEqual(["TOKEN_INVALID", "TOKEN_INVALID"]);
  expect(await reasonOf(holder.listJobs({}))).toBe("TOKEN_INVALID");
  expect(await reasonOf(client.listJobs({}))).toBe("TOKEN_MISSING");
});

test("a request that was begun before a revocation cannot be finished after it", async () => {
  const { url, engine } = await serve();
  const token = await createAccessToken(engine.db, { name: "slow", roles: ["admin"], namespaces: ["*"] });
  const { ended } = await watch(connectTo(url, { token }), { handlers: ["h"] });
  const headers = { ...bearer(token), "content-type": "application/json" };
  const call = request(`${url}/detent.v1.SchedulerService/ListJobs`, { method: "POST", headers });
  const answered = once(call, "response");
  call.write("{");
  await post({ url }, "ListJobs", {}, headers);
  await revokeAccessToken(engine.db, "slow");
  await ended;
  call.end("}");
  expect((await answered)[0].statusCode).toBe(401);
});

test("while the database is down, a known token is admitted, and an unknown one is told to retry", async () => {
  const { url, engine } = await serve();
  const token = await createAccessToken(engine.db, { name: "known", roles: ["admin"], namespaces: ["*"] });
  const call = (token: string) => reasonOf(connectTo(url, { token }).deleteJob({}));
  expect(await call(token)).toBe("INVALID_FIELD");
  vi.spyOn(engine.db.q, "selectFrom").mockImplementation(() => {
    throw new DatabaseError("connection refused");
  });
  expect([await call("detent_new"), await call(token)]).toEqual(["DATABASE_UNAVAILABLE", "INVALID_FIELD"]);
});

test("without tokens, web pages are kept out", async () => {
  const open = await serve();
  const statusWith = (headers: Record<string, string>) =>
    new Promise((resolve) => get(`${open.url}/readyz`, { headers }, (answer) => resolve(answer.resume().statusCode)));
  for (const host of ["localhost", `LOCALHOST:${open.port}`, `[::1]:${open.port}`]) {
    expect(await statusWith({ host }), host).toBe(200);
  }
  for (const host of ["evil.example", "localhost.evil.example", "127.0.0.1.evil.example:7420"]) {
    expect(await statusWith({ host }), host).toBe(403);
  }
  const client = connectTo(open.url, { protocol: "connect" });
  expect(await reasonOf(client.listJobs({}, { headers: { host: "evil.example" } }))).toBe("FOREIGN_HOST");
  for (const origin of ["https://evil.example", "null", "http://127.0.0.1:1"]) {
    expect(await reasonOf(client.listJobs({}, { headers: { origin } })), origin).toBe("FOREIGN_ORIGIN");
  }
  expect(await reasonOf(client.listJobs({}, { headers: { origin: open.url } }))).toBe("ok");
});

test.concurrent.for(stores)(
  "on %s, the command makes, lists and revokes tokens",
  async (store, { expect, onTestFinished }) => {
    const database = await createDatabase(store);
    onTestFinished(() => database.drop());
    const token = (...args: string[]) => runDetent(["token", ...args, "--database", database.url]);

    const secret = (await token("create", "ci", "--role", "schedule", "-n", "a", "-n", "b")).stdout.trim();
    expect(secret).toMatch(/^detent_[\w-]{43}$/);
    expect(JSON.stringify(await database.query("SELECT * FROM DETENT_ACCESS_TOKENS"))).not.toContain(secret.slice(7));
    expect(await token("create", "ci", "--role", "read")).toMatchObject({ code: 4, stdout: "" });
    expect(await token("revoke", "ci")).toMatchObject({ code: 0 });
    expect(JSON.parse((await token("list", "--json")).stdout)).toEqual({
      name: "ci",
      role: "schedule",
      namespaces: ["a", "b"],
      createTime: expect.any(String),
      revokeTime: expect.any(String),
    });
  },
);
