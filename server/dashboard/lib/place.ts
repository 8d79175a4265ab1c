// Everything that a shared link must bring back is in the address. Keys go in its query, where any text is safe.

import { createContext, use } from "react";
import { navigate, usePathname, useSearch } from "wouter/use-browser-location";
import type { Key } from "../../../gen/detent/v1/job_pb.ts";

export type View = "" | "timeline" | "jobs" | "job" | "runs" | "cluster" | "incidents";
type Params = Record<string, string | undefined>;

export const NamespaceContext = createContext("default");
export const useNamespace = () => use(NamespaceContext);

function address(view: string, params: Params): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `./${view}?${new URLSearchParams(given)}`;
}

export function usePlace() {
  const namespace = useNamespace();
  const view = usePathname().split("/").at(-1) ?? "";
  const params = new URLSearchParams(useSearch());
  const to = (view: View, params: Params = {}) => address(view, { ns: namespace, ...params });
  const here = (changes: Params) => address(view, { ...Object.fromEntries(params), ...changes });
  return {
    view,
    param: (name: string) => params.get(name) ?? "",
    /** The address of a view in this namespace. */
    to,
    toJob: (key: Key | undefined) => to("job", { group: key?.group, name: key?.name }),
    /** This address with some parameters changed. */
    here,
    /** Changes parameters without adding to the browser's history. */
    set: (changes: Params) => navigate(here(changes), { replace: true, state: history.state }),
  };
}

/** Keeps values with this entry of the browser's history, where Back and a reload find them. */
export function remember(values: object): void {
  navigate(location.href, { replace: true, state: { ...history.state, ...values } });
}

export function go(href: string): void {
  const { pathname } = location;
  const staysInView = new URL(href, location.href).pathname === pathname;
  // Opening a run over a list leaves the list on its page.
  navigate(href, { state: staysInView ? { ...history.state, followed: undefined } : null });
  if (staysInView) return;
  document.getElementById("main")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}
