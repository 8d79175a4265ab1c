import { type ComponentProps, type MouseEvent, useEffect, useRef } from "react";
import type { Key } from "../../../gen/detent/v1/job_pb.ts";
import { go, remember, usePlace } from "../lib/place.ts";

export function Link({ href, ...props }: ComponentProps<"a"> & { href: string }) {
  const anchor = useRef<HTMLAnchorElement>(null);
  // After Back, the focus returns to the link that was followed.
  useEffect(() => {
    if (history.state?.followed === href && document.activeElement?.matches("body, main")) anchor.current?.focus();
  }, [href]);
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    remember({ followed: href });
    go(href);
  };
  return <a ref={anchor} href={href} onClick={follow} {...props} />;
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
