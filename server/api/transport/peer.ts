import type { IncomingHttpHeaders } from "node:http2";
import type { Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import { createContextKey, type HandlerContext } from "@connectrpc/connect";
import type { Credentials } from "../access/authenticate.ts";
import type { PingMonitor } from "./ping-monitor.ts";
import type { RequestBody } from "./request-body.ts";

/** The far end of one call. */
export interface Peer {
  headers: IncomingHttpHeaders;
  socket: Socket;
  /** Undefined over HTTP/1.1, which has no pings. */
  pings: PingMonitor | undefined;
  /** Set from when the whole request has arrived until Connect has decoded it. */
  body?: RequestBody;
  /** Throws if the peer is behind with reading its answers, and the node has no room for more. */
  requireRoomForAnswer?(): void;
}

export const peerKey = createContextKey<Peer | undefined>(undefined);

export function peerOf(context: HandlerContext): Peer {
  return context.values.get(peerKey) as Peer;
}

export function addressOf({ socket }: Peer): string {
  return `${socket.remoteAddress}:${socket.remotePort}`;
}

export function credentialsOf(peer: Peer): Credentials {
  const { headers } = peer;
  const socket = peer.socket as TLSSocket;
  return {
    host: String(headers[":authority"] ?? headers.host ?? ""),
    origin: headers.origin,
    authorization: headers.authorization,
    // Reading a certificate is slow, and a server with tokens never asks.
    get certificateName() {
      return socket.authorized ? String(socket.getPeerCertificate().subject?.CN ?? "") : undefined;
    },
  };
}
