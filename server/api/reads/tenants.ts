import { ListTenantsResponse_TenantSchema } from "../../../gen/detent/v1/queries_pb.ts";
import type { Session } from "../../store/database.ts";
import { listTenants } from "../../store/listings/groups.ts";
import type { Handlers } from "../call.ts";
import { namespaceOf, textOf } from "../fields.ts";
import { toStamp } from "./job-messages.ts";
import { readPage } from "./pages.ts";

export function tenantHandlers(db: Session) {
  return {
    async listTenants(request) {
      const namePrefix = textOf("name_prefix", request.namePrefix, "key_length") || undefined;
      const filter = { namespace: namespaceOf(request), pausedOnly: request.pausedOnly, namePrefix };
      const { items, nextPageToken } = await readPage(request, {
        filter,
        list: (page) => listTenants(db, filter, page),
        schema: ListTenantsResponse_TenantSchema,
        toMessage: ({ name, paused }) => ({ name, paused: toStamp(paused) }),
      });
      return { tenants: items, nextPageToken };
    },
  } satisfies Partial<Handlers>;
}
