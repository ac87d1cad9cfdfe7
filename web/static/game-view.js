// One board's diagram, players and move list, with navigation through the game.
import { Diagram } from "./diagram.js";
import { createElement, createIconButton } from "./dom.js";
import { formatEventTitle } from "./format.js";
import { createPlayerBar, createStateChip } from "./labels.js";
import { createMoveList } from "./move-list.js";
import { queryParameters } from "./url.js";

function getLivePosition({ fen, last_move: lastMove, squares, opponent = {} }) {
  return {
    fen: opponent.target_fen ?? fen,
    lastMove,
    arrowMove: opponent.move?.uci,
    mismatchedSquares: opponent.squares ?? squares,
  };
}

export class GameView {
  // The data of the latest "record" event.
  record = { plies: [] };
  // Called with the board's summary after each render.
  onRender = () => {};
  #stream;
  // The earlier ply that is displayed, or undefined while the view follows the board.
  #historyPly;
  #labels = [createStateChip(), createPlayerBar("black"), createPlayerBar("white")];
  #diagram = new Diagram();
  // The side of the player who faces an opponent. The diagram turns to that side when it changes.
  #playerColour;
  #moveList = createMoveList((ply) => this.#goToPly(ply));
  #eventTitle = createElement("p.event-title");
  #actionsByKey = {
    Home: () => this.#goToPly(0),
    ArrowLeft: () => this.#goToPly(this.selectedPly - 1),
    ArrowRight: () => this.#goToPly(this.selectedPly + 1),
    End: () => this.#goToPly(Infinity),
  };

  // downloadButton is added to the navigation buttons, and extraElements below the move list.
  constructor(stream, downloadButton, ...extraElements) {
    this.#stream = stream;
    const [stateChip, blackBar, whiteBar] = this.#labels.map((label) => label.element);
    const boardWithPlayers = createElement("div.board-with-players", {}, blackBar, this.#diagram.element, whiteBar);
    boardWithPlayers.classList.toggle("flipped", queryParameters.has("flip"));
    const flipButton = createIconButton("flip", "Flip the diagram", () => boardWithPlayers.classList.toggle("flipped"));
    const heading = createElement("div", {}, createElement("h2", {}, stream.boardId), this.#eventTitle);
    const movePanel = createElement(
      "div.move-panel.card",
      {},
      createElement("header", {}, heading, stateChip),
      createElement("div.move-navigation", {}, this.#createNavigationButtons(), flipButton, downloadButton),
      this.#moveList.element,
      ...extraElements,
    );
    this.element = createElement("section.game", {}, boardWithPlayers, movePanel);

    document.addEventListener("keydown", (event) => this.#handleKey(event));
    stream.addListener("hello board", () => {
      const colour = stream.board?.opponent?.colour;
      if (colour && colour !== this.#playerColour) boardWithPlayers.classList.toggle("flipped", colour === "black");
      this.#playerColour = colour;
    });
    stream.addListener("hello", () => this.#render());
    stream.addListener("board", (summary, previousSummary) => {
      if (summary.game !== previousSummary?.game) this.#historyPly = undefined;
      this.#render();
    });
    stream.addListener("record", (record) => {
      this.record = record;
      this.#moveList.render(record.plies);
      this.#goToPly(this.#historyPly ?? Infinity);
    });
  }

  // The ply of the move that is selected in the list, counted from 1. 0 is the start position.
  get selectedPly() {
    return this.#historyPly ?? this.record.plies.length;
  }

  getFenAfter(ply) {
    return ply ? this.record.plies[ply - 1].fen : this.record.start_fen;
  }

  #createNavigationButtons() {
    const latestButton = createIconButton("last", "Follow the game", this.#actionsByKey.End);
    latestButton.classList.add("go-to-latest");
    return [
      createIconButton("first", "Start", this.#actionsByKey.Home),
      createIconButton("back", "Previous move", this.#actionsByKey.ArrowLeft),
      createIconButton("forward", "Next move", this.#actionsByKey.ArrowRight),
      latestButton,
    ];
  }

  #handleKey(event) {
    const action = this.#actionsByKey[event.key];
    const hasModifier = event.altKey || event.ctrlKey || event.metaKey;
    if (!action || hasModifier || event.target.closest("input, select, dialog, svg")) return;
    event.preventDefault();
    action();
  }

  #goToPly(ply) {
    const plyCount = this.record.plies.length;
    this.#historyPly = plyCount > 0 && ply < plyCount ? Math.max(ply, 0) : undefined;
    this.#render();
  }

  #render() {
    const board = this.#stream.board;
    if (!board) return;
    const isViewingHistory = this.#historyPly !== undefined;
    const position = isViewingHistory
      ? { fen: this.getFenAfter(this.#historyPly), lastMove: this.record.plies[this.#historyPly - 1]?.uci }
      : getLivePosition(board);
    this.#diagram.render(position);
    for (const label of this.#labels) label.render({ ...board, fen: position.fen });
    this.#eventTitle.textContent = formatEventTitle(board);
    this.#moveList.selectPly(this.selectedPly);
    this.element.classList.toggle("viewing-history", isViewingHistory);
    this.element.classList.toggle("no-game", !board.fen);
    this.onRender(board);
  }
}
