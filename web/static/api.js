// The operator's HTTP requests, and the token that authorises them.
import { createElement } from "./dom.js";
import { formatSentence } from "./format.js";
import { showToast } from "./toast.js";
import { queryParameters } from "./url.js";

const requestTimeoutMs = 20_000;
const tokenStorageKey = "token";

export const hasToken = () => Boolean(localStorage.getItem(tokenStorageKey));

// Stores the token without the characters that are invalid in an HTTP header. A valid token has none.
export const storeToken = (token) => localStorage.setItem(tokenStorageKey, token.replace(/[^!-~]/g, ""));

// Moves a token from the URL's fragment into storage, so that the URL is safe to display or share.
export function storeTokenFromUrl() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  storeToken(token);
  history.replaceState(null, "", location.pathname + location.search);
}

// Sets no Authorization header if there is no token, because a proxy may use that header.
export function getAuthorizationHeaders() {
  return hasToken() ? { Authorization: `Bearer ${localStorage.getItem(tokenStorageKey)}` } : {};
}

// Requests a path below the board that the URL selects. It throws errors whose messages can be shown to the user.
export async function fetchBoardResource(path, options = {}) {
  const url = `operator/boards/${encodeURIComponent(queryParameters.get("board"))}/${path}`;
  const signal = AbortSignal.timeout(requestTimeoutMs);
  let response;
  try {
    response = await fetch(url, { ...options, headers: getAuthorizationHeaders(), signal });
  } catch {
    throw new Error("boardwatch does not answer; check the network, then try again");
  }
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

// Sends a command, and throws if the board refuses it.
export async function sendCommand(command) {
  const response = await fetchBoardResource("command", { method: "POST", body: JSON.stringify(command) });
  const reply = await response.json();
  if (reply.error === "stale") throw new Error("the game has moved on, so nothing was changed; look again");
  if (reply.error === "finished") throw new Error("the game has a result; choose “Playing” under Result first");
  if (!reply.ok) throw new Error(reply.message);
}

export const showError = (error) => showToast(formatSentence(error.message), "error");

// Sends a command, shows successText or the error, and returns whether the board executed it.
export async function sendCommandWithToast(command, successText) {
  try {
    await sendCommand(command);
    showToast(successText);
    return true;
  } catch (error) {
    showError(error);
    return false;
  }
}

// Saves a board's resource as <baseName>.pgn. It uses fetch because a link cannot send the token.
export async function downloadPgn(path, baseName) {
  try {
    const response = await fetchBoardResource(path);
    const href = URL.createObjectURL(await response.blob());
    createElement("a", { href, download: `${baseName}.pgn` }).click();
    setTimeout(() => URL.revokeObjectURL(href), requestTimeoutMs);
  } catch (error) {
    showError(error);
  }
}
