// Makes an edit take effect once, however often its button is pressed.

import { notifications } from "@mantine/notifications";
import { useIsMutating, useMutation } from "@tanstack/react-query";
import { reactionMs } from "./aim.ts";
import { isUnanswered, queries } from "./api.ts";

/** What came of an edit. A `warning` is anything short of what the button promised. */
export type Outcome = { done: string } | { warning: string };

export interface Edit {
  /** The verb and what it acts on. It is the same only when pressing again means the same edit. */
  id: string;
  /** An edit that could take effect twice passes `requestId` on to the server. */
  act: (requestId: string) => Promise<Outcome>;
}

const refreshWaitMs = 2000;
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** The request id is kept, even through a reload, until the server has answered it. */
async function send({ id, act }: Edit): Promise<void> {
  const key = `detent.request ${id}`;
  const unanswered = sessionStorage.getItem(key);
  // `randomUUID` is missing from a page that is served over plain HTTP.
  const requestId = unanswered ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(key, requestId);
  try {
    const outcome = await act(requestId);
    const title = unanswered ? "The request that had no answer was sent again" : undefined;
    if ("done" in outcome) notifications.show({ title, message: outcome.done, color: "teal" });
    else notifications.show({ title, message: outcome.warning, color: "orange", autoClose: 10_000 });
    sessionStorage.removeItem(key);
  } catch (error) {
    if (!isUnanswered(error)) sessionStorage.removeItem(key);
    throw error;
  }
}

/** Whether an edit is under way, or ended too recently for a person to have seen its effect. */
export const useIsEditing = () => useIsMutating() > 0;

/** One edit goes at a time, on the whole page, so the second half of a double click finds every button busy. */
export function useEdit(onDone: () => void, onError: (error: unknown) => void) {
  const { mutate, isPending } = useMutation({
    networkMode: "always",
    mutationFn: (edit: Edit) => send(edit).then(onDone, onError),
    async onSettled() {
      await Promise.race([queries.invalidateQueries(), sleep(refreshWaitMs)]);
      await sleep(reactionMs);
    },
  });
  const start = (edit: Edit) => {
    if (queries.isMutating() === 0) mutate(edit);
  };
  return { start, isPending };
}
