package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"boardwatch/internal/eval"
	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// programPath is the real binary, with its runtime library at the same relative path as when installed.
var programPath string

func TestMain(m *testing.M) {
	os.Exit(buildAndRunTests(m))
}

func buildAndRunTests(m *testing.M) (exitStatus int) {
	directory, err := os.MkdirTemp("", "boardwatch-test")
	if err == nil {
		defer func() { _ = os.RemoveAll(directory) }()
		err = buildProgram(directory)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build the program:", err)
		return 1
	}
	return m.Run()
}

func buildProgram(directory string) error {
	if err := os.Symlink(testutil.RepositoryPath("lib"), filepath.Join(directory, "lib")); err != nil {
		return err
	}
	programPath = filepath.Join(directory, "bin", "boardwatch")
	build := exec.Command("go", "build", "-o", programPath, ".")
	build.Stderr = os.Stderr
	return build.Run()
}

// newCommand returns a command that runs the program in an empty directory, which is also its home.
func newCommand(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), programPath, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir}
	return cmd
}

type processResult struct {
	status int
	stdout string
	stderr string
}

// runToCompletion runs cmd, and checks that it leaves its directory empty.
func runToCompletion(t *testing.T, cmd *exec.Cmd) processResult {
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // the status is in the result
	createdFiles, err := os.ReadDir(cmd.Dir)
	require.NoError(t, err)
	assert.Empty(t, createdFiles, "the command must store no state")
	return processResult{status: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

func runProgram(t *testing.T, args ...string) processResult {
	return runToCompletion(t, newCommand(t, args...))
}

// outputLine has the fields of every type of JSON line that the program prints.
type outputLine struct {
	Topic     string                `json:"topic"`
	Game      string                `json:"game"`
	Time      string                `json:"time"`
	UCI       string                `json:"uci"`
	SAN       string                `json:"san"`
	FEN       string                `json:"fen"`
	Origin    string                `json:"origin"`
	Type      string                `json:"type"`
	Result    string                `json:"result"`
	State     string                `json:"state"`
	V         int                   `json:"v"`
	Seq       int                   `json:"seq"`
	Ply       int                   `json:"ply"`
	Late      *bool                 `json:"late"`
	Moves     []string              `json:"moves"`
	Bases     map[string][]float64  `json:"bases"`
	File      string                `json:"file"`
	Placement string                `json:"placement"`
	Error     string                `json:"error"`
	Overlay   string                `json:"overlay"`
	Corners   map[string][2]float64 `json:"corners"`
}

func parseOutputLines(t require.TestingT, lines string) (messages []outputLine) {
	for line := range strings.Lines(lines) {
		var m outputLine
		require.NoError(t, json.Unmarshal([]byte(line), &m), line)
		messages = append(messages, m)
	}
	return messages
}

func writeTempFile(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func writeTruncatedCopy(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return writeTempFile(t, filepath.Base(path), content[:len(content)/2])
}

func TestHelp_PrintsUsageOfEachCommand(t *testing.T) {
	for _, name := range []string{"run", "demo", "read", "track", "eval", "bench"} {
		actual := runProgram(t, name, "--help")
		assert.Zero(t, actual.status)
		assert.Contains(t, actual.stdout, "Usage: boardwatch "+name)
	}
}

func TestCommands_RefuseBadInput(t *testing.T) {
	frame := testutil.ReadDemoFrames(t, 0)[0]
	board := testutil.WriteImageSequence(t, frame)
	dark := testutil.WriteImageSequence(t, testutil.ApplyGainAndNoise(frame, 0, 2, 1))
	imagePath := filepath.Join(board, "0.jpg")
	assertFailure := func(expectedStatus int, expectedError string, args ...string) {
		t.Helper()
		actual := runProgram(t, args...)
		assert.Equal(t, expectedStatus, actual.status, args)
		assert.Contains(t, actual.stderr, expectedError, args)
	}
	assertFailure(exitUsage, "--help", "fly")
	assertFailure(exitUsage, "eight numbers", "read", imagePath, "--corners", "1,2,3")
	assertFailure(exitUsage, "six fields", "track", board, "--fen", "e4")
	assertFailure(exitUsage, "use auto", "read", imagePath, "--provider", "tpu")
	assertFailure(exitUsage, `unknown key "camra"`, "run", "--config", writeTempFile(t, "c.toml", []byte("[camra]")))
	assertFailure(exitUsage, "cannot read the configuration", "run", "--config", "none.toml")
	assertFailure(exitFailed, "provider asked for", "read", imagePath, "--provider", "tensorrt")
	assertFailure(exitFailed, "truncated", "read", writeTruncatedCopy(t, imagePath))
	assertFailure(exitFailed, "truncated", "track", writeTruncatedCopy(t, testutil.DemoVideoPath()))
	assertFailure(exitFailed, "none.mp4", "track", "none.mp4")
	assertFailure(exitFailed, "no chessboard in view", "track", dark)
	assertFailure(exitFailed, "no chessboard is at the given corners",
		"read", filepath.Join(dark, "0.jpg"), "--corners", "-1,600,600,600,600,9,9,9")
	assertFailure(exitFailed, "as a FEN", "track", testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 68)...))
	assertFailure(exitFailed, "--fen", "track", testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 428)...))
}

