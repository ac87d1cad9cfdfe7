// Client for the server's event stream, with the state accumulated from it.
// It uses fetch because EventSource can neither send a token nor detect an idle connection.
import { formatBoardQuery } from "./url.js";

// Longer than two of the server's heartbeat intervals.
const idleTimeoutMs = 35_000;
const minRetryDelayMs = 500;
const maxRetryDelayMs = 10_000;
const httpUnauthorized = 401;

// Emits the server's events (hello, board, removed, record, reports, illegal and delay), and also:
// - connected, with a boolean, when the connection opens or fails;
// - unauthorized, when the server requires a valid token. The stream then waits for reconnect().
export class EventStream {
  // The latest summary of each board, by id.
  boards = new Map();
  // The problems that are not part of a board's status, by board id. The id "" is the whole site.
  reportedProblems = new Map();
  // A browser opens about six connections to a server, so a hidden tab closes its own unless this returns true.
  isNeededWhileHidden = () => false;
  #url;
  #getHeaders;
  #listeners = new Map();
  #abortController;
  // How far this device's time is ahead of the server's, and how long the server delays spectators.
  #timeOffsetMs = 0;
  #delayMs = 0;

  // With a boardId, the stream has only that board's events.
  constructor(path, boardId, getHeaders = () => ({})) {
    this.boardId = boardId;
    this.#url = boardId ? path + formatBoardQuery(boardId) : path;
    this.#getHeaders = getHeaders;
  }

  // The summary of the board with boardId, or undefined.
  get board() {
    return this.boards.get(this.boardId);
  }

  getProblems(boardId) {
    return [...(this.boards.get(boardId)?.problems ?? []), ...(this.reportedProblems.get(boardId) ?? [])];
  }

  // eventNames is separated by spaces. For "board", the listener's second argument is the previous summary.
  addListener(eventNames, listener) {
    for (const name of eventNames.split(" ")) {
      this.#listeners.set(name, [...(this.#listeners.get(name) ?? []), listener]);
    }
  }

  start() {
    document.addEventListener("visibilitychange", () => {
      if (!document.hidden) this.reconnect();
      else if (!this.isNeededWhileHidden()) this.#abortController.abort();
    });
    this.reconnect();
  }

  // Closes the current connection, then connects and retries with exponential backoff and jitter.
  async reconnect() {
    this.#abortController?.abort();
    this.#abortController = new AbortController();
    const { signal } = this.#abortController;
    let retryDelayMs = minRetryDelayMs;
    const resetBackoff = () => {
      retryDelayMs = minRetryDelayMs / 2;
    };
    while (!signal.aborted) {
      const status = await this.#readUntilClosed(signal, resetBackoff);
      if (signal.aborted) return;
      if (status === httpUnauthorized) {
        this.#emit("unauthorized");
        return;
      }
      this.#emit("connected", false);
      await new Promise((resolve) => setTimeout(resolve, retryDelayMs * (1 + Math.random())));
      retryDelayMs = Math.min(retryDelayMs * 2, maxRetryDelayMs);
    }
  }

  // Makes one connection. It returns the HTTP status if the server refused it.
  async #readUntilClosed(signal, onData) {
    const attempt = new AbortController();
    const abortAttempt = () => attempt.abort();
    signal.addEventListener("abort", abortAttempt);
    let idleTimer = setTimeout(abortAttempt, idleTimeoutMs);
    try {
      const response = await fetch(this.#url, {
        headers: this.#getHeaders(),
        signal: attempt.signal,
        cache: "no-store",
      });
      if (!response.ok) return response.status;
      this.#timeOffsetMs = Date.now() - Date.parse(response.headers.get("X-Server-Time")) || 0;
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let partialEvent = "";
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        onData();
        clearTimeout(idleTimer);
        idleTimer = setTimeout(abortAttempt, idleTimeoutMs);
        const events = (partialEvent + chunk.value).split("\n\n");
        partialEvent = events.pop();
        for (const text of events) this.#handleEvent(text);
      }
    } catch (error) {
      if (!attempt.signal.aborted) console.warn("the event stream failed:", error);
    } finally {
      clearTimeout(idleTimer);
      signal.removeEventListener("abort", abortAttempt);
      abortAttempt();
    }
  }

  #handleEvent(text) {
    const [, name, json] = text.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
    if (!name) return;
    const data = JSON.parse(json);
    let previousSummary;
    switch (name) {
      case "hello":
        this.#delayMs = data.delay_seconds * 1000;
        for (const board of data.boards) this.#addLocalClockTime(board);
        this.boards = new Map(data.boards.map((board) => [board.id, board]));
        this.reportedProblems = new Map(Object.entries(data.reports));
        this.#emit("connected", true);
        break;
      case "board":
        this.#addLocalClockTime(data);
        previousSummary = this.boards.get(data.id);
        this.boards.set(data.id, data);
        break;
      case "delay":
        this.#delayMs = data.delay_seconds * 1000;
        break;
      case "removed":
        this.boards.delete(data);
        break;
      case "reports":
        for (const [boardId, problems] of Object.entries(data)) this.reportedProblems.set(boardId, problems ?? []);
    }
    this.#emit(name, data, previousSummary);
  }

  // Sets localTimeMs, the time on this device from which a running clock counts down.
  #addLocalClockTime({ clock }) {
    const delayMs = this.#url.startsWith("operator/") ? 0 : this.#delayMs;
    if (clock) clock.localTimeMs = Date.parse(clock.time) + this.#timeOffsetMs + delayMs;
  }

  #emit(name, ...eventArguments) {
    for (const listener of this.#listeners.get(name) ?? []) listener(...eventArguments);
  }
}
