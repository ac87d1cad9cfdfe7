package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"boardwatch/calibrate"
	"boardwatch/camera"
	"boardwatch/game"
	"boardwatch/internal/overlay"
	"boardwatch/vision"
	"boardwatch/vision/perception"
)

//nolint:lll // a struct tag cannot be wrapped
type readCommand struct {
	Images []string `arg:"" name:"image" help:"JPEG, PNG, BMP, TIFF, WebP, HEIC or AVIF files."`
	cornersFlag
	Raw     bool     `help:"Give each square's likeliest piece, even if the whole is not legal chess."`
	Turn    string   `placeholder:"SIDE" enum:",white,black" default:"" help:"Print a full FEN, with this side to move: white or black."`
	JSON    bool     `name:"json" help:"Print a JSON object a line, with the corners and the pieces' bases."`
	Teach   []string `placeholder:"IMAGE" sep:"none" help:"A photo of this set in the start position, to learn its pieces from. Give two, from opposite sides."`
	Overlay string   `placeholder:"DIR" help:"Write each image to this directory, with the grid, the pieces and the uncertain squares drawn on it."`
	modelFlags
}

func (readCommand) Help() string {
	return "Prints a line for each image, in order: the file and the first field of a FEN, " +
		"or why it could not be read.\n\n" +
		"Example: boardwatch read --json board.jpg"
}

type readResult struct {
	File      string                          `json:"file"`
	Placement string                          `json:"placement,omitempty"`
	FEN       string                          `json:"fen,omitempty"`
	Corners   *calibrate.Corners              `json:"corners,omitempty"`
	Oriented  *bool                           `json:"oriented,omitempty"`
	Doubtful  []game.Square                   `json:"doubtful,omitzero"`
	Bases     map[game.Square]game.BoardPoint `json:"bases,omitzero"`
	Overlay   string                          `json:"overlay,omitempty"`
	Error     string                          `json:"error,omitempty"`
}

func (r readResult) String() string {
	if r.Error != "" {
		return fmt.Sprintf("%s\terror: %s\n", r.File, r.Error)
	}
	line := r.File + "\t" + cmp.Or(r.FEN, r.Placement)
	if len(r.Doubtful) > 0 {
		line += "\tdoubtful: " + game.FormatSquares(r.Doubtful)
	}
	if !*r.Oriented {
		line += "\tnot sure where a1 is"
	}
	return line + "\n"
}

func (r readCommand) Run(ctx context.Context, log *slog.Logger) error {
	// A GPU takes longer to start than the CPU takes to read an image.
	r.Provider = cmp.Or(r.Provider, vision.CPU)
	reader, err := vision.NewLargeClassifier(r.getVisionSettings())
	if err != nil {
		return err
	}
	defer reader.Close()
	log.Debug("model ready", "provider", reader.GetProviderStatus().Provider, "reason", reader.GetProviderStatus().Reason)
	pieceModel, err := vision.NewPieceModel(r.getVisionSettings())
	if err != nil {
		return err
	}
	defer pieceModel.Close()
	session := readSession{readCommand: r, analyser: &perception.ImageAnalyser{Board: reader, Piece: pieceModel}}
	if err := session.prepare(); err != nil {
		return err
	}
	var failures []error
	for _, file := range r.Images {
		result, err := session.readImage(file)
		if err != nil {
			result = readResult{File: file, Error: err.Error()}
			failures = append(failures, err)
		}
		if err := errors.Join(printResult(result, r.JSON), ctx.Err()); err != nil {
			return err
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("%d of %d images could not be read; the first: %w",
			len(failures), len(r.Images), failures[0])
	}
	return nil
}

// readSession holds the state that the images of one command share.
type readSession struct {
	readCommand
	analyser *perception.ImageAnalyser
	images   camera.ImageReader
	overlays *overlayDirectory
}

func (r *readSession) prepare() (err error) {
	for _, file := range r.Teach {
		frame, err := r.images.Read(file)
		if err == nil {
			err = r.analyser.LearnStartPosition(frame, r.Corners)
		}
		if err != nil {
			return fmt.Errorf("--teach %s: %w", file, err)
		}
	}
	if r.Overlay != "" {
		r.overlays, err = newOverlayDirectory(r.Overlay, slices.Concat(r.Images, r.Teach))
	}
	return err
}

func (r *readSession) readImage(file string) (readResult, error) {
	frame, err := r.images.Read(file)
	if err != nil {
		return readResult{}, err
	}
	analysis, err := r.analyser.Analyse(frame, r.Corners)
	if err != nil {
		return readResult{}, err
	}
	placement := analysis.MostLikelyPlacement()
	var legalityErr error
	if !r.Raw {
		var legal game.Placement
		legal, legalityErr = analysis.MostLikelyLegalPlacement()
		if legalityErr == nil {
			placement = legal
		}
	}
	result := readResult{
		File:      file,
		Placement: placement.String(),
		Corners:   new(analysis.GetCorners()),
		Oriented:  &analysis.Oriented,
		Doubtful:  analysis.UncertainSquares(placement),
		Bases:     computePieceBases(analysis, placement),
	}
	// The overlay is also written for an illegal position, for which it is most useful.
	if r.overlays != nil {
		jpeg, err := overlay.RenderJPEG(frame, analysis, placement)
		if err == nil {
			result.Overlay, err = r.overlays.write(file, jpeg)
		}
		if err != nil {
			return readResult{}, fmt.Errorf("cannot write the overlay: %w", err)
		}
	}
	if legalityErr != nil {
		return readResult{}, fmt.Errorf("%w; --raw gives them as they seem to stand", legalityErr)
	}
	if r.Turn != "" {
		result.FEN, err = formatFullFEN(placement, r.Turn)
	}
	return result, err
}

// formatFullFEN assumes no en passant capture, and each castling right that the placement allows.
func formatFullFEN(placement game.Placement, turn string) (string, error) {
	sideToMove := game.White
	if turn == "black" {
		sideToMove = game.Black
	}
	position, err := game.NewPosition(placement, sideToMove, game.AllCastlingRights, 1)
	if err != nil {
		return "", fmt.Errorf("%v is not legal with --turn %s: %w", placement, turn, err)
	}
	return position.FEN(), nil
}

// computePieceBases returns the base of each piece in board coordinates, rounded to three decimals.
func computePieceBases(analysis perception.FrameAnalysis, placement game.Placement) map[game.Square]game.BoardPoint {
	bases := map[game.Square]game.BoardPoint{}
	const precision = 1000
	for square := range game.Square(len(placement)) {
		if placement[square] != game.Empty {
			base := analysis.PieceBase(square)
			bases[square] = game.BoardPoint{
				math.Round(precision*base[0]) / precision,
				math.Round(precision*base[1]) / precision,
			}
		}
	}
	return bases
}
