package corpus

import (
	"errors"
	"log/slog"
	"time"

	"boardwatch/game"
	"boardwatch/internal/session"
	"boardwatch/mqtt/message"
)

var errBoardNotLocated = errors.New("the board was not located in the recorded frame")

// MessageHandler receives the messages that a frame caused. The end of a recording counts as its last frame again.
type MessageHandler func(frame Frame, messages []message.Message)

// Replay passes every frame to a new session, and returns that session.
func (r *Recording) Replay(handle MessageHandler) (*session.Session, error) {
	var options session.Options
	if r.StartFEN != game.StartFEN {
		start, err := game.ParseFEN(r.StartFEN)
		if err != nil {
			return nil, err
		}
		options.Start = start
	}
	board := session.New(options, slog.New(slog.DiscardHandler))
	startTime := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, frame := range r.Frames {
		captureTime := startTime.Add(frame.Offset)
		board.BeginFrame(captureTime, false)
		if frame.Observation == nil {
			board.HandleBoardLost(errBoardNotLocated)
			handle(frame, board.BuildMessages(nil, session.Conditions{}, captureTime))
			continue
		}
		events := board.Observe(session.Frame{
			Observation:   frame.Observation,
			Still:         frame.Still,
			MayBeMirrored: frame.MayBeMirrored,
		})
		handle(frame, board.BuildMessages(events, session.Conditions{}, captureTime))
	}
	if len(r.Frames) > 0 {
		messages := board.BuildMessages(board.Settle(), session.Conditions{}, board.GetLastFrameTime())
		handle(r.Frames[len(r.Frames)-1], messages)
	}
	return board, nil
}
