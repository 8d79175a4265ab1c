import { getProperties } from "properties-file";
import { messageOf } from "../../errors.ts";
import { deserialize, isSerialized, JavaObject, type JavaValue } from "../java/stream.ts";
import { entriesOf, textOf } from "../java/values.ts";

export interface JobData {
  data: Record<string, string>;
  /** What is missing from `data`, and why. */
  problems: string[];
}

/** Reads a JOB_DATA column, whichever way `org.quartz.jobStore.useProperties` was set when it was written. */
export function readJobData(column: Buffer | null): JobData {
  if (!column?.length) return { data: {}, problems: [] };
  try {
    if (isSerialized(column)) return readSerialized(deserialize(column));
    // Properties.store always opens with a comment, and escapes everything beyond ASCII.
    if (column.toString("latin1", 0, 1) !== "#") throw new Error("it is neither Java properties nor a Java object");
    return { data: getProperties(column.toString("latin1")), problems: [] };
  } catch (error) {
    return { data: {}, problems: [`its data: ${messageOf(error)}`] };
  }
}

function readSerialized(map: JavaValue): JobData {
  const entries: [string, string][] = [];
  const problems: string[] = [];
  for (const [key, value] of map === null ? [] : entriesOf(map)) {
    if (value === null || isSpringsJobDetail(key, value)) continue;
    try {
      entries.push([textOf(key), textOf(value)]);
    } catch (error) {
      problems.push(`its data ${JSON.stringify(String(key))}: ${messageOf(error)}`);
    }
  }
  return { data: Object.fromEntries(entries), problems };
}

/** Spring's trigger factories pass the job to its SchedulerFactoryBean in the trigger's data. */
function isSpringsJobDetail(key: JavaValue, value: JavaValue): boolean {
  return key === "jobDetail" && value instanceof JavaObject && value.lineage.includes("org.quartz.impl.JobDetailImpl");
}
