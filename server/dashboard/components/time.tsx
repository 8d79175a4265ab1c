import type { Timestamp } from "@bufbuild/protobuf/wkt";
import type { Stamp } from "../../../gen/detent/v1/job_pb.ts";
import { formatRelative, formatTime, msOf, serverNow, useNow, useZone } from "../lib/time.ts";

/** An instant, as a clock time or as a distance from now. The other form is its tooltip. */
export function Time({ of, relative = false }: { of: Timestamp | undefined; relative?: boolean }) {
  const zone = useZone();
  useNow(1000);
  if (!of) return <span className="dimmed">–</span>;
  const clock = formatTime(msOf(of), zone);
  const distance = formatRelative(msOf(of), serverNow());
  return (
    <time dateTime={new Date(msOf(of)).toISOString()} title={relative ? `${clock} ${zone}` : distance}>
      {relative ? distance : clock}
    </time>
  );
}

export function Stamped({ by }: { by: Stamp }) {
  return (
    <>
      by <bdi>{by.actor}</bdi>, <Time of={by.time} relative />
    </>
  );
}

export function FireTimes({ times }: { times: Timestamp[] }) {
  if (times.length === 0) return <p className="dimmed">It does not fire again.</p>;
  return (
    <ol className="fire-times" aria-label="Next fires">
      {times.map((time) => (
        <li key={msOf(time)}>
          <Time of={time} />
          <span className="dimmed">
            <Time of={time} relative />
          </span>
        </li>
      ))}
    </ol>
  );
}
