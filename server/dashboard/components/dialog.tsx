// The one dialog. It is made when its button is pressed, and lives apart from that button, so that no refresh can
// change what it asks or take away what was typed.

import { Button, Group, Modal, Text } from "@mantine/core";
import { useTimeout } from "@mantine/hooks";
import { type ReactNode, useEffect, useState, useSyncExternalStore } from "react";
import { reactionMs } from "../lib/aim.ts";
import { describeEditError } from "../lib/api.ts";
import { useNamespace, usePlace } from "../lib/place.ts";
import { type Edit, useEdit, useIsEditing } from "../lib/use-edit.ts";
import { Problem } from "./states.tsx";

export interface Dialog {
  title: string;
  wide?: boolean;
  body: ReactNode;
}

let current: Dialog | undefined;
const listeners = new Set<() => void>();

export function showDialog(dialog: Dialog | undefined): void {
  current = dialog;
  for (const listener of listeners) listener();
}

const close = () => showDialog(undefined);

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useDialog = () => useSyncExternalStore(subscribe, () => current);

export function DialogHost() {
  const dialog = useDialog();
  const place = `${usePlace().view} ${useNamespace()}`;
  // biome-ignore lint/correctness/useExhaustiveDependencies: a dialog belongs to the place where it was opened.
  useEffect(() => close, [place]);
  return (
    <Modal
      opened={dialog !== undefined}
      onClose={close}
      closeOnClickOutside={false}
      transitionProps={{ exitDuration: 0 }}
      zIndex={300}
      size={dialog?.wide ? 860 : 500}
      title={dialog?.title}
    >
      {dialog?.body}
    </Modal>
  );
}

export interface DialogFormProps {
  verb: string;
  /** Undefined while there is nothing valid to submit. */
  edit: Edit | undefined;
  note?: string | undefined;
  /** Nothing is typed, so the focus begins on the way out. */
  asksOnly?: boolean;
  onDone?: () => void;
  children: ReactNode;
}

/** A dialog's content and buttons. It stays open if the edit fails. */
export function DialogForm({ verb, edit, note, asksOnly, onDone, children }: DialogFormProps) {
  const [error, setError] = useState<unknown>();
  const [own] = useState(current);
  const finish = () => {
    if (current === own) close();
    onDone?.();
  };
  const { start, isPending } = useEdit(finish, setError);
  // The second half of the double click that opened the dialog may land on its button.
  const [isSeen, setSeen] = useState(false);
  useTimeout(() => setSeen(true), reactionMs, { autoInvoke: true });
  const waits = useIsEditing() || !isSeen;
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (!edit || waits) return;
        setError(undefined);
        start(edit);
      }}
    >
      {children}
      {error !== undefined && <Problem error={error} describe={describeEditError} />}
      <Group justify="end" gap="xs">
        <Text size="xs" c="dimmed" flex="1 1 14em">
          {note}
        </Text>
        <Group gap="xs">
          <Button variant="default" onClick={close} data-autofocus={asksOnly || undefined}>
            Go back
          </Button>
          <Button type="submit" disabled={!edit} aria-disabled={waits} aria-busy={isPending}>
            {verb}
          </Button>
        </Group>
      </Group>
    </form>
  );
}
