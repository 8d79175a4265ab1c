import { type Migration, mysqlTableOptions } from "../migration.ts";
import { convertJobs } from "./convert-jobs.ts";
import { markEarlierLives } from "./earlier-lives.ts";
import { mysqlSchema } from "./mysql.ts";
import { SQLITE_SCHEMA } from "./sqlite.ts";

/** Format 1 inferred what had run from timing hashes. Format 2 records it, in marks and lives. */
export const format2: Migration = {
  version: 2,
  isBreaking: true,
  steps(store) {
    const schema = store === "sqlite" ? SQLITE_SCHEMA : mysqlSchema(mysqlTableOptions(store));
    return [
      { name: "shut older nodes out", ...schema.nodes },
      { name: "create the new tables", ...schema.newTables },
      { name: "alter DETENT_ACCESS_TOKENS", ...schema.accessTokens },
      { name: "alter DETENT_WATCHERS", ...schema.watchers },
      ...schema.calendars.map((change) => ({ name: "alter QRTZ_CALENDARS", ...change })),
      ...schema.inbox.map((change) => ({ name: "alter DETENT_INBOX", ...change })),
      { name: "alter DETENT_HANDLERS", ...schema.handlers },
      { name: "alter DETENT_RUNS", ...schema.runs },
      { name: "alter DETENT_HISTORY", ...schema.history },
      { name: "rebuild QRTZ_TRIGGERS", ...schema.triggers },
      { name: "fill in FIRE_PRIORITY", ...schema.firePriorities },
      { name: "alter DETENT_JOBS", ...schema.jobColumns },
      markEarlierLives(store),
      convertJobs(store),
      { name: "rebuild DETENT_JOBS", ...schema.jobIndex },
    ];
  },
};
