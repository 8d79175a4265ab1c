import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Http2ServerRequest, Http2ServerResponse } from "node:http2";
import { lookup } from "mrmime";

const built = new URL(import.meta.url.endsWith(".ts") ? "../../dist/dashboard/" : "../../dashboard/", import.meta.url);

// Neither pattern admits a path that leaves the built directory.
const asset = /^\/(assets\/\w[\w-]*\.\w+)$/;
const view = /^\/(?:timeline|jobs|job|runs|cluster|incidents)?$/;

const securityHeaders = {
  "content-security-policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "font-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; "),
  "cross-origin-opener-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
};

/** Serves the dashboard's files. They hold no data: the page asks the API for that, with the user's token. */
export function serveDashboard(
  request: IncomingMessage | Http2ServerRequest,
  response: ServerResponse | Http2ServerResponse,
): void {
  const reply = (status: number, body: string | Uint8Array, headers: Record<string, string> = {}) => {
    const all = { "content-type": "text/plain; charset=utf-8", ...securityHeaders, ...headers };
    for (const [name, value] of Object.entries(all)) response.setHeader(name, value);
    response.statusCode = status;
    response.end(request.method === "HEAD" ? "" : body);
  };

  const [path = "/"] = (request.url ?? "/").split("?", 1);
  const isView = view.test(path);
  const file = isView ? "index.html" : asset.exec(path)?.[1];
  if (file === undefined) {
    reply(404, "Not found.\n");
  } else if (request.method !== "GET" && request.method !== "HEAD") {
    reply(405, "Only GET and HEAD are allowed.\n", { allow: "GET, HEAD" });
  } else {
    readFile(new URL(file, built)).then(
      (body) =>
        reply(200, body, {
          "content-type": lookup(file) ?? "application/octet-stream",
          // An asset's name holds a hash of its content.
          "cache-control": isView ? "no-cache" : "public, max-age=31536000, immutable",
        }),
      () => reply(404, isView ? "The dashboard is not built. Run `npm run build:dashboard`.\n" : "Not found.\n"),
    );
  }
}
