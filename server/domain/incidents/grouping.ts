// Gives troubles their incidents, and closes those. Every incident sends two notices, so the rules here are what keep
// an outage, or a job that comes and goes, from flooding people:
//
// - The one-shots of a handler share an incident, since each fails only once.
// - Past a few jobs of one handler in a short time, the rest share an incident. So do those of a whole namespace.
// - An incident that keeps coming back stays open until it has been well for a while.

import { digest } from "../digest.ts";
import type { Finding, Incident, IncidentKind, IncidentScope, Trouble } from "./incident.ts";
import { isNoticeJob } from "./notices.ts";

/** Troubles that are this far apart are not one outage, and an incident that is well for this long is over. */
export const CALM_MS = 15 * 60_000;
/** How many incidents may open within CALM_MS before further troubles share one. */
const INCIDENTS_PER_HANDLER = 5;
const INCIDENTS_PER_NAMESPACE = 10;
/** From this many relapses, an incident closes only after CALM_MS without trouble. */
const FLAPPING_RELAPSES = 2;
/** From this many failed one-shots the fault is taken to be the handler's, so any success of it is a recovery. */
const OUTAGE_JOBS = 5;

export const SUCCEEDED = "a run succeeded";

const familyOf = (kind: IncidentKind): string => (kind === "TRIGGER_ERROR" || kind === "REFUSED" ? kind : "runs");
export const oneShotsSubject = (handler: string): string => digest(["one-shots", handler]);
const NAMESPACE_SUBJECT = digest(["namespace"]);

/** Whether a success of its handler, in any job, would end it. */
export const isOutageOfOneShots = ({ subject, handler, kind, jobCount, settleTime }: Incident): boolean =>
  kind !== "WAITING" && jobCount >= OUTAGE_JOBS && settleTime === undefined && subject === oneShotsSubject(handler);

function findingOf({ namespace, kind, jobKey, handler, reason, runId, lastTroubleTime }: Finding): Finding {
  return { namespace, kind, jobKey, handler, reason, runId, lastTroubleTime };
}

/** A trouble that has become serious, and has no incident yet. */
export interface Newcomer {
  trouble: Trouble;
  /** Its job has no later run that could mend it. */
  isOneShot: boolean;
}

/** One transaction's working copy of a namespace's open incidents, and of those that closed within CALM_MS. */
export class IncidentGroups {
  readonly #read: Map<number, Incident>;
  readonly #current: Map<number, Incident>;
  readonly #now: number;
  readonly #newId: () => number;
  /** How the latest job to leave each incident was mended. */
  readonly #resolutions = new Map<number, string>();
  /** The incidents that have had trouble in this transaction. */
  readonly #troubled = new Set<number>();

  constructor(incidents: Incident[], now: number, newId: () => number) {
    this.#read = new Map(incidents.map((incident) => [incident.id, incident]));
    this.#current = new Map(this.#read);
    this.#now = now;
    this.#newId = newId;
  }

