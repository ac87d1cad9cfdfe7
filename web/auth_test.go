package web

import (
	"bytes"
	"cmp"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newOperableOptions returns the options of a site with board b and a controller.
func newOperableOptions() Options {
	return Options{Boards: []string{"b"}, Controller: new(fakeController), Log: discardLog}
}

func TestAuthorizer_RequiresBearerTokenOnNetwork(t *testing.T) {
	controller := new(fakeController)
	f := startSite(t, Options{Boards: []string{"b"}, Controller: controller})
	f.publishMove("b", "e4")
	paths := []string{
		"/operator/events", commandPath, cameraPath, "/operator/boards/b/game.pgn", gamesPath, gamesPath + "/g.pgn",
	}
	invalidHeaders := []string{"", "Bearer ", "Bearer " + testToken + "x", "Bearer " + testToken[:12], testToken}
	for _, path := range paths {
		for _, header := range invalidHeaders {
			for _, method := range []string{http.MethodGet, http.MethodPost} {
				request := newRequest(method, path+"?token="+testToken, "{}",
					"Authorization", header, "Cookie", "token="+testToken)
				assert.Equal(t, http.StatusUnauthorized, f.sendRequest(request).Code, path)
			}
		}
	}
	assert.Empty(t, controller.commands)
	response := f.sendRequest(newRequest(http.MethodPost, commandPath, `{"type":"undo"}`, operatorHeader...))
	assert.JSONEq(t, `{"ok":true}`, response.Body.String())
	assert.Equal(t, []string{`b {"type":"undo"}`}, controller.commands)
}

func TestAuthorizer_TrustsOnlyDirectSameOriginLoopbackRequests(t *testing.T) {
	f := startLoopbackSite(t, newOperableOptions())
	for name, testCase := range map[string]struct {
		// host defaults to localhost:8080.
		host       string
		headers    []string
		isOperator bool
	}{
		"local program": {host: "127.0.0.1:8080", isOperator: true},
		"IPv6":          {host: "[::1]:8080", isOperator: true},
		"own page": {isOperator: true, headers: []string{
			"Sec-Fetch-Site", "same-origin", "Origin", "http://localhost:8080", "Referer", "http://localhost:8080/operator",
		}},
		"DNS rebinding":           {host: "other.example:8080", headers: []string{"Sec-Fetch-Site", "same-origin"}},
		"loopback as name prefix": {host: "127.0.0.1.other.example", headers: []string{"Authorization", "Bearer "}},
		"other site":              {headers: []string{"Sec-Fetch-Site", "cross-site"}},
		"other port":              {headers: []string{"Sec-Fetch-Site", "same-site"}},
		"no fetch metadata":       {headers: []string{"Origin", "http://other.example"}},
		"sandboxed frame":         {headers: []string{"Origin", "null"}},
		"proxy":                   {headers: proxiedHeader},
		"RFC 7239 proxy":          {headers: []string{"Forwarded", "for=192.0.2.1"}},
		"own page through tunnel": {
			headers: []string{"Sec-Fetch-Site", "same-origin", "Referer", "https://club.example/operator"},
		},
	} {
		for _, request := range []*http.Request{
			newRequest(http.MethodGet, cameraPath, "", testCase.headers...),
			newRequest(http.MethodPost, commandPath, "{}", testCase.headers...),
		} {
			request.Host = cmp.Or(testCase.host, request.Host)
			assert.Equal(t, testCase.isOperator, f.sendRequest(request).Code == http.StatusOK, name)
		}
	}
	nginxRequest := newRequest(http.MethodGet, cameraPath, "")
	nginxRequest.ProtoMinor = 0
	assert.Equal(t, http.StatusUnauthorized, f.sendRequest(nginxRequest).Code)
}

func TestAuthorizer_RequiresConfiguredTokenOnLoopback(t *testing.T) {
	options := newOperableOptions()
	options.TokenFile = filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(options.TokenFile, []byte("\ufeff"+testToken+"\r\n"), 0o600))
	f := startLoopbackSite(t, options)
	assert.Equal(t, http.StatusUnauthorized, f.get(cameraPath).Code)
	assert.Equal(t, http.StatusOK, f.get(cameraPath, operatorHeader...).Code)
}