func TestTrack_ExplainsMissingOrOldRuntime(t *testing.T) {
	// An old runtime answers a request for a newer API with NULL.
	source := writeTempFile(t, "old.c", []byte(`static void *api(unsigned version) { return 0; }
		static const char *name(void) { return "1.16.3"; }
		static void *base[] = {api, name};
		void *OrtGetApiBase(void) { return base; }`))
	require.NoError(t, exec.Command("gcc", "-shared", "-fPIC", "-o", source+".so", source).Run())
	for library, expected := range map[string]string{
		source + ".so":   "is too old",
		source + ".none": "cannot load the ONNX Runtime",
	} {
		cmd := newCommand(t, "track", testutil.DemoVideoPath())
		cmd.Env = append(cmd.Env, "BOARDWATCH_RUNTIME="+library)
		actual := runToCompletion(t, cmd)
		assert.Equal(t, 1, actual.status)
		assert.Contains(t, actual.stderr, expected)
		assert.Contains(t, actual.stderr, "1.24 or newer")
	}
}

func TestRead_PrintsOneLinePerImage(t *testing.T) {
	imagePath := filepath.Join(testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 30)...), "0.jpg")
	actual := runProgram(t, "read", "--json", imagePath, "none.png", imagePath)
	assert.Equal(t, 1, actual.status)
	lines := parseOutputLines(t, actual.stdout)
	require.Len(t, lines, 3)
	assert.Regexp(t, `^[a-z]{8}/p{8}/8/8/4P3/8/P{4}1P{3}/[A-Z]{8}$`, lines[0].Placement)
	assert.Equal(t, "none.png", lines[1].File)
	assert.Empty(t, lines[1].Placement)
	assert.NotEmpty(t, lines[1].Error)
	assert.Equal(t, lines[0], lines[2])

	// The same corners named from the other side, as separate arguments.
	args := []string{"read", "--json", "--raw", "--corners"}
	for _, name := range []string{"h8", "a8", "a1", "h1"} {
		args = append(args, fmt.Sprint(lines[0].Corners[name][0]), fmt.Sprint(lines[0].Corners[name][1]))
	}
	actual = runProgram(t, append(args, imagePath)...)
	require.Zero(t, actual.status, actual.stderr)
	assert.Contains(t, parseOutputLines(t, actual.stdout)[0].Placement, "/8/3P4/8/8/")
}

func TestTrack_JSONFollowsContract(t *testing.T) {
	actual := runProgram(t, "track", "--json", testutil.DemoVideoPath())
	require.Zero(t, actual.status, actual.stderr)
	lines := parseOutputLines(t, actual.stdout)
	assert.Equal(t, outputLine{Topic: "summary", Moves: testutil.ReadDemoMoves(t), State: "finished"}, lines[len(lines)-1])
	byTopic := map[string][]outputLine{}
	for _, m := range lines[:len(lines)-1] {
		byTopic[m.Topic] = append(byTopic[m.Topic], m)
		assert.Equal(t, 1, m.V)
		if m.Topic != "status" && m.Topic != "workspace" {
			assert.Equal(t, len(byTopic[m.Topic]), m.Seq)
			assert.Equal(t, byTopic["event"][0].Game, m.Game)
			assert.Regexp(t, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`, m.Time)
		}
	}
	require.Len(t, byTopic["move"], len(testutil.ReadDemoMoves(t)))
	require.Len(t, byTopic["position"], len(byTopic["move"])+1)
	for i, move := range byTopic["move"] {
		assert.Equal(t, i+1, move.Ply)
		assert.Equal(t, byTopic["position"][i+1].FEN, move.FEN)
		assert.Equal(t, new(bool), move.Late)
	}
	assert.Equal(t, "O-O", byTopic["move"][11].SAN)
	require.Len(t, byTopic["event"], 2)
	assert.Equal(t, "game_over", byTopic["event"][1].Type)
	assert.Equal(t, "1-0", byTopic["event"][1].Result)
}

func TestTrack_PrintsEveryGame(t *testing.T) {
	frames := testutil.ReadDemoFrames(t, 0, 30, 49, 68)
	actual := runProgram(t, "track", testutil.WriteImageSequence(t, append(frames, frames[:2]...)...))
	require.Zero(t, actual.status, actual.stderr)
	const firstGame = `\[Event .*\n\n1\. e4 {.*} 1\.\.\. Nf6 {.*} 2\. e5 {\[%emt 0:00:01\]} \*\n`
	const secondGame = `\[Event .*\n\n1\. e4 {[^}]*} \*\n`
	assert.Regexp(t, `(?s)^`+firstGame+`\n`+secondGame+`$`, actual.stdout)
}

func TestEval_TracksRealGamesWithoutErrors(t *testing.T) {
	games := testutil.RequireRealData(t, "games")
	t.Parallel()
	actual := runProgram(t, "eval", "--json", "--moves-only", games)
	require.Zero(t, actual.status, actual.stderr)
	var scores eval.Scores
	require.NoError(t, json.Unmarshal([]byte(actual.stdout), &scores))
	require.Len(t, scores.Games, 20)
	for _, g := range scores.Games {
		assert.True(t, g.Perfect, g.Name)
		assert.Zero(t, g.WrongSeen, g.Name)
	}
}
