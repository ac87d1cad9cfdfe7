package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const gamesPath = "/operator/boards/b/games"

func TestRoundPGN_IsServedOnlyIfConfigured(t *testing.T) {
	assert.Equal(t, http.StatusNotFound, startSite(t, Options{}).get("/round.pgn").Code)
	response := startSite(t, Options{GetRoundPGN: func() []byte { return []byte("1. e4 *") }}).get("/round.pgn")
	assert.Equal(t, "1. e4 *", response.Body.String())
	assert.Equal(t, "attachment; filename=round.pgn", response.Header().Get("Content-Disposition"))
}

func TestOperatorRoutes_ReportErrors(t *testing.T) {
	controller := new(fakeController)
	f := startSite(t, Options{Boards: []string{"b"}, Controller: controller})
	post := func(path, body string) int {
		return f.sendRequest(newRequest(http.MethodPost, path, body, operatorHeader...)).Code
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, post(commandPath, strings.Repeat(" ", message.MaxCommandBytes+1)))
	assert.Equal(t, http.StatusNotFound, post("/operator/boards/%2B/command", "{}"))
	assert.Equal(t, http.StatusMethodNotAllowed, f.get(commandPath, operatorHeader...).Code)
	assert.Empty(t, controller.commands)

	controller.err = errors.New("it is busy")
	assert.Equal(t, http.StatusBadGateway, post(commandPath, "{}"))
	assert.Contains(t, f.getBody(cameraPath, operatorHeader...), "it is busy")
	controller.err = ErrNoCamera
	assert.Equal(t, http.StatusNoContent, f.get(cameraPath, operatorHeader...).Code)
}

// writeGames returns a new directory with gameCount PGN files.
func writeGames(t testing.TB, gameCount int) string {
	directory := t.TempDir()
	for i := range gameCount {
		text := fmt.Appendf(nil, "[Date \"2027.01.02\"]\n[White \"Club %d\"]\n\n1. e4 e5 2. Nf3 *\n", i)
		require.NoError(t, os.WriteFile(filepath.Join(directory, fmt.Sprintf("%05d.pgn", i)), text, 0o600))
	}
	return directory
}

func TestPastGames_PaginatesNewestFirstAndStaysInDirectory(t *testing.T) {
	directory := writeGames(t, pastGamesPageSize+2)
	outsideFile := filepath.Join(filepath.Dir(directory), "secret.pgn")
	require.NoError(t, os.WriteFile(outsideFile, []byte("private"), 0o600))
	require.NoError(t, os.Symlink(outsideFile, filepath.Join(directory, "link.pgn")))
	require.NoError(t, os.WriteFile(filepath.Join(directory, ".00001.pgn123"), nil, 0o600))
	controller := &fakeController{gamesDirectory: directory}
	f := startSite(t, Options{Boards: []string{"b"}, Controller: controller})
	getPage := func(query string) (page pastGamesPage) {
		require.NoError(t, json.Unmarshal(f.get(gamesPath+query, operatorHeader...).Body.Bytes(), &page))
		return page
	}

	first := getPage("")
	require.Len(t, first.Games, pastGamesPageSize)
	assert.Equal(t, pastGame{ID: "00021", Date: "2027.01.02", PlyCount: 3, White: "Club 21"}, first.Games[0])
	assert.True(t, first.HasMore)
	second := getPage("?before=" + first.Games[pastGamesPageSize-1].ID)
	assert.Len(t, second.Games, 2)
	assert.False(t, second.HasMore)

	assert.Contains(t, f.getBody(gamesPath+"/00003.pgn", operatorHeader...), "Club 3")
	for _, file := range []string{"link.pgn", "..%2Fsecret.pgn", "00003", "none.pgn"} {
		assert.Equal(t, http.StatusNotFound, f.get(gamesPath+"/"+file, operatorHeader...).Code, file)
	}
	controller.gamesDirectory = ""
	assert.Empty(t, getPage("").Games)
}

func BenchmarkPastGames_ListTenThousand(b *testing.B) {
	controller := &fakeController{gamesDirectory: writeGames(b, 10_000)}
	site, err := newSite(Options{Boards: []string{"b"}, Controller: controller}, true)
	require.NoError(b, err)
	site.server = &http.Server{Handler: site.newRouter()}
	for b.Loop() {
		require.Equal(b, http.StatusOK, siteFixture{Site: site}.get(gamesPath).Code)
	}
}
