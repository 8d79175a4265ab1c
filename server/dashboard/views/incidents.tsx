import { useQuery } from "@connectrpc/connect-query";
import { SegmentedControl } from "@mantine/core";
import { Page, Panel } from "../components/frames.tsx";
import { IncidentsList } from "../components/incidents-list.tsx";
import { Empty } from "../components/states.tsx";
import { rpc } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";

const selections = [
  { value: "open", label: "Open" },
  { value: "all", label: "All" },
];

export function Incidents() {
  const { param, set } = usePlace();
  const includeClosed = param("show") === "all";
  const notices = useQuery(rpc.getNotifications, { namespace: useNamespace() }).data;
  const about = notices?.handler
    ? `The handler ${notices.handler} gets a notice when one opens or closes.`
    : "Nobody is told of them: no handler takes this namespace's notices.";
  return (
    <Page
      title="Incidents"
      about={<>An incident is open while a job needs a person. {notices && about}</>}
      tools={
        <SegmentedControl
          aria-label="Show"
          size="xs"
          data={selections}
          value={includeClosed ? "all" : "open"}
          onChange={(show) => set({ show })}
        />
      }
    >
      <Panel title={includeClosed ? "All incidents" : "Open incidents"}>
        <IncidentsList
          filter={{ includeClosed }}
          empty={<Empty title={includeClosed ? "No incidents on record" : "No incident is open"} />}
        />
      </Panel>
    </Page>
  );
}
