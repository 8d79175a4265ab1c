import { Code, ConnectError } from "@connectrpc/connect";
import { EditOutcome, type Refusal, type ScheduleJobRequest } from "../../../../gen/detent/v1/edits_pb.ts";
import type { Calendar } from "../../../../gen/detent/v1/schedule_pb.ts";
import { checkLimit } from "../../../limits.ts";
import { faultOf, findCalendars, isRefusal, isSameCalendar, submit, withoutCalendars } from "../../apply/server.ts";
import type { SchedulerClient } from "../../connection.ts";
import { messageOf } from "../../errors.ts";
import { showKey } from "../../show.ts";
import type { Report } from "../report.ts";
import { readCalendar } from "./calendars.ts";
import { type JobSettings, MANAGED_BY, readJob } from "./jobs.ts";
import { ALL_GROUPS_PAUSED, isSet, type QuartzSource } from "./source.ts";
import { withinLimits } from "./split.ts";

export interface Settings extends JobSettings {
  dryRun?: boolean;
}

interface Task {
  source: QuartzSource;
  scheduler: string;
  client: SchedulerClient;
  namespace: string;
  settings: Settings;
  report: Report;
}

/** Carries one SCHED_NAME into one namespace. Calendars and pauses go first, so that no job fires without them. */
export class SchedulerImport {
  readonly #task: Task;
  /** The calendars that a dry run would have stored, and which the server therefore does not know. */
  readonly #unstored = new Set<string>();

  constructor(task: Task) {
    this.#task = task;
  }

  async run(): Promise<void> {
    const { source, scheduler, settings, report } = this.#task;
    await this.#reportWhatStays();
    const around = { calendars: await this.#carryCalendars(), pausedGroups: await this.#carryPauses(), report };

    // The server stores one page while the next is read.
    let storing = Promise.resolve();
    for await (const page of source.jobs(scheduler)) {
      const requests = page
        .flatMap((job) => readJob(job, settings, around) ?? [])
        .flatMap((job) => withinLimits(job, report));
      await storing;
      storing = this.#store(requests).then(() => report.advance(page.length));
      storing.catch(() => {}); // It is thrown by the next await.
    }
    await storing;
  }

  async #reportWhatStays(): Promise<void> {
    const { source, scheduler, report } = this.#task;
    for (const { name } of await source.liveInstances(scheduler)) {
      report.note(`the Quartz instance ${name} is running; unless it is in standby, both schedulers will fire`);
    }
    for (const execution of await source.executions(scheduler)) {
      const subject = `the execution of job ${showKey(execution)} for ${new Date(execution.scheduled).toISOString()}`;
      if (isSet(execution.requestsRecovery)) report.lost(subject, "it has not ended, and only Quartz can recover it");
      else report.note(`${subject} has not ended in Quartz, and will not be repeated`);
    }
    for (const key of await source.triggersWithoutJob(scheduler)) {
      report.lost(`trigger ${showKey(key)}`, "its job does not exist");
    }
  }

  /** Returns the names that triggers can use. */
  async #carryCalendars(): Promise<Set<string>> {
    const { source, scheduler, client, namespace, settings, report } = this.#task;
    const rows = await source.calendars(scheduler);
    const usable = new Set<string>();
    for (const { name, calendar: column } of rows) {
      let chain: ReturnType<typeof readCalendar>;
      let stored: Map<string, Calendar>;
      try {
        chain = readCalendar(name, column, settings.zone, report.about(`calendar "${name}"`));
        checkLimit("calendar_chain", chain.length, "base");
        const taken = chain.slice(0, -1).find((base) => rows.some((row) => row.name === base.name));
        if (taken) throw new Error(`its base would take the name of the calendar "${taken.name}"`);
        stored = await findCalendars(client, namespace, new Set(chain.map((calendar) => calendar.name)));
        chain = chain.filter((calendar) => !isSameCalendar(calendar, stored.get(calendar.name)));
      } catch (error) {
        // A failed call says nothing against the calendar.
        if (error instanceof ConnectError) throw error;
        report.lost(`calendar "${name}"`, messageOf(error));
        continue;
      }
      if (!settings.replace && chain.some((calendar) => stored.has(calendar.name))) {
        usable.add(name);
        report.lost(`calendar "${name}"`, "Detent has a different one of this name; --replace overwrites it");
        continue;
      }
      try {
        if (!settings.dryRun) for (const calendar of chain) await client.putCalendar({ namespace, calendar });
        else if (!stored.has(name)) this.#unstored.add(name);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        report.lost(`calendar "${name}"`, messageOf(error));
        continue;
      }
      usable.add(name);
      report.counts.calendars++;
    }
    return usable;
  }

  /** Returns the groups that are paused as a whole. */
  async #carryPauses(): Promise<Set<string>> {
    const { source, scheduler, client, namespace, settings, report } = this.#task;
    const groups = await source.pausedGroups(scheduler);
    // A second import must not pause again what has been resumed since the first.
    const { jobs } = await client.listJobs({ namespace, pageSize: groups.length > 0 ? 1000 : 1 });
    if (jobs.some(({ job }) => job?.managedBy === MANAGED_BY)) return new Set();

    const paused = new Set<string>();
    for (const { name, running } of groups) {
      const isAll = name === ALL_GROUPS_PAUSED;
      if (isSet(running)) {
        const subject = isAll ? "the namespace" : `the group "${name}"`;
        report.note(`pausing ${subject} would hold triggers that Quartz fires, so the others are paused one by one`);
        continue;
      }
      const target = isAll
        ? ({ case: "wholeNamespace", value: true } as const)
        : ({ case: "group", value: name } as const);
      try {
        if (!settings.dryRun) await client.pause({ namespace, target: { target } });
        paused.add(name);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        report.lost(`the pause of the group "${name}"`, messageOf(error));
      }
    }
    return paused;
  }

  async #store(requests: ScheduleJobRequest[]): Promise<void> {
    const { client, namespace, settings, report } = this.#task;
    const sent = requests.map((request) => withoutCalendars(request, this.#unstored));
    const results = await submit(client, namespace, sent, { validateOnly: settings.dryRun });
    const again = requests.filter((request, index) => {
      const result = results[index];
      if (result?.case === "refused") return this.#dropRefused(request, result.value);
      const outcome = result?.value?.outcome;
      report.counts[
        outcome === EditOutcome.CREATED ? "created" : outcome === EditOutcome.UPDATED ? "updated" : "unchanged"
      ]++;
      report.counts.triggers += request.triggers.length;
      return false;
    });
    if (again.length > 0) await this.#store(again);
  }

  /** Takes a refused trigger out of its request, and says whether the rest is worth sending again. */
  #dropRefused(request: ScheduleJobRequest, refusal: Refusal): boolean {
    const { path, message } = faultOf(refusal.message);
    const [trigger] = path[0] === "triggers" && typeof path[1] === "number" ? request.triggers.splice(path[1], 1) : [];
    if (trigger) {
      this.#task.report.lost(
        `trigger ${showKey(trigger.key)}`,
        [path.slice(2).join("."), message].filter(Boolean).join(": "),
      );
      if (request.job && request.triggers.length === 0) request.job.durable = true;
      return true;
    }
    const isConflict = refusal.code === Code.AlreadyExists && !request.replace;
    const reason = isConflict ? "Detent has a different job of this key; --replace overwrites it" : refusal.message;
    this.#task.report.lost(`job ${showKey(request.job?.key)}`, reason);
    return false;
  }
}
