// The parts of a schedule file that the commands look into. Values are in the API's JSON form.

import type { JsonObject } from "@bufbuild/protobuf";

export type Path = (string | number)[];

export type KeyJson = { group?: string; name?: string };

export type TriggerJson = JsonObject & { key?: KeyJson; paused?: boolean; initial?: JsonObject };

export type JobJson = JsonObject & { key?: KeyJson; managedBy?: string; paused?: boolean; triggers?: TriggerJson[] };

export type DocumentJson = {
  set?: string;
  namespace?: string;
  paused?: boolean;
  notifications?: { handler?: string };
  calendars?: JsonObject[];
  groups?: { name?: string; paused?: boolean }[];
  tenants?: { name?: string; paused?: boolean }[];
  handlers?: { name?: string; paused?: boolean; limits?: JsonObject }[];
  jobs?: JobJson[];
  workers?: JsonObject[];
};

export interface SourceDocument {
  content: DocumentJson;
  /** "FILE:LINE" for a value, or for the nearest one around it. */
  locate(path: Path): string;
}

/** One thing that is wrong with a file. */
export interface Fault {
  path: Path;
  message: string;
}

/** "jobs[2].triggers[0].cron". */
function pathText(path: Path): string {
  return path.map((step, index) => (typeof step === "number" ? `[${step}]` : index ? `.${step}` : step)).join("");
}

export function faultText(document: Pick<SourceDocument, "locate">, { path, message }: Fault): string {
  return [document.locate(path), pathText(path), message].filter(Boolean).join(": ");
}
