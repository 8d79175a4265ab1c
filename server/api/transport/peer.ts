import type { TLSSocket } from "node:tls";
import { createContextKey, type HandlerContext } from "@connectrpc/connect";
import type { Credentials } from "../access/door.ts";
import type { Body } from "./body.ts";
import type { Request } from "./listener.ts";
import type { Pulse } from "./pings.ts";

/** The far end of one call. */
export interface Peer {
  request: Request;
  pulse: Pulse | undefined;
  /** From when the whole request has arrived until it has been decoded. */
  body?: Body;
}

export const peerKey = createContextKey<Peer | undefined>(undefined);

export function peerOf(context: HandlerContext): Peer {
  return context.values.get(peerKey) as Peer;
}

export function addressOf({ request }: Peer): string {
  return `${request.socket.remoteAddress}:${request.socket.remotePort}`;
}

export function credentialsOf(request: Request): Credentials {
  const { headers } = request;
  const socket = request.socket as TLSSocket;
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