  get changed(): Incident[] {
    return [...this.#current.values()].filter((incident) => incident !== this.#read.get(incident.id));
  }

  /** Those that this transaction has opened or closed. */
  get news(): Incident[] {
    return this.changed.filter(({ id, closed }) => closed || !this.#read.has(id));
  }

  /** Notes more trouble in a job that is part of the incident. */
  recur(id: number, finding: Finding): void {
    this.#troubled.add(id);
    this.#change(id, () => ({ ...findingOf(finding), settleTime: undefined }));
  }

  /** Has the incident name another of its jobs. */
  rename(id: number, finding: Finding): void {
    this.#change(id, ({ lastTroubleTime }) => ({ ...findingOf(finding), lastTroubleTime }));
  }

  leave(id: number, resolution: string): void {
    this.#resolutions.set(id, resolution);
    this.#change(id, ({ jobCount }) => ({ jobCount: jobCount - 1 }));
  }

  /** Returns the troubles with their incidents. */
  admit(newcomers: Newcomer[]): Trouble[] {
    const batches = Map.groupBy(newcomers, ({ trouble, isOneShot }) =>
      isNoticeJob(trouble.jobKey) ? "" : `${isOneShot} ${familyOf(trouble.kind)} ${trouble.handler}`,
    );
    return [...batches.values()].flatMap((batch) => {
      let shared: Incident | undefined;
      return batch.map((newcomer, index) => {
        const { trouble } = newcomer;
        const incident = shared ?? this.#incidentFor(newcomer, batch.length - index);
        if (newcomer.isOneShot || incident.scope !== "JOB") shared = incident;
        this.recur(incident.id, trouble);
        this.#change(incident.id, ({ scope, jobCount }) => ({
          scope: scope === "JOB" && jobCount > 0 ? "HANDLER" : scope,
          jobCount: jobCount + 1,
          joinedTime: this.#now,
        }));
        return { ...trouble, incidentId: incident.id };
      });
    });
  }

  /** Closes the incidents that have recovered. `succeeding` holds the handlers that have just had a success. */
  closeRecovered(succeeding: ReadonlySet<string>): void {
    for (const incident of this.#open()) {
      const { id, jobCount, relapses, settleTime } = incident;
      const isBack = succeeding.has(incident.handler) && !this.#troubled.has(id) && isOutageOfOneShots(incident);
      const resolution = jobCount === 0 ? this.#resolutions.get(id) : isBack ? SUCCEEDED : undefined;
      if (resolution === SUCCEEDED && relapses >= FLAPPING_RELAPSES) {
        this.#change(id, () => ({ settleTime: this.#now + CALM_MS }));
      } else if (resolution) this.close(id, resolution);
      else if (settleTime !== undefined && settleTime <= this.#now) this.close(id, "it has stayed well");
    }
  }

  /** Says whether it was open. */
  close(id: number, resolution: string, actor?: string): boolean {
    return this.#change(id, ({ jobCount }) => ({
      settleTime: undefined,
      closed: {
        time: this.#now,
        resolution: resolution === SUCCEEDED && jobCount > 0 ? `${resolution}; the others can be retried` : resolution,
        actor,
      },
    }));
  }

  #open(): Incident[] {
    return [...this.#current.values()].filter((incident) => !incident.closed);
  }

  #change(id: number, change: (incident: Incident) => Partial<Incident>): boolean {
    const incident = this.#current.get(id);
    if (!incident || incident.closed) return false;
    this.#current.set(id, { ...incident, ...change(incident) });
    return true;
  }

  /** `coming` counts this trouble, and those like it that follow in this transaction. */
  #incidentFor({ trouble, isOneShot }: Newcomer, coming: number): Incident {
    const { jobId, topic, handler, kind } = trouble;
    const ownSubject = isOneShot ? oneShotsSubject(handler) : digest([jobId, topic]);
    const handlerSubject = digest([familyOf(kind), handler]);
    const isRecent = (time: number) => time > this.#now - CALM_MS;
    const open = this.#open();
    // Runs that wait for a worker have one cause, however far apart they come due.
    const goingOn = (subject: string) =>
      open.find(
        (each) =>
          each.subject === subject &&
          (isRecent(each.joinedTime) ||
            each.settleTime !== undefined ||
            (subject === ownSubject && (!isOneShot || (each.kind === "WAITING" && kind === "WAITING")))),
      );
    if (isNoticeJob(trouble.jobKey)) return goingOn(ownSubject) ?? this.#start(trouble, "JOB", ownSubject);

    const found =
      goingOn(ownSubject) ?? (isOneShot ? undefined : goingOn(handlerSubject)) ?? goingOn(NAMESPACE_SUBJECT);
    if (found) return found;
    const recent = [...this.#current.values()].filter((each) => isRecent(each.openedTime));
    if (recent.length >= INCIDENTS_PER_NAMESPACE) return this.#start(trouble, "NAMESPACE", NAMESPACE_SUBJECT);
    const alike = recent.filter((each) => each.handler === handler && familyOf(each.kind) === familyOf(kind));
    const others = new Set(alike.map((each) => each.subject).filter((subject) => subject !== ownSubject));
    if (isOneShot || others.size + coming <= INCIDENTS_PER_HANDLER) return this.#start(trouble, "JOB", ownSubject);
    return this.#start(trouble, handler === "" ? "NAMESPACE" : "HANDLER", handlerSubject);
  }

  #start(trouble: Trouble, scope: IncidentScope, subject: string): Incident {
    const earlier = [...this.#current.values()].filter(
      (each) => each.subject === subject && each.closed && each.closed.actor === undefined,
    );
    const incident: Incident = {
      ...findingOf(trouble),
      id: this.#newId(),
      scope,
      subject,
      jobCount: 0,
      openedTime: this.#now,
      joinedTime: this.#now,
      relapses: Math.max(0, ...earlier.map(({ relapses }) => relapses + 1)),
    };
    this.#current.set(incident.id, incident);
    return incident;
  }
}
