package uci

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSelectStrengthOptions_PrefersSkillLevelToElo(t *testing.T) {
	name, limits, isSpin := parseSpinOption("option name UCI_Elo type spin default 1350 min 1350 max 2750")
	require.True(t, isSpin)
	ranges := map[string]spinRange{name: limits}
	assert.Equal(t, map[string]any{"UCI_LimitStrength": true, "UCI_Elo": 1550}, selectStrengthOptions(ranges, 2))
	assert.Empty(t, selectStrengthOptions(ranges, MaxStrength))
	ranges["Skill Level"] = spinRange{min: 0, max: 20}
	assert.Equal(t, map[string]any{"Skill Level": 0}, selectStrengthOptions(ranges, MinStrength))
	assert.Equal(t, map[string]any{"Skill Level": 20}, selectStrengthOptions(ranges, MaxStrength))
}

func TestFindMove_NamesMissingProgram(t *testing.T) {
	_, err := NewEngine(Config{Command: []string{t.TempDir() + "/missing"}}, MinStrength).FindMove(t.Context(), Search{})
	assert.ErrorContains(t, err, "missing")
}

func FuzzParseSpinOption(f *testing.F) {
	f.Add("option name Skill Level type spin default 20 min 0 max")
	f.Fuzz(func(t *testing.T, line string) {
		if name, _, isSpin := parseSpinOption(line); isSpin {
			assert.Contains(t, line, name)
		}
	})
}
