import { type Duration, durationFromMs, durationMs } from "@bufbuild/protobuf/wkt";
import { InvalidArgumentError } from "@commander-js/extra-typings";
import { UsageError } from "../errors.ts";
import { duration } from "./time.ts";
import { wholeNumber } from "./values.ts";

export interface Rate {
  count: number;
  periodMs: number;
}

/** Reads "100/m", "5/10s", or "20" for each second. */
export function rate(text: string): Rate {
  const [amount = "", period = "s", ...rest] = text.split("/");
  const periodMs = durationMs(duration(period.trim().replace(/^(?=[a-z])/i, "1")));
  if (rest.length > 0 || periodMs === 0)
    throw new InvalidArgumentError("Give a count and a period, such as 100/m or 5/10s.");
  return { count: wholeNumber(1)(amount), periodMs };
}

const greatestDivisor = (a: number, b: number): number => (b === 0 ? a : greatestDivisor(b, a % b));

/** A handler's two rates share one period. Starts are evenly spaced, so a rate means the same over any multiple of its own. */
export function rateLimitsOf(
  whole: Rate | undefined,
  perTenant: Rate | undefined,
): { rate?: number; ratePerTenant?: number; ratePeriod?: Duration } {
  const [first, second = first] = [whole, perTenant].flatMap((each) => each?.periodMs ?? []);
  if (!first || !second) return {};
  const periodMs = (first / greatestDivisor(first, second)) * second;
  const [rate, ratePerTenant] = [whole, perTenant].map((each) => each && each.count * (periodMs / each.periodMs));
  if (Math.max(rate ?? 0, ratePerTenant ?? 0) >= 2 ** 31) {
    throw new UsageError(
      "--rate and --tenant-rate share a period, and these are too far apart; give both the same one",
    );
  }
  return { rate, ratePerTenant, ratePeriod: durationFromMs(periodMs) };
}
