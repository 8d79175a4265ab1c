import type { RawBuilder } from "kysely";
import type { Key } from "../../domain/key.ts";
import type { Transaction } from "../transaction.ts";

export type IsHeld = (starting: { jobKey: Key; triggerKey: Key; handler: string; tenant?: string }) => boolean;

/** What starting attempts needs of the inbox, whose committed commands come before the fires that they touch. */
export interface InboxGate {
  holds(tx: Transaction): Promise<IsHeld>;
  /** An SQL expression that is 0 only if no command has lately been committed in the namespace. */
  inUseTest(namespace: string): RawBuilder<number>;
}
