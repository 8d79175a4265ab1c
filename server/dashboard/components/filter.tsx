// Boxes that are bound to parameters of the address.

import { type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { Autocomplete, type AutocompleteProps, CloseButton, Kbd, TextInput } from "@mantine/core";
import { useDebouncedCallback, useDebouncedValue, useFocusWithin } from "@mantine/hooks";
import { SearchIcon } from "@primer/octicons-react";
import { useEffect, useId, useState } from "react";
import { usePlace } from "../lib/place.ts";
import { fromTimeInput, msOf, toTimeInput, useZone } from "../lib/time.ts";
import { type NameKind, useNames, useScope } from "../lib/use-scope.ts";
import { Link } from "./link.tsx";

function useTextParam(name: string) {
  const { param, set } = usePlace();
  const applied = param(name);
  const [value, setValue] = useState(applied);
  useEffect(() => setValue(applied), [applied]);
  const apply = useDebouncedCallback((text: string) => set({ [name]: text, exact: undefined }), 200);
  const onChange = (text: string) => {
    setValue(text);
    apply(text);
  };
  return { value, onChange };
}

export function SearchBox({ label }: { label: string }) {
  const { value, onChange } = useTextParam("q");
  return (
    <TextInput
      id="search"
      size="xs"
      w={260}
      aria-label={label}
      placeholder={label}
      spellCheck={false}
      leftSection={<SearchIcon size={14} />}
      rightSection={<Kbd size="xs">/</Kbd>}
      value={value}
      onChange={({ target }) => onChange(target.value)}
    />
  );
}

/** A box that suggests the groups, handlers or tenants that exist. */
export function NameInput({ kind, ...props }: AutocompleteProps & { kind: NameKind; value: string }) {
  const { ref, focused } = useFocusWithin();
  const [beginning] = useDebouncedValue(props.value, 150);
  const names = useNames(kind, focused ? beginning : undefined);
  const comboboxProps = { keepMounted: false, width: "max-content", position: "bottom-start", zIndex: 400 } as const;
  return <Autocomplete ref={ref} data={names} spellCheck={false} comboboxProps={comboboxProps} {...props} />;
}

function NameFilter({ kind, label }: { kind: NameKind; label: string }) {
  return (
    <NameInput
      kind={kind}
      size="xs"
      className="name-filter"
      aria-label={label}
      placeholder={label}
      {...useTextParam(kind)}
    />
  );
}

export function ScopeFilters() {
  return (
    <>
      <NameFilter kind="group" label="Group" />
      <NameFilter kind="handler" label="Handler" />
      <NameFilter kind="tenant" label="Tenant" />
    </>
  );
}

/** Says which name a beginning was taken for. */
export function ScopeNote() {
  const { param, here } = usePlace();
  const completed = Object.entries(useScope()).filter(([kind, name]) => name !== param(kind));
  return (
    completed.length > 0 && (
      <p className="note dimmed">
        Showing the {completed.map((pair) => pair.join(" ")).join(" and the ")}.{" "}
        <Link href={here({ exact: "1" })}>Match only what was typed</Link>
      </p>
    )
  );
}

/** For a list that is empty: links to the names that begin with what was typed in the box `from`. */
export function Suggestions({ kind, from = kind }: { kind: NameKind; from?: string }) {
  const { param, here } = usePlace();
  const chosen = useScope()[kind];
  const names = useNames(kind, param(from) || undefined).filter((name) => name !== chosen);
  return (
    names.length > 0 && (
      <p className="suggestions">
        Try the {kind}
        {names.map((name) => (
          <Link key={name} href={here({ [from]: undefined, [kind]: name })}>
            {name}
          </Link>
        ))}
      </p>
    )
  );
}

/** The suggestions for each box of `ScopeFilters`. */
export function ScopeSuggestions() {
  return (
    <>
      <Suggestions kind="handler" />
      <Suggestions kind="group" />
      <Suggestions kind="tenant" />
    </>
  );
}

export function useTimeParam(name: string): Timestamp | undefined {
  const ms = Date.parse(usePlace().param(name));
  return Number.isNaN(ms) ? undefined : timestampFromMs(ms);
}

export function TimeFilter({ name, label }: { name: string; label: string }) {
  const { set } = usePlace();
  const id = useId();
  const zone = useZone();
  const time = useTimeParam(name);
  const applied = time ? toTimeInput(msOf(time), zone) : "";
  // A half-typed year is a time too, and writing it back would disturb the typing.
  const [typed, setTyped] = useState<string>();
  const pick = (value: string) => {
    const ms = fromTimeInput(value, zone);
    set({ [name]: Number.isNaN(ms) ? undefined : new Date(ms).toISOString() });
  };
  return (
    <div className="time-filter">
      <label className="dimmed" htmlFor={id}>
        {label}
      </label>
      <TextInput
        id={id}
        size="xs"
        type="datetime-local"
        step={1}
        max="9999-12-31T23:59"
        value={typed ?? applied}
        onChange={({ target }) => {
          setTyped(target.value);
          pick(target.value);
        }}
        onBlur={() => setTyped(undefined)}
      />
      {applied && <CloseButton aria-label="Clear this time" onClick={() => pick("")} />}
    </div>
  );
}
