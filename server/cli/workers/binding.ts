// A binding ties a handler to a program or a URL. The command line and a file give the same settings, checked here.

import { resolve } from "node:path";
import which from "which";
import { handlerOf, textOf } from "../../api/fields.ts";
import { invalid } from "../../errors.ts";
import { checkLimit } from "../../limits.ts";
import type { Program } from "../run-program.ts";
import { type Endpoint, type EndpointSettings, endpointOf } from "./endpoint.ts";
import { References } from "./references.ts";

export interface WorkerSettings extends EndpointSettings {
  handler?: string;
  /** Text for a shell, or a program and its arguments. */
  command?: string | string[];
  env?: Record<string, string>;
  permanentExit?: number[];
  capacity?: number;
  name?: string;
  heartbeatMs?: number;
  graceMs?: number;
  output?: boolean;
}

export interface Binding extends Pick<WorkerSettings, "capacity" | "name" | "heartbeatMs" | "graceMs"> {
  namespace: string;
  handler: string;
  keepsOutput: boolean;
  target: Program | Endpoint;
  /** The variables that its settings refer to. */
  secretVariables: string[];
}

const URL_ONLY = ["method", "headers", "body", "secret"] as const;
const PROGRAM_ONLY = ["command", "env", "permanentExit"] as const;

/** Throws a Refusal that names the setting. Programs run in `directory`, and relative paths start from it. */
export async function bindingOf(settings: WorkerSettings, namespace: string, directory: string): Promise<Binding> {
  const { url, capacity, name, heartbeatMs, graceMs, output = true } = settings;
  const handler = handlerOf("handler", settings.handler ?? "");
  textOf("name", name ?? "", "key_length");
  if (capacity !== undefined && capacity < 1) throw invalid("capacity", "must be at least 1");
  checkLimit("watcher_capacity", capacity ?? 1, "capacity");
  if (heartbeatMs !== undefined && !(heartbeatMs >= 100 && heartbeatMs <= 86_400_000)) {
    throw invalid("heartbeat", "must be from 100ms to 24h");
  }
  const isUrl = url !== undefined;
  if (!isUrl && settings.command === undefined) throw invalid("", "needs a command or a url");
  const stray = (isUrl ? PROGRAM_ONLY : URL_ONLY).find((field) => settings[field] !== undefined);
  if (stray) throw invalid(stray, isUrl ? "cannot go with a URL" : "needs a URL");

  const references = new References(directory);
  const target = await (isUrl ? endpointOf(settings, references) : programOf(settings, references, directory));
  const secretVariables = isUrl ? references.variables : [];
  return { namespace, handler, capacity, name, heartbeatMs, graceMs, keepsOutput: output, target, secretVariables };
}

async function programOf(settings: WorkerSettings, references: References, directory: string): Promise<Program> {
  const { command = [], permanentExit: permanentCodes = [] } = settings;
  if (![command].flat()[0]?.trim()) throw invalid("command", "is empty");
  const [program = "", ...args] = typeof command === "string" ? ["sh", "-c", command] : command;
  if (/^https?:\/\//i.test(program)) throw invalid("command", "a URL is not a program; give it as the url");
  const env: Record<string, string> = {};
  for (const [name, text] of Object.entries(settings.env ?? {})) {
    if (!/^[a-z_]\w*$/i.test(name))
      throw invalid("env", 'expected "NAME: value", with a name of letters, digits and _');
    env[name] = await references.fill("env", text);
  }
  // The program is looked up now, or a mistyped name would show only at the first run, and use up its attempts.
  const path = /[/\\]/.test(program) ? resolve(directory, program) : program;
  if (!which.sync(path, { nothrow: true, path: env.PATH })) {
    throw invalid("command", `"${program}" is not a program that can be run`);
  }
  return { program, args, directory, env, permanentCodes };
}

/** Says what a binding does, and shows no secret. */
export function describeBinding({ target }: Binding): string {
  if (!("url" in target)) return `starts ${target.program}`;
  return `calls ${target.url.origin}, ${target.signingKeys.length > 0 ? "signed" : "unsigned"}`;
}
