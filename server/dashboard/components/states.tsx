import type { ConnectError } from "@connectrpc/connect";
import { Alert, Skeleton, Stack } from "@mantine/core";
import { AlertIcon } from "@primer/octicons-react";
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { describeError } from "../lib/api.ts";
import { useStandingError } from "../lib/use-standing-error.ts";

interface LoadedProps<Data> {
  query: UseQueryResult<Data, ConnectError>;
  children: (data: Data) => ReactNode;
}

/** Shows a query's answer. When a refresh fails, the last answer stays on show under the error. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>) {
  const error = useStandingError(query);
  // A placeholder answers an earlier question, so it does not belong beside this one's error.
  const data = error && query.isPlaceholderData ? undefined : query.data;
  if (data === undefined && !error) {
    return (
      <Stack p="md" gap="sm" aria-busy>
        <Skeleton h={14} w="70%" />
        <Skeleton h={14} w="45%" />
      </Stack>
    );
  }
  return (
    <>
      {error && <Problem error={error} stale={data !== undefined} />}
      {data !== undefined && children(data)}
    </>
  );
}

interface ProblemProps {
  error: unknown;
  /** An older answer follows, which the style sheet then draws without green. */
  stale?: boolean;
  describe?: typeof describeError;
}

export function Problem({ error, stale = false, describe = describeError }: ProblemProps) {
  const { title, message } = describe(error);
  return (
    <Alert className={stale ? "problem stale" : "problem"} color="red" icon={<AlertIcon />} title={title}>
      {message}
      {stale && <div>What follows is the last answer received.</div>}
    </Alert>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      <div className="dimmed">{children}</div>
    </div>
  );
}
