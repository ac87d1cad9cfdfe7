package opponent

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"boardwatch/internal/textfile"
	"boardwatch/opponent/lichess"
	"boardwatch/opponent/uci"
)

const (
	stockfishName = "stockfish"
	// debianStockfishPath is not in the PATH of a systemd service.
	debianStockfishPath  = "/usr/games/stockfish"
	lichessName          = "lichess"
	defaultLichessServer = "https://lichess.org"
)

var engineNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// Config is the [opponent] table of the configuration file. Its zero value offers Stockfish, if that is installed.
type Config struct {
	Engines map[string]uci.Config `toml:"engines"`
	// LichessTokenFile holds a token with the board:play scope. Without it, Lichess is not offered.
	LichessTokenFile string `toml:"lichess_token_file"`
	LichessServer    string `toml:"lichess_server"`
}

// Validate returns the first error in c, and checks that the Lichess token can be read.
func (c Config) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(c.Engines)) {
		engine := c.Engines[name]
		switch {
		case !engineNamePattern.MatchString(name) || name == lichessName:
			return fmt.Errorf("opponent.engines: the name %.64q must be 1 to 64 letters, digits, '.', '_' or '-', "+
				"and not %q", name, lichessName)
		case len(engine.Command) == 0 || engine.Command[0] == "":
			return fmt.Errorf(`opponent.engines.%s needs a command, such as command = ["/usr/bin/lc0"]`, name)
		case strings.ContainsAny(fmt.Sprint(engine.Options), "\r\n"):
			return fmt.Errorf("opponent.engines.%s.options cannot contain a line break", name)
		}
	}
	if c.LichessTokenFile == "" {
		return nil
	}
	_, err := c.newLichessClient()
	return err
}

// findEngines returns the configured engines, and Stockfish if it is installed and none of them has its name.
func (c Config) findEngines() map[string]uci.Config {
	engines := map[string]uci.Config{}
	for _, program := range []string{debianStockfishPath, stockfishName} {
		if path, err := exec.LookPath(program); err == nil {
			engines[stockfishName] = uci.Config{Command: []string{path}}
		}
	}
	maps.Copy(engines, c.Engines)
	return engines
}

// listOpponents returns the engines' names in order, and then Lichess if it is configured. The result is never nil.
func (c Config) listOpponents() []string {
	names := append([]string{}, slices.Sorted(maps.Keys(c.findEngines()))...)
	if c.LichessTokenFile != "" {
		names = append(names, lichessName)
	}
	return names
}

func (c Config) newLichessClient() (*lichess.Client, error) {
	token, err := textfile.ReadSecret(c.LichessTokenFile)
	if err != nil {
		return nil, fmt.Errorf("opponent.lichess_token_file: %w", err)
	}
	return lichess.NewClient(cmp.Or(c.LichessServer, defaultLichessServer), token)
}
