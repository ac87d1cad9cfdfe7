package pipeline

import (
	"testing"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// outages maps each cause of an outage to a function that simulates it. lastFrame is the frame before the outage.
var outages = map[string]func(f *fixture, lastFrame camera.Frame){
	"camera lost": func(f *fixture, _ camera.Frame) {
		f.collect(f.HandleCameraLost("unplugged", f.now)...)
	},
	"board lost": func(f *fixture, lastFrame camera.Frame) {
		f.feedVideo(testutil.ApplyGainAndNoise(lastFrame, 0, 3, 1), 2*time.Second)
	},
	"camera frozen": func(f *fixture, lastFrame camera.Frame) {
		f.feedFrames(lastFrame, lastFrame, lastFrame, lastFrame, lastFrame)
		require.Equal(f.t, message.StateNoCamera, f.GetStatus().State)
	},
	"camera stalled": func(f *fixture, _ camera.Frame) {
		f.now = f.now.Add(8 * time.Second)
		f.collect(f.Tick(f.now)...)
	},
	"paused": func(f *fixture, _ camera.Frame) {
		f.requireCommandOK(`{"type":"pause"}`, `{"type":"resume"}`)
	},
	"restarted": func(f *fixture, _ camera.Frame) {
		*f = *f.restart()
	},
}

func TestOutage_MoveMadeMeanwhileIsLateAndOldPositionIsNotInSync(t *testing.T) {
	frames := testutil.ReadDemoFrames(t, 0, 30, 49)
	for name, simulateOutage := range outages {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Options{})
			f.feedVideo(frames[0], 5*time.Second)
			simulateOutage(f, frames[0])
			f.messages = nil
			f.feedVideo(frames[1], 2*time.Second)
			for _, position := range listMessages[message.Position](f) {
				assert.False(t, position.Ply == 0 && position.InSync, "the old position is published as in sync")
			}
			assert.True(t, getLast[message.Position](f).InSync)

			f.feedVideo(frames[2], 2*time.Second)
			moves := listMessages[message.Move](f)
			require.Len(t, moves, 2)
			assert.Equal(t, message.OriginInferred, moves[0].Origin)
			assert.True(t, moves[0].Late)
			assert.Equal(t, message.OriginSeen, moves[1].Origin)
			assert.False(t, moves[1].Late)
		})
	}
}

func TestOutage_MoveMadeAfterRecoveryIsSeen(t *testing.T) {
	frames := testutil.ReadDemoFrames(t, 0, 30)
	for name, simulateOutage := range outages {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Options{})
			f.feedVideo(frames[0], 5*time.Second)
			simulateOutage(f, frames[0])
			f.feedVideo(frames[0], time.Second)
			assert.True(t, getLast[message.Position](f).InSync)
			f.feedVideo(frames[1], time.Second)
			assert.Equal(t, []string{"e2e4"}, f.listSeenMoves())
			assert.False(t, getLast[message.Move](f).Late)
		})
	}
}

func TestOutage_NewGameStillWaitsForItsPosition(t *testing.T) {
	frame := testutil.ReadDemoFrames(t, 68)[0]
	f := newFixture(t, Options{})
	f.requireCommandOK(`{"type":"new_game"}`)
	f.collect(f.HandleCameraLost("unplugged", f.now)...)
	f.feedVideo(frame, 3*time.Second)
	assert.Equal(t, message.StateWaiting, f.GetStatus().State)
	assert.Empty(t, listMessages[message.Move](f))
}

func TestPlan_IsRefusedDuringOutage(t *testing.T) {
	frame := testutil.ReadDemoFrames(t, 0)[0]
	for _, name := range []string{"camera lost", "board lost", "camera frozen", "camera stalled"} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Options{})
			f.feedVideo(frame, 5*time.Second)
			outages[name](f, frame)
			assert.Equal(t, message.ErrorNotClear, f.sendCommand(`{"type":"plan","move":"e4"}`).Error)
			f.feedVideo(frame, time.Second)
			f.requireCommandOK(`{"type":"plan","move":"e4"}`)
		})
	}
}

func TestPlan_UsesLastFrameOfEndedRecording(t *testing.T) {
	f := newFixture(t, Options{})
	f.feedVideo(testutil.ReadDemoFrames(t, 0)[0], time.Second)
	f.collect(f.HandleSourceEnded()...)
	f.now = f.now.Add(time.Minute)
	f.collect(f.Tick(f.now)...)
	f.requireCommandOK(`{"type":"plan","move":"e4"}`)
}
