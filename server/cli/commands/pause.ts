import type { Message, MessageInitShape } from "@bufbuild/protobuf";
import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import type { TargetSchema } from "../../../gen/detent/v1/job_pb.ts";
import { clientCommand } from "../connection.ts";
import { openSession } from "../reply.ts";
import { showEdit, showNextFire } from "../show.ts";

export interface Pausable {
  /** How messages name it, such as "Job billing/invoice". */
  subject: string;
  target: Exclude<MessageInitShape<typeof TargetSchema>, Message>["target"];
}

export async function pause(command: CommandUnknownOpts, { subject, target }: Pausable): Promise<void> {
  const { client, namespace, reply } = await openSession(command);
  const response = await client.pause({ namespace, target: { target } });
  reply(response, () => showEdit(subject, response, "paused"));
}

export async function resume(command: CommandUnknownOpts, { subject, target }: Pausable): Promise<void> {
  const { client, namespace, zone, reply } = await openSession(command);
  const response = await client.resume({ namespace, target: { target } });
  reply(response, () => [
    ...showEdit(subject, response, "resumed"),
    ...response.triggers.map((trigger) => showNextFire(trigger, zone)),
  ]);
}

/** Adds `pause` and `resume` to a noun whose argument names what they act on. */
export function addPauseCommands(parent: CommandUnknownOpts, noun: string, parse: (text: string) => Pausable): void {
  clientCommand(parent, "pause")
    .description(`hold a ${noun}, with its waiting runs and retries`)
    .argument(`<${noun}>`, `the ${noun}`, parse)
    .action((pausable, _, command) => pause(command, pausable));
  clientCommand(parent, "resume")
    .description(`lift a ${noun}'s pause`)
    .argument(`<${noun}>`, `the ${noun}`, parse)
    .action((pausable, _, command) => resume(command, pausable));
}
