import { type Command, InvalidArgumentError, Option } from "@commander-js/extra-typings";
import { Refusal } from "../errors.ts";
import {
  type AccessToken,
  createAccessToken,
  EVERY_NAMESPACE,
  listAccessTokens,
  ROLES,
  type Role,
  revokeAccessToken,
} from "../store/access-tokens.ts";
import type { Database } from "../store/database.ts";
import { CliError, ExitCode, UsageError } from "./errors.ts";
import { examples } from "./help.ts";
import { commaList } from "./input/values.ts";
import { print, printJson, printTable, warn } from "./output.ts";
import { databaseOption } from "./serve.ts";

/** The actors that edits record when no token made them. */
const RESERVED_NAMES = ["anonymous", "inbox"];

export function addTokenCommands(program: Command): void {
  const token = program
    .command("token")
    .description("make, list and revoke access tokens, directly in the database")
    .addHelpText(
      "after",
      examples(
        "detent token create ops --role admin --all-namespaces",
        "detent token create billing-worker --role work --namespace billing",
        "detent token create shop --role schedule,work --namespace shop",
        "detent token revoke billing-worker",
      ),
    );

  token
    .command("create <name>")
    .description("make a token and print it, once; after the first, every call needs one")
    .requiredOption(
      "--role <roles>",
      `what it may do: ${ROLES.join(", ")}; repeat, or use commas, for several`,
      addRoles,
    )
    .addOption(
      new Option("-n, --namespace <name>", 'where it may do it; repeat for several (default: "default")').argParser(
        (name, earlier: string[] = []) => [...earlier, name],
      ),
    )
    .addOption(new Option("--all-namespaces", "every namespace, present and future").conflicts("namespace"))
    .addOption(databaseOption())
    .action(async (name, { role: roles, namespace = ["default"], allNamespaces, database }) => {
      const namespaces = allNamespaces ? [EVERY_NAMESPACE] : [...new Set(namespace)];
      await checkNames(name, namespaces);
      print(await withDatabase(database, (db) => createAccessToken(db, { name, roles, namespaces })));
      const rights = `${roles.length > 1 ? "roles" : "role"} ${roles.join(" and ")}`;
      warn(`Made ${name}, with the ${rights} in ${spell(namespaces)}. Keep the token: it cannot be shown again.`);
    });

  token
    .command("init")
    .description("store the secret in DETENT_FIRST_TOKEN as an admin token, unless the database has had a token")
    .addOption(databaseOption())
    .action(async ({ database }) => {
      const secret = process.env.DETENT_FIRST_TOKEN?.trim() ?? "";
      // Only a fast hash of it is stored, so it must be too long to guess.
      if (!/^[!-~]{32,}$/.test(secret)) {
        throw new UsageError(
          "set DETENT_FIRST_TOKEN to at least 32 random ASCII characters without spaces, as from `openssl rand -hex 32`",
        );
      }
      const { storeFirstToken } = await import("../store/first-token.ts");
      if (await withDatabase(database, (db) => storeFirstToken(db, secret))) print("The first token is in place.");
      else warn("The database has had other tokens, or this one is revoked. Nothing was changed.");
    });

  token
    .command("list")
    .description("list tokens, without their secrets")
    .option("--json", "print JSON, one token a line")
    .addOption(databaseOption())
    .action(async ({ json, database }) => {
      const tokens = (await withDatabase(database, listAccessTokens)).map(shown);
      if (json) return tokens.forEach(printJson);
      if (tokens.length === 0) return warn("There are no tokens, so the server needs none.");
      printTable([
        ["NAME", "ROLE", "NAMESPACES", "CREATED", "REVOKED"],
        ...tokens.map((each) => [each.name, each.role, spell(each.namespaces), each.createTime, each.revokeTime ?? ""]),
      ]);
    });

  token
    .command("revoke <name>")
    .description("refuse a token from now on, and end its streams")
    .addOption(databaseOption())
    .action(async (name, { database }) => {
      await withDatabase(database, (db) => revokeAccessToken(db, name));
      print(`Revoked ${name}. Every node refuses it within 3 s.`);
    });
}

/** `admin` includes every other role, so it stands alone. */
function addRoles(text: string, earlier: Role[] = []): Role[] {
  const given = commaList(text.toLowerCase());
  if (given.length === 0 || given.some((word) => !ROLES.includes(word as Role))) {
    throw new InvalidArgumentError(`The roles are ${ROLES.join(", ")}.`);
  }
  const roles = ROLES.filter((role) => given.includes(role) || earlier.includes(role));
  return roles.includes("admin") ? ["admin"] : roles;
}

async function checkNames(name: string, namespaces: string[]): Promise<void> {
  const { nameOf } = await import("../api/fields.ts");
  if (RESERVED_NAMES.includes(name)) throw new UsageError(`"${name}" is what edits record when no token made them`);
  try {
    nameOf("name", name);
    for (const namespace of namespaces) nameOf("--namespace", namespace, "namespace_length");
  } catch (error) {
    throw error instanceof Refusal ? new UsageError(error.describe()) : error;
  }
}

async function withDatabase<T>(url: string, work: (db: Database) => Promise<T>): Promise<T> {
  const { openDatabase } = await import("../startup/open-database.ts");
  const { pino } = await import("pino");
  // A migration's progress goes to standard error, which keeps standard output for the secret.
  const db = await openDatabase(url, { logger: pino({}, { write: (line) => console.error(JSON.parse(line).msg) }) });
  try {
    return await work(db);
  } catch (error) {
    if (error instanceof Refusal && error.kind === "notFound") throw new CliError(error.message, ExitCode.notFound);
    if (error instanceof Refusal && error.kind === "alreadyExists")
      throw new CliError(error.message, ExitCode.conflict);
    throw error;
  } finally {
    await db.close();
  }
}

function shown({ name, roles, namespaces, createdTime, revokedTime }: AccessToken) {
  const revokeTime = revokedTime === null ? undefined : new Date(revokedTime).toISOString();
  return { name, role: roles.join(), namespaces, createTime: new Date(createdTime).toISOString(), revokeTime };
}

function spell(namespaces: string[]): string {
  return namespaces.includes(EVERY_NAMESPACE) ? "every namespace" : namespaces.join(", ");
}
