// Package broadcast subscribes to many boards through an MQTT broker and publishes their round as PGN: to a file, on
// the web page and to Lichess.
package broadcast

import (
	"cmp"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"boardwatch/broadcast/lichess"
	"boardwatch/broadcast/pairings"
	"boardwatch/mqtt"
	"boardwatch/mqtt/message"
	"boardwatch/web"
)

const (
	tickInterval = 250 * time.Millisecond
	// The cost of writing the round grows with the number of boards, so writes are throttled and not made per move:
	// a write that took d is followed by a pause of writePauseFactor*d, up to maxWritePause.
	writePauseFactor = 20
	maxWritePause    = 2 * time.Second
	// startupGracePeriod suppresses problems until the retained messages have arrived, since every board appears to be
	// missing before that.
	startupGracePeriod = time.Second
)

// Broadcast is the running broadcast of one round.
type Broadcast struct {
	log          *slog.Logger
	round        *round
	store        *store
	pairingsFile pairingsFile
	relay        commandRelay
	boardDelays  *boardDelays
	subscriber   atomic.Pointer[mqtt.MultiBoardSubscriber]
	// site and pusher are nil if they are disabled.
	site   *web.Site
	pusher *lichess.Pusher
	pgn    atomic.Pointer[[]byte]

	// unsavedSnapshot is the latest snapshot while saveErr is not nil.
	unsavedSnapshot  *snapshot
	saveErr          error
	reportedProblems problemsByBoard

	closing chan struct{}
	done    chan struct{}
}

// Start starts a broadcast. It fails only for errors that the operator must correct, such as invalid configuration.
// Connections to the broker and to Lichess are retried in the background.
func Start(config Config, log *slog.Logger) (*Broadcast, error) {
	b := &Broadcast{
		log:          log,
		pairingsFile: pairingsFile{path: config.Pairings, encoding: config.PairingsEncoding, round: config.Round},
		closing:      make(chan struct{}),
		done:         make(chan struct{}),
	}
	b.relay.sendCommand = b.sendCommand
	if err := b.createResources(config); err != nil {
		b.closeResources()
		return nil, err
	}
	go b.run()
	return b, nil
}

func (b *Broadcast) createResources(config Config) error {
	if err := config.validate(); err != nil {
		return err
	}
	roundPairings, err := b.pairingsFile.load()
	if err != nil {
		return err
	}
	config.applyDefaults(roundPairings)
	b.pairingsFile.round = cmp.Or(b.pairingsFile.round, roundPairings.Number)
	if config.Lichess != nil {
		b.pusher, err = lichess.NewPusher(*config.Lichess)
		if err != nil {
			return err
		}
	}

	var saved state
	b.store, saved, err = openStore(config, roundPairings)
	if err != nil {
		return err
	}
	config.Since = cmp.Or(config.Since, saved.Since, time.Now())
	b.round = newRound(config, saved, roundPairings, b.publishToPage)
	b.updateOutputs()
	if b.saveErr != nil {
		return b.saveErr
	}

	if !config.DisablePage {
		b.site, err = web.Serve(web.Options{
			Listen:      config.Listen,
			Config:      config.Web,
			StateDir:    config.StateDir,
			Title:       config.formatTitle(),
			Controller:  &b.relay,
			GetRoundPGN: b.PGN,
			Log:         b.log,
		})
		if err != nil {
			return err
		}
	}
	b.log.Info("broadcasting", "event", config.Event, "round", config.Round, "pgn", b.store.pgnPath,
		"delay", config.Web.Delay(), "resumed_boards", len(saved.Boards))
	b.logPairings(roundPairings)
	b.boardDelays = startBoardDelays(config.Web.DelaySeconds, b.relay.ExecuteCommand)
	subscriber, err := mqtt.SubscribeAll(config.MQTT, subscribedTopics, b.handleMessage, b.log)
	b.subscriber.Store(subscriber)
	return err
}

// URL returns the page's address on this machine, or "" if the page is disabled.
func (b *Broadcast) URL() string {
	if b.site == nil {
		return ""
	}
	return b.site.URL()
}

