import { useHistoryState } from "wouter/use-browser-location";
import { remember } from "./place.ts";

interface Walk {
  identity: string;
  /** A token is good only for the request that gave it, so the request stands still beyond the first page. */
  request: string;
  tokens: string[];
}

export interface Pages {
  number: number;
  token: string;
  request: string;
  back: () => void;
  forward: (token: string) => void;
}

/**
 * Walks a list's pages. The place is kept in the browser's history under `name`, so Back returns to it. A change of
 * `identity` goes back to the first page.
 */
export function usePages(name: string, identity: string, latestRequest = identity): Pages {
  const walk = useHistoryState<Record<string, Walk | undefined> | null>()?.[name];
  const { tokens, request } =
    walk?.identity === identity && walk.tokens.length > 0 ? walk : { tokens: [], request: latestRequest };
  const turn = (tokens: string[]) => remember({ [name]: { identity, request, tokens } });
  return {
    number: tokens.length + 1,
    token: tokens.at(-1) ?? "",
    request,
    back: () => turn(tokens.slice(0, -1)),
    forward: (token) => turn([...tokens, token]),
  };
}
