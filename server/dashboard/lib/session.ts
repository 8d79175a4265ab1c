// What every view depends on: the namespaces, what the token may do, the server's clock, and whether the node answers.

import type { DescMethod } from "@bufbuild/protobuf";
import { Code, type ConnectError } from "@connectrpc/connect";
import { useQuery } from "@tanstack/react-query";
import { createContext, use } from "react";
import type { ListNamespacesResponse } from "../../../gen/detent/v1/queries_pb.ts";
import { reader, sessionKey } from "./api.ts";
import { useNamespace } from "./place.ts";
import { msOf, setServerTime, useNow } from "./time.ts";

const pollMs = 3000;
const staleAfterMs = 7000;

export const SessionContext = createContext<ListNamespacesResponse | undefined>(undefined);

export function useSessionQuery() {
  return useQuery<ListNamespacesResponse, ConnectError>({
    queryKey: sessionKey,
    async queryFn({ signal }) {
      const session = await reader.listNamespaces({ pageSize: 1000, includeCaller: true }, { signal });
      setServerTime(msOf(session.now));
      return session;
    },
    refetchInterval: ({ state }) => state.error?.code !== Code.Unauthenticated && pollMs,
  });
}

/** Those that exist, and those of the token's that are still empty. */
export function namespacesOf(session: ListNamespacesResponse | undefined): string[] {
  return [...new Set([...(session?.namespaces ?? []).map(({ name }) => name), ...(session?.caller?.namespaces ?? [])])];
}

export function useMayCall(method: DescMethod): boolean {
  return use(SessionContext)?.caller?.methods.includes(method.name) ?? false;
}

export function useNamespacePause() {
  const namespace = useNamespace();
  return use(SessionContext)?.namespaces.find(({ name }) => name === namespace)?.paused;
}

/** When the node last answered, if that is too long ago. A frozen node gives no error, so only the time can tell. */
export function useStaleSince() {
  const answered = use(SessionContext)?.now;
  return useNow(1000) - msOf(answered) > staleAfterMs ? answered : undefined;
}
