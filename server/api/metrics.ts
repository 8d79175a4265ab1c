import { ConnectError } from "@connectrpc/connect";
import { SchedulerService } from "../../gen/detent/v1/scheduler_pb.ts";
import { recordNamedMetrics } from "../telemetry/named-metrics.ts";
import { authenticate, type Credentials } from "./access/authenticate.ts";
import { requireRole } from "./access/rules.ts";
import { mayUse } from "./caller.ts";
import type { Backend } from "./routes.ts";

/** Gives the text of /metrics for one reader. */
type MetricsReader = (credentials: Credentials) => Promise<string>;

/**
 * Anyone gets the totals, and a caller who may list incidents also gets the series of its namespaces. A bad token is
 * explained in a comment and not refused, so that revoking one does not silence the alerts.
 */
export function metricsReader({ metricsPage: page, engine, keyring }: Backend): MetricsReader | undefined {
  if (!page) return undefined;
  const renderFor = recordNamedMetrics(engine);
  async function renderNamed(credentials: Credentials): Promise<string> {
    try {
      const caller = await authenticate(keyring, credentials);
      requireRole(caller, SchedulerService.method.listIncidents);
      return renderFor((namespace) => mayUse(caller, namespace));
    } catch (error) {
      const cause = error instanceof ConnectError ? error.rawMessage : "the token could not be checked";
      return `# Series by namespace, handler and job are left out: ${cause}`;
    }
  }
  return async (credentials) => {
    const [totals, byName] = await Promise.all([page.render(), renderNamed(credentials)]);
    return `${totals.trimEnd()}\n${byName}`;
  };
}
