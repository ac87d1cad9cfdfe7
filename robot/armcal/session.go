// Package armcal implements the calibrate command: it reads the points that a robot arm touches, and sends them to a
// running daemon, which fits the board's location in the arm's frame.
package armcal

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
)

const replyTimeout = 5 * time.Second

// Session calibrates the arm of one board.
type Session struct {
	Broker  mqtt.Config
	BoardID string
	// UpAxis is the arm's axis that points away from the board, such as "-z". Empty means right-handed with z up.
	UpAxis string
	// Input supplies the points, one a line.
	Input io.Reader
	// Prompts receives the prompts and the input errors of an interactive session.
	Prompts io.Writer
	// Interactive means that Input is a terminal: each point is prompted for, and an invalid line can be retyped.
	Interactive bool
}

// Result is the daemon's reply, and the points that it refers to.
type Result struct {
	message.Reply
	points []message.CalibrationPoint
}

// String formats the fit, with the residual at each point.
func (r Result) String() string {
	if r.Calibration == nil || r.Fit == nil {
		return "The arm's calibration is removed.\n"
	}
	var report strings.Builder
	fmt.Fprintf(&report, "Calibrated, with a residual of %.1f mm. The arm measures a square as %.1f mm.\n",
		r.Residual, r.Square)
	for i, residual := range r.Residuals[:min(len(r.Residuals), len(r.points))] {
		fmt.Fprintf(&report, "%5.1f mm at %v\n", residual, r.points[i])
	}
	return report.String()
}

// RemoveCalibration makes the daemon delete the arm's calibration.
func (s Session) RemoveCalibration(ctx context.Context) (Result, error) {
	reply, err := s.sendCommand(ctx, map[string]any{"forget": true})
	return Result{Reply: reply}, err
}

// Calibrate reads the points and makes the daemon fit them. It first requests the suggested points, so that a board
// that is not ready is reported before the user touches any.
func (s Session) Calibrate(ctx context.Context) (Result, error) {
	reply, err := s.sendCommand(ctx, map[string]any{})
	if err != nil {
		return Result{Reply: reply}, err
	}
	if reply.Calibration == nil {
		return Result{Reply: reply}, errors.New("the daemon's reply has no calibration points; upgrade the daemon")
	}
	// A read from Input cannot be cancelled, so it runs in a goroutine.
	readErrors := make(chan error, 1)
	var points []message.CalibrationPoint
	go func() {
		var err error
		points, err = s.readPoints(reply.SuggestedPoints)
		readErrors <- err
	}()
	select {
	case <-ctx.Done():
		return Result{}, ctx.Err()
	case err = <-readErrors:
	}
	if err == nil {
		reply, err = s.sendCommand(ctx, map[string]any{"points": points, "up": s.UpAxis})
	}
	return Result{Reply: reply, points: points}, err
}

// sendCommand sends a calibrate_arm command with fields, and returns the reply. A refusal is an error. Each call opens
// a new connection, since touching the points can take longer than a connection lasts.
func (s Session) sendCommand(ctx context.Context, fields map[string]any) (message.Reply, error) {
	commandID := rand.Text()
	replies := make(chan message.Reply, 1)
	client, err := mqtt.Subscribe(s.Broker, s.BoardID, func(topic string, payload []byte) {
		var reply message.Reply
		isReply := topic == message.TopicReply && json.Unmarshal(payload, &reply) == nil
		if isReply && string(reply.ID) == `"`+commandID+`"` && len(replies) == 0 {
			replies <- reply
		}
	})
	if err != nil {
		return message.Reply{}, fmt.Errorf("%w Calibrating needs boardwatch run to be running", err)
	}
	defer client.Close()
	fields["type"] = "calibrate_arm"
	fields["id"] = commandID
	payload, _ := json.Marshal(fields) // strings, booleans and finite numbers cannot fail to encode
	if err := client.SendCommand(payload); err != nil {
		return message.Reply{}, fmt.Errorf("cannot send the command: %w", err)
	}
	select {
	case reply := <-replies:
		if !reply.OK {
			return reply, errors.New(reply.Message)
		}
		return reply, nil
	case <-ctx.Done():
		return message.Reply{}, ctx.Err()
	case <-time.After(replyTimeout):
		return message.Reply{}, fmt.Errorf("the board %q does not answer; "+
			"start boardwatch run, and check --board and the broker's access rules", s.BoardID)
	}
}
