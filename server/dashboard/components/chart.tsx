import { useComputedColorScheme } from "@mantine/core";
import { type ReactNode, useEffect, useRef, useState } from "react";
import uPlot from "uplot";
import { formatClock, useZone } from "../lib/time.ts";
import type { Tone } from "../lib/words.ts";

export interface Series {
  label: string;
  tone: Tone;
  values: (number | null)[];
}

interface ChartProps {
  title: string;
  /** The one figure that sums the plot up. */
  figure: ReactNode;
  note: string;
  timesMs: number[];
  series: Series[];
  format: (value: number) => string;
  bars?: boolean;
}

const height = 136;

export function Chart({ title, figure, note, timesMs, series, format, bars = false }: ChartProps) {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [hovered, setHovered] = useState<number | null>(null);
  const zone = useZone();
  const scheme = useComputedColorScheme();
  const data: uPlot.AlignedData = [timesMs, ...series.map(({ values }) => values)];

  // biome-ignore lint/correctness/useExhaustiveDependencies: a canvas is drawn anew for a theme; data is set below.
  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    const size = () => ({ width: element.clientWidth, height });
    const options = plotOptions(series, format, bars, zone);
    const hooks = { setCursor: [({ cursor }: uPlot) => setHovered(cursor.idx ?? null)] };
    const created = new uPlot({ ...options, ...size(), hooks }, data, element);
    plot.current = created;
    const resizes = new ResizeObserver(() => created.setSize(size()));
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      created.destroy();
    };
  }, [zone, scheme]);
  useEffect(() => plot.current?.setData(data));

  const hoveredMs = timesMs[hovered ?? -1];
  return (
    <section className="panel chart" aria-label={title}>
      <div className="chart-head">
        <div>
          <h2>{title}</h2>
          <strong>{figure}</strong> <span className="dimmed">{note}</span>
        </div>
        <ul className="legend">
          {hoveredMs !== undefined && <li>{formatClock(hoveredMs, zone)}</li>}
          {series.map(({ label, tone, values }) => {
            const value = values[hovered ?? -1];
            return (
              <li key={label} className={tone}>
                {label} {typeof value === "number" && <b>{format(value)}</b>}
              </li>
            );
          })}
        </ul>
      </div>
      <div ref={holder} style={{ height }} role="img" aria-label={`${title} over time`} />
    </section>
  );
}

function plotOptions(series: Series[], format: ChartProps["format"], bars: boolean, zone: string) {
  const style = getComputedStyle(document.documentElement);
  const color = (name: string) => style.getPropertyValue(`--${name}`);
  const axis = { stroke: () => color("dimmed"), font: `11px ${color("mantine-font-family")}`, ticks: { show: false } };
  const wholeSteps = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].flatMap((power) => [1, 2, 5].map((step) => step * 10 ** power));
  return {
    ms: 1,
    tzDate: (ms) => uPlot.tzDate(new Date(ms), zone),
    legend: { show: false },
    padding: [8, 16, 0, 0],
    cursor: { y: false, drag: { x: false }, points: { show: false }, sync: { key: "window" } },
    scales: {
      // Half a bucket of room on each side, so that the first and last bars are whole.
      x: {
        range({ data: [times] }, min, max) {
          const halfMs = (max - min) / Math.max(1, times.length - 1) / 2;
          return [min - halfMs, max + halfMs];
        },
      },
      y: { range: (_plot, _min, max) => [0, Math.max(max * 1.1, 2)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 80,
        grid: { show: false },
        values: (_plot, ticks) => ticks.map((ms) => formatClock(ms, zone)),
      },
      {
        ...axis,
        size: 56,
        space: 22,
        incrs: wholeSteps,
        grid: { stroke: () => color("line"), width: 1 },
        values: (_plot, ticks) => ticks.map(format),
      },
    ],
    series: [
      {},
      ...series.map(({ tone }): uPlot.Series => {
        const stroke = () => color(tone);
        return bars
          ? {
              fill: stroke,
              width: 0,
              points: { show: false },
              paths: uPlot.paths.bars?.({ size: [0.7, 24], radius: 0.15 }),
            }
          : {
              stroke,
              fill: () => `${color(tone)}1f`,
              width: 1.5,
              spanGaps: true,
              points: { size: 2.5, space: 0, fill: stroke },
            };
      }),
    ],
  } satisfies Partial<uPlot.Options>;
}
