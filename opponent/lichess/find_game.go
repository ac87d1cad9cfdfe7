package lichess

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"boardwatch/game"
)

// The values of Request.Mode.
const (
	ModeAI        = "ai"
	ModeSeek      = "seek"
	ModeChallenge = "challenge"
	ModeAccept    = "accept"
	ModeResume    = "resume"
)

const (
	maxMinutes          = 180
	maxIncrementSeconds = 60
	maxListedGames      = 50
	secondsPerMinute    = 60
	// Lichess estimates a game's duration as the initial time plus estimatedMoveCount increments.
	estimatedMoveCount  = 40
	minSeekSeconds      = 480
	minChallengeSeconds = 180
	// gameStartTimeout is how long the gameStart event may follow the end of a seek's or challenge's response.
	gameStartTimeout = 10 * time.Second
)

var (
	userPattern   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{1,29}$`)
	gameIDPattern = regexp.MustCompile(`^[A-Za-z0-9]{8}$`)
	// supportedVariants have the rules of standard chess.
	supportedVariants = []string{"standard", "fromPosition"}
)

// Request describes the game to find.
type Request struct {
	Mode string
	// User is the other player, with ModeChallenge and ModeAccept.
	User string
	// Colour is the player's: "white", "black" or "random".
	Colour string
	// Level is the AI's, from 1 to 8.
	Level            int
	Minutes          int
	IncrementSeconds int
	Rated            bool
}

// Validate returns an error if the Board API would refuse r.
func (r Request) Validate() error {
	minSeconds := minChallengeSeconds
	if r.Mode == ModeSeek {
		minSeconds = minSeekSeconds
	}
	needsUser := r.Mode == ModeChallenge || r.Mode == ModeAccept
	switch {
	case !slices.Contains([]string{ModeAI, ModeSeek, ModeChallenge, ModeAccept, ModeResume}, r.Mode):
		return errors.New(`mode is "ai", "seek", "challenge", "accept" or "resume"`)
	case needsUser && !userPattern.MatchString(r.User):
		return fmt.Errorf("the mode %s needs user, a Lichess user name", r.Mode)
	case !needsUser && r.User != "":
		return errors.New(`user goes with the modes "challenge" and "accept"`)
	case r.Rated && r.Mode != ModeSeek && r.Mode != ModeChallenge:
		return errors.New(`rated goes with the modes "seek" and "challenge"`)
	case r.Minutes < 0 || r.Minutes > maxMinutes || r.IncrementSeconds < 0 || r.IncrementSeconds > maxIncrementSeconds:
		return fmt.Errorf("minutes must be from 0 to %d, and increment_seconds from 0 to %d", maxMinutes, maxIncrementSeconds)
	case secondsPerMinute*r.Minutes+estimatedMoveCount*r.IncrementSeconds < minSeconds:
		return fmt.Errorf("the time control is too fast: in this mode Lichess requires the initial time plus %d "+
			"increments to be at least %d s", estimatedMoveCount, minSeconds)
	}
	return nil
}

// Game identifies a game, and the token owner's side in it.
type Game struct {
	ID         string
	PlayerSide game.Side
}

// gameInfo is a game in a gameStart event, or in the list of running games.
type gameInfo struct {
	ID     string `json:"gameId"`
	Colour string `json:"color"`
}

func (g gameInfo) toGame() (Game, error) {
	side, isSide := map[string]game.Side{"white": game.White, "black": game.Black}[g.Colour]
	if !isSide || !gameIDPattern.MatchString(g.ID) {
		return Game{}, errors.New("the server sent a game with no valid id or colour")
	}
	return Game{ID: g.ID, PlayerSide: side}, nil
}

type variantInfo struct {
	Key string `json:"key"`
}

// accountEvent is a line of the event stream.
type accountEvent struct {
	Type      string   `json:"type"`
	Game      gameInfo `json:"game"`
	Challenge struct {
		ID         string      `json:"id"`
		Variant    variantInfo `json:"variant"`
		Challenger struct {
			ID string `json:"id"`
		} `json:"challenger"`
	} `json:"challenge"`
}

// FindGame returns once the requested game has started. The end of ctx withdraws a seek or a challenge.
func (c *Client) FindGame(ctx context.Context, request Request) (Game, error) {
	var account struct {
		NowPlaying []gameInfo `json:"nowPlaying"`
	}
	query := url.Values{"nb": {strconv.Itoa(maxListedGames)}}
	if err := c.call(ctx, http.MethodGet, "api/account/playing", query, &account); err != nil {
		return Game{}, err
	}
	if request.Mode == ModeResume {
		if len(account.NowPlaying) == 0 {
			return Game{}, errors.New("the account has no running game")
		}
		return account.NowPlaying[0].toGame() // the most urgent one
	}
	events, err := c.openStream(ctx, http.MethodGet, "api/stream/event", nil)
	if err != nil {
		return Game{}, err
	}
	defer events.close()
	search := gameSearch{client: c, request: request, earlierGames: account.NowPlaying}
	var offerLines <-chan []byte
	if request.Mode != ModeAccept {
		path, form := request.buildOffer()
		offer, err := c.openStream(ctx, http.MethodPost, path, form)
		if err != nil {
			return Game{}, err
		}
		defer offer.close()
		offerLines = offer.lines
	}
	return search.waitForGame(ctx, events, offerLines)
}

// buildOffer returns the request that creates a seek, a challenge or a game against the AI.
func (r Request) buildOffer() (path string, form url.Values) {
	form = url.Values{"color": {r.Colour}, "variant": {"standard"}}
	if r.Mode == ModeSeek {
		form.Set("time", strconv.Itoa(r.Minutes))
		form.Set("increment", strconv.Itoa(r.IncrementSeconds))
		form.Set("rated", strconv.FormatBool(r.Rated))
		return "api/board/seek", form
	}
	form.Set("clock.limit", strconv.Itoa(secondsPerMinute*r.Minutes))
	form.Set("clock.increment", strconv.Itoa(r.IncrementSeconds))
	if r.Mode == ModeAI {
		form.Set("level", strconv.Itoa(r.Level))
		return "api/challenge/ai", form
	}
	form.Set("rated", strconv.FormatBool(r.Rated))
	// Without this, a challenge expires after 20 s.
	form.Set("keepAliveStream", "true")
	return "api/challenge/" + r.User, form
}

// gameSearch waits for one request's game.
type gameSearch struct {
	client  *Client
	request Request
	// earlierGames were running before the request. The event stream replays their gameStart events.
	earlierGames []gameInfo
	// acceptedID is the id of the accepted challenge, which is also its game's.
	acceptedID string
}

// waitForGame reads events until the game starts. offerLines is the response to the seek or challenge, or nil.
func (s *gameSearch) waitForGame(ctx context.Context, events *stream, offerLines <-chan []byte) (Game, error) {
	var timeout <-chan time.Time
	for {
		select {
		case <-timeout:
			return Game{}, errors.New("the seek or challenge ended without a game")
		case _, isOpen := <-offerLines:
			if !isOpen {
				offerLines = nil
				timeout = time.After(gameStartTimeout)
			}
		case line, isOpen := <-events.lines:
			if !isOpen {
				return Game{}, fmt.Errorf(`%w; if a game has started, use the mode "resume"`, events.err)
			}
			if found, err := s.handleEvent(ctx, line); err != nil || found.ID != "" {
				return found, err
			}
		}
	}
}

// handleEvent returns the zero Game while the search continues.
func (s *gameSearch) handleEvent(ctx context.Context, line []byte) (Game, error) {
	var event accountEvent
	if err := json.Unmarshal(line, &event); err != nil {
		return Game{}, errors.New("the response is not from Lichess; the network may require a login")
	}
	challenge := event.Challenge
	isAccepting := s.request.Mode == ModeAccept
	switch event.Type {
	case "gameStart":
		isEarlier := slices.ContainsFunc(s.earlierGames, func(g gameInfo) bool { return g.ID == event.Game.ID })
		if !isEarlier && (!isAccepting || event.Game.ID == s.acceptedID) {
			return event.Game.toGame()
		}
	case "challengeDeclined":
		if s.request.Mode == ModeChallenge {
			return Game{}, errors.New("the challenge was declined")
		}
	case "challenge":
		isRequested := isAccepting && s.acceptedID == "" && strings.EqualFold(challenge.Challenger.ID, s.request.User)
		if !isRequested || !gameIDPattern.MatchString(challenge.ID) {
			break
		}
		if err := checkVariant(challenge.Variant); err != nil {
			return Game{}, err
		}
		s.acceptedID = challenge.ID
		return Game{}, s.client.call(ctx, http.MethodPost, "api/challenge/"+challenge.ID+"/accept", nil, nil)
	}
	return Game{}, nil
}

func checkVariant(variant variantInfo) error {
	if !slices.Contains(supportedVariants, variant.Key) {
		return fmt.Errorf("the variant %.40q is not supported, only standard chess", variant.Key)
	}
	return nil
}
