// The gap after a pane, which can be dragged to share its width with the next.

import { element } from "#explorer/dom.js";

/** @param {HTMLElement} frame */
export function divider(frame) {
  const handle = element("div", "divider");
  handle.addEventListener("pointerdown", (press) => {
    const next = frame.nextElementSibling;
    if (!(next instanceof HTMLElement) || next.offsetTop !== frame.offsetTop) return;
    const [share, nextShare] = [frame, next].map((pane) => Number(getComputedStyle(pane).flexGrow));
    const least = Number.parseFloat(getComputedStyle(frame).flexBasis);
    // Panes grow from their least width, so the shares divide only what lies above that.
    const [spare, both] = [frame.offsetWidth - least, frame.offsetWidth + next.offsetWidth - 2 * least];
    handle.onpointermove = (move) => {
      const part = Math.max(0.01, Math.min(0.99, (spare + move.clientX - press.clientX) / Math.max(1, both)));
      frame.style.flexGrow = String(part * (share + nextShare));
      next.style.flexGrow = String((1 - part) * (share + nextShare));
    };
    handle.setPointerCapture(press.pointerId);
    press.preventDefault();
  });
  handle.addEventListener("lostpointercapture", () => {
    handle.onpointermove = null;
  });
  return handle;
}
