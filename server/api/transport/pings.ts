import { EventEmitter } from "node:events";
import type { ServerHttp2Session } from "node:http2";

export interface Patience {
  /** Between one ping's answer and the next ping. */
  pingMs: number;
  /** A peer whose ping or message has waited this long is sent no more work. */
  overdueMs: number;
  /** A peer that has answered, sent or read nothing for this long is cut off. */
  silenceMs: number;
  /** Between messages on a quiet stream, for proxies that cut those. */
  keepaliveMs: number;
  /** How long a stopping node waits for the calls in flight. */
  stopMs: number;
}

export const PATIENCE: Patience = {
  pingMs: 4000,
  overdueMs: 5000,
  silenceMs: 60_000,
  keepaliveMs: 10_000,
  stopMs: 10_000,
};

/** Whether the far end of an HTTP/2 connection answers pings. It ends the connection after a long silence. */
export class Pulse extends EventEmitter<{ change: [] }> {
  responsive = true;
  readonly #session: ServerHttp2Session;
  readonly #patience: Patience;
  #cancelWait = () => {};

  constructor(session: ServerHttp2Session, patience: Patience) {
    super();
    this.setMaxListeners(0);
    this.#session = session;
    this.#patience = patience;
    session.once("close", () => this.#cancelWait());
    this.#after(patience.pingMs, () => this.#ping());
  }

  #ping(): void {
    const { pingMs, overdueMs, silenceMs } = this.#patience;
    if (this.#session.destroyed || this.#session.closed) return;
    this.#after(overdueMs, () => {
      this.#set(false);
      this.#after(silenceMs - overdueMs - pingMs, () => this.#session.destroy());
    });
    this.#session.ping((error) => {
      if (error) return;
      this.#set(true);
      this.#after(pingMs, () => this.#ping());
    });
  }

  #set(responsive: boolean): void {
    if (this.responsive === responsive) return;
    this.responsive = responsive;
    this.emit("change");
  }

  /** After a stall of our own, timers run before waiting answers are read, so `act` waits one more turn. */
  #after(ms: number, act: () => void): void {
    this.#cancelWait();
    let turn: NodeJS.Immediate | undefined;
    const timer = setTimeout(() => {
      turn = setImmediate(act);
    }, ms).unref();
    this.#cancelWait = () => {
      clearTimeout(timer);
      clearImmediate(turn);
    };
  }
}
