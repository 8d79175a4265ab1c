import type { Command } from "@commander-js/extra-typings";
import { clientCommand } from "../connection.ts";
import { examples } from "../help.ts";
import { timeOption } from "../input/time.ts";
import { triggerOf, withSchedule } from "../input/trigger.ts";
import { key, wholeNumber } from "../input/values.ts";
import { openSession } from "../reply.ts";
import { showTime } from "../show.ts";

export function addPreviewCommand(program: Command): void {
  const command = clientCommand(program, "preview")
    .description("show when a schedule would fire, without storing it")
    .option("--count <count>", "how many fire times to show (default: 10)", wholeNumber(1))
    .option("--after <time>", "begin after this time (default: now)")
    .option("--key <trigger>", "the trigger's key, on which jitter depends", key)
    .addHelpText(
      "after",
      examples(
        'detent preview --cron "0 0 9 ? * MON-FRI" --zone Asia/Seoul',
        'detent preview --every 1month --start "2027-01-31 09:00" --count 4',
        'detent preview --rrule "FREQ=MONTHLY;BYDAY=2TU,4TU" --start "2027-03-01 09:00" --zone Europe/Berlin',
      ),
    );
  withSchedule(command).action(async (options, command) => {
    const { client, namespace, zone, reply } = await openSession(command);
    const response = await client.previewSchedule({
      namespace,
      trigger: { ...(await triggerOf(options, zone)), key: options.key },
      after: timeOption("--after", options.after, zone, "ahead"),
      count: options.count,
    });
    const times = response.fireTimes.map((time) => `  ${showTime(time, zone)}`);
    reply(response, () => [response.summary, ...(times.length > 0 ? times : ["It has no fire time left."])]);
  });
}
