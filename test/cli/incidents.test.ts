import { expect, onTestFinished, test } from "vitest";
import { Detent } from "../../sdk/index.ts";
import { testServers } from "./apply-support.ts";

const servers = testServers();

test("a failure shows in the list, the doctor and explain, as text, until it is closed by hand", async () => {
  const { env, detent } = await servers.start("sqlite");
  const text = async (line: string) => (await detent(line.split(" "))).stdout;
  const sdk = new Detent({ servers: env.DETENT_SERVER, onError() {} });
  onTestFinished(() => sdk.close());
  const notices: string[] = [];
  const backup = () => Promise.reject(new Error("disk \u001b[2Jfull"));
  sdk.work({ backup, notify: ({ data }) => void notices.push(data.text) });

  expect(await text("notifications set notify")).toBe("Notices go to the handler notify.\n");
  await text("jobs schedule ops/backup --handler backup --every 1d --max-attempts 1 --grace 2h --last-success-metric");
  await expect.poll(() => notices).toEqual([expect.stringMatching(/^ops\/backup failed: .*disk \[2Jfull/)]);
  const [{ id }] = await Array.fromAsync(sdk.listIncidents());
  const [list, explained, doctor] = await Promise.all([
    text("incidents"),
    text("explain ops/backup"),
    detent(["doctor"]),
  ]);
  expect(list).toMatch(new RegExp(`${id} +failed .* open +ops/backup failed`));
  expect(explained).toContain(`Incident ${id}, opened`);
  expect(doctor).toMatchObject({ code: 1, stdout: expect.stringMatching(/PROBLEM +incidents .*ops\/backup failed/) });
  expect(list + explained + doctor.stdout).not.toContain("\u001b");

  expect(await text(`incidents close ${id}`)).toBe(`Incident ${id} was closed.\n`);
  expect(JSON.parse(await text("incidents list --closed --job ops/backup --json"))).toMatchObject([
    { id, closedBy: "anonymous" },
  ]);
  expect((await sdk.getJob({ key: { group: "ops", name: "backup" } })).job.incidents).toMatchObject({
    grace: 7_200_000,
    lastSuccessMetric: true,
  });
});

test("apply sets notifications and a job's policy, and export gives them back", async () => {
  const { client, detent } = await servers.start("sqlite");
  const apply = (file: string) => detent(["apply", "-f", "-"], file);
  const file = `namespace: default
notifications:
  handler: notify
jobs:
  - key:
      name: backup
    handler: backup
    durable: true
    incidents:
      grace: 2h
      failuresInARow: 3
      lastSuccessMetric: true
`;
  expect((await apply(file)).stdout).toMatch(/update notifications\n +\+ handler: notify.*Made 2 changes/s);
  const [exported, again, contradicted] = await Promise.all([
    detent(["export"]),
    apply(file),
    apply(`${file}---\nnotifications: {handler: other}`),
  ]);
  expect([exported.stdout, again.stdout]).toEqual([file, "Nothing to change.\n"]);
  expect(contradicted.stderr).toMatch(/:14: notifications: differs from the one at .*:2/);
  await apply("notifications: {}");
  expect((await client.getNotifications({})).handler).toBe("");
});
