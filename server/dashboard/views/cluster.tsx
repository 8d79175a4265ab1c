import { useQuery } from "@connectrpc/connect-query";
import { Page, Panel } from "../components/frames.tsx";
import { NoWorkers, Usage } from "../components/handlers-panel.tsx";
import { List } from "../components/list.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Status } from "../components/status.tsx";
import { Time } from "../components/time.tsx";
import { rpc } from "../lib/api.ts";
import { useNamespace } from "../lib/place.ts";
import { formatLength, lengthMs, msOf } from "../lib/time.ts";
import { usePages } from "../lib/use-pages.tsx";

export function Cluster() {
  return (
    <Page title="Cluster" about="Checks and nodes cover the whole installation. Watchers belong to this namespace.">
      <Checks />
      <Nodes />
      <Watchers />
    </Page>
  );
}

function Checks() {
  const query = useQuery(rpc.diagnose, { namespace: useNamespace() }, { refetchInterval: 30_000 });
  return (
    <Panel title="Checks">
      <Loaded query={query}>
        {({ checks }) => (
          <List
            rows={checks}
            keyOf={({ name }) => name}
            empty={<Empty title="No checks were made" />}
            columns={[
              { title: "Check", kind: "tight", cell: ({ name }) => name },
              {
                title: "State",
                kind: "tight",
                cell: ({ healthy }) => (
                  <Status tone={healthy ? "good" : "bad"}>{healthy ? "Healthy" : "Problem"}</Status>
                ),
              },
              {
                title: "Finding",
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
  const query = useQuery(rpc.listNodes, { namespace: useNamespace() });
  return (
    <Panel title="Nodes">
      <Loaded query={query}>
        {({ nodes }) => (
          <List
            rows={nodes}
            keyOf={({ name, startTime }) => `${name} ${msOf(startTime)}`}
            empty={<Empty title="No node has checked in">Nothing fires until one does. See this node's log.</Empty>}
            columns={[
              { title: "Node", cell: ({ name }) => name },
              {
                title: "State",
                cell: ({ live }) => <Status tone={live ? "good" : "bad"}>{live ? "Live" : "Silent"}</Status>,
              },
              { title: "Version", cell: ({ version }) => version },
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
  const { pageToken, pager } = usePages(null);
  const query = useQuery(rpc.listWatchers, { namespace: useNamespace(), pageSize: 50, pageToken });
  return (
    <Panel title="Watchers">
      <Loaded query={query}>
        {({ watchers, nextPageToken }) => (
          <List
            rows={watchers}
            keyOf={({ watcherId }) => String(watcherId)}
            pager={pager(nextPageToken)}
            empty={<NoWorkers />}
            columns={[
              { title: "Worker", cell: ({ worker }) => worker },
              { title: "Handlers", cell: ({ handlers }) => <span className="clamp">{handlers.join(", ")}</span> },
              { title: "In use", cell: ({ executing, capacity }) => <Usage used={executing} of={capacity} /> },
              { title: "Node", cell: ({ node }) => node },
              { title: "Connected", kind: "number", cell: ({ connectTime }) => <Time of={connectTime} relative /> },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}
