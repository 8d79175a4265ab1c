import { Code, ConnectError, createClient } from "@connectrpc/connect";
import { createConnectQueryKey } from "@connectrpc/connect-query";
import { createConnectTransport } from "@connectrpc/connect-web";
import { QueryCache, QueryClient } from "@tanstack/react-query";
import { SchedulerService } from "../../../gen/detent/v1/scheduler_pb.ts";

const tokenKey = "detent.token";

export const storedToken = () => sessionStorage.getItem(tokenKey) ?? localStorage.getItem(tokenKey);

export const rpc = SchedulerService.method;

export const transport = createConnectTransport({
  baseUrl: new URL(".", location.href).href,
  useBinaryFormat: true,
  interceptors: [
    (next) => (request) => {
      const token = storedToken();
      if (token && !request.header.has("authorization")) request.header.set("authorization", `Bearer ${token}`);
      return next(request);
    },
  ],
});

export const client = createClient(SchedulerService, transport);

const namespacesKey = createConnectQueryKey({ schema: rpc.listNamespaces, cardinality: "finite" });

export const queries = new QueryClient({
  // Polling is the retry. It stops while the tab is hidden.
  defaultOptions: { queries: { refetchInterval: 5000, retry: false, networkMode: "always" } },
  queryCache: new QueryCache({
    // The list of namespaces decides whether the sign-in form shows, so a token revoked meanwhile asks for it again.
    onError(error) {
      if (ConnectError.from(error).code !== Code.Unauthenticated) return;
      void queries.invalidateQueries({ queryKey: namespacesKey, predicate: (query) => query.state.status !== "error" });
    },
  }),
});

/** Keeps the token, once the server has accepted it. */
export async function signIn(token: string, remember: boolean): Promise<void> {
  await client.listNamespaces({ pageSize: 1 }, { headers: { authorization: `Bearer ${token}` } });
  forgetToken();
  (remember ? localStorage : sessionStorage).setItem(tokenKey, token);
  await queries.resetQueries();
}

export function signOut(): void {
  forgetToken();
  location.reload();
}

function forgetToken(): void {
  sessionStorage.removeItem(tokenKey);
  localStorage.removeItem(tokenKey);
}

/** Says what went wrong with a call, for a person. */
export function describeError(cause: unknown): { title: string; message: string } {
  const { code, rawMessage: message, cause: inner } = ConnectError.from(cause);
  if (inner instanceof TypeError) {
    return { title: "Cannot reach the server", message: "Check that this node is running, or open another." };
  }
  const titles: Partial<Record<Code, string>> = {
    [Code.PermissionDenied]: "Your token does not allow this",
    [Code.Unauthenticated]: "The token was not accepted",
    [Code.Unavailable]: "The server is unavailable",
    [Code.Aborted]: "The job has changed meanwhile",
    [Code.NotFound]: "Not found",
    [Code.InvalidArgument]: "That is not valid",
  };
  return { title: titles[code] ?? "The server refused the request", message };
}
