package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"boardwatch/game"
	"boardwatch/game/record"
	"boardwatch/internal/testutil"
	mqttmessage "boardwatch/mqtt/message"
	"boardwatch/web"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	phoneWidth  = 360
	phoneHeight = 740
	pageToken   = "a+token/for#tests"
)

// startDaemonWithPage runs board b with the embedded broker, and returns the page's URL without a trailing slash.
func startDaemonWithPage(t *testing.T, source, config string, flags ...string) (url string, log *outputBuffer) {
	configPath := writeTempFile(t, "c.toml", []byte("[mqtt]\nembedded_address = \"127.0.0.1:0\"\n"+config))
	args := []string{"run", "--config", configPath, "--source", source, "--board", "b", "--listen", "127.0.0.1:0"}
	log = startInBackground(t, newCommand(t, append(args, flags...)...))
	return log.waitForMatch(t, `(http://\S+)/healthz`)[1], log
}

// waitForA1At waits until the camera view labels a1 within 10 frame pixels of point.
func (tab browserTab) waitForA1At(point [2]float64) {
	tab.t.Helper()
	tab.waitUntil(`(matrix => Math.hypot(matrix.e - %v, matrix.f - %v) < 10)(
		document.querySelector(".corner").transform.baseVal[0].matrix)`, point[0], point[1])
}

// dragCorner drags a handle of the corner editor to target, which is in frame pixels.
func (tab browserTab) dragCorner(name string, target [2]float64) {
	tab.t.Helper()
	from := tab.scrollToElement(".handle[data-corner="+name+"] .point", "")
	to := evaluateScript[[2]float64](tab, `(point => [point.x, point.y])(
		new DOMPoint(%v, %v).matrixTransform(document.querySelector(".camera-canvas").getScreenCTM()))`,
		target[0], target[1])
	tab.dragWithTouch(from, to)
}

func TestOperatorPage_SignsInAndSetsCornersOnPhone(t *testing.T) {
	imagePath := filepath.Join(testutil.WriteImageSequence(t, testutil.ReadDemoFrames(t, 0)...), "0.jpg")
	output := runProgram(t, "read", "--json", imagePath)
	require.Zero(t, output.status, output.stderr)
	trueCorners := parseOutputLines(t, output.stdout)[0].Corners

	// There is no board at the configured corners, so no game starts until the operator corrects them.
	camera := startDemoCamera(t)
	config := fmt.Sprintf("[web]\ntoken = %q", pageToken)
	url, log := startDaemonWithPage(t, camera.url, config, "--corners", "10,90,90,90,90,10,10,10")
	tab := openBrowserTab(t, phoneWidth, phoneHeight)
	tab.runActions(chromedp.Navigate(url + "/operator"))
	tab.typeText("[name=token]", "not-the-right-token"+kb.Enter)
	tab.waitForElement(".form-error", "not this device’s")

	links, err := web.ListLinks(strings.TrimPrefix(url, "http://"), web.Config{Token: pageToken}, "")
	require.NoError(t, err)
	evaluateScript[string](tab, "location.href = %q", links[0].OperatorURL)
	tab.waitForElement(".problems", "Set corners")
	assert.Equal(t, url+"/operator?board=b", evaluateScript[string](tab, "location.href"), "the URL has no token")

	tab.clickElement("button", "Set corners")
	for _, name := range []string{"a1", "h1", "h8", "a8"} {
		tab.dragCorner(name, trueCorners[name])
	}
	tab.clickElement("button", "Save corners")
	tab.waitForElement(".toasts", "The corners are saved")
	tab.waitForA1At(trueCorners["a1"])
	tab.waitForElement(".move-panel .chip", "Live")
	tab.waitForElement(".detection[data-square=e1] image[href$='wK.svg']", "")
	tab.assertNoHorizontalScroll()

	camera.ply.Store(1)
	tab.waitForElement(".moves", "e4")
	assert.NotContains(t, log.String(), pageToken)
}

