package pipeline

import (
	"testing"
	"time"

	"boardwatch/internal/testutil"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlide_BoardIsNeitherTrackedNorJudgedUntilPlanEnds(t *testing.T) {
	f := newFixture(t, Options{})
	frames := testutil.ReadDemoFrames(t, 0, 30, 49)
	f.feedVideo(frames[0], time.Second)
	f.requireCommandOK(`{"type":"calibrate_arm","points":[{"corner":"a1","arm":{"x":0,"y":0}},
		{"corner":"h1","arm":{"x":440,"y":0}},{"corner":"h8","arm":{"x":440,"y":-440}},
		{"corner":"a8","arm":{"x":0,"y":-440}}]}`)

	// The pawn on e4 stands for a blocker that rests on another square, which would be a legal move.
	plan := f.sendCommand(`{"type":"plan","move":"Nf3","slide":true}`)
	require.NotNil(t, plan.SlidePlan, plan.Message)
	assert.Nil(t, plan.Plan)
	waypoint := plan.Paths[0].Waypoints[0]
	assert.InDelta(t, 0, waypoint.Arm.Distance(message.ArmPoint{X: waypoint.X, Y: -waypoint.Y}), 0.3)
	acknowledgement := f.sendCommand(`{"type":"expect","id":1,"move":"Nf3","acknowledge":true}`)
	assert.True(t, acknowledgement.OK && acknowledgement.Accepted && !acknowledgement.Deferred)
	assert.Nil(t, acknowledgement.ExpectResult)
	f.feedVideo(frames[1], 7*time.Second)
	assert.Empty(t, f.listExpectResults())
	assert.Empty(t, listMessages[message.Move](f))
	f.feedVideo(frames[0], time.Second)
	f.requireCommandOK(`{"type":"move_done"}`)
	f.feedVideo(frames[0], 2*time.Second)

	f.requireCommandOK(`{"type":"plan","move":"e4","slide":true}`, `{"type":"expect","id":2,"move":"e4"}`)
	f.feedVideo(frames[1], 2*time.Second)
	f.requireCommandOK(`{"type":"plan","move":"Nf6","slide":true}`, `{"type":"expect","id":3,"move":"Nf6"}`)
	f.feedVideo(frames[2], 2*time.Second)
	assert.Len(t, f.listExpectResults(), 2, "a blocker may still be aside")
	f.requireCommandOK(`{"type":"move_done"}`)
	f.feedVideo(frames[2], time.Second)
	assert.Equal(t, []string{"1 mismatched [{g1 . N unmoved} {f3 N . missing}]", "2 matched []", "3 matched []"},
		f.listExpectResults())
	assert.Equal(t, []string{"e2e4", "g8f6"}, f.listSeenMoves())
}
