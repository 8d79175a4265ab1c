import type { GetJobResponse as Entry } from "../../../gen/detent/v1/queries_pb.ts";
import { ScopeFilters, ScopeNote, ScopeSuggestions, SearchBox, Suggestions } from "../components/filter.tsx";
import { Page, Panel } from "../components/frames.tsx";
import { JobLink } from "../components/link.tsx";
import { PagedList } from "../components/list.tsx";
import { JobStatus, RunBars } from "../components/recent-runs.tsx";
import { Empty } from "../components/states.tsx";
import { TenantBar, TenantLink } from "../components/tenant.tsx";
import { Time } from "../components/time.tsx";
import { CreateJob } from "../forms/create-job.tsx";
import { rpc } from "../lib/api.ts";
import { usePlace } from "../lib/place.ts";
import { msOf } from "../lib/time.ts";
import { useScope } from "../lib/use-scope.ts";

const keyOf = ({ job }: Entry) => JSON.stringify(job?.key);

export function Jobs() {
  const filter = { ...useScope(), search: usePlace().param("q").trim() };
  const empty = Object.values(filter).some(Boolean) ? (
    <Empty title="No scheduled job matches">
      Names match from their beginning, and case counts.
      <Suggestions kind="handler" from="q" />
      <ScopeSuggestions />
    </Empty>
  ) : (
    <Empty title="No jobs yet">
      Create one here, with the SDK, or with <code>detent jobs schedule</code>.
    </Empty>
  );
  const job = {
    title: "Job",
    kind: "name",
    cell: ({ job }: Entry) => (
      <>
        <JobLink jobKey={job?.key} />
        <TenantLink name={job?.tenant} />
      </>
    ),
  } as const;
  const handler = { title: "Handler", kind: "name", cell: ({ job }: Entry) => job?.handler } as const;
  const bars = {
    title: "Recent runs",
    kind: "tight",
    cell: ({ recentRuns }: Entry) => <RunBars runs={recentRuns} />,
  } as const;
  return (
    <Page title="Jobs" tools={<CreateJob />}>
      <TenantBar />
      <Panel
        title="Scheduled jobs"
        tools={
          <>
            <SearchBox label="Search by name or group/name" />
            <ScopeFilters />
          </>
        }
      >
        <ScopeNote />
        <PagedList
          method={rpc.listJobs}
          filter={{ ...filter, includeStatus: true }}
          rowsOf={({ jobs }) => jobs}
          pageSize={50}
          keyOf={keyOf}
          empty={empty}
          columns={[
            job,
            handler,
            {
              title: "Schedule",
              kind: "text",
              cell: ({ triggers }) => (
                <span className="clamp">{triggers.map(({ summary }) => summary).join("; ")}</span>
              ),
            },
            { title: "State", kind: "tight", cell: (entry) => <JobStatus of={entry} /> },
            bars,
            { title: "Next fire", kind: "number", cell: (entry) => <Time of={nextFireOf(entry)} relative /> },
          ]}
        />
      </Panel>
      {filter.search && (
        <Panel title="Ended or deleted jobs">
          <PagedList
            method={rpc.listJobs}
            filter={{ ...filter, includeStatus: true, ended: true }}
            rowsOf={({ jobs }) => jobs}
            pageSize={20}
            keyOf={keyOf}
            empty={<p className="note dimmed">None of these matches.</p>}
            columns={[
              job,
              handler,
              bars,
              {
                title: "Last run",
                kind: "number",
                cell: ({ recentRuns }) => <Time of={recentRuns[0]?.scheduledTime} relative />,
              },
            ]}
          />
        </Panel>
      )}
    </Page>
  );
}

function nextFireOf({ triggers }: Entry) {
  return triggers.flatMap(({ nextFireTime }) => nextFireTime ?? []).sort((a, b) => msOf(a) - msOf(b))[0];
}
