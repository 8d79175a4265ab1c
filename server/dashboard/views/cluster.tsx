import { Page, Panel } from "../components/frames.tsx";
import { NoWorkers, Usage } from "../components/handlers-panel.tsx";
import { List, PagedList } from "../components/list.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Status } from "../components/status.tsx";
import { Time } from "../components/time.tsx";
import { rpc } from "../lib/api.ts";
import { formatLength, lengthMs, msOf } from "../lib/time.ts";
import { useChecks, useNodes } from "../lib/use-health.ts";

export function Cluster() {
  return (
    <Page title="Cluster" about="Checks and nodes cover the whole installation. Watchers belong to this namespace.">
      <Nodes />
      <Checks />
      <Watchers />
    </Page>
  );
}

function Checks() {
  const query = useChecks();
  return (
    <Panel title="Checks">
      <Loaded query={query}>
        {({ checks }) => (
          <List
            rows={checks.toSorted((a, b) => Number(a.healthy) - Number(b.healthy))}
            keyOf={({ name }) => name}
            empty={<Empty title="No checks were made" />}
            columns={[
              { title: "Check", kind: "name", cell: ({ name }) => name },
              {
                title: "State",
                kind: "tight",
                cell: ({ healthy }) => (
                  <Status tone={healthy ? "good" : "bad"}>{healthy ? "Healthy" : "Problem"}</Status>
                ),
              },
              {
                title: "Finding",
                kind: "text",
                cell: ({ finding, remedy }) => (
                  <>
                    {finding}
                    {remedy && (
                      <p>
                        <b>{remedy}</b>
                      </p>
                    )}
                  </>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Nodes() {
  const query = useNodes();
  return (
    <Panel title="Nodes">
      <Loaded query={query}>
        {({ nodes, deadNodes }) => (
          <List
            rows={[...nodes, ...deadNodes].map((node) => ({ ...node, dead: deadNodes.includes(node) }))}
            keyOf={({ name, startTime }) => `${name} ${msOf(startTime)}`}
            empty={<Empty title="No node has checked in">Nothing fires until one does. See this node's log.</Empty>}
            columns={[
              { title: "Node", kind: "name", cell: ({ name }) => name },
              {
                title: "State",
                kind: "text",
                cell: ({ live, dead, checkInTime }) =>
                  live ? (
                    <Status tone="good">Live</Status>
                  ) : (
                    <>
                      <Status tone="bad">{dead ? "Dead" : "Silent"}</Status> since <Time of={checkInTime} />
                    </>
                  ),
              },
              { title: "Version", kind: "tight", cell: ({ version }) => version },
              { title: "Started", kind: "number", cell: ({ startTime }) => <Time of={startTime} relative /> },
              { title: "Checked in", kind: "number", cell: ({ checkInTime }) => <Time of={checkInTime} relative /> },
              { title: "Clock offset", kind: "number", cell: ({ clockOffset }) => formatLength(lengthMs(clockOffset)) },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}

function Watchers() {
  return (
    <Panel title="Watchers">
      <PagedList
        method={rpc.listWatchers}
        filter={{}}
        rowsOf={({ watchers }) => watchers}
        pageSize={50}
        keyOf={({ watcherId }) => String(watcherId)}
        empty={<NoWorkers />}
        columns={[
          { title: "Worker", kind: "name", cell: ({ worker }) => worker },
          {
            title: "Handlers",
            kind: "text",
            cell: ({ handlers }) => <span className="clamp">{handlers.join(", ")}</span>,
          },
          {
            title: "In use",
            kind: "tight",
            cell: ({ executing, capacity }) => <Usage used={executing} of={capacity} />,
          },
          { title: "Node", kind: "name", cell: ({ node }) => node },
          { title: "Connected", kind: "number", cell: ({ connectTime }) => <Time of={connectTime} relative /> },
        ]}
      />
    </Panel>
  );
}
