package daemon

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/clips"
	"boardwatch/internal/testutil"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	soakGames  = flag.Int("soak-games", 4, "the number of games in the soak test")
	soakPlies  = flag.Int("soak-plies", 5, "the number of plies of the demo game in each, from 4 to 19")
	soakFrames = flag.Int("soak-frames", 400, "the minimum total number of frames")
)

// countOpenMats is nil without the build tag matprofile.
var countOpenMats func() int

// resourceUsage maps a resource's name to the amount that the process holds.
type resourceUsage map[string]int

func measureUsage(t *testing.T) resourceUsage {
	runtime.GC() // sync.Pool is emptied by the second collection, in FreeOSMemory
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	statm, err := os.ReadFile("/proc/self/statm")
	require.NoError(t, err)
	var totalPages, residentPages int
	_, err = fmt.Sscan(string(statm), &totalPages, &residentPages)
	require.NoError(t, err)
	usage := resourceUsage{
		"heap KB":     int(memory.HeapAlloc / 1e3),
		"resident KB": residentPages * os.Getpagesize() / 1e3,
		"goroutines":  runtime.NumGoroutine(),
		"descriptors": len(descriptors),
	}
	if countOpenMats != nil {
		usage["Mats"] = countOpenMats()
	}
	return usage
}

// findMinimum returns the lowest usage of resource in samples, which excludes transient allocations.
func findMinimum(samples []resourceUsage, resource string) int {
	return slices.MinFunc(samples, func(a, b resourceUsage) int { return a[resource] - b[resource] })[resource]
}

// assertNoGrowth compares the last quarter of samples with the second. Caches fill during the first.
func assertNoGrowth(t *testing.T, samples []resourceUsage) {
	quarter := len(samples) / 4
	earlySamples := samples[quarter : 2*quarter]
	lateSamples := samples[len(samples)-max(quarter, 2):]
	tolerance := resourceUsage{"heap KB": 1000, "resident KB": 30_000}
	// Transient resources, such as the last spectator's connection, are released by the deadline. A leak is not.
	deadline := time.Now().Add(20 * time.Second)
	for resource := range samples[0] {
		baseline := findMinimum(earlySamples, resource)
		limit := baseline + tolerance[resource]
		for findMinimum(lateSamples, resource) > limit && time.Now().Before(deadline) {
			time.Sleep(pollInterval)
			lateSamples = append(lateSamples, measureUsage(t))
		}
		final := findMinimum(lateSamples, resource)
		t.Logf("%s: %d in the second quarter, %d in the last", resource, baseline, final)
		assert.LessOrEqual(t, final, limit, resource)
	}
}

// requestCameraImage feeds frame until the operator's request for an image is answered.
func (f *daemonFixture) requestCameraImage(frame camera.Frame) {
	result := make(chan error, 1)
	go func() {
		_, err := f.board.captureImage(context.Background())
		result <- err
	}()
	for len(result) == 0 {
		f.feedFrames(frame, 1, time.Millisecond)
		time.Sleep(pollInterval)
	}
	require.NoError(f.t, <-result)
}

// The test is not parallel, because it measures the whole process.
func TestSoak_ResourcesDoNotGrow(t *testing.T) {
	const (
		stillDuration = 3 * time.Second
		// A hand is over the board this many video frames before each position.
		handFrameOffset = 9
		cameraShiftX    = 30
		// With fewer games the clip recorder's buffer would still be filling at the end.
		minGamesToFillClipBuffer = 40
	)
	moves := testutil.ReadDemoMoves(t)[:*soakPlies]
	frameIndexes := []int{0}
	for _, index := range testutil.DemoPositionFrameIndexes[1 : len(moves)+1] {
		frameIndexes = append(frameIndexes, index-handFrameOffset, index)
	}
	// The camera shifts between games. In each game the second move is taken back, which triggers a clip.
	framesByView := [][]camera.Frame{
		loadSmallFrames(t, 0, frameIndexes...),
		loadSmallFrames(t, cameraShiftX, frameIndexes...),
	}
	plySequence := []int{0, 1, 2, 1}
	for ply := 2; ply <= len(moves); ply++ {
		plySequence = append(plySequence, ply)
	}
	framesPerPly := *soakFrames/(*soakGames*len(plySequence)) + 1

	f := newDaemonFixture(t, t.TempDir())
	f.config.ClipsMB = new(2)
	f.start()
	if *soakGames < minGamesToFillClipBuffer {
		// A recorder for one of 50 boards has a small buffer.
		f.runOnLoop(func(b *board) { b.clips = clips.NewRecorder(b.config.getBoardPath("clips"), 100e6, 50, b.outputs.log) })
	}
	var samples []resourceUsage
	for gameCount := 1; gameCount <= *soakGames; gameCount++ {
		frames := framesByView[(gameCount-1)%len(framesByView)]
		closeStream := f.openEventStream()
		for _, ply := range plySequence {
			if ply > 0 {
				f.feedFrames(frames[2*ply-1], 1, 100*time.Millisecond)
			}
			f.feedFrames(frames[2*ply], framesPerPly, stillDuration)
		}
		f.requestCameraImage(frames[len(frames)-1])
		gameID := f.getStatus().Game
		for _, move := range f.waitForMoves(slices.Concat(moves[:2], moves[1:])...) {
			require.Equal(t, gameID, move.Game)
		}
		require.Equal(t, moves, f.readSavedMoves(gameID))
		_, body := f.getPage(t, "/operator/boards/b/games")
		require.Regexp(t, `^{"games":\[{"game":"`+gameID, body)
		closeStream()
		f.subscriber.clearMoves()
		require.Len(t, f.subscriber.getGameIDs(), gameCount)
		usage := measureUsage(t)
		samples = append(samples, usage)
		if gameCount%max(*soakGames/10, 1) == 0 {
			t.Logf("%d games, %d frames: %v", gameCount, gameCount*len(plySequence)*framesPerPly, usage)
		}
	}
	f.log.waitForMatch(t, "saved a clip")
	assertNoGrowth(t, samples)
}
