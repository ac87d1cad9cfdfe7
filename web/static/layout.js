// The layout that the spectator and operator pages share: the top bar, and the notices below it.
import { createElement, createIcon } from "./dom.js";
import { createSoundToggle } from "./sound.js";
import { redirectToBoard } from "./url.js";

// Adds the layout to the document, with content inside it. badge and links are optional elements of the top bar.
export function renderLayout(stream, { homeUrl, badge, links }, ...content) {
  const title = createElement("span");
  const backIcon = createIcon("back");
  const homeLink = createElement("a.home", { href: homeUrl }, createElement("span.logo"), title);
  const roundLink = createElement(
    "a.button.text-button",
    { href: "round.pgn", hidden: true, title: "All games of the round" },
    createIcon("download"),
    "Round",
  );
  const navigation = createElement("nav", {}, roundLink, links, createSoundToggle(stream));
  const disconnectedNotice = createElement(
    "p.notice",
    { role: "status", hidden: true },
    "The connection is lost, so this may be out of date. Trying again…",
  );
  const missingBoardNotice = createElement(
    "p.placeholder",
    { hidden: true },
    `The board “${stream.boardId}” is not live. It will appear here when it is.`,
  );
  const view = createElement("div.view", { hidden: true }, ...content);
  document.body.prepend(
    createElement("header.top-bar", {}, createElement("h1", {}, homeLink), badge, navigation),
    createElement("main", {}, disconnectedNotice, missingBoardNotice, view),
  );

  stream.addListener("connected", (isConnected) => {
    disconnectedNotice.hidden = isConnected;
  });
  stream.addListener("unauthorized", () => {
    view.hidden = true;
    disconnectedNotice.hidden = true;
  });
  stream.addListener("hello", ({ sole: singleBoardId, title: siteTitle, round_pgn: hasRoundPgn }) => {
    if (singleBoardId && !stream.boardId) {
      redirectToBoard(singleBoardId);
      return;
    }
    const isOneOfSeveral = stream.boardId && !singleBoardId;
    title.textContent = isOneOfSeveral ? stream.boardId : siteTitle;
    document.title = [stream.boardId, siteTitle].filter(Boolean).join(" · ");
    roundLink.hidden = !hasRoundPgn || Boolean(stream.boardId);
    if (isOneOfSeveral) homeLink.prepend(backIcon);
  });
  stream.addListener("hello board removed", () => {
    view.hidden = Boolean(stream.boardId) && !stream.board;
    missingBoardNotice.hidden = !view.hidden;
  });
}
