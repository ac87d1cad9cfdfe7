package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"boardwatch/mqtt/message"
	"boardwatch/web"

	"github.com/google/renameio/v2"
)

const (
	// delayLeaseDuration is how long a requested delay lasts without renewal. It outlasts a round, so that spectators
	// gain nothing when the broadcast or the broker stops.
	delayLeaseDuration = 12 * time.Hour
	// minDelayRenewalInterval avoids one disk write for each board when a broadcast renews them all.
	minDelayRenewalInterval = time.Minute
	// delayFileName starts with a character that no board id does, so it cannot collide with a board's directory.
	delayFileName    = "_spectator-delay.json"
	delayFileVersion = 1
)

// delayLeases maps a requested delay in seconds to the time at which the request expires.
type delayLeases map[int]time.Time

// delayFile is the stored form of the leases.
type delayFile struct {
	Version int         `json:"version"`
	Leases  delayLeases `json:"leases"`
}

// spectatorDelay executes the delay_spectators command, by which a broadcast extends its delay to the daemon's own
// pages. The longest unexpired request applies to all boards, and survives a restart. It is safe for concurrent use.
type spectatorDelay struct {
	path string
	// apply receives the delay whenever it changes.
	apply func(time.Duration)
	log   *slog.Logger

	mutex          sync.Mutex
	leases         delayLeases
	appliedSeconds int
	isUnsaved      bool
	expiryTimer    *time.Timer
}

// loadSpectatorDelay restores the requests stored in stateDir, and applies them before it returns. If the file cannot
// be read, it applies the maximum delay, because any shorter one could reveal moves early.
func loadSpectatorDelay(stateDir string, apply func(time.Duration), log *slog.Logger) *spectatorDelay {
	d := &spectatorDelay{path: filepath.Join(stateDir, delayFileName), apply: apply, log: log}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	var err error
	d.leases, err = readDelayLeases(d.path)
	if err != nil {
		log.Error("cannot read the stored spectator delay, so the maximum applies; delete the file and restart",
			"path", d.path, "cause", err)
		d.leases = delayLeases{web.MaxDelaySeconds: time.Now().Add(delayLeaseDuration)}
	}
	d.applyLongestLease()
	return d
}

func readDelayLeases(path string) (delayLeases, error) {
	leases := delayLeases{}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return leases, nil
	}
	if err != nil {
		return nil, err
	}
	var file delayFile
	if err := json.Unmarshal(content, &file); err != nil {
		return nil, err
	}
	if file.Version != delayFileVersion {
		return nil, fmt.Errorf("the file has version %d, expected %d", file.Version, delayFileVersion)
	}
	for seconds, expiry := range file.Leases {
		// Converting to the monotonic clock makes the lease independent of later wall clock steps. The limit matters
		// on a device that boots with its clock in the past.
		leases[min(seconds, web.MaxDelaySeconds)] = time.Now().Add(min(time.Until(expiry), delayLeaseDuration))
	}
	return leases, nil
}

// isDelayCommand reports whether payload is a command for spectatorDelay and not for the pipeline.
func isDelayCommand(payload []byte) bool {
	envelope, err := message.ParseEnvelope(payload)
	return err == nil && envelope.Type == message.CommandDelaySpectators
}

// executeCommand executes a payload for which isDelayCommand is true. The command is idempotent, so a repeated id is
// not refused.
func (d *spectatorDelay) executeCommand(payload []byte) message.Reply {
	reply := message.Reply{Version: message.Version, ID: message.FindCommandID(payload)}
	seconds, err := parseDelayCommand(payload)
	if err == nil {
		err = d.requestDelay(seconds)
	}
	reply.OK = err == nil
	if commandErr, ok := errors.AsType[message.CommandError](err); ok {
		reply.Error = commandErr.Code
		reply.Message = commandErr.Message
	}
	return reply
}

func parseDelayCommand(payload []byte) (seconds int, err error) {
	parsed, err := message.ParseCommand(payload)
	if err != nil {
		return 0, err
	}
	command := parsed.(*message.DelaySpectatorsCommand)
	switch {
	case command.Seconds == nil || *command.Seconds < 0 || *command.Seconds > web.MaxDelaySeconds:
		return 0, message.CommandError{
			Code:    message.ErrorInvalid,
			Message: fmt.Sprintf("seconds must be from 0 to %d", web.MaxDelaySeconds),
		}
	case command.Game != nil || command.Ply != nil:
		return 0, message.CommandError{
			Code:    message.ErrorInvalid,
			Message: "the delay applies to every game, so the command takes neither game nor ply",
		}
	}
	return *command.Seconds, nil
}

// requestDelay adds or renews the lease for seconds, or cancels all leases if seconds is 0. The request takes effect
// even if it cannot be stored.
func (d *spectatorDelay) requestDelay(seconds int) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	expiry := time.Now().Add(delayLeaseDuration)
	switch {
	case seconds == 0:
		clear(d.leases)
	case !d.isUnsaved && expiry.Sub(d.leases[seconds]) < minDelayRenewalInterval:
		return nil
	default:
		d.leases[seconds] = expiry
	}
	d.applyLongestLease()
	content, _ := json.Marshal(delayFile{Version: delayFileVersion, Leases: d.leases}) // plain data, which cannot fail
	err := renameio.WriteFile(d.path, content, 0o600)
	d.isUnsaved = err != nil
	if err != nil {
		return message.CommandError{
			Code:    message.ErrorNotSaved,
			Message: fmt.Sprintf("the delay applies only until the daemon restarts, because it cannot be stored: %v", err),
		}
	}
	return nil
}

// applyLongestLease removes the expired leases, applies the longest of the rest, and schedules itself for the expiry
// of that one. The caller holds the mutex.
func (d *spectatorDelay) applyLongestLease() {
	maps.DeleteFunc(d.leases, func(_ int, expiry time.Time) bool { return time.Until(expiry) <= 0 })
	longest := 0
	for seconds := range d.leases {
		longest = max(longest, seconds)
	}
	if longest != d.appliedSeconds {
		d.appliedSeconds = longest
		d.apply(time.Duration(longest) * time.Second)
		d.log.Info("the spectator delay requested by broadcasts has changed", "seconds", longest,
			"cancel_command", `{"type":"delay_spectators","seconds":0}`)
	}
	if d.expiryTimer != nil {
		d.expiryTimer.Stop()
	}
	if longest > 0 {
		d.expiryTimer = time.AfterFunc(time.Until(d.leases[longest]), func() {
			d.mutex.Lock()
			defer d.mutex.Unlock()
			d.applyLongestLease()
		})
	}
}
