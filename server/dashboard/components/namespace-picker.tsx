import { Autocomplete } from "@mantine/core";
import { use, useRef, useState } from "react";
import { useNamespace } from "../lib/place.ts";
import { namespacesOf, SessionContext } from "../lib/session.ts";

/** Typing replaces the name that is shown. Enter takes the first match, or else what was typed, which may be empty yet. */
export function NamespacePicker({ onPick }: { onPick: (name: string) => void }) {
  const namespace = useNamespace();
  const names = namespacesOf(use(SessionContext));
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string>();
  const wanted = typed?.trim() ?? "";
  const matches = names.filter((name) => name.toLowerCase().includes(wanted.toLowerCase()));
  const offered = new Set([...names.filter((name) => name === wanted), ...matches, wanted || namespace]);
  const selectAll = () => typed === undefined && input.current?.select();
  return (
    <Autocomplete
      ref={input}
      label="Namespace"
      size="xs"
      spellCheck={false}
      selectFirstOptionOnChange
      limit={50}
      data={[...offered]}
      filter={({ options, limit }) => options.slice(0, limit)}
      value={typed ?? namespace}
      onFocus={selectAll}
      onClick={selectAll}
      onChange={setTyped}
      onBlur={() => setTyped(undefined)}
      onOptionSubmit={(name) => {
        onPick(name);
        // The box sets its own value after this call.
        setTimeout(() => document.getElementById("main")?.focus());
      }}
    />
  );
}
