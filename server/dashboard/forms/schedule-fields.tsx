import { Autocomplete, Chip, Group, NativeSelect, SegmentedControl, Stack, Textarea, TextInput } from "@mantine/core";
import type { ChangeEvent } from "react";
import { CalendarUnitSchema, DayOfWeekSchema } from "../../../gen/detent/v1/schedule_pb.ts";
import { ruleNamesZone, type ScheduleForm, type ScheduleKind } from "../lib/schedule-form.ts";
import { useZone } from "../lib/time.ts";
import { enumText } from "../lib/words.ts";

const kinds: { value: ScheduleKind; label: string }[] = [
  { value: "cron", label: "Cron" },
  { value: "recurrence", label: "Rule" },
  { value: "once", label: "Once" },
  { value: "interval", label: "Interval" },
  { value: "calendarInterval", label: "Calendar" },
  { value: "dailyWindow", label: "Daily window" },
];
const zones = [...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])];
const units = CalendarUnitSchema.values.slice(1).map(({ number }) => ({
  value: String(number),
  label: `${enumText(CalendarUnitSchema, number)}s`,
}));

export function ScheduleFields({ form, onChange }: { form: ScheduleForm; onChange: (form: ScheduleForm) => void }) {
  const zone = useZone();
  const { kind } = form;
  const field = (name: Exclude<keyof ScheduleForm, "days" | "kind">, label: string) => ({
    label,
    value: form[name],
    onChange: ({ target }: ChangeEvent<{ value: string }>) => onChange({ ...form, [name]: target.value }),
  });
  const time = (name: "at" | "startTime" | "endTime", label: string) => (
    <TextInput {...field(name, `${label} (${zone})`)} type="datetime-local" step={1} max="9999-12-31T23:59" />
  );
  return (
    <Stack gap="sm">
      <SegmentedControl
        aria-label="Kind of schedule"
        size="xs"
        data={kinds}
        value={kind}
        onChange={(kind) => onChange({ ...form, kind })}
      />
      {kind === "cron" && (
        <TextInput
          {...field("expression", "Expression")}
          description="Six or seven fields are Quartz cron; five are Unix cron."
          placeholder="0 0 9 ? * MON-FRI"
          classNames={{ input: "mono" }}
          spellCheck={false}
          data-autofocus
        />
      )}
      {kind === "recurrence" && (
        <Textarea
          {...field("rule", "Recurrence rule")}
          description="An iCalendar RRULE, with any DTSTART and EXDATE lines. What it leaves out comes from its start."
          placeholder="FREQ=MONTHLY;BYDAY=2TU,4TU;BYHOUR=9;BYMINUTE=0"
          classNames={{ input: "mono" }}
          rows={4}
          resize="vertical"
          spellCheck={false}
          data-autofocus
        />
      )}
      {kind === "once" && time("at", "At")}
      {(kind === "interval" || kind === "dailyWindow") && (
        <Group grow>
          <TextInput {...field("every", "Every")} placeholder="1h 30m" data-autofocus />
          <TextInput {...field("repeatCount", "Repeats")} placeholder="For ever" inputMode="numeric" />
        </Group>
      )}
      {kind === "calendarInterval" && (
        <Group grow>
          <TextInput {...field("count", "Every")} inputMode="numeric" data-autofocus />
          <NativeSelect {...field("unit", "Unit")} data={units} />
        </Group>
      )}
      {kind === "dailyWindow" && (
        <>
          <Group grow>
            <TextInput {...field("from", "From")} placeholder="00:00" />
            <TextInput {...field("until", "Until")} placeholder="23:59:59" />
          </Group>
          <Chip.Group multiple value={form.days} onChange={(days) => onChange({ ...form, days })}>
            <Group gap={4}>
              {DayOfWeekSchema.values.slice(1).map(({ number }) => (
                <Chip key={number} size="xs" value={String(number)}>
                  {enumText(DayOfWeekSchema, number).slice(0, 3)}
                </Chip>
              ))}
            </Group>
          </Chip.Group>
        </>
      )}
      {kind !== "once" && kind !== "interval" && (
        <Autocomplete
          label="Time zone"
          data={zones}
          comboboxProps={{ zIndex: 400 }}
          limit={8}
          disabled={ruleNamesZone(form)}
          value={ruleNamesZone(form) ? "That of the rule's DTSTART" : form.timeZone}
          onChange={(timeZone) => onChange({ ...form, timeZone })}
        />
      )}
      {kind !== "once" && (
        <Group grow className="fields">
          {time("startTime", "Start")}
          {time("endTime", "End")}
        </Group>
      )}
    </Stack>
  );
}
