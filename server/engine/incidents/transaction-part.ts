import type { Signs } from "../../domain/incidents/signs.ts";
import type { EndedRun, Run } from "../../domain/run.ts";
import type { Session } from "../../store/database.ts";
import type { RowChanges } from "../../store/row-changes.ts";

/** The part of a transaction that incidents need. */
export interface IncidentTransaction extends Session {
  namespace: string;
  now: number;
  signs: Signs;
  runs: RowChanges<Run>;
  newId(): number;
  changeRun(before: Run, after: Run | EndedRun): void;
}
