const ascending = (values: number[]) => Float64Array.from(values).sort();

export function percentiles(values: number[]) {
  const sorted = ascending(values);
  const at = (share: number) => sorted[Math.floor(sorted.length * share)];
  return { minMs: sorted[0], p50Ms: at(0.5), p99Ms: at(0.99), maxMs: sorted.at(-1) };
}

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

export function median(values: number[]): number {
  const sorted = ascending(values);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
