package robot

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReconcile_ResetsGraveyardAfterSetUpByHandOnly(t *testing.T) {
	var config Config
	spares := config.getSpares()
	setUpByHand := newPersistentState(config)
	setUpByHand.Graveyard[7] = startPlacement[0]
	assert.True(t, setUpByHand.reconcile(config, startPlacement, true))
	assert.Equal(t, spares, setUpByHand.Graveyard)

	setUpByArm := newPersistentState(config)
	setUpByArm.Graveyard = graveyard{5: spares[0], 1: spares[1]}
	assert.False(t, setUpByArm.reconcile(config, startPlacement, true))
}

func TestLoadState_ReadsVersion1AndRenamesDamagedFile(t *testing.T) {
	c := NewCoordinator(Config{})
	path := filepath.Join(t.TempDir(), "robot.json")
	stored, err := os.ReadFile("testdata/robot-1.json")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, stored, 0o600))
	require.NoError(t, c.LoadState(path))
	encoded, err := json.Marshal(c.state)
	require.NoError(t, err)
	assert.JSONEq(t, string(stored), string(encoded))

	require.NoError(t, os.WriteFile(path, stored[:200], 0o600))
	require.NoError(t, c.LoadState(path))
	armState, problem := c.GetArmState()
	require.Equal(t, message.ArmInvalid, armState)
	assert.Contains(t, problem.Message, "robot.json")
	assert.FileExists(t, path+".damaged")

	require.NoError(t, os.WriteFile(path, []byte(`{"version":2,"graveyard":[]}`), 0o600))
	assert.ErrorIs(t, c.LoadState(path), ErrNewerVersion)
}
