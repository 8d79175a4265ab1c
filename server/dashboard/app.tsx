import { Code } from "@connectrpc/connect";
import { useQuery } from "@connectrpc/connect-query";
import { useEffect } from "react";
import { RunDrawer } from "./components/run-drawer.tsx";
import { Shell } from "./components/shell.tsx";
import { SignIn } from "./components/sign-in.tsx";
import { rpc } from "./lib/api.ts";
import { NamespaceContext, usePlace, type View } from "./lib/place.ts";
import { useZonePreference, ZoneContext } from "./lib/time.ts";
import { useStandingError } from "./lib/use-standing-error.ts";
import { Cluster } from "./views/cluster.tsx";
import { Job } from "./views/job.tsx";
import { Jobs } from "./views/jobs.tsx";
import { Overview } from "./views/overview.tsx";
import { Runs } from "./views/runs.tsx";
import { Timeline } from "./views/timeline.tsx";

const views = { "": Overview, timeline: Timeline, jobs: Jobs, job: Job, runs: Runs, cluster: Cluster };

export function App() {
  const { view, param, set } = usePlace();
  const [zone, toggleZone] = useZonePreference();
  const listed = useQuery(
    rpc.listNamespaces,
    { pageSize: 1000 },
    { refetchInterval: ({ state }) => state.error?.code !== Code.Unauthenticated && 30_000 },
  );
  const namespaces = listed.data?.namespaces ?? [];
  // A token may have no rights in "default".
  const home = namespaces.find(({ name }) => name === "default") ?? namespaces[0];
  const namespace = param("ns") || (home?.name ?? "default");
  // An address that is copied must mean the same namespace to someone with other rights.
  useEffect(() => {
    if (listed.isSuccess && !param("ns")) set({ ns: namespace });
  });

  if (useStandingError(listed)?.code === Code.Unauthenticated) return <SignIn />;
  if (!listed.isFetched) return null;
  const Current = views[view as View] ?? Overview;
  return (
    <NamespaceContext value={namespace}>
      <ZoneContext value={zone}>
        <Shell namespaces={namespaces} onToggleZone={toggleZone}>
          <Current key={namespace} />
          <RunDrawer />
        </Shell>
      </ZoneContext>
    </NamespaceContext>
  );
}
