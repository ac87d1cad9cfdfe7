package compatibility

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"boardwatch/broadcast"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// restoreRound returns the configuration of a broadcast that finds the fixture's state and PGN file.
func restoreRound(t *testing.T) broadcast.Config {
	directory := copyFixtures(t)
	config := broadcast.Config{
		StateDir: filepath.Join(directory, "state"),
		PGN:      filepath.Join(directory, "round.pgn"),
		Listen:   "127.0.0.1:0",
		Event:    "Example Open",
		Round:    "3",
		Pairings: filepath.Join(directory, "pairings.csv"),
	}
	config.MQTT.Broker = mqtttest.StartMosquitto(t).URL
	require.NoError(t, os.WriteFile(config.Pairings, []byte("Table,White,Black\n1,Player A,Player B\n"), 0o600))

	// A round expires 12 hours after its last move, and its state file is named after the PGN file's path.
	fixturePath := findOnlyFile(t, filepath.Join(config.StateDir, "_broadcast", "*.json"))
	state := replaceOnce(t, readFile(t, fixturePath), "2027-01-08T13:28:36.441876703Z", time.Now().Format(time.RFC3339))
	pathHash := sha256.Sum256([]byte(config.PGN))
	statePath := filepath.Join(filepath.Dir(fixturePath), fmt.Sprintf("%x.json", pathHash[:8]))
	require.NoError(t, os.WriteFile(statePath, state, 0o600))
	return config
}

func TestBroadcast_ResumesReleasedMovesAndWithholdsDelayedOnes(t *testing.T) {
	t.Parallel()
	config := restoreRound(t)
	config.Web.DelaySeconds = 900
	round, err := broadcast.Start(config, testutil.DiscardLogger)
	require.NoError(t, err)
	defer func() { assert.NoError(t, round.Close()) }()

	original := string(readFile(t, getFixturePath("round.pgn")))
	assert.Subset(t, strings.Split(string(round.PGN()), "\n"), strings.Split(original, "\n"))
	assert.NotContains(t, string(round.PGN()), "2. e5")
}

func TestBroadcast_ReleasesDelayedMoves(t *testing.T) {
	t.Parallel()
	round, err := broadcast.Start(restoreRound(t), testutil.DiscardLogger)
	require.NoError(t, err)
	defer func() { assert.NoError(t, round.Close()) }()

	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, string(round.PGN()), "1... Nf6 {[%emt 0:00:01]} 2. e5 {[%emt 0:00:05]}")
	}, waitTimeout, pollInterval)
}
