// The memory that calls hold. A call passes through these stages, each with its own bound:
//
//   arriving   Its bytes count toward `pending_bytes`, as does the call itself, until it is answered.
//   admitted   It has passed the decode gate, and holds there what it expands to.
//   answered   Its answer counts as unread until the peer has taken it.
//
// A stream keeps its request for as long as it is open, so it holds a share of the heap from admission until it closes.

import type { DescMethod } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import type { Release } from "../../fair-semaphore.ts";
import { HEAP_BYTES, LIMITS, overloaded, overloadedBy } from "../../limits.ts";
import type { Expansion } from "../checks/parts.ts";
import { fromRefusal, statusError } from "../errors.ts";
import { DecodeGate } from "./decode-gate.ts";
import type { Patience } from "./patience.ts";
import type { Peer } from "./peer.ts";
import { PREFIX_BYTES } from "./request-body.ts";
import { isWorkerReport } from "./worker-reports.ts";

/** What Node and the server keep for an open call, however small its request. */
const CALL_BYTES = 10 * 1024;
/** What Node keeps for each piece of a request, which may come a byte at a time. */
const CHUNK_BYTES = 200;
const STREAM_BYTES = 16 * 1024;
/** The share of the heap that open streams may hold. */
const STREAMS_SHARE = 0.1;
/** The last quarter of `pending_bytes` is for requests up to this size, so that results still get through... */
const SMALL_BYTES = 256 * 1024;
/** ...on connections that hold no more than this, so that a flood of small calls cannot take it either. */
const QUIET_CONNECTION_BYTES = 2 * 1024 * 1024;
/** Past this much in unread answers, a connection that has some gets no more reads. At twice this, the oldest are cut off. */
const UNREAD_BYTES = 64 * 1024 * 1024;

interface ConnectionUsage {
  pendingBytes: number;
  unreadBytes: number;
}

/** What one call holds. Only the budget changes it. */
export interface Reservation {
  readonly connection: ConnectionUsage;
  readonly headerBytes: number;
  readonly openedAt: number;
  cutOff(): void;
  requestBytes: number;
  pendingBytes: number;
  unreadBytes: number;
  streamBytes: number;
  leaveGate: Release | undefined;
}

export class RequestBudget {
  readonly #patience: Patience;
  readonly #gate = new DecodeGate();
  readonly #connections = new WeakMap<object, ConnectionUsage>();
  /** Both are oldest first. */
  readonly #arriving = new Set<Reservation>();
  readonly #unread = new Set<Reservation>();
  #pendingBytes = 0;
  #unreadBytes = 0;
  #streamBytes = 0;

  constructor(patience: Patience) {
    this.#patience = patience;
  }

  /** Every reservation must be closed. */
  open(peer: Peer, cutOff: () => void): Reservation {
    // Over HTTP/2, each call has a `socket` of its own.
    const connectionKey = peer.pings ?? peer.socket;
    let connection = this.#connections.get(connectionKey);
    if (!connection) {
      connection = { pendingBytes: 0, unreadBytes: 0 };
      this.#connections.set(connectionKey, connection);
    }
    let headerBytes = 0;
    for (const name in peer.headers) headerBytes += name.length + String(peer.headers[name]).length;
    const held = { requestBytes: 0, pendingBytes: 0, unreadBytes: 0, streamBytes: 0, leaveGate: undefined };
    return { connection, headerBytes, openedAt: performance.now(), cutOff, ...held };
  }

  /** Counts the call itself. Like `receive`, it throws if that passes a limit. */
  expectRequest(reservation: Reservation): void {
    this.#arriving.add(reservation);
    this.#countPending(reservation, CALL_BYTES + reservation.headerBytes);
    this.#requireRoom(reservation);
  }

  receive(reservation: Reservation, bytes: number): void {
    reservation.requestBytes += bytes;
    this.#countPending(reservation, CHUNK_BYTES + bytes);
    if (reservation.requestBytes > LIMITS.message_bytes + PREFIX_BYTES) {
      const message = `the request is over the limit message_bytes of ${LIMITS.message_bytes}`;
      throw statusError(Code.ResourceExhausted, "LIMIT_EXCEEDED", message);
    }
    this.#requireRoom(reservation);
  }

  /** Waits until the heap has room for the request to be decoded. */
  async admit(reservation: Reservation, method: DescMethod, request: Expansion, gone: AbortSignal): Promise<void> {
    this.#arriving.delete(reservation);
    reservation.leaveGate = await this.#gate.enter(request, isWorkerReport(method), gone);
    if (!reservation.leaveGate) throw statusError(Code.Canceled, "ABANDONED", "the caller stopped waiting");
  }

  openStream(reservation: Reservation, requestHeapBytes: number): void {
    reservation.streamBytes = STREAM_BYTES + reservation.headerBytes + requestHeapBytes;
    this.#streamBytes += reservation.streamBytes;
    if (this.#streamBytes > Math.max(HEAP_BYTES * STREAMS_SHARE, reservation.streamBytes))
      throw fromRefusal(overloadedBy("open streams hold all the heap that they may"));
  }

  /** A small request can have a large answer, so this is asked just before a read is run. */
  requireRoomForAnswer({ connection }: Reservation): void {
    if (this.#unreadBytes > UNREAD_BYTES && connection.unreadBytes > 0)
      throw overloadedBy("this connection has not read its earlier answers");
  }

  /** Counts an answer until `close`. */
  holdAnswer(reservation: Reservation, bytes: number): void {
    for (const oldest of this.#unread) {
      if (this.#unreadBytes + bytes <= 2 * UNREAD_BYTES) break;
      this.#cutOff(oldest);
    }
    this.#unread.add(reservation);
    this.#countUnread(reservation, CALL_BYTES + reservation.headerBytes + bytes);
  }

  /** Call it when the answer begins. */
  releaseRequest(reservation: Reservation): void {
    this.#arriving.delete(reservation);
    this.#countPending(reservation, -reservation.pendingBytes);
    reservation.leaveGate?.();
    reservation.leaveGate = undefined;
  }

  /** Releases what the call holds for its peer. Its request stays counted until its handler is done. */
  close(reservation: Reservation): void {
    this.#unread.delete(reservation);
    this.#countUnread(reservation, -reservation.unreadBytes);
    this.#streamBytes -= reservation.streamBytes;
    reservation.streamBytes = 0;
  }

  #requireRoom(reservation: Reservation): void {
    const isModest =
      reservation.requestBytes <= SMALL_BYTES && reservation.connection.pendingBytes <= QUIET_CONNECTION_BYTES;
    if (this.#pendingBytes <= LIMITS.pending_bytes * (isModest ? 1 : 0.75)) return;
    // Requests that are never finished must not keep out results for as long as their senders may be silent.
    for (const oldest of isModest ? this.#arriving : []) {
      if (oldest === reservation || performance.now() - oldest.openedAt < this.#patience.overdueMs) break;
      this.releaseRequest(oldest);
      this.#cutOff(oldest);
      if (this.#pendingBytes <= LIMITS.pending_bytes) return;
    }
    throw fromRefusal(overloaded("pending_bytes"));
  }

  #cutOff(reservation: Reservation): void {
    this.close(reservation);
    reservation.cutOff();
  }

  #countPending(reservation: Reservation, bytes: number): void {
    reservation.pendingBytes += bytes;
    reservation.connection.pendingBytes += bytes;
    this.#pendingBytes += bytes;
  }

  #countUnread(reservation: Reservation, bytes: number): void {
    reservation.unreadBytes += bytes;
    reservation.connection.unreadBytes += bytes;
    this.#unreadBytes += bytes;
  }
}
