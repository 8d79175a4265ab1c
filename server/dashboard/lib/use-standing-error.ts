import type { ConnectError } from "@connectrpc/connect";
import type { UseQueryResult } from "@tanstack/react-query";
import { useState } from "react";

/** A query's error, until an answer replaces it. The query itself forgets it during each poll, which would flicker. */
export function useStandingError({ error, errorUpdatedAt, dataUpdatedAt }: UseQueryResult<unknown, ConnectError>) {
  const [last, setLast] = useState(error);
  if (error && error !== last) setLast(error);
  return error ?? (errorUpdatedAt > dataUpdatedAt ? last : null);
}
