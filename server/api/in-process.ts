// The API for code in the node's own process. It passes the same checks and limits as any call, but uses no socket, so
// it needs no token or certificate, and opens no way in for anyone else.

import { Socket } from "node:net";
import type { Message } from "@bufbuild/protobuf";
import { createRouterTransport, type HandlerContext, type Transport } from "@connectrpc/connect";
import { EVERY_NAMESPACE } from "../store/access-tokens.ts";
import { newCall } from "./call.ts";
import type { Caller } from "./caller.ts";
import { type Backend, createRoutes } from "./routes.ts";

/** Its calls have every right, and their edits are recorded as `actor`'s. */
export function inProcessTransport(backend: Backend, actor: string): Transport {
  const caller: Caller = {
    actor,
    roles: ["admin"],
    namespaces: [EVERY_NAMESPACE],
    revoked: new AbortController().signal,
  };
  const peer = { headers: {}, socket: new Socket(), pings: undefined };
  return createRouterTransport((router) => {
    for (const { method, handle } of createRoutes(backend).plain.values()) {
      const serve = (request: Message, { signal }: HandlerContext) => handle(request, newCall(peer, caller, signal));
      router.rpc(method, serve as never);
    }
  });
}
