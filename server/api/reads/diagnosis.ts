import { Cause } from "../../../gen/detent/v1/queries_pb.ts";
import { diagnose } from "../../diagnostics/doctor.ts";
import { explain } from "../../diagnostics/explain/index.ts";
import { keyText } from "../../domain/key.ts";
import { Refusal } from "../../errors.ts";
import type { Session } from "../../store/database.ts";
import type { Handlers } from "../call.ts";
import { instantOf, keyOf, namespaceOf } from "../fields.ts";
import { toIncident } from "./incident-messages.ts";
import { namespacesOf } from "./installation.ts";

export function diagnosisHandlers(db: Session) {
  return {
    async explain(request) {
      const [namespace, key] = [namespaceOf(request), keyOf("key", request.key)];
      const found = await explain(db, namespace, key, request.at && instantOf("at", request.at));
      if (found) return { ...found, cause: Cause[found.cause], incidents: found.incidents.map(toIncident) };
      const message = `there is no job ${keyText(key)} in the namespace ${namespace}, and no history of one`;
      throw new Refusal("notFound", "JOB_NOT_FOUND", message);
    },

    async diagnose(_, call) {
      return { checks: await diagnose(db, namespacesOf(call.caller)) };
    },
  } satisfies Partial<Handlers>;
}
