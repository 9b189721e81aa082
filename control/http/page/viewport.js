// Pans and zooms the map, by wheel, drag, keys and buttons.

import { byId } from "./dom.js";

const MARGIN = 44;
const LARGEST_FIT = 1.5;
const LARGEST_SCALE = 4;
const LEAST_LEGIBLE = 0.5;
const STEP = 1.4;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class Viewport {
  constructor(element) {
    this.element = element;
    this.bounds = { x: 0, y: 0, width: 0, height: 0 };
    this.fit();
    element.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    element.addEventListener("pointerdown", (event) => this.onPress(event));
    element.addEventListener("pointermove", (event) => this.onMove(event));
    element.addEventListener("keydown", (event) => this.onKey(event));
    element.addEventListener("dragstart", (event) => event.preventDefault());
    byId("zoom-in").addEventListener("click", () => this.zoom(STEP));
    byId("zoom-out").addEventListener("click", () => this.zoom(1 / STEP));
    byId("zoom-fit").addEventListener("click", () => this.fit());
    new ResizeObserver(() => (this.isFitted ? this.fit() : this.show())).observe(element);
  }

  /** Takes the bounds of a new drawing. With `keep`, a view that the user chose stays. */
  frame(bounds, keep) {
    this.bounds = bounds;
    if (this.isFitted || !keep) this.fit();
  }

  fit() {
    const { x, y, width, height } = this.bounds;
    const { clientWidth, clientHeight } = this.element;
    const room = (pixels) => Math.max(pixels - MARGIN, 1);

    this.centre = { x: x + width / 2, y: y + height / 2 };
    this.scale = Math.min(room(clientWidth) / width, room(clientHeight) / height, LARGEST_FIT);
    this.smallestScale = this.scale / 2;
    this.isFitted = true;
    this.show();
  }

  /** Brings a place into view if it is not. */
  reveal({ x, y }) {
    const isOutside = (offset, pixels) => Math.abs(offset) * this.scale > pixels / 2;
    if (
      isOutside(x - this.centre.x, this.element.clientWidth) ||
      isOutside(y - this.centre.y, this.element.clientHeight)
    ) {
      this.centre = { x, y };
      this.show();
    }
  }

  show() {
    const width = this.element.clientWidth / this.scale;
    const height = this.element.clientHeight / this.scale;
    const box = [this.centre.x - width / 2, this.centre.y - height / 2, width, height];

    this.element.setAttribute("viewBox", box.join(" "));
    this.element.classList.toggle("distant", this.scale < LEAST_LEGIBLE);
  }

  pan(right, down) {
    this.centre.x -= right / this.scale;
    this.centre.y -= down / this.scale;
    this.isFitted = false;
    this.show();
  }

  /** What lies `right` and `down` of the middle, in pixels, stays where it is. */
  zoom(factor, right = 0, down = 0) {
    const before = this.scale;

    this.scale = Math.min(Math.max(before * factor, this.smallestScale), LARGEST_SCALE);
    this.pan(right * (1 - this.scale / before), down * (1 - this.scale / before));
  }

  onWheel(event) {
    const { x, y, width, height } = this.element.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);

    event.preventDefault();
    this.zoom(STEP ** (-pixels / 150), event.x - x - width / 2, event.y - y - height / 2);
  }

  onPress({ x, y }) {
    this.grip = { x, y };
  }

  // Capturing the pointer also keeps the click that ends a drag from selecting anything.
  onMove({ x, y, buttons, pointerId, isPrimary }) {
    if (buttons !== 1) this.grip = null;
    if (!this.grip || !isPrimary) return;

    const [right, down] = [x - this.grip.x, y - this.grip.y];
    if (!this.element.hasPointerCapture(pointerId) && Math.hypot(right, down) < 5) return;
    this.element.setPointerCapture(pointerId);
    this.grip = { x, y };
    this.pan(right, down);
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (ARROWS[event.key]) this.pan(...ARROWS[event.key].map((sign) => 60 * sign));
    else if (event.key === "+" || event.key === "=") this.zoom(STEP);
    else if (event.key === "-") this.zoom(1 / STEP);
    else if (event.key === "0") this.fit();
    else return;
    event.preventDefault();
  }
}
