import { timestampMs } from "@bufbuild/protobuf/wkt";
import { expect } from "vitest";
import { farOff, key, panel, press, region, test } from "./fixtures.ts";

const dayMs = 86_400_000;
const loadedMs = Date.now();
const date = (daysAhead: number) => new Date(loadedMs + daysAhead * dayMs).toISOString().slice(0, 10);
const compact = (iso: string) => iso.replace(/[-:]|\.\d+/g, "");

test("a pasted event is previewed in words and stored in its own zone; a bad rule is explained", async ({
  page,
  space,
}) => {
  await page.goto(space.address("jobs"));
  await press(page, "Create job");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Name", { exact: true }).fill("meeting");
  await dialog.getByRole("combobox", { name: "Handler" }).fill("mail");
  await dialog.getByText("Rule", { exact: true }).click();
  const rule = dialog.getByLabel("Recurrence rule");
  await rule.fill("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30");
  await panel(page, "Preview").toContain("never");
  expect(await dialog.getByRole("button", { name: "Create job" }).isDisabled()).toBe(true);

  await rule.fill(
    [
      "BEGIN:VEVENT",
      "DTSTART;TZID=Europe/Berlin:20900314T090000",
      "RRULE:FREQ=MONTHLY;BYDAY=2TU,4TU",
      "EXDATE;TZID=Europe/Berlin:20900314T090000",
      "END:VEVENT",
    ].join("\n"),
  );
  await panel(page, "Preview").toMatch(/Tuesday.*Berlin.*Next fires, in Asia\/Seoul\s+2090-03-28 16:00:00/s);
  await press(dialog, "Create job");
  await panel(page, "Trigger meeting").toMatch(/RRULE:FREQ=MONTHLY;BYDAY=2TU,4TU.*2090-04-11 16:00:00/s);
  const { triggers } = await space.client.getJob({ namespace: space.namespace, key: { name: "meeting" } });
  expect(triggers[0].schedule.value).toMatchObject({ timeZone: "Europe/Berlin" });
  expect(timestampMs(triggers[0].nextFireTime)).toBe(Date.parse("2090-03-28T09:00:00+02:00"));
});

test("a rule with no start is saved with the fires that were previewed", async ({ page, space }) => {
  await space.schedule({ key }, farOff);
  await page.goto(space.address("job", key));
  await press(page, "Reschedule");
  await page.getByRole("dialog").getByText("Rule", { exact: true }).click();
  await page.getByLabel("Recurrence rule").fill("rrule:freq=daily;interval=3;count=4");
  const times = async (name: string) =>
    (await region(page, name).locator(".fire-times").innerText()).match(/\d{4}-\S+ \S{8}/g);
  await panel(page, "Preview").toContain("3 days");
  const previewed = await times("Preview");
  expect(previewed).toHaveLength(4);
  await press(page, "Save schedule");
  await expect.poll(() => times("Trigger invoice")).toEqual(previewed);
  expect(await space.runs()).toEqual([]);
});

test("a rule that is given an end keeps its rhythm, in the preview too", async ({ page, space }) => {
  const rule = "FREQ=WEEKLY;INTERVAL=2";
  await space.schedule({ key }, { recurrence: { rule }, initial: { effectiveStartTime: `${date(-4)}T03:00:00Z` } });
  await page.goto(space.address("job", key));
  await press(page, "Reschedule");
  await page.getByLabel("Recurrence rule").fill(`${rule};COUNT=3`);
  const fires = new RegExp(`Next fires.*\\s+${date(10)} 12:00:00\\s+in .*\\s+${date(24)} 12:00:00\\s+in .*$`);
  await panel(page, "Preview").toMatch(fires);
  await press(page, "Save schedule");
  await panel(page, "Trigger invoice").toMatch(fires);
});

test("the timeline draws a rule's fires, less those that it excludes", async ({ page, space }) => {
  const inMinutes = (minutes: number) => compact(new Date(startMs + minutes * 60_000).toISOString());
  const startMs = Date.now() + 600_000;
  const rule = `DTSTART:${inMinutes(0)}\nRRULE:FREQ=MINUTELY;INTERVAL=5;COUNT=6\nEXDATE:${inMinutes(10)}`;
  await space.schedule({ key }, { recurrence: { rule } });
  await page.goto(space.address("timeline"));
  await page.getByRole("img", { name: "5 fires", exact: true }).waitFor();
});

test.for([
  ["its own start", { recurrence: { rule: `DTSTART:${compact(date(-21))}T030000Z\nRRULE:FREQ=DAILY;INTERVAL=2` } }],
  [
    "the start that it was stored with",
    {
      recurrence: { rule: "FREQ=DAILY;INTERVAL=2" },
      initial: { effectiveStartTime: `${date(3)}T03:00:00Z` },
    },
  ],
])("a backfill of a rule that counts from %s queues what it previews", async ([, trigger], { page, space }) => {
  await space.schedule({ key }, trigger);
  await page.goto(space.address("job", key));
  await press(page, "Backfill");
  await page.getByLabel("From (Asia/Seoul)").fill(`${date(-6)}T00:00`);
  await page.getByLabel("To (Asia/Seoul)").fill(`${date(-2)}T00:00`);
  await panel(page, "Preview").toContain(`2 occurrences: ${date(-5)} 12:00:00 to ${date(-3)} 12:00:00`);
  await press(page.getByRole("dialog"), "Backfill");
  await page.getByText("Queued 2 runs.").waitFor();
});
