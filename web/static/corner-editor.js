// Four draggable handles for the board's corners, with a preview of the resulting grid.
import { createSvgElement, setAttributes } from "./dom.js";

export const cornerNames = ["a1", "h1", "h8", "a8"];

const directionsByKey = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// In frame pixels, for an arrow key with Shift.
const largeKeyStep = 10;
const magnification = 3;
// In CSS pixels.
const magnifierSize = 110;
const boundsMargin = 12;

// Returns the "d" attribute of an SVG path that draws the polylines.
export const formatPathData = (polylines) => polylines.map((points) => `M${points.join("L")}`).join("");

const computeCrossProduct = (ax, ay, bx, by) => ax * by - ay * bx;

// Returns the 18 grid lines, through the homography that maps the unit square to the four corners.
function computeGridLines([[x0, y0], [x1, y1], [x2, y2], [x3, y3]]) {
  const sumX = x0 - x1 + x2 - x3;
  const sumY = y0 - y1 + y2 - y3;
  const determinant = computeCrossProduct(x1 - x2, y1 - y2, x3 - x2, y3 - y2) || 1;
  // g and h are the perspective terms: the homography's last row is (g, h, 1).
  const g = computeCrossProduct(sumX, sumY, x3 - x2, y3 - y2) / determinant;
  const h = computeCrossProduct(x1 - x2, y1 - y2, sumX, sumY) / determinant;
  const projectCoordinate = (p0, p1, p3, u, v) =>
    ((p1 - p0 + g * p1) * u + (p3 - p0 + h * p3) * v + p0) / (g * u + h * v + 1 || 1);
  const projectPoint = (u, v) => [projectCoordinate(x0, x1, x3, u, v), projectCoordinate(y0, y1, y3, u, v)];
  const fractions = Array.from({ length: 9 }, (_, i) => i / 8);
  return fractions.flatMap((t) => [
    [projectPoint(t, 0), projectPoint(t, 1)],
    [projectPoint(0, t), projectPoint(1, t)],
  ]);
}

// Returns a square in the centre of the frame, for a board that has not been found.
function getDefaultCorners(width, height) {
  const x = width / 2;
  const y = height / 2;
  const halfSide = Math.min(width, height) / 3;
  return [
    [x - halfSide, y + halfSide],
    [x + halfSide, y + halfSide],
    [x + halfSide, y - halfSide],
    [x - halfSide, y - halfSide],
  ];
}

const clamp = (value, min, max) => Math.min(Math.max(value, min), max);

export class CornerEditor {
  // [x, y] in frame pixels, in the order of cornerNames.
  corners;
  #frameWidth;
  #screenPixelSize;
  #bounds;
  #handles = cornerNames.map((name, index) => this.#createHandle(name, index));
  #grid = createSvgElement("path", { class: "grid" });
  #magnifiedFrame = createSvgElement("svg", {}, createSvgElement("use", { href: "#frame" }));
  #magnifier = createSvgElement("g", { class: "magnifier" });

  // screenPixelSize is the size of one CSS pixel in frame pixels. It keeps the handles' on-screen size constant.
  constructor({ width, height, corners }, screenPixelSize) {
    this.corners = structuredClone(corners) ?? getDefaultCorners(width, height);
    this.#frameWidth = width;
    this.#screenPixelSize = screenPixelSize;
    // A corner may be outside the frame, and must stay reachable.
    const xs = [0, width, ...this.corners.map(([x]) => x)];
    const ys = [0, height, ...this.corners.map(([, y]) => y)];
    const margin = boundsMargin * screenPixelSize;
    this.#bounds = {
      left: Math.min(...xs) - margin,
      top: Math.min(...ys) - margin,
      right: Math.max(...xs) + margin,
      bottom: Math.max(...ys) + margin,
    };
    this.element = createSvgElement("g", {}, this.#grid, this.#handles, this.#magnifier, this.#createDragSurface());
    this.#render();
  }

  get viewBox() {
    const { left, top, right, bottom } = this.#bounds;
    return `${left} ${top} ${right - left} ${bottom - top}`;
  }

  // Moves a1 to the next corner.
  rotateCorners() {
    this.corners.push(this.corners.shift());
    this.#render();
  }

  #convertToFramePoint({ clientX, clientY }) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.element.getScreenCTM().inverse());
  }

  // A drag that starts anywhere moves the nearest corner, so that the finger does not have to cover it.
  #createDragSurface() {
    let drag;
    const { left, top, right, bottom } = this.#bounds;
    const margin = Math.max(right - left, bottom - top);
    return createSvgElement("rect", {
      class: "drag-surface",
      x: left - margin,
      y: top - margin,
      width: 3 * margin,
      height: 3 * margin,
      onpointerdown: (event) => {
        const pointer = this.#convertToFramePoint(event);
        const offsets = this.corners.map(([x, y]) => [x - pointer.x, y - pointer.y]);
        const distances = offsets.map((offset) => Math.hypot(...offset));
        const index = distances.indexOf(Math.min(...distances));
        drag = { index, offset: offsets[index] };
        event.target.setPointerCapture(event.pointerId);
        this.#showMagnifier(this.corners[index]);
      },
      onpointermove: (event) => {
        if (!drag) return;
        const pointer = this.#convertToFramePoint(event);
        this.#moveCorner(drag.index, pointer.x + drag.offset[0], pointer.y + drag.offset[1]);
        this.#showMagnifier(this.corners[drag.index]);
      },
      onlostpointercapture: () => {
        drag = undefined;
        this.#magnifier.replaceChildren();
      },
    });
  }

  #createHandle(name, index) {
    const attributes = {
      class: "handle",
      "data-corner": name,
      tabindex: 0,
      role: "button",
      "aria-label": `Corner ${name}: drag it, or use the arrow keys`,
      onkeydown: (event) => {
        const direction = directionsByKey[event.key];
        if (!direction) return;
        event.preventDefault();
        const step = event.shiftKey ? largeKeyStep : 1;
        const [x, y] = this.corners[index];
        this.#moveCorner(index, x + direction[0] * step, y + direction[1] * step);
      },
    };
    return createSvgElement(
      "g",
      attributes,
      createSvgElement("circle", { r: 20 }),
      createSvgElement("circle", { class: "point", r: 2.5 }),
      createSvgElement("text", { y: -6 }, name),
    );
  }

  #moveCorner(index, x, y) {
    const { left, top, right, bottom } = this.#bounds;
    this.corners[index] = [clamp(x, left, right), clamp(y, top, bottom)];
    this.#render();
  }

  #render() {
    this.#grid.setAttribute("d", formatPathData(computeGridLines(this.corners)));
    for (const [index, handle] of this.#handles.entries()) {
      handle.setAttribute("transform", `translate(${this.corners[index]}) scale(${this.#screenPixelSize})`);
    }
  }

  // Shows the area around a point enlarged, on the opposite side of the frame.
  #showMagnifier([x, y]) {
    const size = magnifierSize * this.#screenPixelSize;
    const sourceSize = size / magnification;
    const box = { x: x < this.#frameWidth / 2 ? this.#frameWidth - size : 0, y: 0, width: size, height: size };
    const viewBox = `${x - sourceSize / 2} ${y - sourceSize / 2} ${sourceSize} ${sourceSize}`;
    setAttributes(this.#magnifiedFrame, { ...box, viewBox });
    const crosshair = createSvgElement("path", { d: `M${box.x} ${size / 2}h${size}M${box.x + size / 2} 0v${size}` });
    this.#magnifier.replaceChildren(createSvgElement("rect", box), this.#magnifiedFrame, crosshair);
  }
}
