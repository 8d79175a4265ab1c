import { startTelemetry } from "../../server/cli/telemetry.ts";
import { startServer } from "../../server/index.ts";
import { createLogger } from "../../server/logger.ts";
import { Stage } from "../support/reads.ts";

/** A stage whose server has the /metrics page of `detent serve`. */
export class ScrapedStage extends Stage {
  override async start() {
    const logger = createLogger("fatal");
    const { metricsPage } = await startTelemetry(logger);
    const options = { database: this.database.url, port: 0, clock: () => this.now, logger, metricsPage };
    this.server = await startServer(options);
  }
}

/** The text of a node's /metrics. */
export async function metricsText(node: { url: string }, token?: string): Promise<string> {
  const response = await fetch(`${node.url}/metrics`, { headers: token ? { authorization: `Bearer ${token}` } : {} });
  if (!response.ok) throw new Error(`/metrics answered ${response.status}`);
  return response.text();
}

/** The value of each of Detent's series, by its name and labels. */
export async function scrape(node: { url: string }, token?: string): Promise<Record<string, number>> {
  const samples = (await metricsText(node, token)).matchAll(/^(detent[^\n]*) (\S+)$/gm);
  return Object.fromEntries([...samples].map(([, series, value]) => [series, Number(value)]));
}
