package pipeline

import (
	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/game/observation"
	"boardwatch/game/record"
	"boardwatch/mqtt/message"
	"boardwatch/vision/perception"
)

// GetStatus returns the board's current status.
func (p *Pipeline) GetStatus() message.Status { return p.session.GetStatus(p.getConditions()) }

// GetRecord returns the latest game, or nil before the first.
func (p *Pipeline) GetRecord() *record.Record { return p.session.GetRecord() }

// GetMatchedPosition returns the game's position if the last frame showed it with no hand over the board, or else nil.
func (p *Pipeline) GetMatchedPosition() *game.Position { return p.session.GetMatchedPosition() }

// GetObservation returns the observation of the last frame, or nil if that showed no board. The game affects it only
// through the orientation and the exemplars of earlier frames.
func (p *Pipeline) GetObservation() *observation.Observation {
	if perceived := p.perceiver.GetResult(); perceived.IsCurrent {
		return perceived.Observation
	}
	return nil
}

// MayBeMirrored reports whether perception cannot tell if the a-file and the h-file are swapped.
func (p *Pipeline) MayBeMirrored() bool { return p.perceiver.MayBeMirrored() }

// GetFrameAnalysis returns the last observation with its location in the frame, or nil if that showed no board.
func (p *Pipeline) GetFrameAnalysis() *perception.FrameAnalysis {
	return p.perceiver.GetResult().GetFrameAnalysis()
}

// GetCorners returns the outer corners of a1, h1, h8 and a8 where the board was last located.
func (p *Pipeline) GetCorners() (corners calibrate.Corners, found bool) {
	return p.perceiver.GetResult().GetCorners()
}

// GetGrid returns the grid last in use. The origin is empty if the board has not been located.
func (p *Pipeline) GetGrid() (calibrate.Grid, calibrate.GridSource) {
	perceived := p.perceiver.GetResult()
	return perceived.Board.Grid, perceived.Origin
}

// GetCaptureHints returns the hints after the last frame. It may be called from any goroutine.
func (p *Pipeline) GetCaptureHints() CaptureHints { return *p.captureHints.Load() }
