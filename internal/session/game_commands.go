package session

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/pgn"
	"boardwatch/game/record"
	"boardwatch/game/tracker"
	"boardwatch/mqtt/message"
)

// maxTagBytes is the PGN standard's limit on the value of a tag.
const maxTagBytes = 255

// BoardReader returns the most accurate observation available of the board as it is now.
type BoardReader func() (*observation.Observation, error)

// ExecuteCommand executes a validated command that edits or pauses the game. A command that fails changes nothing.
// readBoard is called only for new_game with from_board.
func (s *Session) ExecuteCommand(command message.Command, readBoard BoardReader, at time.Time) ([]record.Event, error) {
	switch command := command.(type) {
	case *message.NewGameCommand:
		return s.startGame(command, readBoard)
	case *message.SetPositionCommand:
		position, err := game.ParseFEN(command.FEN)
		if err != nil {
			return nil, fmt.Errorf("fen: %w", err)
		}
		return s.tracker.SetPosition(position)
	case *message.UndoCommand:
		if command.Plies < 1 {
			return nil, errors.New("plies must be at least 1")
		}
		return s.tracker.UndoPlies(command.Plies, at)
	case *message.ForceMoveCommand:
		return s.tracker.ForceMove(command.Move, at)
	case *message.ReplaceMoveCommand:
		return s.replaceMove(command, at)
	case *message.ReplaceMovesCommand:
		return s.replaceMoves(command, at)
	case *message.KeepVariationCommand:
		return s.tracker.KeepVariation()
	case *message.SetPlayersCommand:
		return s.setPlayers(command)
	case *message.SetClockCommand:
		return s.setClock(command, at)
	case *message.SetResultCommand:
		return s.tracker.SetResult(strings.ReplaceAll(command.Result, "½", "1/2"), at)
	case *message.MoveDoneCommand:
		return s.tracker.MarkMoveDone(at), nil
	case *message.PauseCommand:
		s.paused = true
		s.tracker.Interrupt()
		return nil, nil
	case *message.ResumeCommand:
		if s.paused {
			s.paused = false
			s.tracker.Resume(at)
		}
		return nil, nil
	}
	return nil, fmt.Errorf("%s is not a command for a game", command.GetEnvelope().Type)
}

func (s *Session) startGame(command *message.NewGameCommand, readBoard BoardReader) ([]record.Event, error) {
	sideToMove := strings.ToLower(command.Turn)
	switch {
	case command.FromBoard && command.FEN != "":
		return nil, errors.New("give fen or from_board, not both")
	case !command.FromBoard && sideToMove != "":
		return nil, errors.New("turn goes with from_board; a FEN has its own")
	case sideToMove != "" && sideToMove != "white" && sideToMove != "black":
		return nil, errors.New(`turn is "white" or "black"`)
	case command.FromBoard:
		observed, err := readBoard()
		if err != nil {
			return nil, err
		}
		return s.tracker.StartGameFromBoard(observed, sideToMove == "black")
	}
	start, err := game.ParseFEN(cmp.Or(command.FEN, game.StartFEN))
	if err != nil {
		return nil, fmt.Errorf("fen: %w", err)
	}
	return s.tracker.StartGame(start), nil
}

func (s *Session) replaceMove(command *message.ReplaceMoveCommand, at time.Time) ([]record.Event, error) {
	position := s.tracker.Position()
	if position == nil {
		return nil, tracker.ErrNoGame
	}
	ply := position.Ply()
	if command.At != nil {
		ply = *command.At
	}
	return s.tracker.ReplaceMove(ply, command.Move, at)
}

func (s *Session) replaceMoves(command *message.ReplaceMovesCommand, at time.Time) ([]record.Event, error) {
	pasted, err := pgn.ParsePastedMoves(command.Moves)
	switch {
	case err != nil:
		return nil, fmt.Errorf("moves: %w", err)
	case command.Prepend && (command.From != nil || command.To != nil):
		return nil, errors.New(`give "prepend", or "from" and "to", not both`)
	case len(pasted.Moves) == 0 && command.To == nil:
		return nil, errors.New(`"moves" has no move; to delete plies, give "from" and "to"`)
	case command.Prepend:
		return s.tracker.PrependMoves(pasted, at)
	default:
		return s.tracker.ReplaceMoves(command.From, command.To, pasted, at)
	}
}

func (s *Session) setPlayers(command *message.SetPlayersCommand) ([]record.Event, error) {
	if cmp.Or(command.White, command.Black, command.Event, command.Round) == nil {
		return nil, errors.New("give at least one of white, black, event and round")
	}
	isForNextGame := command.Next || s.tracker.Record() == nil
	players := s.tracker.GetNextPlayers()
	if !isForNextGame {
		players = s.tracker.Record().Players
	}
	err := cmp.Or(
		setTag(&players.White, command.White),
		setTag(&players.Black, command.Black),
		setTag(&players.Event, command.Event),
		setTag(&players.Round, command.Round),
	)
	if err != nil {
		return nil, err
	}
	if isForNextGame {
		s.tracker.SetNextPlayers(players)
		return nil, nil
	}
	return s.tracker.SetPlayers(players), nil
}

// setTag stores the trimmed value in tag, unless value is nil.
func setTag(tag, value *string) error {
	if value == nil {
		return nil
	}
	*tag = strings.TrimSpace(*value)
	if len(*tag) > maxTagBytes || strings.ContainsFunc(*tag, unicode.IsControl) {
		return fmt.Errorf("a name is one line of at most %d bytes", maxTagBytes)
	}
	return nil
}
