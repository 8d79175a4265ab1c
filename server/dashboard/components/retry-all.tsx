import type { Timestamp } from "@bufbuild/protobuf/wkt";
import { useQuery } from "@connectrpc/connect-query";
import type { ListRunsResponse_Failures as Failures } from "../../../gen/detent/v1/queries_pb.ts";
import { editor, rpc } from "../lib/api.ts";
import { useNamespace } from "../lib/place.ts";
import { msOf } from "../lib/time.ts";
import { counted, formatCount } from "../lib/words.ts";
import { DialogButton } from "./actions.tsx";
import { DialogForm } from "./dialog.tsx";
import { Loaded } from "./states.tsx";
import { failedStates } from "./status.tsx";

interface RetryAllProps {
  filter: {
    group: string;
    handler: string;
    tenant: string;
    endedAfter: Timestamp | undefined;
    endedBefore: Timestamp | undefined;
  };
  /** The filter in words, with a space before it. */
  scope: string;
}

export function RetryAll(props: RetryAllProps) {
  return (
    <DialogButton
      method={rpc.retryRuns}
      subject={props.scope}
      dialog={{ title: "Retry all?", body: <Form {...props} /> }}
    >
      Retry all
    </DialogButton>
  );
}

function Form({ filter, scope }: RetryAllProps) {
  const namespace = useNamespace();
  // The count is made once. It bounds the retry, so a run that fails again meanwhile is not retried a second time.
  const query = useQuery(
    rpc.listRuns,
    { namespace, ...filter, states: failedStates, pageSize: 1, countFailures: true },
    { staleTime: "static", gcTime: 0, refetchInterval: ({ state }) => !state.data && 2000 },
  );
  const { endedBefore, retriable = 0n, capped = false } = query.data?.failures ?? {};
  const act = async (requestId: string) => {
    const { retriedCount } = await editor.retryRuns({ namespace, allFailed: true, ...filter, endedBefore, requestId });
    const message = `Put ${counted(retriedCount, "run")} back in the queue`;
    return retriedCount < retriable
      ? { warning: `${message}, of ${formatCount(retriable)}. The others were retried meanwhile, or cannot run now.` }
      : { done: `${message}.` };
  };
  const id = JSON.stringify([namespace, "Retry all", scope, msOf(endedBefore)]);
  return (
    <DialogForm verb="Retry all" edit={retriable > 0 || capped ? { id, act } : undefined} asksOnly>
      <Loaded query={query}>{({ failures }) => failures && <Counts {...failures} scope={scope} />}</Loaded>
    </DialogForm>
  );
}

function Counts({ retriable, lost, expired, withdrawn, capped, scope }: Failures & { scope: string }) {
  const leftOut = [
    expired > 0 && `${counted(expired, "expired run")}, which can be retried one by one`,
    withdrawn > 0 && `${counted(withdrawn, "run")} whose job was deleted, or that had been cancelled`,
    "any run that fails from now on",
  ];
  return (
    <>
      <p>
        <b>
          {capped && "At least "}
          {counted(retriable, "failed or lost run")}
        </b>
        {scope || " in this namespace"} will run again, from every page of this list. Those that a pause covers wait for
        the resume.
      </p>
      {lost > 0 && <p>{counted(lost, "lost run")} may have done the work already.</p>}
      <p>It leaves out {leftOut.filter(Boolean).join("; ")}.</p>
    </>
  );
}
