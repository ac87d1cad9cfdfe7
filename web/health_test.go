package web

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"boardwatch/mqtt/message"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	statusFields    = `"v":1,"state":"playing","provider":"cpu","provider_reason":""`
	healthyStatus   = `{` + statusFields + `,"problems":[]}`
	unhealthyStatus = `{` + statusFields + `,"problems":[{"code":"broker_unreachable","message":"start it"}]}`
	// privateStatus has the word "private" in each free-text field.
	privateStatus = `{"v":1,"state":"no_camera","provider":"cpu","provider_reason":"/private/libonnxruntime.so",` +
		`"problems":[{"code":"no_camera","message":"rtsp://private-camera"},` +
		`{"code":"broker_lost","message":"mqtt://private-broker"}]}`
)

func getPrivateLiveness(string) Liveness {
	return Liveness{Source: "rtsp://private-camera", Problem: &message.Problem{Code: "frames_stale", Message: "private"}}
}

func TestHealth_SingleBoardReturnsItsStatus(t *testing.T) {
	f := startSite(t, Options{Boards: []string{"b"}})
	assert.Equal(t, http.StatusServiceUnavailable, f.get("/healthz").Code)
	assert.Contains(t, f.getBody("/healthz"), `"state":"starting"`)
	expectedCodes := map[string]int{healthyStatus: http.StatusOK, unhealthyStatus: http.StatusServiceUnavailable}
	for status, expectedCode := range expectedCodes {
		f.publishJSON("b", "status", status)
		assert.Equal(t, expectedCode, f.get("/healthz").Code)
		assert.JSONEq(t, status, f.getBody("/healthz", operatorHeader...))
	}
}

func TestHealth_SeveralBoardsListsUnhealthyOnes(t *testing.T) {
	f := startSite(t, Options{})
	for _, id := range []string{"b1", "b2", "b10"} {
		f.publishJSON(id, "status", healthyStatus)
	}
	assert.Equal(t, http.StatusOK, f.get("/healthz").Code)

	f.SetProblems(siteWideID, []message.Problem{{Code: "broker_unreachable", Message: "private"}})
	assert.Equal(t, http.StatusServiceUnavailable, f.get("/healthz").Code)
	assert.NotContains(t, f.getBody("/healthz"), "private")
	assert.Contains(t, f.getBody("/healthz", operatorHeader...), "private")

	f.SetProblems(siteWideID, nil)
	f.publishJSON("b10", "status", unhealthyStatus)
	f.Publish("b2", message.Offline)
	const expected = `{"ok":false,"unwell":["b2","b10"],"boards":{"b1":%s,"b2":%[1]s,"b10":%s}}`
	assert.JSONEq(t, fmt.Sprintf(expected, healthyStatus, unhealthyStatus), f.getBody("/healthz", operatorHeader...))
	for query, expectedCode := range map[string]int{"": 503, "?board=b1": 200, "?board=b2": 503, "?board=none": 404} {
		assert.Equal(t, expectedCode, f.get("/healthz"+query).Code, query)
	}
}

func TestHealth_SendsOnlyCodesWithoutToken(t *testing.T) {
	for _, boards := range [][]string{{"b"}, {"b", "other"}} {
		f := startSite(t, Options{Boards: boards, GetLiveness: getPrivateLiveness})
		f.publishJSON("b", "status", privateStatus)
		for _, path := range []string{"/healthz", "/healthz?board=b"} {
			for _, header := range [][]string{nil, {"Authorization", "Bearer wrong-token-123"}} {
				body := f.getBody(path, header...)
				assert.NotContains(t, body, "private")
				assert.Contains(t, body, `"problems":[{"code":"no_camera"},{"code":"broker_lost"},{"code":"frames_stale"}]`)
			}
			assert.Regexp(t, "libonnxruntime.*private-camera.*private-broker", f.getBody(path, operatorHeader...))
		}
	}
}

func TestHealth_AddsLivenessAndHidesAgesUnderDelay(t *testing.T) {
	runWithFakeClock(t, func(t *testing.T) {
		liveness := Liveness{Source: "csi:0", FrameAge: 30 * time.Millisecond, LoopAge: 2 * time.Millisecond}
		options := Options{Boards: []string{"b"}, GetLiveness: func(string) Liveness { return liveness }}
		undelayed := startSite(t, options)
		delayed := startSite(t, options)
		delayed.SetMinimumDelay(time.Minute)
		undelayed.publishJSON("b", "status", healthyStatus)
		delayed.publishJSON("b", "status", healthyStatus)
		time.Sleep(61 * time.Second)

		const prefix = `{"board":"b","problems":[],` + statusFields
		const ages = `,"frame_age_ms":30,"loop_age_ms":2`
		assert.JSONEq(t, prefix+ages+`}`, undelayed.getBody("/healthz"))
		assert.JSONEq(t, prefix+`}`, delayed.getBody("/healthz"))
		assert.JSONEq(t, prefix+ages+`,"source":"csi:0"}`, delayed.getBody("/healthz", operatorHeader...))
		assert.Equal(t, http.StatusOK, delayed.get("/healthz").Code)

		liveness.Problem = &message.Problem{Code: "frames_stale", Message: "check the camera"}
		assert.Equal(t, http.StatusServiceUnavailable, delayed.get("/healthz").Code)
		undelayed.publishJSON("other", "status", healthyStatus)
		assert.Regexp(t, `"unwell":\["b".*"problems":\[{"code":"frames_stale"`, undelayed.getBody("/healthz"))
	})
}

func TestClient_GetsMessagesWithTokenAndHintWithout(t *testing.T) {
	config := Config{Token: testToken}
	site, err := Serve(Options{
		Listen: "127.0.0.1:0", Config: config, Boards: []string{"b"}, GetLiveness: getPrivateLiveness, Log: discardLog,
	})
	require.NoError(t, err)
	defer site.Close()
	siteFixture{Site: site, t: t}.publishJSON("b", "status", privateStatus)
	getHealth := func(config Config) BoardHealth {
		client, err := NewClient(strings.TrimPrefix(site.URL(), "http://"), config, t.TempDir())
		require.NoError(t, err)
		boards := client.ListBoards(t.Context())
		require.Len(t, boards, 1)
		return boards[0]
	}

	asOperator := getHealth(config)
	assert.Equal(t, "rtsp://private-camera", asOperator.Problems[0].Message)
	assert.Equal(t, "/private/libonnxruntime.so", asOperator.ProviderReason)
	asSpectator := getHealth(Config{})
	assert.Equal(t, "the daemon reports no_camera; "+tokenRequiredHint, asSpectator.Problems[0].Message)
	assert.Equal(t, tokenRequiredHint, asSpectator.ProviderReason)
}

func TestMetrics_RequiresOperator(t *testing.T) {
	metrics := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "moves 1") })
	onNetwork := startSite(t, Options{Metrics: metrics})
	onLoopback := startLoopbackSite(t, Options{Metrics: metrics})
	assert.Equal(t, http.StatusUnauthorized, onNetwork.get("/metrics").Code)
	assert.Equal(t, "moves 1", onNetwork.getBody("/metrics", operatorHeader...))
	assert.Equal(t, "moves 1", onLoopback.getBody("/metrics"))
	assert.Equal(t, http.StatusUnauthorized, onLoopback.get("/metrics", proxiedHeader...).Code)
}
