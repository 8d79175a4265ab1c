import type { Bench, Json } from "../engine/support.ts";

export const NO_RETRY = { retry: { maxAttempts: 1 } };
export const FAILED = { failed: { message: "disk full" } };
/** The default grace, and the time after which an outage is over, in seconds. */
export const [GRACE, CALM] = [900, 900];

/** The open incidents, oldest first, as "KIND name". */
export async function open(t: Bench): Promise<string[]> {
  const incidents = await t.list("listIncidents", "incidents");
  return incidents.reverse().map(({ kind, jobKey }) => `${kind.replace("INCIDENT_KIND_", "")} ${jobKey?.name}`);
}

/** Turns notices on, and gives a worker for them. `read` returns those that have come since, as "event GROUP/NAME". */
export async function listen(t: Bench) {
  await t.api.setNotifications({ handler: "notify" });
  const worker = await t.worker({ handlers: ["notify"] });
  const all: Json[] = [];
  async function read(): Promise<string[]> {
    const runs = await worker.take();
    await worker.report(runs);
    all.push(...runs.map(({ data }) => data));
    return runs.map(({ data }) => `${data.event} ${data.job}`);
  }
  return { read, all, worker };
}

export async function insertCommand(t: Bench, command: string, request: Json): Promise<void> {
  const text = typeof request === "string" ? request : JSON.stringify(request);
  const insert = "INSERT INTO DETENT_INBOX (SCHED_NAME, COMMAND, REQUEST) VALUES (?, ?, ?)";
  await t.database.query(insert, [t.namespace, command, text]);
  await t.settle();
}
