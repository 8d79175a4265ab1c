// A refresh can put one button where another was, after a person has decided to click and before the click lands.
// So the buttons' places are noted before each change, and such a click is told from one that was meant.

import type { MouseEvent } from "react";
import { queries } from "./api.ts";

/** How long a person takes to notice a change. It is also longer than a double click. */
export const reactionMs = 500;

interface Layout {
  time: number;
  scrollY: number;
  buttons: { action: string | undefined; layer: Element | null; box: DOMRect }[];
}

let layouts: Layout[] = [];

const recentLayouts = () => layouts.filter(({ time }) => performance.now() - time < reactionMs);
const layerOf = (button: Element) => button.closest("[role=dialog]");

export function noteLayout(): void {
  const buttons = [...document.querySelectorAll<HTMLElement>("[data-action]")].map((button) => ({
    action: button.dataset.action,
    layer: layerOf(button),
    box: button.getBoundingClientRect(),
  }));
  layouts = [...recentLayouts(), { time: performance.now(), scrollY, buttons }];
}

queries.getQueryCache().subscribe((event) => {
  if (event.type === "updated" && event.action.type !== "fetch") noteLayout();
});

/** Whether, a moment ago, another action lay under the pointer, or this button had another meaning. */
export function missesItsAim({ currentTarget, clientX, clientY, detail }: MouseEvent<HTMLElement>): boolean {
  const own = currentTarget.getBoundingClientRect();
  // A press from the keyboard has no pointer, and is aimed at the button wherever it is.
  const [x, y] = detail === 0 ? [own.x + own.width / 2, own.y + own.height / 2] : [clientX, clientY];
  const covers = (box: DOMRect, y: number) => box.left <= x && x <= box.right && box.top <= y && y <= box.bottom;
  return recentLayouts().some((then) => {
    const buttons = then.buttons.filter(({ layer }) => layer === layerOf(currentTarget));
    const wasThere = buttons.some(
      ({ action, box }) =>
        action === currentTarget.dataset.action &&
        (detail === 0 || covers(box, y) || covers(box, y + scrollY - then.scrollY)),
    );
    return !wasThere && buttons.some(({ box }) => covers(box, y));
  });
}