func TestAuthorizer_RequiresTokenFromLocalhostOnWildcardAddress(t *testing.T) {
	expectedCodes := map[string]int{"127.0.0.1:0": http.StatusOK, "0.0.0.0:0": http.StatusUnauthorized}
	for address, expectedCode := range expectedCodes {
		options := newOperableOptions()
		options.Listen = address
		options.StateDir = t.TempDir()
		site, err := Serve(options)
		require.NoError(t, err)
		t.Cleanup(site.Close)
		response, err := http.Get(site.URL() + cameraPath)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, expectedCode, response.StatusCode, address)
	}
}

func TestGeneratedToken_IsPrivateAndSurvivesRestart(t *testing.T) {
	var log bytes.Buffer
	options := newOperableOptions()
	options.Listen = "127.0.0.1:0"
	options.StateDir = filepath.Join(t.TempDir(), "new")
	options.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	site, err := Serve(options)
	require.NoError(t, err)
	site.Close()
	info, err := os.Stat(filepath.Join(options.StateDir, generatedTokenFileName))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	links, err := ListLinks("192.0.2.1:80", options.Config, options.StateDir)
	require.NoError(t, err)
	token, found := strings.CutPrefix(links[0].OperatorURL, "http://192.0.2.1:80/operator#token=")
	require.True(t, found)
	assert.NotContains(t, log.String(), token)
	restarted := startSiteOn(t, options, false)
	assert.Equal(t, http.StatusUnauthorized, restarted.get(cameraPath).Code)
	assert.Equal(t, http.StatusOK, restarted.get(cameraPath, "Authorization", "Bearer "+token).Code)
}

func TestGeneratedToken_UnwritableStateDirServesOnlySpectators(t *testing.T) {
	options := newOperableOptions()
	options.StateDir = filepath.Join(os.DevNull, "state")
	f := startSiteOn(t, options, false)
	assert.Equal(t, http.StatusOK, f.get("/boards/b/diagram.svg").Code)
	assert.Equal(t, http.StatusUnauthorized, f.get(cameraPath, "Authorization", "Bearer ").Code)
}

func TestServe_RejectsInvalidConfigWithoutQuotingToken(t *testing.T) {
	emptyFile := filepath.Join(t.TempDir(), "empty")
	require.NoError(t, os.WriteFile(emptyFile, nil, 0o600))
	for expectedError, config := range map[string]Config{
		"web.token must be":  {Token: "hunter2"},
		"both set":           {Token: "hunter2-hunter2", TokenFile: emptyFile},
		"is empty":           {TokenFile: emptyFile},
		"cannot read":        {TokenFile: emptyFile + ".none"},
		"delay_seconds must": {DelaySeconds: -1},
	} {
		_, err := Serve(Options{Listen: "127.0.0.1:0", Config: config})
		require.ErrorContains(t, err, expectedError)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestServe_FailsOnAddressInUseOnlyIfConfigured(t *testing.T) {
	first, err := Serve(Options{Log: discardLog})
	require.NoError(t, err)
	defer first.Close()
	second, err := Serve(Options{Log: discardLog})
	require.NoError(t, err)
	defer second.Close()
	assert.NotEqual(t, first.URL(), second.URL())

	address := strings.TrimPrefix(second.URL(), "http://")
	host, _, _ := net.SplitHostPort(address)
	assert.Equal(t, "127.0.0.1", host)
	_, err = Serve(Options{Listen: address})
	assert.ErrorContains(t, err, "choose another listen address")
}

func TestSecurityHeaders_AllowFramingOnlySpectatorPages(t *testing.T) {
	f := startSite(t, Options{})
	for path, allowsFraming := range map[string]bool{"/": true, "/overlay": true, "/operator": false} {
		response := f.get(path)
		policy := response.Header().Get("Content-Security-Policy")
		assert.Equal(t, http.StatusOK, response.Code)
		assert.Contains(t, policy, "default-src 'none'; script-src 'self';")
		assert.Equal(t, allowsFraming, !strings.Contains(policy, "frame-ancestors 'none'"), path)
		assert.Equal(t, http.StatusNotModified, f.get(path, "If-None-Match", response.Header().Get("ETag")).Code)
	}
}
