import type { Engine } from "../../engine/engine.ts";
import { definitionHandlers } from "./definitions.ts";
import { diagnosisHandlers } from "./diagnosis.ts";
import { installationHandlers } from "./installation.ts";
import { tenantHandlers } from "./tenants.ts";

/** Reads go straight to the database and take no locks, so every node gives the same answer. */
export function readHandlers({ db }: Engine) {
  return { ...definitionHandlers(db), ...installationHandlers(db), ...diagnosisHandlers(db), ...tenantHandlers(db) };
}
