package corpus

import (
	"slices"
	"strings"
	"time"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"
)

// maxSilentLag is how long a position may be published as in sync after the board has left it. It is the tracker's
// limit for unreadable squares, plus one hold.
const maxSilentLag = 12 * time.Second

// Score is the tracker's accuracy on one recording.
type Score struct {
	PlyCount int
	// IsExact means that there is one record with the labelled moves, in an order that reaches the same position.
	IsExact bool
	// EndsOnPosition means that the last published placement is the labelled one.
	EndsOnPosition bool
	// These count published moves, including any that were retracted later.
	SeenCount      int
	InferredCount  int
	WrongSeenCount int
	IllegalCount   int
	OutOfSyncCount int
	// GameCount counts the games that were started, without continuations.
	GameCount int
	// HasSilentStall means that some position stayed in sync for over maxSilentLag after the board had left it.
	HasSilentStall bool
	// PublishedPlies are the labelled plies whose placement was published, in the frame labelled with that ply.
	PublishedPlies []int
}

// scorer accumulates a Score from the messages of a replay.
type scorer struct {
	score     Score
	recording *Recording
	// truth has the start position, and then the position after each labelled move.
	truth    []*game.Position
	position message.Position
	// lastAgreement is the last offset at which the position was correct, or was not claimed to be in sync.
	lastAgreement time.Duration
}

// ComputeScore replays the recording, and compares the messages with its labels. handle may be nil.
func (r *Recording) ComputeScore(handle MessageHandler) (Score, error) {
	start, err := game.ParseFEN(r.StartFEN)
	if err != nil {
		return Score{}, err
	}
	end, err := start.PlayMoves(r.Moves)
	if err != nil {
		return Score{}, err
	}
	s := scorer{
		score:     Score{PlyCount: len(r.Moves)},
		recording: r,
		truth:     append([]*game.Position{start}, end.LastPlies(end.Ply())...),
	}
	board, err := r.Replay(func(frame Frame, messages []message.Message) {
		s.addFrame(frame, messages)
		if handle != nil {
			handle(frame, messages)
		}
	})
	if err != nil {
		return Score{}, err
	}
	s.score.EndsOnPosition = hasPlacement(s.position.FEN, end)
	if last := board.GetRecord(); last != nil && last.ContinuedFrom == nil && s.score.GameCount == 1 {
		actual := last.MainLine()
		s.score.IsExact = actual.Placement() == end.Placement() &&
			slices.Equal(slices.Sorted(slices.Values(actual.Moves())), slices.Sorted(slices.Values(r.Moves)))
	}
	return s.score, nil
}

func (s *scorer) addFrame(frame Frame, messages []message.Message) {
	for _, published := range messages {
		switch published := published.(type) {
		case message.Move:
			s.addMove(published)
		case message.Event:
			s.addEvent(published)
		case message.Position:
			s.position = published
		}
	}
	if frame.Ply < 0 || frame.Ply >= len(s.truth) {
		return
	}
	isCorrect := hasPlacement(s.position.FEN, s.truth[frame.Ply])
	if isCorrect {
		s.score.PublishedPlies = append(s.score.PublishedPlies, frame.Ply)
	}
	// A position that lags by a ply or two is being followed, not stalled.
	const maxLagPlies = 2
	isRecent := slices.ContainsFunc(s.truth[max(frame.Ply-maxLagPlies, 0):frame.Ply], func(earlier *game.Position) bool {
		return hasPlacement(s.position.FEN, earlier)
	})
	if isCorrect || isRecent || !s.position.InSync {
		s.lastAgreement = frame.Offset
	}
	s.score.HasSilentStall = s.score.HasSilentStall || frame.Offset-s.lastAgreement > maxSilentLag
}

func (s *scorer) addMove(move message.Move) {
	if move.Origin != message.OriginSeen {
		s.score.InferredCount++
		return
	}
	s.score.SeenCount++
	// The ply is not compared, because it cannot be known after a gap.
	isInMainLine := slices.ContainsFunc(s.truth, func(position *game.Position) bool {
		return position.UCI() == move.UCI && hasPlacement(move.FEN, position)
	})
	wasTakenBack := slices.Contains(s.recording.Played, PlayedMove{Ply: move.Ply, UCI: move.UCI}) &&
		(move.Ply >= len(s.truth) || s.truth[move.Ply].UCI() != move.UCI)
	if !isInMainLine && !wasTakenBack {
		s.score.WrongSeenCount++
	}
}

func (s *scorer) addEvent(event message.Event) {
	switch {
	case event.StartsNewGame():
		s.score.GameCount++
	case event.Type == record.Illegal:
		s.score.IllegalCount++
	case event.Type == record.OutOfSync:
		s.score.OutOfSyncCount++
	}
}

// hasPlacement reports whether fen has the placement of position.
func hasPlacement(fen string, position *game.Position) bool {
	return strings.HasPrefix(fen, position.Placement().String()+" ")
}
