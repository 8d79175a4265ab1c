import { useDebouncedCallback } from "@mantine/hooks";
import { type PointerEvent, useState } from "react";
import { noteLayout } from "./aim.ts";
import { useIsEditing } from "./use-edit.ts";

/** A pointer that rests for this long has been left there, and must not keep news off the screen. */
const restMs = 10_000;

/** Keeps rows in their places while a mouse moves over them. Each row's content is still renewed. */
export function useHeldRows<Row>(latest: Row[], keyOf: (row: Row) => string) {
  const [held, setHeld] = useState<Row[]>();
  const editing = useIsEditing();
  if (editing && held) setHeld(undefined);
  const release = () => {
    noteLayout();
    setHeld(undefined);
  };
  const releaseLater = useDebouncedCallback(release, restMs);
  const onPointerMove = ({ pointerType }: PointerEvent) => {
    if (pointerType !== "mouse" || editing) return;
    setHeld(held ?? latest);
    releaseLater();
  };

  const byKey = new Map(latest.map((row) => [keyOf(row), row]));
  const rows = held?.map((row) => byKey.get(keyOf(row)) ?? row) ?? latest;
  const isBehind = rows.length !== latest.length || rows.some((row, index) => row !== latest[index]);
  return { rows, isBehind, pointing: { onPointerMove, onPointerLeave: release } };
}
