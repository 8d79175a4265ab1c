// The reads that several views judge the installation by. Those views share each query, and so never disagree.

import { useQuery } from "@connectrpc/connect-query";
import { useDidUpdate } from "@mantine/hooks";
import { rpc } from "./api.ts";
import { useNamespace } from "./place.ts";
import { useListing } from "./use-listing.ts";

export const useNodes = () => useQuery(rpc.listNodes, { namespace: useNamespace() });

/** The checks cost more than other reads, so they are made less often, and again when a node or incident comes or goes. */
export function useChecks() {
  const checks = useQuery(rpc.diagnose, { namespace: useNamespace() }, { refetchInterval: 30_000 });
  const members = useNodes().data?.nodes.map(({ name, live }) => `${name} ${live}`);
  const incidentCount = useOpenIncidents().data?.incidents.length;
  useDidUpdate(() => void checks.refetch({ cancelRefetch: false }), [members?.join(), incidentCount]);
  return checks;
}

/** All of them, up to a few thousand, so that those in trouble can be put first. */
export function useHandlers() {
  return useListing({
    method: rpc.listHandlers,
    filter: { includeOutcomes: true },
    rowsOf: ({ handlers }) => handlers,
    pageSize: 3000,
  }).query;
}

export const useOpenIncidents = () => useQuery(rpc.listIncidents, { namespace: useNamespace(), pageSize: 100 });

export const usePausedGroups = () => useQuery(rpc.listGroups, { namespace: useNamespace(), pausedOnly: true });

export const usePausedTenants = () => useQuery(rpc.listTenants, { namespace: useNamespace(), pausedOnly: true });
