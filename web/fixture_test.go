package web

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"boardwatch/game"
	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/require"
)

const (
	testToken   = "a-token-for-tests"
	commandPath = "/operator/boards/b/command"
	cameraPath  = "/operator/boards/b/camera"
)

var (
	operatorHeader = []string{"Authorization", "Bearer " + testToken}
	// proxiedHeader makes a request a spectator's even on loopback.
	proxiedHeader = []string{"X-Forwarded-For", "192.0.2.1"}
	discardLog    = slog.New(slog.DiscardHandler)
)

// runWithFakeClock runs test in a synctest bubble, which also fails if a goroutine leaks.
func runWithFakeClock(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Second) }) // lets streams finish their batchInterval
		test(t)
	})
}

// pipeListener is an in-memory network without buffers, so a viewer that stops reading blocks the server immediately.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if connection, open := <-l; open {
		return connection, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error {
	close(l)
	return nil
}

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	clientEnd, serverEnd := net.Pipe()
	l <- serverEnd
	return clientEnd, nil
}

// fakeController records commands, and returns err from each request.
type fakeController struct {
	gamesDirectory string
	commands       []string
	err            error
}

func (c *fakeController) ExecuteCommand(_ context.Context, board string, payload []byte) ([]byte, error) {
	c.commands = append(c.commands, board+" "+string(payload))
	return []byte(`{"ok":true}`), c.err
}

func (c *fakeController) GetCameraView(context.Context, string) (CameraView, error) {
	return CameraView{JPEG: []byte("jpeg"), Width: 4, Height: 3}, c.err
}

func (c *fakeController) GetGamesDirectory(string) string { return c.gamesDirectory }

// siteFixture is a Site on an in-memory network.
type siteFixture struct {
	*Site
	t      *testing.T
	client *http.Client
}

// startSite serves as if on a network address, with testToken.
func startSite(t *testing.T, options Options) siteFixture {
	options.Token = testToken
	return startSiteOn(t, options, false)
}

func startLoopbackSite(t *testing.T, options Options) siteFixture {
	return startSiteOn(t, options, true)
}

func startSiteOn(t *testing.T, options Options, isLoopback bool) siteFixture {
	options.Log = discardLog
	site, err := newSite(options, isLoopback)
	require.NoError(t, err)
	listener := make(pipeListener)
	site.startServer(listener)
	t.Cleanup(site.Close)
	transport := &http.Transport{DialContext: listener.dial, DisableKeepAlives: true}
	return siteFixture{Site: site, t: t, client: &http.Client{Transport: transport}}
}

// newRequest takes headers as alternating names and values.
func newRequest(method, path, body string, headers ...string) *http.Request {
	request := httptest.NewRequest(method, "http://localhost:8080"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request
}

func (f siteFixture) sendRequest(request *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	f.server.Handler.ServeHTTP(response, request)
	return response
}

func (f siteFixture) get(path string, headers ...string) *httptest.ResponseRecorder {
	return f.sendRequest(newRequest(http.MethodGet, path, "", headers...))
}

func (f siteFixture) getBody(path string, headers ...string) string {
	return f.get(path, headers...).Body.String()
}

// publishMove publishes the messages that a daemon sends for the last of moves.
func (f siteFixture) publishMove(board string, moves ...string) {
	position, err := game.StartPosition().PlayMoves(moves)
	require.NoError(f.t, err)
	ply := position.Ply()
	fen := position.FEN()
	f.Publish(board, message.Move{Game: "g", Ply: ply, FEN: fen, UCI: position.UCI(), SAN: position.SAN()})
	f.Publish(board, message.Position{Game: "g", Ply: ply, FEN: fen, LastMove: new(position.UCI())})
	f.Publish(board, message.PGN{Text: "[White \"?\"]\n\n1. " + strings.Join(moves, " ") + " *\n"})
}

// publishJSON publishes a message that is given in its wire format.
func (f siteFixture) publishJSON(board, topic, payload string) {
	decoded, err := message.Decode(topic, []byte(payload))
	require.NoError(f.t, err)
	f.Publish(board, decoded)
}

// eventStream is the client's end of a server-sent event stream.
type eventStream struct {
	io.Closer
	t          *testing.T
	reader     *bufio.Reader
	statusCode int
}

func (f siteFixture) openEventStream(path string, headers ...string) eventStream {
	request := newRequest(http.MethodGet, path, "", headers...)
	request.RequestURI = ""
	response, err := f.client.Do(request)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = response.Body.Close() })
	reader := bufio.NewReader(response.Body)
	return eventStream{Closer: response.Body, t: f.t, reader: reader, statusCode: response.StatusCode}
}

// readEvent returns the data of the next event with this name, and skips other events.
func (s eventStream) readEvent(name string) string {
	s.t.Helper()
	isDataLine := false
	for {
		line, err := s.reader.ReadString('\n')
		require.NoError(s.t, err)
		if isDataLine {
			return strings.TrimSpace(strings.TrimPrefix(line, "data: "))
		}
		isDataLine = line == "event: "+name+"\n"
	}
}

func decodeEvent[T any](stream eventStream, name string) T {
	stream.t.Helper()
	var value T
	require.NoError(stream.t, json.Unmarshal([]byte(stream.readEvent(name)), &value))
	return value
}

// countViewers waits until all other goroutines of the bubble are blocked.
func countViewers(hub *eventHub) int {
	synctest.Wait()
	hub.mutex.Lock()
	defer hub.mutex.Unlock()
	return len(hub.viewers)
}
