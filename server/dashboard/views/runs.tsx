import { SegmentedControl } from "@mantine/core";
import { RunState } from "../../../gen/detent/v1/run_pb.ts";
import { Action, failedStates, liveStates } from "../components/actions.tsx";
import { Filter } from "../components/filter.tsx";
import { Page, Panel } from "../components/frames.tsx";
import { RunsList } from "../components/runs-list.tsx";
import { Empty } from "../components/states.tsx";
import { client } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { counted } from "../lib/words.ts";

const selections = [
  { value: "failed", label: "Failed", states: failedStates, empty: "No failed runs" },
  { value: "live", label: "Live", states: liveStates, empty: "Nothing is waiting or executing" },
  { value: "skipped", label: "Skipped", states: [RunState.SKIPPED], empty: "Nothing was skipped" },
  { value: "all", label: "All", states: [], empty: "No runs on record" },
] as const;

export function Runs() {
  const namespace = useNamespace();
  const { param, set } = usePlace();
  const { value, label, states, empty } = selections.find(({ value }) => value === param("show")) ?? selections[0];
  const filter = { group: param("group"), handler: param("handler") };
  const scope = [filter.group && ` in group ${filter.group}`, filter.handler && ` of handler ${filter.handler}`].join(
    "",
  );
  const retryAll = async () => {
    const { retriedCount } = await client.retryRuns({ namespace, allFailed: true, ...filter });
    return `Put ${counted(retriedCount, "run")} back in the queue.`;
  };
  const options = selections.map(({ value, label }) => ({ value, label }));
  return (
    <Page
      title="Runs"
      tools={
        <SegmentedControl aria-label="Show" size="xs" data={options} value={value} onChange={(show) => set({ show })} />
      }
    >
      <Panel
        title={`${label} runs`}
        tools={
          <>
            <Filter name="group" label="Group" />
            <Filter name="handler" label="Handler" />
            {value === "failed" && (
              <Action
                act={retryAll}
                confirm={`Every failed or lost run${scope || " in this namespace"} will run again, on every page of this list.`}
              >
                Retry all
              </Action>
            )}
          </>
        }
      >
        <RunsList
          filter={{ ...filter, states: [...states] }}
          pageSize={50}
          empty={<Empty title={empty}>{scope && `Only runs${scope} are shown.`}</Empty>}
        />
      </Panel>
    </Page>
  );
}
