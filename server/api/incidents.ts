import { EditOutcome } from "../../gen/detent/v1/edits_pb.ts";
import { IncidentSchema } from "../../gen/detent/v1/incident_pb.ts";
import { NOTICE_JOB, noticeJobCommand } from "../domain/incidents/notices.ts";
import type { Engine } from "../engine/engine.ts";
import { Refusal } from "../errors.ts";
import { listIncidents } from "../store/incidents/listing.ts";
import { findJobsByKey } from "../store/jobs.ts";
import type { Handlers } from "./call.ts";
import { EDIT_OUTCOMES } from "./enums.ts";
import { handlerOf, keyOf, nameOf, namespaceOf } from "./fields.ts";
import { toIncident } from "./reads/incident-messages.ts";
import { readPage } from "./reads/pages.ts";

export function incidentHandlers(engine: Engine) {
  const { db } = engine;
  return {
    async listIncidents(request) {
      const namespace = namespaceOf(request);
      const filter = {
        jobKey: request.jobKey && keyOf("job_key", request.jobKey),
        handler: request.handler ? handlerOf("handler", request.handler) : undefined,
        includeClosed: request.includeClosed,
      };
      const { items, nextPageToken } = await readPage(request, {
        filter: [namespace, filter],
        list: (page) => listIncidents(db, namespace, filter, page),
        schema: IncidentSchema,
        toMessage: toIncident,
      });
      return { incidents: items, nextPageToken };
    },

    async closeIncident(request, { caller }) {
      const text = nameOf("id", request.id).trim();
      const id = /^\d{1,15}$/.test(text) ? Number(text) : 0;
      const found = await engine.incidents.close(namespaceOf(request), id, caller.actor);
      if (!found) throw new Refusal("notFound", "INCIDENT_NOT_FOUND", "there is no incident with this id", "id");
      return {
        outcome: found.wasOpen ? EditOutcome.UPDATED : EditOutcome.UNCHANGED,
        incident: toIncident(found.incident),
      };
    },

    async setNotifications(request, { caller, signal }) {
      const command = noticeJobCommand(request.handler ? handlerOf("handler", request.handler) : undefined);
      try {
        const { outcome } = await engine.edit(
          { namespace: namespaceOf(request), actor: caller.actor, command },
          signal,
        );
        return { outcome: EDIT_OUTCOMES[outcome] };
      } catch (error) {
        if (error instanceof Refusal && error.reason === "JOB_NOT_FOUND") return { outcome: EditOutcome.UNCHANGED };
        throw error;
      }
    },

    async getNotifications(request) {
      const [job] = await findJobsByKey(db, namespaceOf(request), [NOTICE_JOB]);
      return { handler: job?.durable ? job.handler : "" };
    },
  } satisfies Partial<Handlers>;
}
