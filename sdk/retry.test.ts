import { once } from "node:events";
import { Code, ConnectError } from "@connectrpc/connect";
import { afterEach, expect, test, vi } from "vitest";
import { reconnecting } from "./retry.ts";

afterEach(() => vi.useRealTimers());

test("a stream is reopened after 30 s of silence, but not for a slow reader", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const signals: AbortSignal[] = [];
  async function* open(signal: AbortSignal) {
    yield signals.push(signal);
    await once(signal, "abort");
  }
  const messages = reconnecting(open, new AbortController().signal, () => {});
  expect((await messages.next()).value).toBe(1);
  await vi.advanceTimersByTimeAsync(60_000);

  const next = messages.next();
  await vi.advanceTimersByTimeAsync(29_999);
  expect(signals[0].aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(1);
  expect((await next).value).toBe(2);

  await messages.return(undefined);
  expect(signals[1].aborted).toBe(true);
});

test("an outage is reported once, and a refusal is thrown", async () => {
  const codes = [Code.Unavailable, Code.Internal, Code.Unavailable, Code.Unauthenticated];
  const open = () => {
    throw new ConnectError("no", codes.shift());
  };
  const onOutage = vi.fn();
  await expect(reconnecting(open, new AbortController().signal, onOutage).next()).rejects.toThrow("[unauthenticated]");
  expect(onOutage).toHaveBeenCalledOnce();
});
