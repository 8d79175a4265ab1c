// `detent work`: workers that reach their server over the network, and log to standard error.

import { createClient } from "@connectrpc/connect";
import { describeError } from "../../../sdk/errors.ts";
import { createTransport, type Run, SchedulerService, type TransportOptions } from "../../../sdk/index.ts";
import { warn } from "../output.ts";
import { clip, showKey } from "../show.ts";
import { type Binding, describeBinding } from "./binding.ts";
import { type AttemptEvent, WorkerGroup } from "./worker-group.ts";

/** Resolves when the workers have drained after a signal. */
export async function runRemotely(bindings: Binding[], server: TransportOptions, logsJson: boolean): Promise<void> {
  const transport = createTransport(server);
  const workers = new WorkerGroup(bindings, {
    rpc: createClient(SchedulerService, transport),
    passesOutputOn: true,
    secretVariables: [],
    onAttempt: logsJson ? logJson : logText,
    onTrouble: (error) => warn(`detent: ${error.message}`),
  });
  const stop = () => {
    warn("Stopping, once the attempts that are under way have ended.");
    workers.stop();
  };
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, stop);
  try {
    await workers.ready();
    for (const binding of bindings) {
      const { handler, namespace } = binding;
      warn(`Waiting for runs of ${handler} in namespace ${namespace}. Each ${describeBinding(binding)}.`);
    }
    await workers.done;
  } finally {
    transport.close();
  }
}

// Standard output belongs to the programs.

function logText({ jobKey, runId, attempt }: Run, event: AttemptEvent, error?: Error): void {
  const cause = error ? `: ${clip(describeError(error), 200)}` : "";
  warn(`${new Date().toISOString()} ${showKey(jobKey)} run ${runId} attempt ${attempt} ${event}${cause}`);
}

function logJson({ jobKey, runId, attempt }: Run, event: AttemptEvent, error?: Error): void {
  warn(JSON.stringify({ time: new Date(), event, jobKey, runId, attempt, error: error && describeError(error) }));
}
