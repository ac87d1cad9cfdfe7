// The page's query parameters.

export const queryParameters = new URLSearchParams(location.search);

// Returns the query string that selects a board.
export const formatBoardQuery = (boardId) => `?board=${encodeURIComponent(boardId)}`;

// Opens a board's view in place of the current history entry, and keeps the other parameters.
export function redirectToBoard(boardId) {
  queryParameters.set("board", boardId);
  location.replace(`?${queryParameters}`);
}