// The board is empty, because the daemon would restore the orientation that pieces indicate.
func TestOperatorPage_RotatesBoard(t *testing.T) {
	frame := image.NewGray(image.Rect(0, 0, 640, 480))
	draw.Draw(frame, frame.Rect, image.NewUniform(color.Gray{Y: 150}), image.Point{}, draw.Src)
	for i := range 64 {
		shade := color.Gray{Y: uint8(220 - (i%8+i/8)%2*140)}
		square := image.Rect(120, 40, 170, 90).Add(image.Pt(i%8, i/8).Mul(50))
		draw.Draw(frame, square, image.NewUniform(shade), image.Point{}, draw.Src)
	}
	var encoded bytes.Buffer
	require.NoError(t, jpeg.Encode(&encoded, frame, nil))
	source := "filesrc location=" + writeTempFile(t, "empty.jpg", encoded.Bytes()) +
		" ! jpegdec ! imagefreeze is-live=true ! video/x-raw,framerate=5/1"
	url, _ := startDaemonWithPage(t, source, "", "--corners", "120,440,520,440,520,40,120,40")
	tab := openBrowserTab(t, phoneWidth, phoneHeight)
	tab.runActions(chromedp.Navigate(url + "/operator"))
	tab.waitForA1At([2]float64{120, 440})
	tab.clickElement("button", "Turn")
	tab.waitForA1At([2]float64{520, 440})

	tab.clickElement("button", "Set corners")
	tab.clickElement("button", "Turn")
	tab.clickElement("button", "Save corners")
	tab.waitForA1At([2]float64{520, 40})
	tab.clickElement("button", "Find again")
	tab.waitForA1At([2]float64{120, 440})
}

func TestOperatorPage_CorrectsMoveAndDownloadsGame(t *testing.T) {
	camera := startDemoCamera(t)
	url, _ := startDaemonWithPage(t, camera.url, "")
	tab := openBrowserTab(t, 1280, 900)
	tab.runActions(chromedp.Navigate(url + "/operator"))
	tab.waitForElement(".move-panel .chip", "Live")
	camera.ply.Store(1)
	tab.waitForElement(".game .piece.wP[data-square=e4]", "")

	// While paused, the record gets Nh6 and the board Nf6.
	tab.clickElement("button", "Pause")
	tab.waitForElement(".move-panel .chip", "Paused")
	tab.clickElement("button", "Add a move")
	tab.typeText("[name=move]", "Nh5"+kb.Enter)
	tab.waitForElement("dialog .form-error", "not a legal move")
	tab.clickSquares("g8", "h6")
	tab.clickElement("dialog button", "Save move")
	tab.waitForElement(".moves", "Nh6")
	camera.ply.Store(2)
	tab.clickElement("button", "Resume")
	tab.waitForElement(".problems", "The board and the record differ")
	tab.waitForElement(".highlight.mismatched[data-square=h6]", "")

	tab.clickElement("button", "Change 1… Nh6")
	tab.clickSquares("g8", "f6")
	tab.clickElement("dialog button", "Save move")
	tab.waitForElement(".move-panel .chip", "Live")
	tab.waitUntil(`!document.querySelector(".problems li")`)
	camera.ply.Store(3)
	tab.waitForElement(".moves", "e5")

	tab.typeText("[name=white]", "Club <b>A</b>"+kb.Enter)
	tab.waitForElement(".player.white", "Club <b>A</b>")
	tab.clickElement("button", "½–½")
	tab.waitForElement(".move-panel .chip", "½–½")
	const expectedPGN = `(?s)\[White "Club <b>A</b>"\].*` +
		`1\. e4 {.*} 1\.\.\. Nf6 {entered by the operator} 2\. e5\s{.*}\s1/2-1/2`
	assert.Regexp(t, expectedPGN, tab.downloadPGN("button", "PGN"))
	tab.clickElement("summary", "Past games")
	assert.Regexp(t, expectedPGN, tab.downloadPGN(".past-games li button[title^=Download]", ""))

	tab.runActions(chromedp.Navigate(url))
	assert.Regexp(t, expectedPGN, tab.downloadPGN("a", "PGN"))

	tab.runActions(chromedp.Navigate(url + "/operator?board=b"))
	tab.clickElement("button", "Edit position")
	tab.clickElement("dialog button", "Clear")
	tab.clickElement("dialog button", "As the camera sees")
	tab.waitForElement("dialog .piece.wP[data-square=e5]", "")
	tab.clickElement(".palette .wR", "")
	tab.clickSquares("a1", "a3")
	tab.clickElement("dialog button", "New game from here")
	tab.waitForElement(".game .piece.wR[data-square=a3]", "")
	tab.waitForElement(".moves", "No moves yet")
}

// siteFixture is a site to which the test publishes, as a broadcast does.
type siteFixture struct {
	*web.Site
	t *testing.T
}

