import { expect, onTestFinished } from "vitest";
import { RunState } from "../../gen/detent/v1/run_pb.ts";
import { runDetent } from "../support/node.ts";
import { panel, press, spaceOn, startInstallation, test } from "./fixtures.ts";

test("names and errors that hold HTML or terminal escapes stay text", async ({ page, space }) => {
  const text = (what: string) => `<img src=x id=planted><b id=planted>${what}</b>&amp;\u001b[31m`;
  const key = { group: text("../group"), name: text("name/%25?a=1#b+c") };
  const job = { key, handler: text("handler"), description: text("about"), data: { field: "<b id=planted>data</b>" } };
  await space.work(job.handler, () => text("error"), text("worker"));
  await space.schedule(job, { interval: { every: "600s" } });
  await expect.poll(space.runStates).toEqual([RunState.FAILED]);

  const shows = async (...texts: string[]) => {
    for (const each of texts) await expect.poll(() => page.locator("body").textContent()).toContain(each);
    expect(await page.locator("#planted").count()).toBe(0);
  };
  await page.goto(space.address(""));
  await shows(job.handler, key.name, text("error"));
  await page.getByRole("link", { name: "Timeline" }).click();
  await panel(page, "Triggers").toContain("name/%25");
  await shows(key.group, key.name);
  await page.getByRole("link", { name: "Cluster" }).click();
  await shows(text("worker"), job.handler);
  await page.getByRole("link", { name: "Jobs" }).click();
  await page.locator("tbody a").click();
  await page.reload();
  await panel(page, "Explanation").toContain("<b id=planted>error</b>");
  await shows(key.name, job.description, job.data.field, text("error"));
  await page.getByRole("link", { name: "See the run" }).click();
  await shows(text("worker"));
});

test("tokens sign in, roles are told apart, and a revoked token or a stopped node is said so", async ({ page }) => {
  const { database, node, stop } = await startInstallation();
  onTestFinished(stop);
  const tokenCommand = async (...args: string[]) =>
    (await runDetent(["token", ...args, "--database", database.url])).stdout.trim();
  const admin = await tokenCommand("create", "ops", "--role", "admin", "--all-namespaces");
  const reader = await tokenCommand("create", "viewer", "--role", "read", "--namespace", "shop");
  const key = { group: "billing", name: "invoice" };
  await spaceOn(node.url, "shop", admin).schedule({ key }, { once: { at: "2090-01-01T00:00:00Z" } });
  await expect(spaceOn(node.url, "shop").runStates()).rejects.toThrow("a token is needed");
  const signIn = async (token: string) => {
    await page.getByLabel("Access token").fill(token);
    await page.keyboard.press("Enter");
  };

  // The link names no namespace, and the reader has no rights in "default".
  await page.goto(`${node.url}/job?${new URLSearchParams(key)}`);
  await signIn("wrong");
  await page.getByText("The token was not accepted").waitFor();
  await signIn(` Bearer ${reader} `);
  await panel(page, "Explanation").toContain("Not due");
  const usable = () => page.locator("[data-action]:enabled").count();
  await expect.poll(() => page.locator("[data-action]").count()).toBe(6);
  expect(await usable()).toBe(0);
  expect(page.url()).not.toContain(reader);
  expect(await page.evaluate("JSON.stringify(localStorage)")).not.toContain(reader);

  await tokenCommand("revoke", "viewer");
  await signIn(admin);
  await press(page, "Pause job");
  await panel(page, "Definition").toContain("by ops");
  await press(page, "Sign out");
  await signIn(admin);
  await panel(page, "Explanation").toContain("Paused");

  // The address still names the last token's namespace, and this token's own holds nothing yet.
  await press(page, "Sign out");
  await signIn(await tokenCommand("create", "newcomer", "--role", "schedule", "--namespace", "empty"));
  await panel(page, "Needs attention").toContain("Nothing needs attention");
  expect(await page.getByRole("combobox", { name: "Namespace" }).inputValue()).toBe("empty");
  expect(await page.locator(".problem").count()).toBe(0);

  await node.stop();
  await panel(page, "Handlers").toMatch(/Cannot reach the server.*last answer.*No worker/s);
});

test("files are served under a strict policy, and nothing else is", async ({ installation: { node } }) => {
  const index = await fetch(`${node.url}/jobs?q=x`);
  expect(index.headers.get("content-security-policy")).toMatch(/^default-src 'none';.*frame-ancestors 'none'$/);
  expect(index.headers.get("content-security-policy")).not.toContain("unsafe");
  expect(index.headers.get("cache-control")).toBe("no-cache");

  const script = await fetch(new URL(/src="(.*?)"/.exec(await index.text())[1], node.url), { method: "HEAD" });
  expect(script.headers.get("content-type")).toBe("text/javascript");
  expect(script.headers.get("cache-control")).toContain("immutable");

  for (const path of ["/nowhere", "/assets/missing.js", "/assets/..%2f..%2f..%2fpackage.json", "/assets/%"]) {
    expect((await fetch(node.url + path)).status, path).toBe(404);
  }
  expect((await fetch(node.url, { method: "POST" })).status).toBe(405);
});
