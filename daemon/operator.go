package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"boardwatch/camera"
	"boardwatch/internal/overlay"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/vision/perception"
	"boardwatch/web"
)

const (
	// requestTimeout limits the wait for a board's loop, and separately the wait for its next frame.
	requestTimeout = 3 * time.Second
	// maxSnapshotWaiters bounds the requests that accumulate while there are no frames. The oldest are dropped.
	maxSnapshotWaiters = 64
)

var (
	errBusy    = errors.New("the board is starting or busy; try again")
	errNoFrame = errors.New("the camera delivers no frames; see the board's problems")
)

// ExecuteCommand implements web.Operator. The command takes the same path as one from the broker.
func (boards boardList) ExecuteCommand(ctx context.Context, id string, payload []byte) ([]byte, error) {
	b, err := boards.findBoard(id)
	if err != nil {
		return nil, err
	}
	replies := make(chan message.Reply, 1)
	execute := func() { replies <- b.handleCommand(mqtt.Command{Payload: payload}) }
	if err := b.submitRequest(ctx, execute); err != nil {
		return nil, err
	}
	return message.Encode(<-replies), nil
}

// GetCameraView implements web.Operator.
func (boards boardList) GetCameraView(ctx context.Context, id string) (web.CameraView, error) {
	b, err := boards.findBoard(id)
	if err != nil {
		return web.CameraView{}, err
	}
	return b.captureImage(ctx)
}

// GetGamesDirectory implements web.Operator.
func (boards boardList) GetGamesDirectory(id string) string {
	b, err := boards.findBoard(id)
	if err != nil {
		return ""
	}
	return b.config.getBoardPath("games")
}

// submitRequest returns once the board's loop has started to run request.
func (b *board) submitRequest(ctx context.Context, request func()) error {
	select {
	case b.requests <- request:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(requestTimeout):
		return errBusy
	}
}

// snapshot is a copy of a frame.
type snapshot struct {
	frame camera.Frame
	// observation is nil if the frame showed no board.
	observation *perception.FrameAnalysis
	// simulation is nil unless the board is virtual.
	simulation *message.Simulation
}

// captureImage returns the next frame as a JPEG. The caller's goroutine encodes it; the board's loop only copies it.
func (b *board) captureImage(ctx context.Context) (web.CameraView, error) {
	snapshots := make(chan snapshot, 1)
	err := b.submitRequest(ctx, func() {
		if len(b.snapshotWaiters) == maxSnapshotWaiters {
			b.snapshotWaiters = b.snapshotWaiters[1:]
		}
		b.snapshotWaiters = append(b.snapshotWaiters, snapshots)
	})
	if err != nil {
		return web.CameraView{}, err
	}
	select {
	case s := <-snapshots:
		view, err := overlay.NewCameraView(s.frame, s.observation)
		view.Simulation = s.simulation
		return view, err
	case <-ctx.Done():
		return web.CameraView{}, ctx.Err()
	case <-time.After(requestTimeout):
		return web.CameraView{}, errNoFrame
	}
}

func (b *board) deliverSnapshots(frame camera.Frame) {
	if len(b.snapshotWaiters) == 0 {
		return
	}
	frame.Pix = slices.Clone(frame.Pix)
	for _, waiter := range b.snapshotWaiters {
		waiter <- snapshot{frame: frame, observation: b.pipeline.GetFrameAnalysis(), simulation: b.getSimulation()}
	}
	b.snapshotWaiters = nil
}
