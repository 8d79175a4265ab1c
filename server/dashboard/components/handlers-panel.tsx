import { useQuery } from "@connectrpc/connect-query";
import { Progress } from "@mantine/core";
import type { ListHandlersResponse_Handler as Handler } from "../../../gen/detent/v1/queries_pb.ts";
import { rpc } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { formatLength, lengthMs } from "../lib/time.ts";
import { usePages } from "../lib/use-pages.tsx";
import { formatCount } from "../lib/words.ts";
import { PauseOrResume } from "./actions.tsx";
import { Panel } from "./frames.tsx";
import { Link } from "./link.tsx";
import { List } from "./list.tsx";
import { Empty, Loaded } from "./states.tsx";
import { Status } from "./status.tsx";
import { Time } from "./time.tsx";

export function HandlersPanel() {
  const { to } = usePlace();
  const { pageToken, pager } = usePages(null);
  const query = useQuery(rpc.listHandlers, { namespace: useNamespace(), pageSize: 20, pageToken });
  return (
    <Panel title="Handlers">
      <Loaded query={query}>
        {({ handlers, nextPageToken }) => (
          <List
            rows={handlers}
            keyOf={({ name }) => name}
            pager={pager(nextPageToken)}
            empty={<NoWorkers />}
            columns={[
              {
                title: "Handler",
                cell: ({ name }) => (
                  <Link className="job-link" href={to("runs", { show: "all", handler: name })}>
                    {name}
                  </Link>
                ),
              },
              { title: "State", cell: statusOf },
              { title: "In use", cell: ({ executing, capacity }) => <Usage used={executing} of={capacity} /> },
              { title: "Limits", cell: limitsOf },
              { title: "Watchers", kind: "number", cell: ({ watchers }) => formatCount(watchers) },
              { title: "Backlog", kind: "number", cell: ({ backlog }) => formatCount(backlog) },
              {
                title: "Oldest",
                kind: "number",
                cell: ({ oldestReadyTime }) => <Time of={oldestReadyTime} relative />,
              },
              {
                title: "Actions",
                kind: "actions",
                cell: ({ name, paused }) => (
                  <PauseOrResume
                    size="compact-xs"
                    target={{ case: "handler", value: name }}
                    noun="handler"
                    paused={Boolean(paused)}
                    confirm={`No run of ${name} will start, for any job, until it is resumed.`}
                  />
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}

export function NoWorkers() {
  return (
    <Empty title="No worker is connected">
      Start one with the SDK, or with <code>detent work HANDLER -- COMMAND</code>.
    </Empty>
  );
}

export function Usage({ used, of }: { used: number | bigint; of: number | bigint }) {
  return (
    <div className="usage">
      <Progress aria-label="Capacity in use" w={72} size="sm" value={of ? (100 * Number(used)) / Number(of) : 0} />
      {formatCount(used)} of {formatCount(of)}
    </div>
  );
}

function statusOf({ paused, watchers, backlog, executing, capacity }: Handler) {
  if (paused) return <Status tone="held">Paused</Status>;
  if (watchers === 0) return <Status tone={backlog > 0 ? "bad" : "plain"}>No watcher</Status>;
  if (backlog > 0 && executing >= capacity) return <Status tone="held">Full</Status>;
  return <Status tone="good">Ready</Status>;
}

function limitsOf({ limits }: Handler) {
  const parts = [
    limits?.maxConcurrency && `${formatCount(limits.maxConcurrency)} at once`,
    limits?.rate && `${formatCount(limits.rate)} in ${formatLength(lengthMs(limits.ratePeriod) || 1000)}`,
  ];
  return parts.filter(Boolean).join(", ") || <span className="dimmed">–</span>;
}
