import type { DescEnum } from "@bufbuild/protobuf";
import type { Key } from "../../../gen/detent/v1/job_pb.ts";

export const keyText = (key: Key | undefined) => `${key?.group}/${key?.name}`;

export const formatCount = (count: number | bigint) => count.toLocaleString("en");

export const counted = (count: number | bigint, noun: string) =>
  `${formatCount(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;

/** An enum's value as words: RUN_STATE_TIMED_OUT is "Timed out". */
export function enumText(schema: DescEnum, value: number): string {
  const name = schema.value[value]?.localName ?? "UNKNOWN";
  return name.charAt(0) + name.slice(1).toLowerCase().replaceAll("_", " ");
}
