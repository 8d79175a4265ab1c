// Every button that changes something is one of these. Each is bound to the thing and the verb that the person saw.

import type { DescMethod } from "@bufbuild/protobuf";
import { Button, type ButtonProps } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import type { MouseEvent, ReactNode } from "react";
import { missesItsAim } from "../lib/aim.ts";
import { describeEditError } from "../lib/api.ts";
import { useNamespace } from "../lib/place.ts";
import { useMayCall } from "../lib/session.ts";
import { type Edit, useEdit, useIsEditing } from "../lib/use-edit.ts";
import { type Dialog, DialogForm, showDialog } from "./dialog.tsx";

interface CommonProps extends ButtonProps {
  /** What it calls, which the token must allow. */
  method: DescMethod;
  /** What it acts on, as text that names nothing else. */
  subject: string;
  /** The verb. */
  children: string;
}

const useActionId = ({ children, subject }: CommonProps) => JSON.stringify([useNamespace(), children, subject]);

function GuardedButton(props: CommonProps & { onPress: () => void; "aria-busy"?: boolean }) {
  const { method, subject: _, onPress, ...look } = props;
  const isAllowed = useMayCall(method);
  const waits = useIsEditing();
  const press = (event: MouseEvent<HTMLElement>) => {
    if (waits || event.detail > 1) return;
    if (!missesItsAim(event)) return onPress();
    notifications.show({ message: "The page changed just as you pressed, so nothing was done.", color: "orange" });
  };
  return (
    <Button
      size="xs"
      variant="default"
      {...look}
      data-action={useActionId(props)}
      disabled={!isAllowed}
      title={isAllowed ? undefined : "Your token does not allow this"}
      // A disabled button would lose the keyboard's focus.
      aria-disabled={waits}
      onClick={press}
      onKeyDown={(event) => event.repeat && event.key === "Enter" && event.preventDefault()}
    />
  );
}

/** Opens a form. */
export function DialogButton({ dialog, ...props }: CommonProps & { dialog: Dialog }) {
  return <GuardedButton {...props} onPress={() => showDialog(dialog)} />;
}

interface ActionProps extends CommonProps {
  act: Edit["act"];
  /** What to warn of before acting. */
  confirm?: ReactNode;
}

export function Action({ act, confirm, ...props }: ActionProps) {
  const edit = { id: useActionId(props), act };
  const complain = (error: unknown) =>
    notifications.show({ ...describeEditError(error), color: "red", autoClose: 15_000 });
  const { start, isPending } = useEdit(() => {}, complain);
  const body = (
    <DialogForm verb={props.children} edit={edit} asksOnly>
      <p>{confirm}</p>
    </DialogForm>
  );
  const press = () => (confirm ? showDialog({ title: `${props.children}?`, body }) : start(edit));
  return <GuardedButton {...props} aria-busy={isPending} onPress={press} />;
}
