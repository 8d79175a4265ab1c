import { Kbd, TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { SearchIcon } from "@primer/octicons-react";
import { useEffect, useState } from "react";
import { usePlace } from "../lib/place.ts";

/** A text box bound to a parameter of the address. */
export function Filter({ name, label, search = false }: { name: string; label: string; search?: boolean }) {
  const { param, set } = usePlace();
  const applied = param(name);
  const [text, setText] = useState(applied);
  useEffect(() => setText(applied), [applied]);
  const apply = useDebouncedCallback((value: string) => set({ [name]: value }), 200);
  return (
    <TextInput
      id={search ? "search" : undefined}
      size="xs"
      w={search ? 260 : 140}
      aria-label={label}
      placeholder={label}
      spellCheck={false}
      leftSection={search && <SearchIcon size={14} />}
      rightSection={search && <Kbd size="xs">/</Kbd>}
      value={text}
      onChange={({ target }) => {
        setText(target.value);
        apply(target.value);
      }}
    />
  );
}
