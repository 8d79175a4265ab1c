import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { useQuery } from "@connectrpc/connect-query";
import { SegmentedControl } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { rpc } from "./api.ts";
import { useNamespace, usePlace } from "./place.ts";
import { hourMs, minuteMs } from "./time.ts";

const windows = new Map([
  ["15m", 15 * minuteMs],
  ["1h", hourMs],
  ["6h", 6 * hourMs],
  ["24h", 24 * hourMs],
]);

/** The span of time that a view plots, the control that chooses it, and the counts over it. */
export function useWindow(coming: { comingGroup?: string; comingHandler?: string } = {}) {
  const { param, set } = usePlace();
  const name = windows.has(param("window")) ? param("window") : "1h";
  const windowMs = windows.get(name) ?? hourMs;
  const request = { namespace: useNamespace(), window: durationFromMs(windowMs), ...coming };
  const stats = useQuery(rpc.getStats, request, { placeholderData: keepPreviousData });
  const control = (
    <SegmentedControl
      aria-label="Window"
      size="xs"
      data={[...windows.keys()]}
      value={name}
      onChange={(window) => set({ window })}
    />
  );
  return { windowMs, stats, control };
}
