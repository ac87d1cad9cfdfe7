package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"boardwatch/mqtt/message"
)

const (
	maxResponseBytes = 8 << 20
	clientTimeout    = requestTimeout / 2
)

// tokenRequiredHint is the next step when a daemon has left a detail out of /healthz.
const tokenRequiredHint = "for details, run this as the daemon's user, with its --config and --state-dir"

// Client queries a daemon on this machine about its boards. It sends no commands.
type Client struct {
	baseURL string
	token   string
}

// BoardHealth is one board's part of /healthz.
type BoardHealth struct {
	Board string `json:"board"`
	State string `json:"state"`
	// Source is empty unless the client has the operator's access.
	Source         string            `json:"source"`
	Provider       string            `json:"provider"`
	ProviderReason string            `json:"provider_reason"`
	Problems       []message.Problem `json:"problems"`
}

// NewClient returns a client for the daemon that runs with these settings. If a configured token cannot be read, it
// returns that error and a usable client with a spectator's access.
func NewClient(listen string, config Config, stateDir string) (Client, error) {
	host, port, _ := net.SplitHostPort(cmp.Or(listen, DefaultAddress)) // an invalid address fails each request
	if isWildcardHost(host) {
		host = loopbackHost
	}
	token, err := config.loadToken(stateDir)
	client := Client{baseURL: "http://" + net.JoinHostPort(host, port), token: token}
	if config.hasToken() {
		return client, err
	}
	return client, nil
}

// ListBoards returns the health of the daemon's boards, or nil if no daemon responds. Without the operator's access,
// each message and ProviderReason says how to get the details.
func (c Client) ListBoards(ctx context.Context) []BoardHealth {
	var response struct {
		BoardHealth
		Boards map[string]BoardHealth `json:"boards"`
	}
	if c.getJSON(ctx, "/healthz", &response) != nil {
		return nil
	}
	if response.Board != "" {
		response.Boards = map[string]BoardHealth{response.Board: response.BoardHealth}
	}
	var boards []BoardHealth
	for _, health := range response.Boards {
		if health.Board != "" {
			health.describeRedactedFields()
			boards = append(boards, health)
		}
	}
	return boards
}

func (h *BoardHealth) describeRedactedFields() {
	if h.Source == "" && h.Provider != "" {
		h.ProviderReason = cmp.Or(h.ProviderReason, tokenRequiredHint)
	}
	for i, problem := range h.Problems {
		if problem.Message == "" {
			h.Problems[i].Message = fmt.Sprintf("the daemon reports %s; %s", problem.Code, tokenRequiredHint)
		}
	}
}

// GetCameraView returns a board's next camera frame. It needs the operator's access.
func (c Client) GetCameraView(ctx context.Context, board string) (CameraView, error) {
	var view CameraView
	err := c.getJSON(ctx, "/operator/boards/"+url.PathEscape(board)+"/camera", &view)
	return view, err
}

// getJSON decodes the response body into result whatever the status code, since /healthz also has a body with 503.
func (c Client) getJSON(ctx context.Context, path string, result any) error {
	ctx, cancel := context.WithTimeout(ctx, clientTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.baseURL+path, nil)
	if err != nil {
		return err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	// A bare transport uses no proxy and follows no redirect, so the token is sent nowhere else.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if err != nil {
		return err
	}
	if json.Unmarshal(body, result) != nil {
		return fmt.Errorf("%s: %.200s", response.Status, strings.TrimSpace(string(body)))
	}
	return nil
}
