// A worker that cuts its text in the middle of a character must not lose its results or heartbeats. Their free text
// is therefore decoded leniently, with U+FFFD for what is broken, where any other request would be refused.

import {
  clone,
  create,
  createFileRegistry,
  type DescField,
  type DescMessage,
  type DescMethod,
} from "@bufbuild/protobuf";
import {
  FeatureSet_Utf8Validation,
  FieldOptionsSchema,
  FileDescriptorProtoSchema,
  FileDescriptorSetSchema,
} from "@bufbuild/protobuf/wkt";
import { OutputChunkSchema, RunResult_FailedSchema, RunResultSchema } from "../../../gen/detent/v1/run_pb.ts";
import { SchedulerService } from "../../../gen/detent/v1/scheduler_pb.ts";
import { HeartbeatRequest_BeatSchema } from "../../../gen/detent/v1/work_pb.ts";
import { withImports } from "../reflection.ts";

const REPORTS: DescMethod[] = [SchedulerService.method.completeRuns, SchedulerService.method.heartbeat];
const FREE_TEXT: DescField[] = [
  RunResult_FailedSchema.field.message,
  RunResultSchema.field.output,
  OutputChunkSchema.field.text,
  HeartbeatRequest_BeatSchema.field.progress,
];

export function isWorkerReport(method: DescMethod): boolean {
  return REPORTS.some(({ name }) => name === method.name);
}

/** The method as the server decodes it: for a worker's report, with a copy of its input that does not validate free text. */
export function withLenientText(method: DescMethod): DescMethod {
  if (!isWorkerReport(method)) return method;
  const files = withImports([method.input.file]).map(({ proto }) => clone(FileDescriptorProtoSchema, proto));
  const descriptorSet = create(FileDescriptorSetSchema, { file: files });
  // The first registry only finds the fields within the copied files. The second is built from the edited copies.
  const copies = createFileRegistry(descriptorSet);
  for (const { parent, localName } of FREE_TEXT) {
    const copy = copies.getMessage(parent.typeName)?.field[localName]?.proto;
    if (copy)
      copy.options = create(FieldOptionsSchema, { features: { utf8Validation: FeatureSet_Utf8Validation.NONE } });
  }
  return { ...method, input: createFileRegistry(descriptorSet).getMessage(method.input.typeName) as DescMessage };
}

/** Replaces each escaped half of a character with U+FFFD. The two escapes are equally long, so it works in place. */
export function mendLoneSurrogates(json: Buffer): void {
  if (!json.includes("\\ud") && !json.includes("\\uD")) return;
  const escapes = /\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w)|\\)/gi;
  for (const { 1: lone, index } of json.toString("latin1").matchAll(escapes)) {
    if (lone) json.write("\\ufffd", index);
  }
}
