import { readFileSync } from "node:fs";
import { type Command, type CommandOptions, type CommandUnknownOpts, Option } from "@commander-js/extra-typings";
import { type Client, createClient } from "@connectrpc/connect";
import type { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { messageOf, UsageError } from "./errors.ts";
import { CONNECTION_GROUP } from "./help.ts";

export type SchedulerClient = Client<typeof SchedulerService>;

export interface Connection {
  client: SchedulerClient;
  /** To be put in each request. */
  namespace: string;
  /** The user asked for JSON in place of text. */
  json: boolean;
}

function connectionOptions() {
  return [
    new Option("-s, --server <address>", "host:port or a URL; separate several nodes with commas")
      .env("DETENT_SERVER")
      .default("localhost:7420"),
    new Option("-n, --namespace <name>", "the namespace to work in").env("DETENT_NAMESPACE").default("default"),
    new Option("--token <token>", "an access token").env("DETENT_TOKEN"),
    new Option("--ca-cert <file>", "use TLS, and trust this certificate authority").env("DETENT_CA_CERT"),
    new Option("--client-cert <file>", "use TLS, and present this certificate").env("DETENT_CLIENT_CERT"),
    new Option("--client-key <file>", "the key of --client-cert").env("DETENT_CLIENT_KEY"),
    new Option("--json", "print JSON, for scripts"),
  ];
}

/** Gives a command the options that `connect` reads. */
export function withConnection<C extends CommandUnknownOpts>(command: C): C {
  for (const option of connectionOptions()) command.addOption(option.helpGroup(CONNECTION_GROUP));
  return command;
}

/** Adds a subcommand that calls a server, such as `clientCommand(jobs, "get <job>")`. */
export function clientCommand<Usage extends string>(
  parent: CommandUnknownOpts,
  usage: Usage,
  options?: CommandOptions,
) {
  return withConnection((parent as Command).command(usage, options));
}

/** An option may come before the subcommand or after it. One that was typed beats the environment. */
function setting(command: CommandUnknownOpts, name: string): unknown {
  let root = command;
  while (root.parent) root = root.parent;
  const typedAt = [command, root].find((each) => each.getOptionValueSource(name) === "cli");
  return (typedAt ?? command).getOptionValue(name);
}

function textSetting(command: CommandUnknownOpts, name: string): string | undefined {
  return (setting(command, name) as string | undefined)?.trim() || undefined;
}

function fileSetting(command: CommandUnknownOpts, name: string): string | undefined {
  const path = textSetting(command, name);
  try {
    return path && readFileSync(path, "utf8");
  } catch (error) {
    throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

/** What the options say about where the server is, in the form that the SDK takes. */
export function connectionSettings(command: CommandUnknownOpts) {
  const [ca, cert, key] = ["caCert", "clientCert", "clientKey"].map((name) => fileSetting(command, name));
  if (!cert !== !key) throw new UsageError("--client-cert and --client-key go together");
  return {
    servers: (textSetting(command, "server") ?? "localhost:7420").split(",").map((server) => server.trim()),
    namespace: textSetting(command, "namespace") ?? "default",
    token: textSetting(command, "token"),
    tls: ca || cert ? { ca, cert, key } : undefined,
  };
}

/** The namespace that was typed, for commands that otherwise span several. */
export function chosenNamespace(command: CommandUnknownOpts): string | undefined {
  for (let each: CommandUnknownOpts | null = command; each; each = each.parent) {
    if (each.getOptionValueSource("namespace") === "cli") return textSetting(command, "namespace");
  }
  return undefined;
}

export function wantsJson(command: CommandUnknownOpts): boolean {
  return setting(command, "json") === true;
}

/** Makes a client for a command's action. Nothing needs closing. */
export async function connect(command: CommandUnknownOpts): Promise<Connection> {
  const { namespace, ...settings } = connectionSettings(command);
  const [{ createTransport }, { SchedulerService }] = await Promise.all([
    import("../../sdk/transport.ts"),
    import("../../gen/detent/v1/scheduler_pb.ts"),
  ]);
  return { client: createClient(SchedulerService, createTransport(settings)), namespace, json: wantsJson(command) };
}
