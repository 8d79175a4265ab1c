import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** A point in a MySQL conversation: a statement, in a transaction that has already sent `after`. */
export interface Moment {
  statement: RegExp;
  after?: RegExp;
}

/** What a tripwire does with the statement that it caught. */
type Verdict = "forward" | "cut" | "cut after the server has answered";

interface Tripwire extends Moment {
  primed: Set<Link>;
  act(): Verdict | Promise<Verdict>;
}

interface Link {
  client: Socket;
  server: Socket;
  cutOnAnswer: boolean;
  dropped: boolean;
}

const TRANSACTION_END = /^(commit|rollback)\b/i;
const PACKET_HEADER_BYTES = 5;

/** A TCP proxy on loopback that breaks connections on demand. */
export class FaultProxy {
  /** Where new connections go. Open ones stay where they are, as after a change in DNS. */
  target: number;
  /** What matches in a client's packets becomes spaces, as if the server parsed it and paid it no heed. */
  ignored?: RegExp;
  /** Half of it is added in each direction. */
  roundTripMs = 0;
  readonly #listeners: Server[] = [];
  readonly #links = new Set<Link>();
  #stalled?: Promise<void>;
  #tripwire?: Tripwire;

  private constructor(target: number) {
    this.target = target;
  }

  static async start(target: number): Promise<FaultProxy> {
    const proxy = new FaultProxy(target);
    await proxy.#listen(() => proxy.target);
    return proxy;
  }

  get port(): number {
    return portOf(this.#listeners[0]);
  }

  /** Opens another port, which leads to another target and suffers the same faults. */
  addTarget(target: number): Promise<number> {
    return this.#listen(() => target);
  }

  /** The same URL, by way of this proxy. */
  route(url: string): string {
    return Object.assign(new URL(url), { port: this.port }).href;
  }

  connectionsTo(port: number): number {
    return [...this.#links].filter((link) => link.server.remotePort === port).length;
  }

  /** Closes every open connection. */
  cut(): void {
    for (const link of this.#links) this.#close(link);
  }

  /** Silences every open connection for good, and tells neither end. New connections work. */
  drop(): void {
    for (const link of this.#links) link.dropped = true;
  }

  /** Lets nothing through, not even the news of a close, until the returned function is called. */
  stall(): () => void {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#stalled = promise;
    return () => {
      this.#stalled = undefined;
      resolve();
    };
  }

  /**
   * Holds the next statement that matches while `act` runs, then does as it says.
   * Resolves to false if no such statement comes in time.
   */
  intercept(moment: Moment, act: Tripwire["act"], timeoutMs = 30_000): Promise<boolean> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#tripwire = undefined;
        resolve(false);
      }, timeoutMs);
      this.#tripwire = {
        ...moment,
        primed: new Set(),
        act() {
          clearTimeout(timer);
          const verdict = Promise.resolve(act());
          verdict.then(() => resolve(true), reject);
          return verdict;
        },
      };
    });
  }

  async stop(): Promise<void> {
    this.cut();
    await Promise.all(this.#listeners.map((listener) => once(listener.close(), "close")));
  }

  async #listen(target: () => number): Promise<number> {
    const listener = createServer({ noDelay: true }, (client) => this.#accept(client, target()));
    this.#listeners.push(listener);
    await once(listener.listen(0, "127.0.0.1"), "listening");
    return portOf(listener);
  }

  #accept(client: Socket, port: number): void {
    const server = connect({ host: "127.0.0.1", port, noDelay: true });
    const link = { client, server, cutOnAnswer: false, dropped: false };
    this.#links.add(link);
    void Promise.all([
      this.#pump(link, client, server, (chunk) => this.#screen(link, chunk)),
      this.#pump(link, server, client, (chunk) => !(link.cutOnAnswer && endsTransaction(chunk))),
    ]).then(() => this.#close(link));
  }

  async #pump(link: Link, from: Socket, to: Socket, mayPass: (chunk: Buffer) => boolean | Promise<boolean>) {
    from.on("error", () => {});
    let inTransit: Promise<unknown> | undefined;
    try {
      for await (const chunk of from) {
        await this.#stalled;
        if (!(await mayPass(chunk))) break;
        if (link.dropped) continue;
        // Once a chunk has been delayed, the later ones queue behind it to keep their order.
        if (this.roundTripMs > 0) inTransit = Promise.all([inTransit, sleep(this.roundTripMs / 2)]);
        if (inTransit) inTransit = inTransit.then(() => to.write(chunk));
        else to.write(chunk);
      }
    } catch {
      // A reset ends the connection just as a close does.
    }
    await inTransit;
    await this.#stalled;
    if (!link.dropped) to.destroySoon();
  }

  async #screen(link: Link, chunk: Buffer): Promise<boolean> {
    if (this.ignored) {
      const blanked = chunk.toString("latin1").replace(this.ignored, (text) => " ".repeat(text.length));
      chunk.write(blanked, "latin1");
    }
    const tripwire = this.#tripwire;
    if (!tripwire) return true;
    // A query's text may follow two bytes that announce its attributes. A packet may hold several statements.
    const statements = chunk.toString("latin1", PACKET_HEADER_BYTES).split(";\n");
    const wasPrimed = tripwire.primed.has(link);
    for (const statement of statements) {
      const sql = statement.slice(0, 4096).replace(/^[^a-z]+/i, "");
      // A lock is held only once the server has had the packet that takes it.
      const isPrimed = !tripwire.after || wasPrimed || (COMMIT.test(sql) && tripwire.primed.has(link));
      if (isPrimed && tripwire.statement.test(sql)) {
        this.#tripwire = undefined;
        const verdict = await tripwire.act();
        link.cutOnAnswer = verdict === "cut after the server has answered";
        return verdict !== "cut";
      }
      if (tripwire.after?.test(sql)) tripwire.primed.add(link);
      if (TRANSACTION_END.test(sql)) tripwire.primed.delete(link);
    }
    return true;
  }

  #close(link: Link): void {
    link.client.destroy();
    link.server.destroy();
    this.#links.delete(link);
  }
}

const portOf = (listener: Server) => (listener.address() as AddressInfo).port;

/** Whether the chunk ends with a bare OK whose status has neither "in a transaction" nor "more results". */
function endsTransaction(chunk: Buffer): boolean {
  const ok = chunk.subarray(-11);
  return ok.length === 11 && ok.readUIntLE(0, 3) === 7 && ok[4] === 0 && (ok.readUInt16LE(7) & 0b1001) === 0;
}

const ANY = /^/;
const COMMIT = /^commit\b/i;

/** The points in a node's conversation with MySQL at which faults hurt most. */
export const moments = {
  holdingTriggerAccess: { after: /^update QRTZ_LOCKS.*TRIGGER_ACCESS/is, statement: ANY },
  holdingDueTriggers: { after: /^select.*IDX_TRIGGERS_DUE.*'WAITING'.*for update/is, statement: ANY },
  commitOfAcquire: { after: /^update QRTZ_TRIGGERS.*TRIGGER_STATE = 'ACQUIRED'/is, statement: COMMIT },
  commitOfFire: { after: /^insert.{1,20}DETENT_RUNS/is, statement: COMMIT },
  commitOfResults: { after: /^delete.{1,20}DETENT_RUNS/is, statement: COMMIT },
  commitOfEdit: { after: /^insert.{1,20}DETENT_JOBS/is, statement: COMMIT },
  commitOfClaim: { after: /^update.{1,20}DETENT_RUNS/is, statement: COMMIT },
} satisfies Record<string, Moment>;
