// Publishes each scheduled post exactly once, whatever is killed and when.
//
//   node blog.ts write TITLE TIME    stores a post, to be published at TIME
//   node blog.ts work                publishes posts as they come due
import { DatabaseSync } from "node:sqlite";
import { Detent, type Run } from "detent";

const detent = new Detent({ servers: process.env.DETENT_SERVER ?? "localhost:7420" });
const blog = new DatabaseSync(process.env.BLOG_FILE ?? "blog.db");
blog.exec(`
  PRAGMA busy_timeout = 60000;
  CREATE TABLE IF NOT EXISTS handled_runs (run_id TEXT PRIMARY KEY);
  CREATE TABLE IF NOT EXISTS feed (title TEXT NOT NULL, published_at TEXT NOT NULL)`);

/** The effect and the note that it has happened commit together, so a second delivery finds both or neither. */
function publish({ runId, data: { title = "" }, scheduledTime }: Run): void {
  blog.exec("BEGIN IMMEDIATE");
  try {
    const first = blog.prepare("INSERT OR IGNORE INTO handled_runs VALUES (?)").run(runId).changes === 1;
    if (first) blog.prepare("INSERT INTO feed VALUES (?, ?)").run(title, scheduledTime.toISOString());
    blog.exec("COMMIT");
    console.log(`${first ? "Published" : "Already published"}: ${title}`);
  } catch (error) {
    blog.exec("ROLLBACK");
    throw error;
  }
}

const [command, title = "", at] = process.argv.slice(2);
if (command === "work") {
  const worker = detent.work({ publish });
  process.once("SIGTERM", () => detent.close());
  await worker.ready();
  console.log("Waiting for posts.");
} else {
  await detent.scheduleJob({
    job: { key: { group: "posts", name: title }, handler: "publish", data: { title } },
    triggers: [{ once: { at } }],
  });
  await detent.close();
}
