import type { DescMethod } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import type { SchedulerService } from "../../../gen/detent/v1/scheduler_pb.ts";
import type { Role } from "../../store/access-tokens.ts";
import { type Caller, mayUse } from "../caller.ts";
import { statusError } from "../errors.ts";

type MethodName = keyof typeof SchedulerService.method;

const READ: Role[] = ["read", "schedule", "admin"];
const SCHEDULE: Role[] = ["schedule", "admin"];
const WORK: Role[] = ["work", "admin"];
const ADMIN: Role[] = ["admin"];

/** The roles that may call each method. A new method does not compile until it is here. */
const RULES: Record<MethodName, Role[]> = {
  getJob: READ,
  listJobs: READ,
  listTriggers: READ,
  previewSchedule: READ,
  listGroups: READ,
  listTenants: READ,
  getCalendar: READ,
  listCalendars: READ,
  listHandlers: READ,
  getRun: READ,
  listRuns: READ,
  watchEvents: READ,
  listIncidents: READ,
  getNotifications: READ,
  explain: READ,
  diagnose: READ,
  getStats: READ,
  listWatchers: READ,
  listNodes: READ,
  listNamespaces: READ,

  scheduleJob: SCHEDULE,
  scheduleJobs: SCHEDULE,
  addTrigger: SCHEDULE,
  rescheduleJob: SCHEDULE,
  unscheduleJob: SCHEDULE,
  deleteJob: SCHEDULE,
  runJob: SCHEDULE,
  backfillTrigger: SCHEDULE,
  resetTrigger: SCHEDULE,
  pause: SCHEDULE,
  resume: SCHEDULE,
  deleteGroup: SCHEDULE,
  deleteTenant: SCHEDULE,
  replaceGroup: SCHEDULE,
  putCalendar: SCHEDULE,
  deleteCalendar: SCHEDULE,
  cancelRun: SCHEDULE,
  retryRuns: SCHEDULE,
  closeIncident: SCHEDULE,
  setNotifications: SCHEDULE,

  watchTriggers: WORK,
  completeRuns: WORK,
  heartbeat: WORK,

  setHandlerLimits: ADMIN,
};

export function isRead(method: DescMethod): boolean {
  return RULES[method.localName as MethodName] === READ;
}

export function mayCall({ roles: held }: Caller, method: DescMethod): boolean {
  return held.some((role) => RULES[method.localName as MethodName].includes(role));
}

export function requireRole(caller: Caller, method: DescMethod): void {
  if (mayCall(caller, method)) return;
  const [roles, held] = [RULES[method.localName as MethodName], caller.roles];
  const message = `${method.name} needs a token with the role ${roles.join(" or ")}, and this one has ${held.join(" and ") || "none"}`;
  throw statusError(Code.PermissionDenied, "ROLE_DENIED", message);
}

export function requireAccessTo(caller: Caller, namespace: string): void {
  if (mayUse(caller, namespace)) return;
  const message = `this token may not use the namespace ${JSON.stringify(namespace)}`;
  throw statusError(Code.PermissionDenied, "NAMESPACE_DENIED", message);
}
