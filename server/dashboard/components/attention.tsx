import type { ReactNode } from "react";
import type { Stamp } from "../../../gen/detent/v1/job_pb.ts";
import { usePlace } from "../lib/place.ts";
import { useNamespacePause, useStaleSince } from "../lib/session.ts";
import { hourMs, msOf, serverNow } from "../lib/time.ts";
import { useChecks, useNodes, useOpenIncidents, usePausedGroups, usePausedTenants } from "../lib/use-health.ts";
import { useStandingError } from "../lib/use-standing-error.ts";
import { Panel } from "./frames.tsx";
import { useJudgedHandlers } from "./handlers-panel.tsx";
import { CloseIncident, IncidentStatus, IncidentStory, IncidentSubject } from "./incidents-list.tsx";
import { Link } from "./link.tsx";
import { List } from "./list.tsx";
import { Problem } from "./states.tsx";
import { Status } from "./status.tsx";
import { Stamped, Time } from "./time.tsx";

interface Concern {
  id: string;
  status: ReactNode;
  subject: ReactNode;
  story: ReactNode;
  since?: ReactNode;
  action?: ReactNode;
}

const shownOfEach = 5;

/** Everything that is known to be wrong. It says that all is well only when every source has just said so. */
export function Attention() {
  const { to } = usePlace();
  const [incidents, checks, nodes, groups] = [useOpenIncidents(), useChecks(), useNodes(), usePausedGroups()];
  const tenants = usePausedTenants();
  const { query: handlersQuery, handlers } = useJudgedHandlers();
  const error = [
    useStandingError(incidents),
    useStandingError(checks),
    useStandingError(nodes),
    useStandingError(groups),
    useStandingError(tenants),
    useStandingError(handlersQuery),
  ].find(Boolean);
  const isLoaded = [incidents, checks, nodes, groups, tenants, handlersQuery].every(({ data }) => data !== undefined);
  const isKnown = useStaleSince() === undefined && isLoaded && !error;

  const wholePause = useNamespacePause();

  const link = (href: string, text: string) => (
    <Link className="job-link" href={href}>
      {text}
    </Link>
  );
  const pauseOf =
    (kind: "group" | "tenant", title: string) =>
    ({ name, paused }: { name: string; paused?: Stamp }): Concern => ({
      id: `${kind} ${name}`,
      status: <Status tone="held">Paused</Status>,
      subject: link(to("timeline", { show: "paused", [kind]: name, exact: "1" }), `${title} ${name}`),
      story: paused && (
        <>
          Paused <Stamped by={paused} />
        </>
      ),
    });
  const open = incidents.data?.incidents ?? [];
  const kinds: Record<string, Concern[]> = {
    incidents: open.map((incident) => ({
      id: `incident ${incident.id}`,
      status: <IncidentStatus of={incident} />,
      subject: <IncidentSubject of={incident} />,
      story: <IncidentStory of={incident} />,
      since: <Time of={incident.openTime} relative />,
      action: <CloseIncident of={incident} />,
    })),
    checks: (checks.data?.checks ?? [])
      // The check of incidents would only repeat the rows above it.
      .filter(({ name, healthy }) => !healthy && !(name === "incidents" && open.length > 0))
      .map(({ name, finding }) => ({
        id: `check ${name}`,
        status: <Status tone="bad">Check</Status>,
        subject: link(to("cluster"), name),
        story: <span className="clamp">{finding}</span>,
      })),
    nodes: (nodes.data?.deadNodes ?? [])
      .filter(({ checkInTime }) => serverNow() - msOf(checkInTime) < hourMs)
      .map(({ name, checkInTime }) => ({
        id: `node ${name}`,
        status: <Status tone="bad">Dead node</Status>,
        subject: link(to("cluster"), name),
        story: "It stopped checking in, and the other nodes took over its work.",
        since: <Time of={checkInTime} relative />,
      })),
    namespace: (wholePause ? [wholePause] : []).map((paused) => ({
      id: "namespace",
      status: <Status tone="held">Paused</Status>,
      subject: link(to("runs", { show: "live" }), "This namespace"),
      story: "No run starts.",
      since: <Time of={paused.time} relative />,
    })),
    handlers: handlers
      .filter(
        ({ hasIncident, states: [{ tone }] }) => !hasIncident && (tone === "bad" || (tone === "held" && !wholePause)),
      )
      .map(({ name, paused, states: [{ tone, label, detail, show }] }) => ({
        id: `handler ${name}`,
        status: <Status tone={tone}>{label}</Status>,
        subject: link(to("runs", { show, handler: name, exact: "1" }), `Handler ${name}`),
        story:
          detail ||
          (paused && (
            <>
              Paused <Stamped by={paused} />
            </>
          )),
      })),
    groups: (groups.data?.groups ?? []).map(pauseOf("group", "Group")),
    tenants: (tenants.data?.tenants ?? []).map(pauseOf("tenant", "Tenant")),
  };
  const cut = Object.keys(kinds).filter((kind) => (kinds[kind]?.length ?? 0) > shownOfEach);
  const verdict = isKnown ? (
    <>
      <Status tone="good">All checks pass</Status> Nothing needs attention.
    </>
  ) : (
    <Status>{isLoaded || error ? "Not known" : "Checking"}</Status>
  );
  return (
    <Panel title="Needs attention" tools={<Link href={to("incidents")}>All incidents</Link>}>
      {error && <Problem error={error} />}
      <div className="headless">
        <List
          rows={Object.values(kinds).flatMap((concerns) => concerns.slice(0, shownOfEach))}
          keyOf={({ id }) => id}
          empty={<p className="note">{verdict}</p>}
          columns={[
            { title: "State", kind: "tight", cell: ({ status }) => status },
            { title: "Concerns", kind: "name", cell: ({ subject }) => subject },
            { title: "Trouble", kind: "text", cell: ({ story }) => story },
            { title: "Since", kind: "number", cell: ({ since }) => since },
            { title: "Actions", kind: "actions", cell: ({ action }) => action },
          ]}
        />
      </div>
      {cut.length > 0 && <p className="note dimmed">More {cut.join(" and ")} need attention than are shown here.</p>}
    </Panel>
  );
}
