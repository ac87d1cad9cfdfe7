package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"boardwatch/internal/testutil"
	"boardwatch/mqtt/mqtttest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	killCount    = flag.Int("kills", 8, "how often the crash test kills the daemon")
	restartCount = flag.Int("restarts", 2, "how often the crash test restarts the broker")
	brokerCrash  = flag.Bool("broker-crash", false, "kill a broker with no persistence, instead of restarting one with it")
)

var numberedMessagePattern = regexp.MustCompile(`(?m)^boardwatch/b/(move|pieces|event|position) (.*)\n`)

// deliverySummary describes the numbered messages that a subscriber received, after it dropped duplicates.
type deliverySummary struct {
	gameIDs     []string
	movesByGame map[string][]string
	// violations are gaps in seq, duplicates with different content, and retracted moves.
	violations         []string
	lateMoveCount      int
	duplicateMoveCount int

	// firstPayloads is indexed by topic, game and seq, and lastSeq by topic and game.
	firstPayloads map[string]string
	lastSeq       map[string]int
}

// summarizeDelivery parses the output of mosquitto_sub.
func summarizeDelivery(received string) *deliverySummary {
	summary := &deliverySummary{
		movesByGame:   map[string][]string{},
		firstPayloads: map[string]string{},
		lastSeq:       map[string]int{},
	}
	for _, match := range numberedMessagePattern.FindAllStringSubmatch(received, -1) {
		summary.addMessage(match[1], match[2])
	}
	return summary
}

func (s *deliverySummary) addMessage(topic, payload string) {
	var fields struct {
		Game string `json:"game"`
		UCI  string `json:"uci"`
		Type string `json:"type"`
		Seq  int    `json:"seq"`
		Late bool   `json:"late"`
	}
	_ = json.Unmarshal([]byte(payload), &fields) // a malformed message has seq 0, which is a violation
	stream := topic + " " + fields.Game
	key := fmt.Sprint(stream, " ", fields.Seq)
	normalized := strings.Replace(payload, `"late":true`, `"late":false`, 1)
	if firstPayload, isDuplicate := s.firstPayloads[key]; isDuplicate {
		if topic == "move" {
			s.duplicateMoveCount++
		}
		// The journal stores pieces without the graveyard, so a resent one differs.
		if firstPayload != normalized && topic != "pieces" {
			s.violations = append(s.violations, key+" changed")
		}
		return
	}
	if fields.Seq != s.lastSeq[stream]+1 {
		s.violations = append(s.violations, fmt.Sprint(key, " follows ", s.lastSeq[stream]))
	}
	s.firstPayloads[key] = normalized
	s.lastSeq[stream] = fields.Seq
	switch {
	case fields.Type == "game_started":
		s.gameIDs = append(s.gameIDs, fields.Game)
	case fields.Type == "takeback" || fields.Type == "correction":
		s.violations = append(s.violations, key+" is a "+fields.Type)
	case topic == "move":
		s.movesByGame[fields.Game] = append(s.movesByGame[fields.Game], fields.UCI)
		if fields.Late {
			s.lateMoveCount++
		}
	}
}

// playDemoGames repeats the demo game, whether or not the daemon is running, and returns the number of games.
// It stays within two plies of the subscriber, so that their order can be inferred. It returns at the end of a game
// once finishCtx has ended, and at once when ctx ends.
func playDemoGames(ctx, finishCtx context.Context, camera *demoCamera, received *outputBuffer, plyCount int) int {
	// If this ply's pawn is captured en passant before it is seen, a single step explains the board equally well.
	const enPassantVictimPly = 4
	const maxUnseenPlies = 2
	random := rand.New(rand.NewPCG(2, 0))
	gameCount := 1
	for ctx.Err() == nil {
		time.Sleep(time.Duration(150+random.IntN(500)) * time.Millisecond)
		summary := summarizeDelivery(received.String())
		if len(summary.gameIDs) < gameCount {
			continue
		}
		shownPly := int(camera.ply.Load())
		receivedPly := len(summary.movesByGame[summary.gameIDs[gameCount-1]])
		mayAdvance := shownPly < receivedPly+maxUnseenPlies && (shownPly != enPassantVictimPly || receivedPly == shownPly)
		switch {
		case receivedPly == plyCount && finishCtx.Err() != nil:
			return gameCount
		case receivedPly == plyCount:
			gameCount++
			camera.ply.Store(0)
		case shownPly < plyCount && mayAdvance:
			camera.ply.Add(1)
		}
	}
	return gameCount
}

func TestRun_KillsAndBrokerRestartsLoseAndReorderNoMove(t *testing.T) {
	t.Parallel()
	broker := mqtttest.StartMosquitto(t,
		fmt.Sprint("persistence ", !*brokerCrash), "persistence_location "+t.TempDir()+"/", "max_queued_messages 0")
	received := startSubscriber(t, fmt.Sprint(broker.Port), "-c", "-i", "persistent-subscriber")
	camera := startDemoCamera(t)
	stateDir := t.TempDir()
	moves := testutil.ReadDemoMoves(t)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	finishCtx, finishGame := context.WithCancel(ctx)
	var gameCount int
	var player sync.WaitGroup
	player.Go(func() { gameCount = playDemoGames(ctx, finishCtx, camera, received, len(moves)) })

	random := rand.New(rand.NewPCG(1, 0))
	sleepUpTo := func(limit time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(limit)))) }
	startDaemon := func() (*exec.Cmd, *outputBuffer) {
		daemon := newCommand(t, "run", "--source", camera.url, "--broker", broker.URL, "--board", "b",
			"--state-dir", stateDir)
		return daemon, startInBackground(t, daemon)
	}
	daemon, log := startDaemon()
	for _, faultIndex := range random.Perm(*killCount + *restartCount) {
		// Four faults in five occur during play, and the rest during start-up.
		if random.IntN(5) > 0 {
			log.waitForMatch(t, `now=(playing|finished|out_of_sync)`)
		}
		sleepUpTo(2500 * time.Millisecond)
		if faultIndex < *killCount {
			require.NoError(t, daemon.Process.Kill())
			require.ErrorContains(t, daemon.Wait(), "killed", log.String())
			daemon, log = startDaemon()
			continue
		}
		if *brokerCrash {
			broker.Stop()
		} else {
			broker.ShutDown()
		}
		sleepUpTo(1500 * time.Millisecond)
		broker.Restart()
	}
	finishGame()
	defer time.AfterFunc(2*time.Minute, cancel).Stop()
	player.Wait()

	summary := summarizeDelivery(received.String())
	assert.Empty(t, summary.violations)
	require.Len(t, summary.gameIDs, gameCount)
	for _, gameID := range summary.gameIDs {
		assert.Equal(t, moves, summary.movesByGame[gameID])
		assert.EventuallyWithT(t, func(c *assert.CollectT) {
			text, _ := os.ReadFile(filepath.Join(stateDir, "b", "games", gameID+".pgn"))
			assert.Equal(c, len(moves), strings.Count(string(text), "%emt"))
		}, 10*time.Second, 50*time.Millisecond)
	}
	t.Logf("%d kills and %d restarts: %d games, %d moves, %d of them late and %d sent twice",
		*killCount, *restartCount, gameCount, gameCount*len(moves), summary.lateMoveCount, summary.duplicateMoveCount)
}
