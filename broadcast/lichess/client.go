package lichess

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"boardwatch/game/pgn"
)

const (
	requestTimeout   = 20 * time.Second
	maxResponseBytes = 4 << 20
	// retryAfterBitSize limits the accepted Retry-After value to 4095 seconds.
	retryAfterBitSize = 12
)

// client sends single requests to the push endpoint.
type client struct {
	pushURL    string
	token      string
	httpClient *http.Client
}

// pushResult is the outcome of one request.
type pushResult struct {
	// status is the HTTP status, or 0 if no response came from Lichess.
	status int
	// reason is the cause of a failure of the whole request.
	reason string
	// rejections holds, for each game of a successful request, the reason why it was not accepted in full, or "".
	rejections []string
	retryAfter time.Duration
}

type responseBody struct {
	Error string         `json:"error"`
	Games []gameResponse `json:"games"`
}

type gameResponse struct {
	Tags map[string]string `json:"tags"`
	// Plies is the length of the main line that Lichess parsed.
	Plies int    `json:"moves"`
	Error string `json:"error"`
}

func newClient(config Config) (*client, error) {
	pushURL, err := config.buildPushURL()
	if err != nil {
		return nil, err
	}
	httpClient := &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &client{pushURL: pushURL, token: config.Token, httpClient: httpClient}, nil
}

func (c *client) pushGames(ctx context.Context, games []Game) pushResult {
	response, err := c.sendRequest(ctx, games)
	if err != nil {
		return pushResult{reason: c.sanitizeText(unwrapNetworkError(err).Error())}
	}
	defer func() { _ = response.Body.Close() }()
	var body responseBody
	err = json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)).Decode(&body)
	if response.StatusCode != http.StatusOK {
		seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, retryAfterBitSize)
		return pushResult{
			status:     response.StatusCode,
			reason:     c.sanitizeText(cmp.Or(body.Error, fmt.Sprint("HTTP ", response.StatusCode))),
			retryAfter: time.Duration(seconds) * time.Second,
		}
	}
	if err != nil || body.Games == nil {
		return pushResult{reason: "the response is not from Lichess; the network may require a login"}
	}
	return pushResult{status: http.StatusOK, rejections: c.listRejections(games, body.Games)}
}

func (c *client) sendRequest(ctx context.Context, games []Game) (*http.Response, error) {
	var body strings.Builder
	for _, game := range games {
		body.WriteString(game.PGN + "\n")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.pushURL, strings.NewReader(body.String()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "text/plain; charset=utf-8")
	request.Header.Set("User-Agent", "boardwatch")
	return c.httpClient.Do(request)
}

// listRejections matches responses to games by their Site tag, because the API does not guarantee their order. The
// response for an unparsable game may have no tags, and is then matched by index.
func (c *client) listRejections(games []Game, responses []gameResponse) []string {
	responsesBySite := map[string]gameResponse{}
	for index, response := range responses {
		site := response.Tags["Site"]
		if site == "" && len(responses) == len(games) {
			site = games[index].Site
		}
		responsesBySite[site] = response
	}
	rejections := make([]string, len(games))
	for index, game := range games {
		response, found := responsesBySite[game.Site]
		switch {
		case !found:
			rejections[index] = "the response omits the game"
		case response.Error != "":
			rejections[index] = c.sanitizeText(response.Error)
		case response.Plies < game.Plies:
			// Lichess truncates a game at an illegal move without reporting an error.
			rejections[index] = fmt.Sprintf("ply %d is illegal, so the game is truncated before it", response.Plies+1)
		}
	}
	return rejections
}

// sanitizeText redacts the token and reduces text to one short line, so that it can be logged and shown.
func (c *client) sanitizeText(text string) string {
	return pgn.SanitizeTagValue(strings.ReplaceAll(text, c.token, "[token]"))
}

// unwrapNetworkError removes the local port from err, because it would make each failure a new problem.
func unwrapNetworkError(err error) error {
	if operationErr, ok := errors.AsType[*net.OpError](err); ok {
		return operationErr.Err
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}
