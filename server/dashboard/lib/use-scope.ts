import { skipToken, useQuery } from "@connectrpc/connect-query";
import { rpc } from "./api.ts";
import { useNamespace, usePlace } from "./place.ts";

export type NameKind = "group" | "handler" | "tenant";

/** The groups, handlers or tenants that begin with some text. Nothing is asked for while it is undefined. */
export function useNames(kind: NameKind, beginning: string | undefined): string[] {
  const page = { namespace: useNamespace(), pageSize: 20 };
  const asks = (wanted: NameKind) => kind === wanted && beginning !== undefined;
  const once = { refetchInterval: false } as const;
  const groups = useQuery(rpc.listGroups, asks("group") ? { ...page, namePrefix: beginning } : skipToken, once);
  const handlers = useQuery(
    rpc.listHandlers,
    asks("handler") ? { ...page, namesBeginning: beginning } : skipToken,
    once,
  );
  const tenants = useQuery(rpc.listTenants, asks("tenant") ? { ...page, namePrefix: beginning } : skipToken, once);
  return (groups.data?.groups ?? handlers.data?.handlers ?? tenants.data?.tenants ?? []).map(({ name }) => name);
}

/** The group, handler and tenant that the address filters by. A beginning that only one name has stands for that name. */
export function useScope(): Record<NameKind, string> {
  return { group: useCompleted("group"), handler: useCompleted("handler"), tenant: useCompleted("tenant") };
}

function useCompleted(kind: NameKind): string {
  const { param } = usePlace();
  const [only, another] = useNames(kind, (!param("exact") && param(kind)) || undefined);
  return only !== undefined && another === undefined ? only : param(kind);
}
