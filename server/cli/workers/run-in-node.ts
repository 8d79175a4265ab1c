// `detent serve --file`: a node applies the file's jobs and runs its workers, with no connection or token between them.

import { createClient } from "@connectrpc/connect";
import type { Logger } from "pino";
import { SchedulerService } from "../../../gen/detent/v1/scheduler_pb.ts";
import { DEFAULT_NAMESPACE } from "../../api/fields.ts";
import type { Server } from "../../index.ts";
import { apply } from "../apply/apply.ts";
import { showKey } from "../show.ts";
import { describeBinding } from "./binding.ts";
import type { WorkerFiles } from "./read-workers.ts";
import { WorkerGroup } from "./worker-group.ts";

interface Options {
  prune?: boolean;
  logger: Logger;
  /** Resolves when the node is told to stop. */
  stopped: Promise<unknown>;
}

/** Resolves when the workers have drained. The node must serve until then, to take their results. */
export async function runInNode(
  server: Server,
  files: WorkerFiles,
  { prune, logger, stopped }: Options,
): Promise<void> {
  const client = createClient(SchedulerService, server.inProcessTransport("serve --file"));
  // The jobs come first, so that no worker takes a run of one that has left the file.
  const applied = apply({ client, namespace: DEFAULT_NAMESPACE, json: false }, files.documents, {
    prune,
    report: (namespace, { action, subject }) => logger.info({ namespace, action, subject }, "applying the file"),
  });
  if (await Promise.race([applied, stopped.then(() => true)])) return;

  const workers = new WorkerGroup(files.bindings, {
    rpc: client,
    // The node's log is JSON lines, and never holds a run's output.
    passesOutputOn: false,
    secretVariables: ["DETENT_DATABASE"],
    onAttempt({ jobKey, runId, attempt }, event, error) {
      const fields = { job: showKey(jobKey), runId, attempt, cause: error?.message };
      logger[error ? "warn" : "debug"](fields, `an attempt ${event === "interrupted" ? "was " : ""}${event}`);
    },
    onTrouble: (error) => logger.warn(error.message),
  });
  void stopped.then(() => workers.stop());
  await workers.ready();
  for (const binding of files.bindings) {
    logger.info({ namespace: binding.namespace, handler: binding.handler }, `a worker ${describeBinding(binding)}`);
  }
  await workers.done;
}
