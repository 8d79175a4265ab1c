import type { Handlers } from "../call.ts";

export function tenantHandlers() {
  // No job stores a tenant yet.
  return { listTenants: async () => ({}) } satisfies Partial<Handlers>;
}
