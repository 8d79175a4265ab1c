// A plan is the difference between files and a server. Making one changes nothing.

import { Refusal } from "../../errors.ts";
import type { SchedulerClient } from "../connection.ts";
import type { DocumentJson, Path, SourceDocument } from "./document.ts";
import { faultOf } from "./server.ts";

export interface Change {
  action: "create" | "update" | "delete" | "pause" | "resume" | "skip";
  /** Such as "job billing/invoices". */
  subject: string;
  /** Its definition as YAML. */
  before?: string;
  after?: string;
}

/** One part of a plan. A plan's steps are carried out in order. */
export interface Step {
  changes: Change[];
  carryOut(): Promise<unknown>;
}

/** A value of a file, which knows where it was written. */
export interface Entry<Value> {
  value: Value;
  document: SourceDocument;
  path: Path;
}

type Lists = Required<Pick<DocumentJson, "calendars" | "groups" | "tenants" | "handlers" | "jobs">>;

/** All that the files say about one namespace. */
export class Scope {
  readonly client: SchedulerClient;
  readonly namespace: string;
  readonly documents: SourceDocument[];
  readonly faults: { entry: Entry<unknown>; within: Path; message: string }[] = [];

  constructor(client: SchedulerClient, namespace: string, documents: SourceDocument[]) {
    this.client = client;
    this.namespace = namespace;
    this.documents = documents;
  }

  /** The items of one of the documents' lists, by name. A name that is missing or repeated is a fault. */
  entries<List extends keyof Lists>(list: List, nameOf: (value: Lists[List][number]) => string | undefined) {
    const entries = new Map<string, Entry<Lists[List][number]>>();
    for (const document of this.documents) {
      for (const [index, value] of (document.content[list] ?? []).entries()) {
        const entry = { value, document, path: [list, index] };
        const name = nameOf(value) ?? "";
        const first = entries.get(name);
        if (!name) this.fault(entry, list === "jobs" ? ["key", "name"] : ["name"], "is required");
        else if (first) this.fault(entry, [], `${name} is already at ${first.document.locate(first.path)}`);
        else entries.set(name, entry);
      }
    }
    return entries;
  }

  fault(entry: Entry<unknown>, within: Path, message: string): void {
    this.faults.push({ entry, within, message });
  }

  /** Runs one of the server's own checks, for a call that has no `validate_only`. What it refuses is a fault. */
  checked<T>(entry: Entry<unknown>, check: () => T): T | undefined {
    try {
      return check();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { path, message } = faultOf(error.describe());
      this.fault(entry, path[0] === "calendar" ? path.slice(1) : path, message);
      return undefined;
    }
  }
}
