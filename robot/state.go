package robot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"boardwatch/calibrate"
	"boardwatch/game"
	"boardwatch/internal/checksum"
	"boardwatch/mqtt/message"

	"github.com/google/renameio/v2"
)

const (
	stateVersion  = 1
	stateFileMode = 0o640
)

// ErrNewerVersion means that a later release wrote the state file.
var ErrNewerVersion = errors.New("it is from a newer release; upgrade boardwatch")

var startPlacement = game.StartPosition().Placement()

// persistentState is the content of the state file.
type persistentState struct {
	Version int `json:"version"`
	// Calibration is nil until the arm has been calibrated.
	Calibration *handEyeCalibration `json:"arm,omitempty"`
	// Graveyard is the graveyard before PendingPlan, if there is one.
	Graveyard   graveyard    `json:"graveyard"`
	PendingPlan *pendingPlan `json:"errand,omitempty"`
	// Spares, if not nil, overrides Config.Spares. It is the graveyard as edited with the start position on the board.
	Spares graveyard `json:"spares,omitzero"`
	// Edited means that the pieces have not been measured since set_graveyard.
	Edited bool `json:"edited,omitzero"`
}

func newPersistentState(config Config) persistentState {
	return persistentState{Version: stateVersion, Graveyard: config.getSpares()}
}

func (s *persistentState) isValid() bool {
	if s.Version != stateVersion {
		return false
	}
	isInvalid := func(t transfer) bool { return !t.isValid() }
	if s.PendingPlan != nil && slices.ContainsFunc(s.PendingPlan.Transfers, isInvalid) {
		return false
	}
	calibration := s.Calibration
	return calibration == nil || calibration.Fault != "" ||
		(calibration.Transform.getSquareMM() > 0 && calibration.VerifiedCorners != calibrate.Corners{})
}

// getGraveyard returns the slots' contents, given the placement on the board now.
func (s *persistentState) getGraveyard(placement game.Placement) graveyard {
	return s.Graveyard.applyPlan(s.PendingPlan, placement)
}

// reconcile updates the graveyard from a measured placement, and reports whether the state needs saving. The pending
// plan ends when the board reaches its target or a later position of the game. matchesGame means that placement is the
// game's position.
func (s *persistentState) reconcile(config Config, placement game.Placement, matchesGame bool) (changed bool) {
	plan := s.PendingPlan
	if plan != nil && (placement == plan.Target || (matchesGame && placement != plan.Before)) {
		s.Graveyard = s.getGraveyard(placement)
		s.PendingPlan = nil
		changed = plan.usesGraveyard()
	}
	wasEdited := s.Edited
	s.Edited = false
	if placement != startPlacement {
		return changed || wasEdited
	}
	if wasEdited {
		s.Spares = s.getGraveyard(placement)
		return true
	}
	spares := maps.Clone(s.Spares)
	if spares == nil {
		spares = config.getSpares()
	}
	if s.getGraveyard(placement).hasSamePieces(spares) {
		return changed
	}
	// Whoever set the pieces up by hand has taken the captured ones out of the graveyard.
	s.Graveyard = spares
	s.PendingPlan = nil
	return true
}

// editGraveyard puts pieces in slots, empties the slots given game.Empty, and ends the pending plan. placement is the
// last one measured. An error leaves the state unchanged.
func (s *persistentState) editGraveyard(config Config, placement game.Placement, edits map[int]game.Piece) error {
	result := s.getGraveyard(placement)
	slotCount := len(config.getSlots())
	for slot, piece := range edits {
		switch {
		case slot < 0 || slot >= slotCount:
			return fmt.Errorf("there is no slot %d; the graveyard has %d, from 0", slot, slotCount)
		case piece == game.Empty:
			delete(result, slot)
		default:
			result[slot] = piece
		}
	}
	s.Graveyard = result
	s.PendingPlan = nil
	s.Edited = len(edits) > 0
	if s.Edited && placement == startPlacement {
		s.Spares = maps.Clone(result)
	}
	return nil
}

// readState returns a new state if path does not exist, and also together with any error.
func readState(path string, config Config) (persistentState, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return newPersistentState(config), nil
	}
	var state persistentState
	if err == nil {
		err = json.Unmarshal(data, &state)
	}
	switch {
	case checksum.HasMismatch(data): // One wrong digit would send the arm to the wrong point.
		err = errors.New("it does not match its checksum")
	case state.Version > stateVersion:
		err = ErrNewerVersion
	case err == nil && !state.isValid():
		err = errors.New("part of it is missing")
	}
	if err != nil {
		return newPersistentState(config), fmt.Errorf("cannot use %s: %w", path, err)
	}
	return state, nil
}

func writeState(path string, state persistentState) error {
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, checksum.Append(data), stateFileMode)
}

// LoadState loads the arm's calibration and the graveyard from path, where SaveState then writes them. A damaged file
// is renamed and makes the calibration invalid. The only error is ErrNewerVersion.
func (c *Coordinator) LoadState(path string) error {
	var err error
	c.statePath = path
	c.state, err = readState(path, c.config)
	if err == nil || errors.Is(err, ErrNewerVersion) {
		return err
	}
	c.state.Calibration = &handEyeCalibration{Fault: fmt.Sprintf("%v. The graveyard's contents are lost too", err)}
	// A file that could not be read may be intact, so it is replaced only once it has been renamed.
	c.stateDirty = os.Rename(path, path+".damaged") == nil
	return nil
}

// SaveState writes the state file if the state has changed, and blocks on the disk. It returns nil unless the write
// fails, in which case the next call tries again.
func (c *Coordinator) SaveState() *message.Problem {
	if !c.stateDirty || c.statePath == "" {
		return nil
	}
	err := writeState(c.statePath, c.state)
	if err == nil {
		c.stateDirty = false
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // The temporary file's name would make each attempt a different problem.
	}
	return &message.Problem{
		Code: message.ProblemNotSaved,
		Message: fmt.Sprintf("cannot save the arm's calibration and the graveyard in %s (%v), so a restart would "+
			"lose them; free some space, or make it writable", c.statePath, err),
	}
}
