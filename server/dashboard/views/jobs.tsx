import { useQuery } from "@connectrpc/connect-query";
import { Group } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import type { GetJobResponse as Entry } from "../../../gen/detent/v1/queries_pb.ts";
import { Filter } from "../components/filter.tsx";
import { Page, Panel } from "../components/frames.tsx";
import { JobLink, Link } from "../components/link.tsx";
import { List } from "../components/list.tsx";
import { Empty, Loaded } from "../components/states.tsx";
import { Status, TriggerStatus } from "../components/status.tsx";
import { Time } from "../components/time.tsx";
import { rpc } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { msOf } from "../lib/time.ts";
import { usePages } from "../lib/use-pages.tsx";

export function Jobs() {
  const { param, to } = usePlace();
  const filter = { ...searchOf(param("q"), param("group")), handler: param("handler") };
  const { pageToken, pager } = usePages(filter);
  const request = { namespace: useNamespace(), ...filter, pageSize: 50, pageToken };
  const query = useQuery(rpc.listJobs, request, { placeholderData: keepPreviousData });
  const empty = Object.values(filter).some(Boolean) ? (
    <Empty title="No job matches">
      Names match from their beginning, and case counts.{" "}
      {filter.namePrefix && (
        <>
          If the job has ended or been deleted,{" "}
          <Link href={to("job", { group: filter.group, name: filter.namePrefix })}>ask what became of it</Link>.
        </>
      )}
    </Empty>
  ) : (
    <Empty title="No jobs yet">
      Schedule one with the SDK, or with <code>detent jobs schedule</code>.
    </Empty>
  );
  return (
    <Page title="Jobs">
      <Panel
        title="Scheduled jobs"
        tools={
          <>
            <Filter name="q" label="Search by name or group/name" search />
            <Filter name="group" label="Group" />
            <Filter name="handler" label="Handler" />
          </>
        }
      >
        <Loaded query={query}>
          {({ jobs, nextPageToken }) => (
            <List
              rows={jobs}
              keyOf={({ job }) => JSON.stringify(job?.key)}
              pager={pager(nextPageToken)}
              empty={empty}
              columns={[
                { title: "Job", cell: ({ job }) => <JobLink jobKey={job?.key} /> },
                { title: "Handler", cell: ({ job }) => job?.handler },
                {
                  title: "Schedule",
                  cell: ({ triggers }) => (
                    <span className="clamp">{triggers.map(({ summary }) => summary).join("; ")}</span>
                  ),
                },
                { title: "State", kind: "tight", cell: statusOf },
                { title: "Next fire", kind: "number", cell: (entry) => <Time of={nextFireOf(entry)} relative /> },
              ]}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}

/** Reads "group/name" as the command prints it. With a group in its own box, a slash is part of the name. */
function searchOf(text: string, group: string): { group: string; namePrefix: string } {
  const typed = text.trim();
  const slash = group ? -1 : typed.indexOf("/");
  return slash > 0
    ? { group: typed.slice(0, slash), namePrefix: typed.slice(slash + 1) }
    : { group, namePrefix: typed };
}

function statusOf({ job, triggers }: Entry) {
  if (job?.paused) return <Status tone="held">Paused</Status>;
  if (triggers.length === 0) return <Status>No trigger</Status>;
  return (
    <Group gap={4} wrap="nowrap">
      {[...new Set(triggers.map(({ state }) => state))].map((state) => (
        <TriggerStatus key={state} state={state} />
      ))}
    </Group>
  );
}

function nextFireOf({ triggers }: Entry) {
  return triggers.flatMap(({ nextFireTime }) => nextFireTime ?? []).sort((a, b) => msOf(a) - msOf(b))[0];
}