func startSite(t *testing.T, address string) siteFixture {
	site, err := web.Serve(web.Options{Listen: address, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(site.Close)
	return siteFixture{Site: site, t: t}
}

// publishMove publishes the last of moves, and the PGN of all of them.
func (f siteFixture) publishMove(board, white string, moves ...string) {
	position, err := game.StartPosition().PlayMoves(moves)
	require.NoError(f.t, err)
	f.Publish(board, mqttmessage.Move{
		Game: "g", Ply: position.Ply(), FEN: position.FEN(), UCI: position.UCI(), SAN: position.SAN(),
	})
	f.Publish(board, mqttmessage.PGN{Text: fmt.Sprintf("[White %q]\n\n%s *", white, strings.Join(moves, " "))})
}

func TestSpectatorPage_FollowsManyBoardsAcrossRestart(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>"
	site := startSite(t, "127.0.0.1:0")
	tab := openBrowserTab(t, phoneWidth, phoneHeight)
	tab.runActions(chromedp.Navigate(site.URL()))
	tab.waitForElement(".placeholder", "No board is live yet")
	for i := 500; i > 0; i-- {
		site.publishMove(fmt.Sprint("b", i), fmt.Sprint("Club ", i, markup), "e4")
	}
	tab.waitUntil(`[...document.querySelectorAll(".tile")].map(tile => tile.dataset.board).join() ==
		Array.from({length: 500}, (_, i) => "b" + (i + 1))`)
	tab.waitForElement(".tile[data-board=b2] .player", "Club 2"+markup)
	tab.assertNoHorizontalScroll()
	tab.typeText("[type=search]", "club 499")
	tab.clickElement(".tile[data-board=b499] .piece[data-square=e4]", "")
	tab.waitForElement(".moves", "e4")

	evaluateScript[bool](tab, `window.utterances = [];
		speechSynthesis.speak = ({text}) => utterances.push(text);
		OscillatorNode.prototype.start = OscillatorNode.prototype.stop = () => window.hasPlayedAlert = true;
		true`)
	tab.clickElement("[aria-label='Speak the moves']", "")
	site.publishMove("b499", "", "e4", "d5")
	site.publishMove("b499", "", "e4", "d5", "Bb5+")
	site.Publish("b499", mqttmessage.Event{Type: record.Illegal})
	tab.waitUntil(`hasPlayedAlert && utterances.join("|") == "Sound on|D5|bishop B5, check|Illegal move"`)
	spokenMoves := evaluateScript[[]string](tab,
		`import("./static/format.js").then(({formatSpokenMove}) => ["O-O-O", "exd8=N#"].map(formatSpokenMove))`)
	assert.Equal(t, []string{"castles queenside", "E takes D8 promotes to knight, checkmate"}, spokenMoves)

	tab.clickElement(".moves button", "d5")
	tab.waitForElement(".viewing-history .piece.wB[data-square=f1]", "")
	tab.runActions(chromedp.KeyEvent(kb.End))
	tab.waitForElement(".piece.wB[data-square=b5]", "")

	site.Close()
	tab.waitForElement(".notice", "connection is lost")
	site = startSite(t, strings.TrimPrefix(site.URL(), "http://"))
	site.publishMove("b499", "", "d4")
	tab.waitForElement(".moves [aria-current]", "d4")
	tab.waitUntil("!%s", formatElementQuery(".notice", ""))

	tab.runActions(chromedp.Navigate(site.URL() + "/overlay"))
	tab.waitForElement(".last-move", "1. d4")
	assert.Equal(t, "rgba(0, 0, 0, 0)", evaluateScript[string](tab, "getComputedStyle(document.body).backgroundColor"))

	site.SetProblems("b499", []mqttmessage.Problem{{Code: "lichess_refused", Message: markup}})
	site.SetProblems("", []mqttmessage.Problem{{Code: "pairings", Message: "board 7 has no pairing"}})
	tab.runActions(chromedp.Navigate(site.URL() + "/operator"))
	tab.waitForElement(".tile .tile-problem", markup)
	tab.waitForElement(".problems", "Board 7 has no pairing.")
}

func TestSpectatorPage_HidesPositionWhenDelayBegins(t *testing.T) {
	site := startSite(t, "127.0.0.1:0")
	site.publishMove("b", "Club A", "e4")
	tab := openBrowserTab(t, phoneWidth, phoneHeight)
	tab.runActions(chromedp.Navigate(site.URL() + "/?board=b"))
	tab.waitForElement(".moves", "e4")

	site.SetMinimumDelay(15 * time.Minute)
	tab.waitForElement(".top-bar .chip", "15 min delay")
	tab.waitForElement(".moves", "No moves yet")
	tab.waitUntil(`!document.querySelector(".piece")`)

	site.SetMinimumDelay(0)
	tab.waitForElement(".piece.wP[data-square=e4]", "")
	tab.waitUntil("!%s", formatElementQuery(".top-bar .chip", ""))
}
