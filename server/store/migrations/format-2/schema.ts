import type { SchemaStep } from "../migration.ts";

export type SchemaChange = Omit<SchemaStep, "name">;

/** What migration 2 does to the tables, which each store spells its own way. */
export interface Schema {
  /** ZONE_RULES has no default, so an older node that was frozen, and wakes, cannot check in again. */
  nodes: SchemaChange;
  newTables: SchemaChange;
  accessTokens: SchemaChange;
  watchers: SchemaChange;
  calendars: SchemaChange[];
  inbox: SchemaChange[];
  handlers: SchemaChange;
  runs: SchemaChange;
  history: SchemaChange;
  triggers: SchemaChange;
  firePriorities: SchemaChange;
  jobColumns: SchemaChange;
  /** It drops TIMING_HASHES too. */
  jobIndex: SchemaChange;
}
