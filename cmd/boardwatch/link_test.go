package main

import (
	"image"
	"image/draw"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	qr "github.com/piglig/go-qr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// decodeTerminalQRCode returns the text of the QR code that renderQRCode has drawn in output.
func decodeTerminalQRCode(t *testing.T, output string) string {
	const modulePixels = 6
	lines := regexp.MustCompile("231m(.*)\x1b").FindAllStringSubmatch(output, -1)
	imageSide := 2 * modulePixels * len(lines)
	code := image.NewGray(image.Rect(0, 0, imageSide, imageSide))
	draw.Draw(code, code.Rect, image.White, image.Point{}, draw.Src)
	module := image.Rect(0, 0, modulePixels, modulePixels)
	for y, line := range lines {
		for x, character := range []rune(line[1]) {
			for half, darkCharacters := range []string{"▀█", "▄█"} {
				if strings.ContainsRune(darkCharacters, character) {
					offset := image.Pt(x, 2*y+half).Mul(modulePixels)
					draw.Draw(code, module.Add(offset), image.Black, image.Point{}, draw.Src)
				}
			}
		}
	}
	text, err := qr.Decode(code)
	require.NoError(t, err)
	return text
}

func TestLink_PrintsQRCodesOfPageURLs(t *testing.T) {
	stateDir := filepath.Dir(writeTempFile(t, "page.token", []byte("a-generated-token\n")))
	config := writeTempFile(t, "c.toml", []byte(`listen = "club.example:8080"`))
	output := runProgram(t, "link", "--config", config, "--state-dir", stateDir)
	require.Zero(t, output.status, output.stderr)
	assert.Equal(t, "http://club.example:8080/operator#token=a-generated-token", decodeTerminalQRCode(t, output.stdout))

	output = runProgram(t, "link", "--config", config, "--state-dir", stateDir, "--spectators")
	assert.Equal(t, "http://club.example:8080/", decodeTerminalQRCode(t, output.stdout))
	assert.NotContains(t, output.stdout, "token")

	output = runProgram(t, "link", "--state-dir", stateDir, "--listen", "0.0.0.0:80")
	assert.Regexp(t, `^Spectators: http://[1-9][\d.]+:80/`, output.stdout)
}

func TestLink_ExplainsUnusableListenAddress(t *testing.T) {
	for listen, expected := range map[string]struct {
		text   string
		status int
	}{
		"":      {text: "Only this machine", status: 0},
		":8080": {text: "start the daemon first", status: 1},
		"8080":  {text: "needs an address", status: 2},
		"off":   {text: "turned off", status: 2},
	} {
		output := runProgram(t, "link", "--listen", listen)
		assert.Equal(t, expected.status, output.status, listen)
		assert.Contains(t, output.stdout+output.stderr, expected.text)
	}
}
