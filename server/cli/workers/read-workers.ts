// The `workers` of schedule files.

import { dirname, resolve } from "node:path";
import { fromJson, type JsonObject } from "@bufbuild/protobuf";
import { DurationSchema, durationMs } from "@bufbuild/protobuf/wkt";
import { invalid, Refusal } from "../../errors.ts";
import { faultText, type Path, type SourceDocument } from "../apply/document.ts";
import { readDocuments, refuse } from "../apply/read.ts";
import { readLines } from "../input/file.ts";
import { type Binding, bindingOf, type WorkerSettings } from "./binding.ts";
import { exitCodes } from "./exit-codes.ts";

export interface WorkerFiles {
  documents: SourceDocument[];
  bindings: Binding[];
}

/** `namespace` is for documents that name none. If the user chose it, no document may name another. */
export async function readWorkers(files: string[], namespace: string, isChosen = false): Promise<WorkerFiles> {
  const read: WorkerFiles = { documents: [], bindings: [] };
  const faults: string[] = [];
  const places = new Map<string, string>();
  for (const file of files) {
    for (const document of readDocuments(file, await readLines(file))) {
      read.documents.push(document);
      const fault = (path: Path, message: string) => faults.push(faultText(document, { path, message }));
      const own = document.content.namespace || namespace;
      if (isChosen && own !== namespace) {
        fault(["namespace"], `the file says "${own}", but the command was given "${namespace}"`);
      }
      for (const [index, json] of (document.content.workers ?? []).entries()) {
        try {
          const binding = await bindingOf(settingsOf(json), own, dirname(resolve(file)));
          const key = JSON.stringify([own, binding.handler]);
          if (places.has(key)) throw invalid("handler", `${binding.handler} is already at ${places.get(key)}`);
          places.set(key, document.locate(["workers", index]));
          read.bindings.push(binding);
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          fault(["workers", index, ...(error.field ? [error.field] : [])], error.message);
        }
      }
    }
  }
  if (faults.length > 0) refuse(faults);
  return read;
}

/** The reader has checked each value's type against the file's schema. */
function settingsOf({ heartbeat, grace, permanentExit, ...rest }: JsonObject): WorkerSettings {
  const [heartbeatMs, graceMs] = [heartbeat, grace].map((json) =>
    json ? durationMs(fromJson(DurationSchema, json)) : undefined,
  );
  try {
    const codes = String(permanentExit ?? "").replace(/\.0\b/g, "");
    return { ...rest, heartbeatMs, graceMs, permanentExit: codes ? exitCodes(codes) : undefined };
  } catch {
    throw invalid("permanentExit", "expected exit codes from 1 to 255");
  }
}
