import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { QueryCache, QueryClient } from "@tanstack/react-query";
import { SchedulerService } from "../../../gen/detent/v1/scheduler_pb.ts";

const tokenKey = "detent.token";

export const storedToken = () => sessionStorage.getItem(tokenKey) ?? localStorage.getItem(tokenKey);

export const rpc = SchedulerService.method;

const authorize: Interceptor = (next) => (request) => {
  const token = storedToken();
  if (token && !request.header.has("authorization")) request.header.set("authorization", `Bearer ${token}`);
  return next(request);
};

/** Every call has a deadline, because a frozen node accepts a request and never answers it. */
function connect(defaultTimeoutMs: number) {
  const baseUrl = new URL(".", location.href).href;
  return createConnectTransport({ baseUrl, useBinaryFormat: true, interceptors: [authorize], defaultTimeoutMs });
}

export const transport = connect(10_000);
export const reader = createClient(SchedulerService, transport);
export const editor = createClient(SchedulerService, connect(30_000));

export const refreshMs = 5000;
export const sessionKey = ["session"];

export const queries = new QueryClient({
  // Polling is the retry. It stops while the tab is hidden.
  defaultOptions: { queries: { refetchInterval: refreshMs, retry: false, networkMode: "always" } },
  queryCache: new QueryCache({
    // The session decides whether the sign-in form shows, so a token revoked meanwhile asks for it again.
    onError(error) {
      if (ConnectError.from(error).code !== Code.Unauthenticated) return;
      void queries.invalidateQueries({ queryKey: sessionKey, predicate: (query) => query.state.status !== "error" });
    },
  }),
});

/** Keeps the token, once the server has accepted it. */
export async function signIn(token: string, remember: boolean): Promise<void> {
  await reader.listNamespaces({ pageSize: 1 }, { headers: { authorization: `Bearer ${token}` } });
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

/** Whether a call may have been carried out, although it failed. */
export function isUnanswered(cause: unknown): boolean {
  const codes = [Code.Unknown, Code.Unavailable, Code.DeadlineExceeded, Code.Canceled, Code.Internal];
  return codes.includes(ConnectError.from(cause).code);
}

export function describeEditError(cause: unknown): { title: string; message: string } {
  const { title, message } = describeError(cause);
  const advice = "The edit may or may not have been made. Pressing again is safe: it takes effect once.";
  return { title, message: isUnanswered(cause) ? `${message} ${advice}` : message };
}

/** Says what went wrong with a call, for a person. */
export function describeError(cause: unknown): { title: string; message: string } {
  const { code, rawMessage: message, cause: inner } = ConnectError.from(cause);
  if (code === Code.DeadlineExceeded) {
    return { title: "The server does not answer", message: "This node, or its database, may be frozen." };
  }
  if (inner instanceof TypeError) {
    return { title: "Cannot reach the server", message: "Check that this node is running, or open another." };
  }
  const titles: Partial<Record<Code, string>> = {
    [Code.PermissionDenied]: "Your token does not allow this",
    [Code.Unauthenticated]: "The token was not accepted",
    [Code.Unavailable]: "The server is unavailable",
    [Code.Aborted]: "The job has changed meanwhile",
    [Code.NotFound]: "Not found",
    [Code.AlreadyExists]: "That exists already",
    [Code.InvalidArgument]: "That is not valid",
  };
  return { title: titles[code] ?? "The server refused the request", message };
}
