package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"boardwatch/internal/textfile"

	"github.com/pelletier/go-toml/v2"
)

const (
	configVersion  = 1
	maxConfigBytes = 256 << 10
)

// LoadConfig reads a TOML file. Its errors are of type ConfigError, and never quote a line, which could hold a
// password.
func LoadConfig(path string) (Config, error) {
	var config Config
	if err := config.decodeFile(path); err != nil {
		return config, ConfigError{Err: err}
	}
	return config, nil
}

func (c *Config) decodeFile(path string) error {
	content, err := textfile.Read(path, maxConfigBytes)
	if err != nil {
		return fmt.Errorf("cannot read the configuration (%w); correct the path, or copy an example from configs/", err)
	}
	err = toml.NewDecoder(bytes.NewReader(content)).DisallowUnknownFields().Decode(c)
	// The version is checked first, because it explains unknown keys.
	if c.Version != 0 && c.Version != configVersion {
		return fmt.Errorf("%s has version %d, but this boardwatch reads version %d; upgrade boardwatch",
			path, c.Version, configVersion)
	}
	if err != nil {
		return describeTOMLError(path, err)
	}
	err = c.inheritBoardDefaults(content)
	c.resolveCredentialPaths()
	return err
}

func describeTOMLError(path string, err error) error {
	if strictErr, isUnknownKey := errors.AsType[*toml.StrictMissingError](err); isUnknownKey {
		firstErr := &strictErr.Errors[0]
		line, _ := firstErr.Position()
		return fmt.Errorf("%s, line %d: unknown key %q; the keys are listed in docs/configuration.md",
			path, line, strings.Join(firstErr.Key(), "."))
	}
	if decodeErr, isMalformed := errors.AsType[*toml.DecodeError](err); isMalformed {
		line, column := decodeErr.Position()
		return fmt.Errorf("%s, line %d, column %d: %w; the file is TOML, like the examples in configs/",
			path, line, column, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// resolveCredentialPaths lets each key that names a secret's file name a systemd credential instead.
func (c *Config) resolveCredentialPaths() {
	paths := []*string{
		&c.MQTT.PasswordFile, &c.MQTT.CAFile, &c.MQTT.CertFile, &c.MQTT.KeyFile, &c.Web.TokenFile, &c.Camera.SourceFile,
		&c.Opponent.LichessTokenFile,
	}
	for i := range c.Boards {
		paths = append(paths, &c.Boards[i].Camera.SourceFile)
	}
	for _, path := range paths {
		*path = textfile.ResolveCredentialPath(*path)
	}
}

// inheritBoardDefaults decodes each [[boards]] table of content again, on top of the file's top-level keys.
func (c *Config) inheritBoardDefaults(content []byte) error {
	if len(c.Boards) > maxBoards {
		return errTooManyBoards
	}
	var raw struct {
		Boards []map[string]any `toml:"boards"`
	}
	if err := toml.Unmarshal(content, &raw); err != nil {
		return err
	}
	for i, keys := range raw.Boards {
		table, err := toml.Marshal(keys)
		if err != nil {
			return err
		}
		var merged BoardConfig
		if err := errors.Join(toml.Unmarshal(content, &merged), toml.Unmarshal(table, &merged)); err != nil {
			return err
		}
		// The id is never inherited, and a board's own source, by either key, replaces the top-level one.
		explicit := c.Boards[i]
		merged.Board = explicit.Board
		if explicit.Camera.Source != "" || explicit.Camera.SourceFile != "" {
			merged.Camera.Source = explicit.Camera.Source
			merged.Camera.SourceFile = explicit.Camera.SourceFile
		}
		c.Boards[i] = merged
	}
	return nil
}
