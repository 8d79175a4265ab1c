// The one place for differences between Node, Bun and Deno. Import it before opening an HTTP/2 connection.
import http2, { type Http2Session } from "node:http2";
import { PassThrough } from "node:stream";

export const runtime = "Deno" in globalThis ? "deno" : "Bun" in globalThis ? "bun" : "node";

/**
 * Deno 2.9.4 and later free a session that is destroyed while its GOAWAY frame is still being parsed, and the process
 * dies (denoland/deno#36788). This holds such a destroy back until the parser has returned.
 */
function deferDestroyDuringGoaway(): void {
  // The session class is not exported, so it is reached through a session that has no socket.
  const specimen = http2.connect("http://localhost", { createConnection: () => new PassThrough() });
  const session: Http2Session = Object.getPrototypeOf(Object.getPrototypeOf(specimen));
  specimen.on("error", () => {}).destroy();

  const { emit, destroy } = session;
  const parsingGoaway = new WeakSet<Http2Session>();
  session.emit = function (this: Http2Session, ...args: [event: string | symbol, ...details: unknown[]]) {
    if (args[0] === "goaway") {
      parsingGoaway.add(this);
      setImmediate(() => parsingGoaway.delete(this));
    }
    return Reflect.apply(emit, this, args);
  };
  session.destroy = function (this: Http2Session, ...args) {
    if (parsingGoaway.has(this)) setImmediate(() => destroy.apply(this, args));
    else destroy.apply(this, args);
  };
}

if (runtime === "deno") deferDestroyDuringGoaway();
