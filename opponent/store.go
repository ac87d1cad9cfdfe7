package opponent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"boardwatch/game"
	"boardwatch/opponent/uci"

	"github.com/google/renameio/v2"
)

const (
	storeVersion  = 1
	storeFileMode = 0o644
)

// storedMatch is the format of the state file.
type storedMatch struct {
	Version int `json:"v"`
	matchSettings
	StartFEN string   `json:"start_fen,omitempty"`
	Moves    []string `json:"moves,omitempty"`
}

// matchStore persists the current match. There is no file while there is no match.
type matchStore struct {
	path string
	// content is the file as last read or written, or nil if there is none.
	content []byte
}

// save writes m, which may be nil, if it differs from the file.
func (s *matchStore) save(m *match) error {
	var content []byte
	if m != nil {
		stored := storedMatch{Version: storeVersion, matchSettings: m.matchSettings}
		if m.line != nil {
			stored.StartFEN = m.line.Root().FEN()
			stored.Moves = m.line.Moves()
		}
		content, _ = json.Marshal(stored) // plain data, which cannot fail
	}
	if bytes.Equal(content, s.content) {
		return nil
	}
	var err error
	if m == nil {
		err = os.Remove(s.path)
	} else {
		err = renameio.WriteFile(s.path, content, storeFileMode)
	}
	if pathErr, isPathErr := errors.AsType[*fs.PathError](err); isPathErr {
		err = pathErr.Err // the temporary file's name differs on each attempt
	}
	if err == nil {
		s.content = content
	}
	return err
}

// load returns the stored settings and line. The line is nil if a Lichess game had not been received.
func (s *matchStore) load() (matchSettings, *game.Position, error) {
	content, err := os.ReadFile(s.path)
	if err != nil {
		return matchSettings{}, nil, err
	}
	s.content = content
	var stored storedMatch
	if err := json.Unmarshal(content, &stored); err != nil {
		return matchSettings{}, nil, err
	}
	switch {
	case stored.Version != storeVersion:
		return matchSettings{}, nil, fmt.Errorf("its version is %d, not %d", stored.Version, storeVersion)
	case stored.PlayerSide != game.White && stored.PlayerSide != game.Black:
		return matchSettings{}, nil, errors.New("no game had been found")
	case stored.Opponent == lichessName && stored.StartFEN == "":
		return stored.matchSettings, nil, nil
	}
	line, err := game.ParseFEN(stored.StartFEN)
	if err == nil {
		line, err = line.PlayMoves(stored.Moves)
	}
	return stored.matchSettings, line, err
}

// Restore resumes the stored match, if there is one. A failure is reported in the opponent message.
func (c *Controller) Restore() {
	if err := c.restoreMatch(); err != nil {
		c.stopMatch(fmt.Sprintf("the last match cannot be resumed (%v); start another", err))
	}
}

func (c *Controller) restoreMatch() error {
	settings, line, err := c.store.load()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case settings.Opponent == lichessName:
		return c.restoreOnlineMatch(settings, line)
	case c.board.GetRecord() == nil || settings.BoardGameID != c.view.gameID:
		return errors.New("the board no longer has its game")
	}
	engineConfig, found := c.config.findEngines()[settings.Opponent]
	if !found {
		return fmt.Errorf("the engine %.64q is not installed", settings.Opponent)
	}
	c.beginMatch(settings, line).engine = &engineState{engine: uci.NewEngine(engineConfig, settings.Strength)}
	return nil
}
