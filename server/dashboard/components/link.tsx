import type { ComponentProps, MouseEvent } from "react";
import type { Key } from "../../../gen/detent/v1/job_pb.ts";
import { go, usePlace } from "../lib/place.ts";

export function Link({ href, ...props }: ComponentProps<"a"> & { href: string }) {
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(href);
  };
  return <a href={href} onClick={follow} {...props} />;
}

export function JobLink({ jobKey }: { jobKey: Key | undefined }) {
  return (
    <Link className="job-link" href={usePlace().toJob(jobKey)}>
      <KeyName of={jobKey} />
    </Link>
  );
}

export function KeyName({ of }: { of: Key | undefined }) {
  return (
    <>
      <bdi className="dimmed">{of?.group}/</bdi>
      <wbr />
      <bdi>{of?.name}</bdi>
    </>
  );
}
