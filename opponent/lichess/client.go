// Package lichess plays games through Lichess's Board API.
package lichess

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
)

const (
	requestTimeout = 10 * time.Second
	// streamIdleTimeout is nearly three of the server's 7 s keep-alive intervals.
	streamIdleTimeout = 20 * time.Second
	// rateLimitDelay is the wait that Lichess requires after a 429 response.
	rateLimitDelay   = time.Minute
	maxResponseBytes = 1 << 20
)

var (
	tokenPattern = regexp.MustCompile(`^[!-~]{1,512}$`)

	errStreamEnded = errors.New("the server closed the connection")
	errStreamIdle  = fmt.Errorf("the server sent nothing for %v", streamIdleTimeout)
)

// Client makes requests with one token. It is safe for concurrent use.
type Client struct {
	server     *url.URL
	token      string
	httpClient *http.Client
	// rateLimitDelay differs from the constant only in tests.
	rateLimitDelay time.Duration
	// blockedUntil is the time before which no request is made, or nil.
	blockedUntil atomic.Pointer[time.Time]
}

// statusError is a response with a status other than 2xx.
type statusError struct {
	status int
	reason string
}

// Error implements error.
func (e statusError) Error() string {
	switch e.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return "the token was refused; create one with the board:play scope"
	case http.StatusTooManyRequests:
		return "there were too many requests, so the next waits for a minute"
	}
	return fmt.Sprintf("%s (HTTP %d)", cmp.Or(e.reason, "the request failed"), e.status)
}

// isRefusal reports whether err is a response that a repetition of the request would get too.
func isRefusal(err error) bool {
	response, isResponse := errors.AsType[statusError](err)
	return isResponse && response.status < http.StatusInternalServerError && response.status != http.StatusTooManyRequests
}

// NewClient returns a client of server, a base URL. Its errors quote neither argument.
func NewClient(server, token string) (*Client, error) {
	serverURL, err := url.Parse(server)
	if err != nil || serverURL.Host == "" || !isSecureTransport(serverURL) {
		return nil, errors.New("opponent.lichess_server must start with https://, or be http:// on a loopback address")
	}
	if !tokenPattern.MatchString(token) {
		return nil, errors.New("the Lichess token contains spaces or invalid characters; copy it again, with no other text")
	}
	httpClient := &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Client{server: serverURL, token: token, httpClient: httpClient, rateLimitDelay: rateLimitDelay}, nil
}

func isSecureTransport(server *url.URL) bool {
	return server.Scheme == "https" || (server.Scheme == "http" && net.ParseIP(server.Hostname()).IsLoopback())
}

// call makes one request, and decodes the response into result unless that is nil.
func (c *Client) call(ctx context.Context, method, path string, form url.Values, result any) error {
	if err := c.waitForRateLimit(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, err := c.sendRequest(ctx, method, path, form)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	content, err := io.ReadAll(io.LimitReader(body, maxResponseBytes))
	if result == nil {
		return nil // the status is the whole answer
	}
	return cmp.Or(err, json.Unmarshal(content, result))
}

// stream is an open response of newline-delimited JSON.
type stream struct {
	// lines delivers the lines that are not blank. err is set before it is closed.
	lines chan []byte
	err   error
	// cancel closes the connection.
	cancel context.CancelCauseFunc
}

// close closes the connection, and waits for the reading goroutine.
func (s *stream) close() {
	s.cancel(nil)
	for range s.lines {
		continue
	}
}

// openStream makes a request whose response is a stream. The stream fails if the server is silent for too long.
func (c *Client) openStream(ctx context.Context, method, path string, form url.Values) (*stream, error) {
	if err := c.waitForRateLimit(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	idleTimer := time.AfterFunc(streamIdleTimeout, func() { cancel(errStreamIdle) })
	body, err := c.sendRequest(ctx, method, path, form)
	if err != nil {
		idleTimer.Stop()
		cancel(nil)
		return nil, err
	}
	s := &stream{lines: make(chan []byte), cancel: cancel}
	go func() {
		defer close(s.lines)
		defer func() { _ = body.Close() }()
		scanner := bufio.NewScanner(body)
		scanner.Buffer(nil, maxResponseBytes)
		for scanner.Scan() {
			idleTimer.Stop()
			if line := bytes.TrimSpace(scanner.Bytes()); len(line) > 0 {
				s.lines <- bytes.Clone(line)
			}
			// A seek's response is not documented to have keep-alive lines.
			if method == http.MethodGet {
				idleTimer.Reset(streamIdleTimeout)
			}
		}
		idleTimer.Stop()
		s.err = cmp.Or(context.Cause(ctx), errStreamEnded)
	}()
	if method != http.MethodGet {
		idleTimer.Stop()
	}
	return s, nil
}

func (c *Client) waitForRateLimit(ctx context.Context) error {
	if blockedUntil := c.blockedUntil.Load(); blockedUntil != nil {
		return sleep(ctx, time.Until(*blockedUntil))
	}
	return nil
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

// sendRequest returns the body of a successful response. Its errors never contain the token.
func (c *Client) sendRequest(ctx context.Context, method, path string, form url.Values) (io.ReadCloser, error) {
	address := c.server.JoinPath(path)
	var formBody io.Reader
	if method == http.MethodGet {
		address.RawQuery = form.Encode()
	} else {
		formBody = strings.NewReader(form.Encode())
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), formBody)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("User-Agent", "boardwatch")
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := c.httpClient.Do(request)
	if urlErr, isURLErr := errors.AsType[*url.Error](err); isURLErr {
		return nil, fmt.Errorf("the request failed: %s", c.sanitizeText(urlErr.Err.Error()))
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusTooManyRequests {
		c.blockedUntil.Store(new(time.Now().Add(c.rateLimitDelay)))
	}
	var body struct {
		Error json.RawMessage `json:"error"`
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)).Decode(&body) // the reason is optional
	return nil, statusError{status: response.StatusCode, reason: c.sanitizeText(strings.Trim(string(body.Error), `"`))}
}

// sanitizeText redacts the token, and reduces text to one short line.
func (c *Client) sanitizeText(text string) string {
	return fmt.Sprintf("%.200s", strings.Join(strings.Fields(strings.ReplaceAll(text, c.token, "[token]")), " "))
}
