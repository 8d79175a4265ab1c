import { readdirSync, readFileSync } from "node:fs";
import type { Flavor } from "../support/mysql.ts";
import { findPrograms, run } from "../support/process.ts";

const DIRECTORY = new URL("../../ops/sql/", import.meta.url);

export const QUERIES = readdirSync(DIRECTORY).map((file) => file.replace(/\.sql$/, ""));

/** A file of ops/sql, with its variables set as an operator would set them: by editing their lines. */
export function queryText(name: string, variables: Record<string, string> = {}): string {
  const text = readFileSync(new URL(`${name}.sql`, DIRECTORY), "utf8");
  return text.replace(/^SET @(\w+) = .*;$/gm, (line, variable) =>
    variable in variables ? `SET @${variable} = '${variables[variable]}';` : line,
  );
}

/** Pipes a script through the `mysql` or `mariadb` client, and returns the rows of all its results. */
export async function runInClient(client: Flavor, url: string, script: string, args: string[] = []) {
  const [program] = findPrograms(client);
  if (!program) throw new Error(`There is no ${client} client on PATH.`);
  const { hostname, port, username, password, pathname } = new URL(url);
  const login = [`--host=${hostname}`, `--port=${port}`, `--user=${decodeURIComponent(username)}`, "--protocol=tcp"];
  const env = { ...process.env, MYSQL_PWD: decodeURIComponent(password) };
  const flags = ["--no-defaults", ...login, "--batch", "--vertical", ...args, pathname.slice(1)];
  const { code, stdout, stderr } = await run(program, flags, { input: script, env });
  if (code !== 0) throw new Error(`${client} exited with ${code}: ${stderr}`);
  const records = stdout.split(/^\*+ \d+\. row \*+\n/m).slice(1);
  return records.map((record) =>
    Object.fromEntries([...record.matchAll(/^ *(\w+): (.*)$/gm)].map(([, column, value]) => [column, value])),
  );
}
