// Reads a crontab as Vixie cron and cronie do, into a document that `apply` takes.

import { createHash } from "node:crypto";
import { toJson } from "@bufbuild/protobuf";
import { type Duration, DurationSchema } from "@bufbuild/protobuf/wkt";
import { quote } from "shlex";
import type { JobJson, Path, SourceDocument } from "../../apply/document.ts";

export interface CrontabOptions {
  zone: string;
  group: string;
  handler: string;
  timeout: Duration;
  /** Each line names a user before its command, as in /etc/crontab. */
  system?: boolean;
}

export interface Crontab {
  document: SourceDocument;
  /** Lines that cannot be understood. */
  faults: string[];
  /** Lines that mean something which Detent does not do. */
  lost: string[];
  notes: string[];
}

const SETTING = /^([A-Za-z_]\w*)\s*=\s*(.*)$/;
const ENTRY = /^(@\w+|[\d*]\S*(?:\s+\S+){4})\s+(.+)$/;
/** These speak to cron itself, not to the command. */
const CRON_SETTINGS = ["CRON_TZ", "RANDOM_DELAY", "SHELL", "MAILTO", "MAILFROM"];

export function readCrontab(file: string, text: string, options: CrontabOptions): Crontab {
  const settings = new Map<string, string>();
  const jobs: JobJson[] = [];
  const places: string[] = [];
  const repeats = new Map<string, number>();
  const { faults, lost, notes }: Omit<Crontab, "document"> = { faults: [], lost: [], notes: [] };

  for (const [index, untrimmed] of text.split("\n").entries()) {
    const line = untrimmed.trim();
    const place = `${file}:${index + 1}`;
    if (line === "" || line.startsWith("#")) continue;

    const [, name, value] = SETTING.exec(line) ?? [];
    if (name !== undefined && value !== undefined) {
      settings.set(name, value.replace(/^(["'])(.*)\1$/, "$2"));
      if (name === "MAILTO" && settings.get(name))
        notes.push(`${place}: no mail is sent; output goes to the worker's log`);
      continue;
    }

    const [, schedule, rest = ""] = ENTRY.exec(line) ?? [];
    const [, firstWord = "", afterIt] = /^(\S+)(?:\s+(.*))?$/.exec(rest) ?? [];
    const command = options.system ? afterIt : rest;
    if (!schedule || !command) {
      faults.push(
        `${place}: expected five time fields${options.system ? ", a user" : ""} and a command, or NAME=VALUE`,
      );
    } else if (!options.system && firstWord === "root") {
      faults.push(`${place}: this line seems to name a user before its command; if so, add --system`);
    } else if (/^(\?|\*)$/.test(firstWord)) {
      faults.push(`${place}: a crontab has five time fields, and this line has more`);
    } else if (schedule.toLowerCase() === "@reboot") {
      lost.push(`${place}: not carried over: @reboot is no time; leave it to the init system`);
    } else {
      const handler = options.system ? `${options.handler}-${firstWord}` : options.handler;
      const stem = nameOf(rest);
      const repeat = (repeats.get(stem) ?? 0) + 1;
      repeats.set(stem, repeat);
      const key = { group: options.group, name: repeat === 1 ? stem : `${stem}-${repeat}` };
      jobs.push({ key, handler, ...jobOf(schedule, command, settings, options) });
      places.push(place);
    }
  }
  const locate = ([, index]: Path) => places[index as number] ?? file;
  return { document: { content: { set: `crontab:${options.group}`, jobs }, locate }, faults, lost, notes };
}

/** It depends on the command alone, so that moving a line or changing its time edits the same job. */
function nameOf(command: string): string {
  const words = command.replace(/\S*\/|[<>|%].*/g, "").match(/[\p{L}\p{N}]+/gu) ?? [];
  const hash = createHash("sha256").update(command).digest("hex").slice(0, 6);
  return [...words.slice(0, 3).map((word) => [...word].slice(0, 24).join("")), hash].join("-");
}

function jobOf(schedule: string, line: string, settings: Map<string, string>, options: CrontabOptions): JobJson {
  // The first bare % ends the command. The rest is its standard input, in which each further one ends a line.
  const parts = [""];
  for (const [token] of line.matchAll(/\\.|./gs)) {
    if (token === "%") parts.push("");
    else parts[parts.length - 1] += token === "\\%" ? "%" : token;
  }
  const [command = "", ...input] = parts;
  const delay = Number(settings.get("RANDOM_DELAY"));
  return {
    description: command.slice(0, 250).toWellFormed(),
    data: { command: scriptOf(command, settings) },
    payload: Buffer.from(input.join("\n").replace(/[^\n]$/, "$&\n")).toString("base64"),
    // Cron runs a command once, and does not make up for the time that it was down.
    retry: { maxAttempts: 1 },
    atMostOnce: true,
    timeout: toJson(DurationSchema, options.timeout),
    triggers: [
      {
        cron: { expression: schedule.replace(/\s+/g, " "), timeZone: settings.get("CRON_TZ") || options.zone },
        misfire: { policy: "MISFIRE_POLICY_SKIP" },
        ...(delay > 0 && { jitter: `${Math.round(delay * 60)}s` }),
      },
    ],
  };
}

/** Shell text that gives the command what cron gave it: the variables above its line, the home directory and the shell. */
function scriptOf(command: string, settings: Map<string, string>): string {
  const variables = [...settings].filter(([name]) => !CRON_SETTINGS.includes(name));
  const shell = settings.get("SHELL") || "/bin/sh";
  return [
    ...variables.map(([name, value]) => `export ${name}=${quote(value)}`),
    "cd",
    shell === "/bin/sh" ? command : `exec ${quote(shell)} -c ${quote(command)}`,
  ].join("\n");
}
