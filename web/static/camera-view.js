// The camera's frame, with the grid and the recognised pieces drawn over it.
import { fetchBoardResource, sendCommandWithToast } from "./api.js";
import { CornerEditor, cornerNames, formatPathData } from "./corner-editor.js";
import { createButton, createCard, createElement, createIcon, createSvgElement, setAttributes } from "./dom.js";
import { getPieceImageName } from "./fen.js";
import { formatSentence } from "./format.js";
import { VirtualBoardView } from "./virtual-board.js";

const pollIntervalMs = 500;
const retryIntervalMs = 2000;
const httpNoContent = 204;
// The diameter of a square's mark, as a fraction of the square's side.
const markDiameterRatio = 0.72;
// The size of a piece's image, as a fraction of the mark's diameter.
const pieceImageRatio = 0.9;
// The margin around the zoomed board, as a fraction of its width or height.
const zoomMarginRatio = 0.08;

async function fetchCameraData() {
  const response = await fetchBoardResource("camera");
  if (response.status === httpNoContent) {
    throw new Error("this board’s camera is not available here; open its own device’s page");
  }
  return response.json();
}

function createSquareMark({ square, piece, x, y, doubtful: isUncertain, covered: isOccluded }, diameter) {
  const mark = createSvgElement(
    "g",
    { class: "detection", "data-square": square },
    createSvgElement("circle", { cx: x, cy: y, r: diameter / 2 }),
  );
  if (isOccluded) mark.classList.add("occluded");
  else if (isUncertain) mark.classList.add("uncertain");
  if (piece && !isOccluded) {
    const size = diameter * pieceImageRatio;
    const href = `static/${getPieceImageName(piece)}.svg`;
    mark.append(createSvgElement("image", { href, x: x - size / 2, y: y - size / 2, width: size, height: size }));
  }
  return mark;
}

function createCornerLabel(name, point, screenPixelSize) {
  const transform = `translate(${point}) scale(${screenPixelSize})`;
  return createSvgElement(
    "g",
    { class: "corner", "data-corner": name, transform },
    createSvgElement("circle", { r: 12 }),
    createSvgElement("text", { y: 4 }, name),
  );
}

// screenPixelSize is the size of one CSS pixel in frame pixels.
function createAnnotations({ corners, grid, marks }, screenPixelSize) {
  if (!corners) return [];
  const sideLengths = corners.map(([x, y], i) => Math.hypot(x - corners.at(i - 1)[0], y - corners.at(i - 1)[1]));
  const markDiameter = (Math.min(...sideLengths) / 8) * markDiameterRatio;
  const visibleMarks = (marks ?? []).filter(({ piece, doubtful, covered }) => piece || doubtful || covered);
  return [
    createSvgElement("path", { class: "grid", d: formatPathData(grid ?? []) }),
    ...visibleMarks.map((mark) => createSquareMark(mark, markDiameter)),
    ...corners.map((point, i) => createCornerLabel(cornerNames[i], point, screenPixelSize)),
  ];
}

function getZoomedViewBox(corners) {
  const getRange = (axis) => {
    const coordinates = corners.map((corner) => corner[axis]);
    const length = Math.max(...coordinates) - Math.min(...coordinates);
    const margin = length * zoomMarginRatio;
    return { start: Math.min(...coordinates) - margin, length: length + 2 * margin };
  };
  const horizontal = getRange(0);
  const vertical = getRange(1);
  return `${horizontal.start} ${vertical.start} ${horizontal.length} ${vertical.length}`;
}

// Fetches a new frame, because CameraView stops updating its own while it is outside the viewport.
export async function fetchRecognizedPlacement() {
  const { marks } = await fetchCameraData();
  const occupiedMarks = (marks ?? []).filter(({ piece }) => piece);
  if (!occupiedMarks.length) throw new Error("the camera sees no pieces");
  return new Map(occupiedMarks.map(({ square, piece }) => [square, piece]));
}

