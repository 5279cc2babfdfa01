// Zooming and panning. The viewport is an ordinary scrolling element, so the wheel, the scroll
// bars and the keyboard need no code.

import { byId } from "./dom";

const MIN_ZOOM = 0.05;
const MAX_ZOOM = 3;
const ZOOM_STEP = 1.25;
const WHEEL_PIXELS_PER_STEP = 100;

export function enableNavigation(viewport: HTMLElement, canvas: HTMLElement): void {
  let zoom = 1;

  /** Keeps the middle of the view on the same point of the graph. */
  function zoomBy(factor: number): void {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = viewport;
    const before = zoom;
    zoom = Math.min(MAX_ZOOM, Math.max(MIN_ZOOM, zoom * factor));
    canvas.style.zoom = String(zoom);
    const rescale = (start: number, size: number) =>
      ((start + size / 2) * zoom) / before - size / 2;
    viewport.scrollTo(rescale(scrollLeft, clientWidth), rescale(scrollTop, clientHeight));
  }

  byId("zoom-in").addEventListener("click", () => {
    zoomBy(ZOOM_STEP);
  });
  byId("zoom-out").addEventListener("click", () => {
    zoomBy(1 / ZOOM_STEP);
  });
  byId("zoom-fit").addEventListener("click", () => {
    const fit = Math.min(
      1,
      viewport.clientWidth / canvas.offsetWidth,
      viewport.clientHeight / canvas.offsetHeight,
    );
    zoomBy(fit / zoom);
  });
  viewport.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomBy(ZOOM_STEP ** (-event.deltaY / WHEEL_PIXELS_PER_STEP));
  });

  viewport.addEventListener("pointerdown", ({ target, pointerId }) => {
    if (target instanceof SVGElement) viewport.setPointerCapture(pointerId);
  });
  viewport.addEventListener("pointermove", ({ pointerId, movementX, movementY }) => {
    if (viewport.hasPointerCapture(pointerId)) viewport.scrollBy(-movementX, -movementY);
  });
}
