import { Alert, Kbd, Modal, useComputedColorScheme, useMantineColorScheme } from "@mantine/core";
import { useDisclosure, useHotkeys } from "@mantine/hooks";
import {
  AlertIcon,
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
import { type ReactNode, use } from "react";
import { flushSync } from "react-dom";
import { signOut, storedToken } from "../lib/api.ts";
import { go, useNamespace, usePlace } from "../lib/place.ts";
import { SessionContext, useNamespacePause, useStaleSince } from "../lib/session.ts";
import { localZone, useZone } from "../lib/time.ts";
import { useOpenIncidents } from "../lib/use-health.ts";
import logo from "../logo.svg";
import { useDialog } from "./dialog.tsx";
import { Facts } from "./frames.tsx";
import { Link } from "./link.tsx";
import { NamespacePicker } from "./namespace-picker.tsx";
import { PauseAlert } from "./pauses.tsx";
import { Time } from "./time.tsx";

const sections = [
  { view: "", label: "Overview", Icon: PulseIcon },
  { view: "timeline", label: "Timeline", Icon: CalendarIcon },
  { view: "jobs", label: "Jobs", Icon: StackIcon },
  { view: "runs", label: "Runs", Icon: HistoryIcon },
  { view: "cluster", label: "Cluster", Icon: ServerIcon },
  { view: "incidents", label: "Incidents", Icon: AlertIcon },
] as const;

interface ShellProps {
  onToggleZone: () => void;
  children: ReactNode;
}

export function Shell({ onToggleZone, children }: ShellProps) {
  const { view, to } = usePlace();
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
  // A key that leaves the view would take an open form with it.
  const active = useDialog() ? [] : shortcuts;
  // Which keys need Shift depends on the keyboard's layout.
  useHotkeys(active.flatMap(([key, , act]) => [[key, act] as [string, () => void], [`shift+${key}`, act]]));

  const current = view === "job" ? "jobs" : view;
  return (
    <div className="shell">
      <a className="skip" href="#main">
        Skip to the content
      </a>
      <aside>
        <Brand />
        <NamespacePicker onPick={(ns) => go(`./${current}?${new URLSearchParams({ ns })}`)} />
        <nav>
          {sections.map(({ view, label, Icon }) => (
            <Link key={view} href={to(view)} aria-current={view === current ? "page" : undefined}>
              <Icon /> {label} {view === "incidents" && <IncidentCount />}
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
            <GlobeIcon /> <span>Times in {zone}</span>
          </button>
          <button type="button" onClick={toggleColorScheme}>
            {dark ? <SunIcon /> : <MoonIcon />} <span>{dark ? "Light" : "Dark"} theme</span>
          </button>
          <button type="button" className="needs-keyboard" onClick={help.open}>
            <QuestionIcon /> Shortcuts
          </button>
          {storedToken() && (
            <button type="button" onClick={signOut}>
              <SignOutIcon /> <span>Sign out</span>
            </button>
          )}
        </footer>
      </aside>
      <main id="main" tabIndex={-1}>
        <Banners />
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

function IncidentCount() {
  const { incidents = [], nextPageToken } = useOpenIncidents().data ?? {};
  return incidents.length > 0 && <span className="count">{`${incidents.length}${nextPageToken ? "+" : ""}`}</span>;
}

/** What holds for every view. */
function Banners() {
  const namespace = useNamespace();
  const session = use(SessionContext);
  const staleSince = useStaleSince();
  const paused = useNamespacePause();
  const isUnused = session && !session.nextPageToken && !session.namespaces.some(({ name }) => name === namespace);
  return (
    <>
      {staleSince && (
        <Alert className="stale-page stale" color="red" icon={<AlertIcon />} title="This page is stale">
          Its node last answered <Time of={staleSince} relative />. Nothing below is known to be true now.
        </Alert>
      )}
      {isUnused && (
        <Alert color="gray" py="xs" role="status">
          Nothing has been stored in the namespace <b>{namespace}</b> yet.
        </Alert>
      )}
      {paused && <PauseAlert target={{ case: "wholeNamespace", value: true }} by={paused} />}
    </>
  );
}