export class CameraView {
  // The latest response, or undefined if the latest request failed.
  #cameraData;
  // Defined only while the corners are being edited.
  #cornerEditor;
  #isInViewport = false;
  #isZoomed = true;
  #frameImage = createSvgElement("image", { id: "frame", preserveAspectRatio: "none" });
  #annotations = createSvgElement("g");
  #renderedAnnotationsKey;
  #canvas = createSvgElement(
    "svg",
    { class: "camera-canvas", role: "group", "aria-label": "The camera's picture" },
    this.#frameImage,
    this.#annotations,
  );
  #placeholder = createElement("p.placeholder", {}, "Fetching the picture…");

  constructor() {
    this.element = createCard(
      "camera",
      "Camera",
      this.#canvas,
      this.#placeholder,
      this.#createViewControls(),
      this.#createEditControls(),
    );
    this.element.dataset.mode = "unavailable";
    this.#canvas.addEventListener("click", () => {
      if (!this.#cornerEditor) this.#isZoomed = !this.#isZoomed;
      this.#render();
    });
    const viewportObserver = new IntersectionObserver((entries) => {
      this.#isInViewport = entries.at(-1).isIntersecting;
    });
    viewportObserver.observe(this.element);
    this.#pollCamera();
  }

  #createViewControls() {
    const rotateBoard = () =>
      sendCommandWithToast(
        { type: "turn_board", quarters: 1 },
        "Turned a quarter. Pieces that clearly face another way turn it back.",
      );
    const recalibrate = () => sendCommandWithToast({ type: "recalibrate" }, "Searching for the board.");
    return createElement(
      "div.view-controls",
      {},
      createElement("p.hint", {}, "a1 belongs at White’s left hand. Amber is doubtful, grey is covered. Tap to zoom."),
      createElement(
        "div.buttons",
        {},
        createButton([createIcon("corners"), "Set corners"], () => this.#startEditing()),
        createButton([createIcon("turn"), "Turn"], rotateBoard),
        createButton([createIcon("search"), "Find again"], recalibrate),
      ),
    );
  }

  #createEditControls() {
    const hint = "Drag each ring onto an outer corner of the 64 squares, with a1 at White’s left hand.";
    return createElement(
      "div.edit-controls",
      {},
      createElement("p.hint", {}, hint),
      createElement(
        "div.buttons",
        {},
        createButton("Save corners", () => this.#saveCorners(), { class: "primary" }),
        createButton([createIcon("turn"), "Turn"], () => this.#cornerEditor.rotateCorners()),
        createButton("Cancel", () => this.#setCornerEditor(undefined), { class: "text-button" }),
      ),
    );
  }

  // Each frame costs the daemon CPU time, so frames are fetched one at a time, and only while the view is visible.
  // A virtual board replaces the view.
  async #pollCamera() {
    for (;;) {
      const isVisible = this.#isInViewport && !document.hidden;
      if (isVisible) await this.#refresh();
      const simulation = this.#cameraData?.simulation;
      if (simulation) return this.element.replaceWith(new VirtualBoardView(simulation).element);
      const intervalMs = isVisible && !this.#cameraData ? retryIntervalMs : pollIntervalMs;
      await new Promise((resolve) => setTimeout(resolve, intervalMs));
    }
  }

  async #refresh() {
    try {
      this.#cameraData = await fetchCameraData();
    } catch (error) {
      this.#cameraData = undefined;
      this.#placeholder.textContent = formatSentence(error.message);
    }
    this.#render();
  }

  #getMode() {
    if (this.#cornerEditor) return "editing";
    return this.#cameraData ? "viewing" : "unavailable";
  }

  #getViewBox() {
    const { width, height, corners } = this.#cameraData;
    if (this.#cornerEditor) return this.#cornerEditor.viewBox;
    return corners && this.#isZoomed ? getZoomedViewBox(corners) : `0 0 ${width} ${height}`;
  }

  #render() {
    this.element.dataset.mode = this.#getMode();
    if (!this.#cameraData) return;
    const { jpeg, ...geometry } = this.#cameraData;
    setAttributes(this.#frameImage, {
      width: geometry.width,
      height: geometry.height,
      href: `data:image/jpeg;base64,${jpeg}`,
    });
    this.#canvas.setAttribute("viewBox", this.#getViewBox());
    if (this.#cornerEditor) return;
    // Replacing the piece images can make them flicker, so unchanged annotations are kept.
    const screenPixelSize = 1 / this.#canvas.getScreenCTM().a;
    const annotationsKey = JSON.stringify([geometry, screenPixelSize]);
    if (annotationsKey === this.#renderedAnnotationsKey) return;
    this.#renderedAnnotationsKey = annotationsKey;
    this.#annotations.replaceChildren(...createAnnotations(geometry, screenPixelSize));
  }

  #startEditing() {
    const screenBox = this.#canvas.getBoundingClientRect();
    const { width, height } = this.#cameraData;
    const screenPixelSize = Math.max(width / screenBox.width, height / screenBox.height);
    this.#setCornerEditor(new CornerEditor(this.#cameraData, screenPixelSize));
  }

  #setCornerEditor(editor) {
    this.#cornerEditor = editor;
    this.#renderedAnnotationsKey = undefined;
    this.#annotations.replaceChildren(...(editor ? [editor.element] : []));
    this.#render();
  }

  async #saveCorners() {
    const corners = this.#cornerEditor.corners.flat().map((coordinate) => Math.round(coordinate * 10) / 10);
    if (await sendCommandWithToast({ type: "set_corners", corners }, "The corners are saved.")) {
      this.#setCornerEditor(undefined);
    }
  }
}
