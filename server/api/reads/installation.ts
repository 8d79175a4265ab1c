// Reads of how the installation is doing.

import {
  ListHandlersResponse_HandlerSchema,
  ListNamespacesResponse_NamespaceSchema,
  ListWatchersResponse_WatcherSchema,
} from "../../../gen/detent/v1/queries_pb.ts";
import { SchedulerService } from "../../../gen/detent/v1/scheduler_pb.ts";
import { invalid } from "../../errors.ts";
import { EVERY_NAMESPACE } from "../../store/access-tokens.ts";
import { readNow, type Session } from "../../store/database.ts";
import { listHandlerNames } from "../../store/listings/handler-names.ts";
import { type ListedHandler, listHandlers } from "../../store/listings/handlers.ts";
import { listNamespaces } from "../../store/listings/namespaces.ts";
import { type ListedNode, listDeadNodes, listNodes } from "../../store/listings/nodes.ts";
import { findHandlerOutcomes } from "../../store/listings/outcomes.ts";
import { type PastBucket, readStats } from "../../store/listings/stats.ts";
import { listWatchers } from "../../store/listings/watchers.ts";
import { mayCall } from "../access/rules.ts";
import type { Handlers } from "../call.ts";
import type { Caller } from "../caller.ts";
import { durationOf, namespaceOf, textOf, toDuration, toTimestamp } from "../fields.ts";
import { timestampIf, toStamp } from "./job-messages.ts";
import { readPage } from "./pages.ts";

const HOUR_MS = 3_600_000;

export function installationHandlers(db: Session) {
  return {
    async listNamespaces(request, call) {
      const { items, nextPageToken } = await readPage(request, {
        filter: null,
        list: (page) => listNamespaces(db, namespacesOf(call.caller), page),
        schema: ListNamespacesResponse_NamespaceSchema,
        toMessage: ({ name, paused }) => ({ name, paused: toStamp(paused) }),
      });
      const own = request.includeCaller ? { caller: toCaller(call.caller), now: toTimestamp(await readNow(db)) } : {};
      return { namespaces: items, nextPageToken, ...own };
    },

    async listHandlers(request) {
      const namespace = namespaceOf(request);
      const prefix = request.namesBeginning && textOf("names_beginning", request.namesBeginning, "handler_length");
      const { items, nextPageToken } = await readPage(request, {
        filter: [namespace, prefix],
        list: (page) =>
          prefix === undefined ? listHandlers(db, namespace, page) : listHandlerNames(db, namespace, prefix, page),
        schema: ListHandlersResponse_HandlerSchema,
        toMessage: toHandler,
        readMore: request.includeOutcomes ? (handlers) => outcomesOf(db, namespace, handlers) : undefined,
      });
      return { handlers: items, nextPageToken };
    },

    async listWatchers(request) {
      const namespace = namespaceOf(request);
      const { items, nextPageToken } = await readPage(request, {
        filter: namespace,
        list: (page) => listWatchers(db, namespace, page),
        schema: ListWatchersResponse_WatcherSchema,
        toMessage: ({ id, connectTime, ...rest }) => ({
          ...rest,
          watcherId: BigInt(id),
          connectTime: toTimestamp(connectTime),
        }),
      });
      return { watchers: items, nextPageToken };
    },

    async listNodes() {
      return { nodes: (await listNodes(db)).map(toNode), deadNodes: (await listDeadNodes(db)).map(toNode) };
    },

    async getStats(request) {
      const windowMs = request.window ? durationOf("window", request.window, 1) : HOUR_MS;
      if (windowMs > 24 * HOUR_MS) throw invalid("window", "must be at most 24 hours");
      const filter = {
        namespace: namespaceOf(request),
        group: textOf("coming_group", request.comingGroup, "key_length") || undefined,
        handler: textOf("coming_handler", request.comingHandler, "handler_length") || undefined,
      };
      const { now, stepMs, past, coming } = await readStats(db, filter, windowMs);
      return {
        now: toTimestamp(now),
        step: toDuration(stepMs),
        past: past.map(toPast),
        coming: coming.map(({ start, triggers, capped }) => ({
          startTime: toTimestamp(start),
          triggers: BigInt(triggers),
          capped,
        })),
      };
    },
  } satisfies Partial<Handlers>;
}

/** The namespaces that a caller may read, or undefined for all of them. */
export function namespacesOf({ namespaces }: Caller): readonly string[] | undefined {
  return namespaces.includes(EVERY_NAMESPACE) ? undefined : namespaces;
}

function toCaller(caller: Caller) {
  const methods = SchedulerService.methods.filter((method) => mayCall(caller, method)).map(({ name }) => name);
  return { actor: caller.actor, methods, namespaces: [...(namespacesOf(caller) ?? [])] };
}

function toNode({ startTime, checkInTime, clockOffsetMs, ...rest }: ListedNode) {
  return {
    ...rest,
    startTime: toTimestamp(startTime),
    checkInTime: toTimestamp(checkInTime),
    clockOffset: toDuration(clockOffsetMs),
  };
}

async function outcomesOf(db: Session, namespace: string, handlers: ListedHandler[]) {
  const found = await findHandlerOutcomes(
    db,
    namespace,
    handlers.map(({ name }) => name),
  );
  return found.map(({ lastFailureTime, lastSuccessTime, ...counts }) => ({
    outcomes: {
      ...counts,
      lastFailureTime: timestampIf(lastFailureTime),
      lastSuccessTime: timestampIf(lastSuccessTime),
    },
  }));
}

function toHandler(handler: ListedHandler) {
  const { name, settings, watchers, capacity, executing, backlog, backlogIsCapped, oldestReadyTime } = handler;
  const {
    maxConcurrency = 0,
    rate = 0,
    ratePeriodMs = 0,
    maxConcurrencyPerTenant,
    ratePerTenant,
    paused,
  } = settings ?? {};
  const ratePeriod = rate || ratePerTenant ? toDuration(ratePeriodMs) : undefined;
  const limits = { maxConcurrency, rate, ratePeriod, maxConcurrencyPerTenant, ratePerTenant };
  return {
    name,
    limits: Object.values(limits).some(Boolean) ? limits : undefined,
    paused: toStamp(paused),
    watchers,
    capacity: BigInt(capacity ?? 0),
    executing: BigInt(executing ?? 0),
    backlog: BigInt(backlog ?? 0),
    backlogIsCapped,
    oldestReadyTime: timestampIf(oldestReadyTime),
  };
}

function toPast(bucket: PastBucket) {
  const anyStarted = bucket.started > 0;
  return {
    startTime: toTimestamp(bucket.start),
    fired: BigInt(bucket.fired),
    succeeded: BigInt(bucket.succeeded),
    failed: BigInt(bucket.failed),
    skipped: BigInt(bucket.skipped),
    meanLateness: anyStarted ? toDuration(Math.round(bucket.latenessSum / bucket.started)) : undefined,
    maxLateness: anyStarted ? toDuration(bucket.latenessMax) : undefined,
    backlog: BigInt(bucket.backlog),
  };
}
