import { Group } from "@mantine/core";
import { type ReactNode, useId } from "react";

interface PageProps {
  title: string;
  heading?: ReactNode;
  badges?: ReactNode;
  about?: ReactNode;
  tools?: ReactNode;
  children: ReactNode;
}

export function Page({ title, heading = title, badges, about, tools, children }: PageProps) {
  return (
    <>
      <title>{`${title} · Detent`}</title>
      <header className="page-head">
        <div>
          <Group gap="xs">
            <h1>{heading}</h1>
            {badges}
          </Group>
          {about && <p className="dimmed">{about}</p>}
        </div>
        <Group gap="xs">{tools}</Group>
      </header>
      {children}
    </>
  );
}

export function Panel({ title, tools, children }: { title: string; tools?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="panel" aria-labelledby={id} tabIndex={-1}>
      <header>
        <h2 id={id}>{title}</h2>
        <Group gap="xs">{tools}</Group>
      </header>
      {children}
    </section>
  );
}

/** Labelled values. Those that are empty are left out. */
export function Facts({ of }: { of: [label: string, value: ReactNode][] }) {
  return (
    <dl className="facts">
      {of.map(
        ([label, value]) =>
          Boolean(value) && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
