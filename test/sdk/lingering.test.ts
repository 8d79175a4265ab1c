import { expect, test } from "vitest";
import type { Attempt } from "../../sdk/run.ts";
import { clientFor, due, startService, until } from "./support.ts";

test("a result may linger only where nothing else waits for it", async (context) => {
  const service = await startService("sqlite");
  context.onTestFinished(() => service.stop());
  const detent = clientFor(context, service.address);
  const mayWait: Record<string, boolean> = {};
  const act = (run: Attempt) => {
    mayWait[run.jobKey.name] = run.resultMayWait;
  };
  await detent.setHandlerLimits({ handler: "limited", limits: { maxConcurrency: 1 } });
  await detent.work({ act, limited: act }).ready();
  const requests = [
    due("plain"),
    due("noOverlap", { overlap: "skip" }),
    due("atMostOnce", { atMostOnce: true }),
    due("hurried", { timeout: "900ms" }),
    due("limited", { handler: "limited" }),
  ];
  await detent.scheduleJobs({ requests });
  await until(() => expect(Object.keys(mayWait)).toHaveLength(requests.length));
  expect(mayWait).toEqual({ plain: true, noOverlap: false, atMostOnce: false, hurried: false, limited: false });
});
