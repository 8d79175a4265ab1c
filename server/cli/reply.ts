// The two forms of an answer: text for people, and the API's JSON for scripts.

import { createRegistry, type DescMessage, type Message, toJson } from "@bufbuild/protobuf";
import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import { file_detent_v1_edits } from "../../gen/detent/v1/edits_pb.ts";
import { file_detent_v1_queries } from "../../gen/detent/v1/queries_pb.ts";
import { type Connection, clientCommand, connect } from "./connection.ts";
import { loadZone, type Zone, zoneOption } from "./input/time.ts";
import { wholeNumber } from "./input/values.ts";
import { print, printJson, printTable, warn } from "./output.ts";

const PAGE_SIZE = 1000;
const DEFAULT_ROWS = 100;

const registry = createRegistry(file_detent_v1_edits, file_detent_v1_queries, ...file_detent_v1_queries.dependencies);

function jsonOf(message: Message) {
  return toJson(registry.getMessage(message.$typeName) as DescMessage, message);
}

export interface Session extends Connection {
  /** The zone of --zone, where the command has that option. */
  zone: Zone;
  /** Prints the response as JSON, or else calls `show` and prints any lines that it returns. */
  reply(response: Message, show: () => string[] | undefined): void;
}

export async function openSession(command: CommandUnknownOpts): Promise<Session> {
  const zone = await loadZone(command.getOptionValue("zone") as string | undefined);
  const connection = await connect(command);
  return {
    ...connection,
    zone,
    reply(response, show) {
      if (connection.json) printJson(jsonOf(response));
      else for (const line of show() ?? []) print(line);
    },
  };
}

/** Adds the `list` subcommand of a noun, which is also what the noun does alone. */
export function listCommand(parent: CommandUnknownOpts, description: string) {
  return clientCommand(parent, "list", { isDefault: true })
    .alias("ls")
    .description(description)
    .option("--limit <count>", `list at most this many (default: ${DEFAULT_ROWS}; with --json, all)`, wholeNumber(1))
    .option("--all", "list them all")
    .addOption(zoneOption());
}

interface Listing<Item> {
  /** In the plural, for "No jobs." */
  noun: string;
  fetch(page: { namespace: string; pageSize: number; pageToken: string }): Promise<[Item[], nextPageToken: string]>;
  /** A column is left out while all its cells are undefined. */
  columns: Record<string, (item: Item) => string | number | bigint | undefined>;
}

/** Prints a table in parts. The headings come before the first part, and again if a column has been added. */
function tablePrinter<Item>(columns: Listing<Item>["columns"]): (items: Item[]) => void {
  const all = Object.entries(columns);
  let shown: typeof all = [];
  return (items) => {
    const before = shown;
    shown = all.filter((column) => before.includes(column) || items.some((item) => column[1](item) !== undefined));
    const headings = shown.length > before.length ? [shown.map(([heading]) => heading)] : [];
    printTable([...headings, ...items.map((item) => shown.map(([, cell]) => String(cell(item) ?? "") || "-"))]);
  };
}

/** Prints a list a page at a time, so that one of any length takes little memory. JSON is one array. */
export async function printList<Item extends Message>(
  { namespace, json }: Session,
  options: { limit?: number; all?: boolean },
  { noun, fetch, columns }: Listing<Item>,
): Promise<void> {
  const limit = options.limit ?? (options.all || json ? Number.POSITIVE_INFINITY : DEFAULT_ROWS);
  const printRows = tablePrinter(columns);
  let unprinted: Item[] = [];
  let listed = 0;
  let pageToken = "";
  do {
    const [items, next] = await fetch({ namespace, pageSize: Math.min(limit - listed, PAGE_SIZE), pageToken });
    pageToken = next;
    for (const item of items) {
      if (json) print(`${listed === 0 ? "[" : ","}${JSON.stringify(jsonOf(item))}`);
      else unprinted.push(item);
      listed++;
    }
    if (unprinted.length >= PAGE_SIZE) {
      printRows(unprinted);
      unprinted = [];
    }
  } while (pageToken && listed < limit);

  if (json) print(listed === 0 ? "[]" : "]");
  else if (listed === 0) warn(`No ${noun}.`);
  else printRows(unprinted);
  if (pageToken) warn(`There may be more ${noun} than these ${listed}: raise --limit, or use --all.`);
}
