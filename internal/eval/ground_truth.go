package eval

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/internal/pipeline"
	"boardwatch/internal/textfile"
	"boardwatch/mqtt/message"
)

// Names of the files in a labelled game's directory.
const (
	GroundTruthFile = "truth.json"
	VideoFile       = "video.mp4"
)

// GroundTruth is the labels of one game.
type GroundTruth struct {
	StartFEN string `json:"start_fen"`
	// Moves is the final main line, in UCI notation.
	Moves   []string           `json:"moves"`
	Corners *calibrate.Corners `json:"corners"`
	// FramePlies has the ply that each frame shows, or nil for an unlabelled frame.
	FramePlies []*int `json:"frame_ply"`
	// Prewarped means that the frames are already rectified, so the board is not searched for.
	Prewarped bool         `json:"prewarped"`
	Result    string       `json:"result"`
	Played    []PlayedMove `json:"played"`
	// Positions has the start position, then the position after each of Moves.
	Positions []*game.Position `json:"-"`
}

// PlayedMove is a move in a video, even if it was taken back later.
type PlayedMove struct {
	Ply int    `json:"ply"`
	UCI string `json:"uci"`
	// ClearAtSeconds is the time of the first unoccluded frame after the move, or nil if the next move precedes it.
	ClearAtSeconds *float64 `json:"clear"`
}

// LoadGroundTruth reads the labels of the game in dir, and checks that its moves are legal.
func LoadGroundTruth(dir string) (GroundTruth, error) {
	data, err := textfile.Read(filepath.Join(dir, GroundTruthFile), maxLabelBytes)
	if err != nil {
		return GroundTruth{}, err
	}
	truth := GroundTruth{StartFEN: game.StartFEN}
	if err := json.Unmarshal(data, &truth); err != nil {
		return GroundTruth{}, err
	}
	position, err := game.ParseFEN(truth.StartFEN)
	if err != nil {
		return GroundTruth{}, err
	}
	truth.Positions = []*game.Position{position}
	for _, move := range truth.Moves {
		position, err = position.PlayMove(move)
		if err != nil {
			return GroundTruth{}, err
		}
		truth.Positions = append(truth.Positions, position)
	}
	return truth, nil
}

// BuildPipelineOptions returns the options that a user would have to set to track the game.
func (t GroundTruth) BuildPipelineOptions() pipeline.Options {
	var options pipeline.Options
	if t.Prewarped {
		options.Corners = t.Corners
	}
	if start := t.Positions[0]; start.FEN() != game.StartFEN {
		options.Start = start
	}
	return options
}

// WasPlayed reports whether move was played at its ply, even if it was taken back later.
func (t GroundTruth) WasPlayed(move message.Move) bool {
	if move.Ply <= len(t.Moves) && t.Moves[move.Ply-1] == move.UCI {
		return true
	}
	return slices.ContainsFunc(t.Played, func(played PlayedMove) bool {
		return played.Ply == move.Ply && played.UCI == move.UCI
	})
}
