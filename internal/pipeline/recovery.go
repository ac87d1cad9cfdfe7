package pipeline

import (
	"time"

	"boardwatch/game/record"
	"boardwatch/internal/session"
	"boardwatch/mqtt/message"
	"boardwatch/vision/perception"
)

// Settings is the state, apart from the game, that the journal persists across restarts.
type Settings struct {
	Paused         bool                      `json:"paused"`
	Mirrored       bool                      `json:"mirrored"`
	NextPlayers    record.Players            `json:"next_players"`
	CornerOverride perception.CornerOverride `json:"placed,omitzero"`
}

// GetSettings returns the current settings.
func (p *Pipeline) GetSettings() Settings {
	sessionSettings := p.session.GetSettings()
	return Settings{
		Paused:         sessionSettings.Paused,
		Mirrored:       p.perceiver.IsMirrored(),
		NextPlayers:    sessionSettings.NextPlayers,
		CornerOverride: p.perceiver.GetCornerOverride(),
	}
}

// RecoveredState is what the journal holds of an earlier run.
type RecoveredState struct {
	// Messages are those of the last game and of any games that it continues, in order.
	Messages []message.Numbered
	// LostCount is the number of damaged entries among Messages that could not be read.
	LostCount int
	Settings  Settings
	// Commands are the payloads of recently executed commands.
	Commands [][]byte
}

// Recover restores the state of an earlier run, and must precede all frames and commands. If the game's messages are
// inconsistent, it returns the error together with the messages of a pipeline that has no game.
func (p *Pipeline) Recover(state RecoveredState, now time.Time) ([]message.Message, error) {
	if p.perceiver.Restore(state.Settings.CornerOverride, state.Settings.Mirrored) {
		p.robot.HandleRecalibration()
	}
	events, err := p.session.Recover(session.RecoveredState{
		Messages:  state.Messages,
		LostCount: state.LostCount,
		Settings:  session.Settings{Paused: state.Settings.Paused, NextPlayers: state.Settings.NextPlayers},
		Commands:  state.Commands,
	}, now)
	return p.buildGameMessages(events, now), err
}

// LoadRobotState loads the arm's calibration and the graveyard from path, and persists them there from now on. It
// fails only for a file from a newer release.
func (p *Pipeline) LoadRobotState(path string) error { return p.robot.LoadState(path) }

// SaveExemplars writes new exemplars to Options.ExemplarPath. It blocks on the disk, so call it after publishing.
func (p *Pipeline) SaveExemplars() { p.perceiver.SaveExemplars() }

func (p *Pipeline) saveRobotState() { p.session.SetProblem("robot", p.robot.SaveState()) }
