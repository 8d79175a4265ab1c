import type { DescEnum } from "@bufbuild/protobuf";
import type { Hold, Key } from "../../../gen/detent/v1/job_pb.ts";

export type Tone = "good" | "busy" | "held" | "bad" | "plain";

export const keyText = (key: Pick<Key, "group" | "name"> | undefined) => `${key?.group}/${key?.name}`;

export const formatCount = (count: number | bigint) => count.toLocaleString("en");

export const counted = (count: number | bigint, noun: string) =>
  `${formatCount(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;

export const firstLine = (text: string) => text.trim().split("\n", 1)[0];

/** What a pause is on: "group billing", "tenant acme", "handler mail" or "namespace". */
export function holdText({ target }: Hold): string {
  const scope = target?.target;
  return typeof scope?.value === "string" ? `${scope.case} ${scope.value}` : "namespace";
}

/** An enum's value as words: RUN_STATE_TIMED_OUT is "Timed out". */
export function enumText(schema: DescEnum, value: number): string {
  const name = schema.value[value]?.localName ?? "UNKNOWN";
  return name.charAt(0) + name.slice(1).toLowerCase().replaceAll("_", " ");
}
