// The API's messages as plain objects. Each type is derived from a generated message (M) and its JSON form (J): the
// JSON has the field and enum names, and the message tells a time or an int64 from a string.
import type { DescMessage, MessageJsonType, MessageShape } from "@bufbuild/protobuf";
import type { Duration, Timestamp } from "@bufbuild/protobuf/wkt";
import type { Key, Trigger } from "../gen/detent/v1/job_pb.ts";

/** Milliseconds, or text such as "90s", "10m" or "1h 30m". */
export type DurationInput = number | string;
/** A Date, epoch milliseconds, or ISO 8601 text with its offset. */
export type TimeInput = Date | number | string;
/** A bare name is in the default group. */
export type KeyInput = string | { group?: string | undefined; name: string };
/** A number, unless it is too large to be one exactly. */
export type Version = number | bigint;

/** What a method takes for a message. */
export type Input<S extends DescMessage> = MessageInput<MessageShape<S>, MessageJsonType<S>>;
/** What a method returns for a message. */
export type Output<S extends DescMessage> = MessageOutput<MessageShape<S>, MessageJsonType<S>>;

type OneofMember<M> = Extract<M[keyof M], { case: string }>;
type Field<M, K> = NonNullable<
  K extends keyof M ? M[K] : Extract<OneofMember<M>, { case: K }> extends { value: infer V } ? V : never
>;

/** "OVERLAP_POLICY_QUEUE_ONE" becomes "queue_one". */
type EnumName<J, Prefix = J extends `${infer P}UNSPECIFIED` ? P : never> = J extends `${Prefix & string}${infer Name}`
  ? Lowercase<Name>
  : never;
type Scalar<V, J> = [V] extends [number] ? ([J] extends [string] ? EnumName<J> : number) : V;
type Element<J> = J extends (infer E)[] ? E : never;

type MessageInput<M, J> = { [K in keyof J]?: ValueInput<Field<M, K>, NonNullable<J[K]>> | undefined };
type ValueInput<V, J> = [V] extends [Timestamp]
  ? TimeInput
  : [V] extends [Duration]
    ? DurationInput
    : [V] extends [Key]
      ? KeyInput
      : [V] extends [bigint]
        ? Version
        : [V] extends [(infer E)[]]
          ? readonly ValueInput<E, Element<J>>[]
          : [V] extends [{ $typeName: string }]
            ? MessageInput<V, J>
            : Scalar<V, J>;

/** Protobuf lets any message field be absent. The server always sets these. */
type AlwaysSet<M> = M extends Trigger
  ? "key"
  : "key" | "jobKey" | "job" | "trigger" | "run" | "calendar" | "scheduledTime" | "time";
type Present<M, K> = K extends keyof M ? (undefined extends M[K] ? K & AlwaysSet<M> : K) : never;

type FieldsOutput<M, J> = { [K in keyof J]-?: ValueOutput<Field<M, K>, NonNullable<J[K]>, K> };
type MessageOutput<M, J, F = FieldsOutput<M, J>> = Flat<Optional<F> & Pick<F, Present<M, keyof F> & keyof F>>;
type Optional<T> = { [K in keyof T]?: T[K] | undefined };
type Flat<T> = { [K in keyof T]: T[K] } & {};
type ValueOutput<V, J, K> = [V] extends [Timestamp]
  ? Date
  : [V] extends [Duration]
    ? number
    : [V] extends [bigint]
      ? K extends "version"
        ? Version
        : number
      : [V] extends [(infer E)[]]
        ? ValueOutput<E, Element<J>, K>[]
        : [V] extends [{ $typeName: string }]
          ? MessageOutput<V, J>
          : Scalar<V, J>;
