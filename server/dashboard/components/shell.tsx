import { Alert, Group, Kbd, Modal, Select, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { useDisclosure, useHotkeys } from "@mantine/hooks";
import {
  CalendarIcon,
  GlobeIcon,
  HistoryIcon,
  MoonIcon,
  PulseIcon,
  QuestionIcon,
  ServerIcon,
  SignOutIcon,
  StackIcon,
  SunIcon,
} from "@primer/octicons-react";
import { type ReactNode, useState } from "react";
import { flushSync } from "react-dom";
import type { ListNamespacesResponse_Namespace as Namespace } from "../../../gen/detent/v1/queries_pb.ts";
import { signOut, storedToken } from "../lib/api.ts";
import { go, useNamespace, usePlace } from "../lib/place.ts";
import { localZone, useZone } from "../lib/time.ts";
import logo from "../logo.svg";
import { PauseOrResume } from "./actions.tsx";
import { Facts } from "./frames.tsx";
import { Link } from "./link.tsx";
import { Stamped } from "./time.tsx";

const sections = [
  { view: "", label: "Overview", Icon: PulseIcon },
  { view: "timeline", label: "Timeline", Icon: CalendarIcon },
  { view: "jobs", label: "Jobs", Icon: StackIcon },
  { view: "runs", label: "Runs", Icon: HistoryIcon },
  { view: "cluster", label: "Cluster", Icon: ServerIcon },
] as const;

interface ShellProps {
  namespaces: Namespace[];
  onToggleZone: () => void;
  children: ReactNode;
}

export function Shell({ namespaces, onToggleZone, children }: ShellProps) {
  const { view, to } = usePlace();
  const namespace = useNamespace();
  const zone = useZone();
  const { toggleColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const dark = useComputedColorScheme() === "dark";
  const [helping, help] = useDisclosure();

  const search = () => {
    if (view !== "jobs") flushSync(() => go(to("jobs")));
    document.getElementById("search")?.focus();
  };
  const shortcuts: [key: string, label: string, act: () => void][] = [
    ...sections.map(({ view, label }, index): [string, string, () => void] => [
      `${index + 1}`,
      label,
      () => go(to(view)),
    ]),
    ["/", "Search jobs", search],
    ["t", "Switch theme", toggleColorScheme],
    ["?", "This list", help.open],
  ];
  // Which keys need Shift depends on the keyboard's layout.
  useHotkeys(shortcuts.flatMap(([key, , act]) => [[key, act] as [string, () => void], [`shift+${key}`, act]]));

  const current = view === "job" ? "jobs" : view;
  const paused = namespaces.find(({ name }) => name === namespace)?.paused;
  return (
    <div className="shell">
      <a className="skip" href="#main">
        Skip to the content
      </a>
      <aside>
        <Brand />
        <NamespacePicker
          names={namespaces.map(({ name }) => name)}
          onPick={(ns) => go(`./${current}?${new URLSearchParams({ ns })}`)}
        />
        <nav>
          {sections.map(({ view, label, Icon }) => (
            <Link key={view} href={to(view)} aria-current={view === current ? "page" : undefined}>
              <Icon /> {label}
            </Link>
          ))}
        </nav>
        <footer>
          <button
            type="button"
            onClick={onToggleZone}
            disabled={localZone === "UTC"}
            title="Switch between UTC and your zone"
          >
            <GlobeIcon /> Times in {zone}
          </button>
          <button type="button" onClick={toggleColorScheme}>
            {dark ? <SunIcon /> : <MoonIcon />} {dark ? "Light" : "Dark"} theme
          </button>
          <button type="button" onClick={help.open}>
            <QuestionIcon /> Shortcuts
          </button>
          {storedToken() && (
            <button type="button" onClick={signOut}>
              <SignOutIcon /> Sign out
            </button>
          )}
        </footer>
      </aside>
      <main id="main" tabIndex={-1}>
        {paused && (
          <Alert color="orange">
            <Group justify="space-between">
              <span>
                This namespace was paused <Stamped by={paused} />. No run starts.
              </span>
              <PauseOrResume target={{ case: "wholeNamespace", value: true }} noun="namespace" paused />
            </Group>
          </Alert>
        )}
        {children}
      </main>
      <Modal opened={helping} onClose={help.close} title="Keyboard shortcuts" size="xs">
        <Facts of={shortcuts.map(([key, label]) => [label, <Kbd key={key}>{key}</Kbd>])} />
      </Modal>
    </div>
  );
}

export function Brand() {
  return (
    <div className="brand">
      <img src={logo} alt="" width={26} height={26} /> Detent
    </div>
  );
}

function NamespacePicker({ names, onPick }: { names: string[]; onPick: (name: string) => void }) {
  const namespace = useNamespace();
  // What is typed is offered too: the list has one page, and leaves out a namespace that is still empty.
  const [typed, setTyped] = useState("");
  return (
    <Select
      label="Namespace"
      size="xs"
      searchable
      selectFirstOptionOnChange
      allowDeselect={false}
      limit={50}
      data={[...new Set([...names, namespace, typed.trim() || namespace])]}
      value={namespace}
      onSearchChange={setTyped}
      onChange={(name) => name && onPick(name)}
    />
  );
}
