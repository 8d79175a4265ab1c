// Deadline reminders that stay in step with a task. Call `syncReminders` after every change to the task.
import type { Detent, Handler, Inbox } from "detent";

export interface Task {
  id: number;
  /** Goes up with every change, so that syncs which arrive out of order settle on the newest. */
  version: number;
  status: "open" | "finished" | "refunded";
  assignee: string | undefined;
  deadline: Date;
}

const HOUR_MS = 3_600_000;
const LEADS_MS = { "one day left": 24 * HOUR_MS, "one hour left": HOUR_MS, "time is up": 0 };

/** States what the reminders should now be. Pass `inbox(connection)` to do so in the transaction that edits the task. */
export async function syncReminders(scheduler: Detent | Inbox, task: Task): Promise<void> {
  const { id, version, status, assignee, deadline } = task;
  const key = { group: `task-${id}`, name: "deadline" };
  if (status !== "open" || !assignee) {
    await scheduler.deleteJob({ key, version });
    return;
  }
  await scheduler.scheduleJob({
    job: { key, handler: "remind", data: { task: String(id), assignee } },
    triggers: Object.entries(LEADS_MS).map(([text, leadMs]) => ({
      key: { group: key.group, name: text },
      once: { at: deadline.getTime() - leadMs },
      data: { text },
    })),
    replace: true,
    // A deadline moved to within the hour needs no "one day left".
    skipPast: true,
    version,
  });
}

export function remindWith(send: (to: string, text: string, idempotencyKey: string) => unknown): Handler {
  return ({ data, runId }) => send(String(data.assignee), `Task ${data.task}: ${data.text}`, runId);
}
