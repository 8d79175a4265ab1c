import { Code } from "@connectrpc/connect";
import { notifications } from "@mantine/notifications";
import { useEffect } from "react";
import { navigate } from "wouter/use-browser-location";
import { DialogHost } from "./components/dialog.tsx";
import { RunDrawer } from "./components/run-drawer.tsx";
import { Shell } from "./components/shell.tsx";
import { SignIn } from "./components/sign-in.tsx";
import { NamespaceContext, usePlace, type View } from "./lib/place.ts";
import { namespacesOf, SessionContext, useSessionQuery } from "./lib/session.ts";
import { useZonePreference, ZoneContext } from "./lib/time.ts";
import { useStandingError } from "./lib/use-standing-error.ts";
import { Cluster } from "./views/cluster.tsx";
import { Incidents } from "./views/incidents.tsx";
import { Job } from "./views/job.tsx";
import { Jobs } from "./views/jobs.tsx";
import { Overview } from "./views/overview.tsx";
import { Runs } from "./views/runs.tsx";
import { Timeline } from "./views/timeline.tsx";

const views = {
  "": Overview,
  timeline: Timeline,
  jobs: Jobs,
  job: Job,
  runs: Runs,
  cluster: Cluster,
  incidents: Incidents,
};

export function App() {
  const { view, param, set } = usePlace();
  const [zone, toggleZone] = useZonePreference();
  const session = useSessionQuery();
  const names = namespacesOf(session.data);
  // A token may have no rights in "default".
  const home = names.includes("default") ? "default" : (names[0] ?? "default");
  const namespace = param("ns") || home;
  const allowed = session.data?.caller?.namespaces ?? [];
  const isBarred = allowed.length > 0 && !allowed.includes(namespace);
  useEffect(() => {
    if (isBarred) {
      // The rest of the address named things in the other namespace, so it is dropped.
      navigate(`./?${new URLSearchParams({ ns: home })}`, { replace: true });
      notifications.show({ message: `This token is not for the namespace ${namespace}, so ${home} is shown.` });
    } else if (session.isSuccess && !param("ns")) {
      // An address that is copied must mean the same namespace to someone with other rights.
      set({ ns: namespace });
    }
  });

  if (useStandingError(session)?.code === Code.Unauthenticated) return <SignIn />;
  if (!session.isFetched || isBarred) return null;
  const Current = views[view as View] ?? Overview;
  return (
    <SessionContext value={session.data}>
      <NamespaceContext value={namespace}>
        <ZoneContext value={zone}>
          <Shell onToggleZone={toggleZone}>
            <Current key={JSON.stringify([namespace, view === "job" && [param("group"), param("name")]])} />
            <RunDrawer />
            <DialogHost />
          </Shell>
        </ZoneContext>
      </NamespaceContext>
    </SessionContext>
  );
}
