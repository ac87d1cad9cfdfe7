// Package web serves the live pages, their event streams and /healthz, to spectators and to the operator.
//
// A Site holds two copies of every board's state. The live copy is served only to the operator. The spectator copy
// follows it through a delay queue, and is the only source of game data for unauthenticated routes.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"boardwatch/mqtt/message"

	"golang.org/x/time/rate"
)

const (
	maxBoards      = 2000
	maxSpectators  = 1000
	maxOperators   = 64
	maxHeaderBytes = 16 << 10
	requestTimeout = 20 * time.Second
	idleTimeout    = time.Minute
	// logInterval is the minimum time between two log records about messages that were not shown.
	logInterval = time.Minute
)

// Site is a running HTTP server for the pages. It is safe for concurrent use.
type Site struct {
	options    Options
	authorizer authorizer
	logLimiter rate.Sometimes

	// publishMutex keeps the order of changes the same in operatorHub and in delayQueue.
	publishMutex sync.Mutex
	// operatorHub holds the live state.
	operatorHub *eventHub
	// spectatorHub holds the delayed state. Only delayQueue writes to it.
	spectatorHub *eventHub
	delayQueue   *delayQueue

	url        string
	server     *http.Server
	serverDone chan struct{}
}

// Serve validates options, binds the listen address and serves requests in the background until Close.
func Serve(options Options) (*Site, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	listener, err := openListener(options.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the page (%w); choose another listen address", err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	s, err := newSite(options, address.IP.IsLoopback())
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if address.IP.IsUnspecified() {
		address.IP = net.ParseIP(loopbackHost)
	}
	s.url = "http://" + address.String()
	s.startServer(listener)
	s.options.Log.Info("serving the page", "url", s.url, "operator", s.url+"/operator", "health", s.url+"/healthz")
	return s, nil
}

// openListener binds address. An empty address means DefaultAddress, or a free loopback port if that is in use.
func openListener(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", cmp.Or(address, DefaultAddress))
	if address == "" && errors.Is(err, syscall.EADDRINUSE) {
		return net.Listen("tcp", loopbackHost+":0")
	}
	return listener, err
}

func newSite(options Options, isLoopback bool) (*Site, error) {
	options.Log = cmp.Or(options.Log, slog.Default())
	options.Title = cmp.Or(options.Title, "boardwatch")
	options.Boards = slices.Clone(options.Boards)
	authorizer, err := newAuthorizer(options, isLoopback)
	if err != nil {
		return nil, err
	}
	s := &Site{
		options:      options,
		authorizer:   authorizer,
		logLimiter:   rate.Sometimes{Interval: logInterval},
		operatorHub:  newEventHub(options.Boards, roleOperator),
		spectatorHub: newEventHub(options.Boards, roleSpectator),
	}
	s.delayQueue = newDelayQueue(s.spectatorHub)
	s.SetMinimumDelay(0)
	return s, nil
}

func (s *Site) startServer(listener net.Listener) {
	s.serverDone = make(chan struct{})
	s.server = &http.Server{
		Handler:        s.newRouter(),
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    requestTimeout,
		WriteTimeout:   requestTimeout,
		IdleTimeout:    idleTimeout,
		ErrorLog:       slog.NewLogLogger(s.options.Log.Handler(), slog.LevelWarn),
	}
	go func() {
		defer close(s.serverDone)
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.options.Log.Error("the HTTP server has stopped", "cause", err)
		}
	}()
}

// URL returns the site's address on this machine, without a trailing slash.
func (s *Site) URL() string { return s.url }

// Close disconnects all viewers and discards the changes that the delay has not yet released.
func (s *Site) Close() {
	_ = s.server.Close() // fails only if the listener has already failed
	<-s.serverDone
	s.delayQueue.stop()
}

// Publish applies one of a board's messages, and ignores one that is invalid or that the page does not show. An empty
// message.Availability removes the board. It never blocks on a viewer.
func (s *Site) Publish(board string, m message.Message) {
	update, err := newUpdate(m)
	if err := cmp.Or(err, message.ValidateBoardID(board)); err != nil {
		s.logRateLimited(slog.LevelWarn, "the page ignored an invalid message", "topic", m.Topic(), "cause", err)
		return
	}
	if update != nil {
		s.applyUpdate(board, update)
	}
}

// applyUpdate changes the live state of a board, and queues the result for spectators.
func (s *Site) applyUpdate(board string, update *boardUpdate) {
	s.publishMutex.Lock()
	defer s.publishMutex.Unlock()
	state, exists := s.operatorHub.getBoard(board)
	if !exists {
		if update.removesBoard {
			return
		}
		state = newBoardState(board)
	}
	update.apply(&state)
	state.updatedAt = time.Now()
	change := boardChange{state: state, isRemoval: update.removesBoard, isIllegalMove: update.isIllegalMove}
	if !s.operatorHub.applyChange(change) {
		s.logRateLimited(slog.LevelWarn, "the page ignored a board over its limit", "board", board, "limit", maxBoards)
		return
	}
	if overflowed := s.delayQueue.enqueue(change, update.byteCount); overflowed {
		s.logRateLimited(slog.LevelWarn, "the delay queue is full, so spectators will get several moves at once",
			"limit_bytes", maxPendingBytes)
	}
}

// SetMinimumDelay sets the spectator delay to the longer of minimum and the configured web.delay_seconds.
//
// The new delay also applies to what was published earlier: a longer one hides each position that is more recent than
// it allows, and a shorter one releases the changes that are then due.
func (s *Site) SetMinimumDelay(minimum time.Duration) {
	s.publishMutex.Lock()
	defer s.publishMutex.Unlock()
	delay := max(minimum, s.options.Delay())
	s.delayQueue.setDelay(delay)
	s.operatorHub.announceDelay(delay)
	s.spectatorHub.announceDelay(delay)
}

// SetProblems replaces the problems of a board that do not come from its status. An empty id means the whole site.
// Only the operator sees them.
func (s *Site) SetProblems(board string, problems []message.Problem) {
	s.operatorHub.setProblems(board, problems)
}

func (s *Site) logRateLimited(level slog.Level, text string, attributes ...any) {
	log := s.options.Log
	if log.Enabled(context.Background(), level) {
		s.logLimiter.Do(func() { log.Log(context.Background(), level, text, attributes...) })
	}
}

// getSingleBoardID returns the board's id if exactly one board is configured and no other has been published.
// Otherwise it returns "".
func (s *Site) getSingleBoardID() string {
	if len(s.options.Boards) == 1 && s.operatorHub.countBoards() == 1 {
		return s.options.Boards[0]
	}
	return ""
}