// PGN returns the round as released to spectators. The caller must not modify it.
func (b *Broadcast) PGN() []byte { return *b.pgn.Load() }

// Close stops the broadcast and saves the round. It returns an error if the round cannot be saved.
func (b *Broadcast) Close() error {
	close(b.closing)
	<-b.done
	b.boardDelays.close()
	b.subscriber.Load().Close()
	if pendingCount := b.round.stop(); pendingCount > 0 {
		b.log.Warn("delayed moves are still pending; run the same command again to release them", "games", pendingCount)
	}
	b.updateOutputs()
	b.closeResources()
	return b.saveErr
}

func (b *Broadcast) closeResources() {
	if b.round != nil {
		b.round.stop()
	}
	if b.site != nil {
		b.site.Close()
	}
	if b.pusher != nil {
		if unsentCount := b.pusher.Close(); unsentCount > 0 {
			b.log.Warn("Lichess is not up to date; run the same command again to send the rest", "games", unsentCount)
		}
	}
	if b.store != nil {
		b.store.close()
	}
}

func (b *Broadcast) handleMessage(boardID, topic string, payload []byte) {
	if !b.round.config.includesBoard(boardID) {
		return
	}
	if topic == message.TopicReply {
		b.relay.handleReply(boardID, payload)
		return
	}
	b.round.handleMessage(boardID, topic, payload)
	if topic == message.TopicAvailability {
		b.boardDelays.setOnline(boardID, message.Availability(payload) == message.Online)
	}
}

func (b *Broadcast) publishToPage(boardID string, m message.Message) {
	if b.site != nil {
		b.site.Publish(boardID, m)
	}
}

func (b *Broadcast) sendCommand(boardID string, payload []byte) error {
	subscriber := b.subscriber.Load()
	if subscriber == nil || b.round.isOffline(boardID) {
		return errors.New("the board is offline")
	}
	return subscriber.SendCommand(boardID, payload)
}

// run reloads the pairings, updates the outputs and reports problems, until Close.
func (b *Broadcast) run() {
	defer close(b.done)
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	startTime := time.Now()
	nextWriteTime := startTime
	for {
		select {
		case <-b.closing:
			return
		case <-ticker.C:
		}
		if b.pairingsFile.pollForChange() {
			b.reloadPairings()
		}
		now := time.Now()
		if !now.After(nextWriteTime) {
			continue
		}
		b.updateOutputs()
		if now.Sub(startTime) > startupGracePeriod {
			b.reportProblems()
		}
		nextWriteTime = time.Now().Add(min(writePauseFactor*time.Since(now), maxWritePause))
	}
}

func (b *Broadcast) reloadPairings() {
	roundPairings, err := b.pairingsFile.load()
	if err == nil {
		err = b.round.updatePairings(roundPairings)
	}
	b.pairingsFile.reloadErr = err
	if err == nil {
		b.logPairings(roundPairings)
	}
}

func (b *Broadcast) logPairings(roundPairings pairings.Round) {
	if len(roundPairings.Pairings) == 0 {
		return
	}
	first := roundPairings.Pairings[0]
	b.log.Info("read the pairings", "games", len(roundPairings.Pairings), "byes", len(roundPairings.Byes),
		"first_table", first.Table, "white", first.White.Name, "black", first.Black.Name)
}

// updateOutputs writes the round to the page, the store and Lichess, if it has changed. It saves before it pushes, so
// that Lichess has no chapter that a restart would forget. A failed save does not block the other outputs.
func (b *Broadcast) updateOutputs() {
	latest := cmp.Or(b.round.takeSnapshot(), b.unsavedSnapshot)
	if latest == nil {
		return
	}
	text := latest.formatPGN()
	b.pgn.Store(&text)
	b.saveErr = b.store.save(latest.state, text)
	b.unsavedSnapshot = nil
	if b.saveErr != nil {
		b.unsavedSnapshot = latest
	}
	if b.pusher != nil {
		b.pusher.SetGames(latest.listLichessGames())
	}
}
