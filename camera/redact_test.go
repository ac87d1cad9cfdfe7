package camera

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestConfig_RedactsSecrets(t *testing.T) {
	check := func(source, expected string) {
		t.Helper()
		assert.Equal(t, expected, Config{Source: source}.Redacted())
	}
	check("", "/dev/video0")
	check("csi:0", "csi:0")
	check("games/round@home.mp4", "games/round@home.mp4")
	check("rtsp://cam:554/h264Preview_01", "rtsp://cam:554/h264Preview_01")
	check("rtsp://admin:s3cret@cam/live", "rtsp://***@cam/live")
	check("rtsp://admin:s3 c/r@e#t@cam/live", "rtsp://***@cam/live")
	check("rtsp://admin:s3c?ret@cam/live", "rtsp://***")
	check("admin:s3cret@cam/live", "***@cam/live")
	check("rtsp:/admin:s3cret@cam/live", "***@cam/live")
	check("http://cam/video?u=admin&p=s3cret", "http://cam/video?***")
	check("rtsp://cam/user=admin_password=s3cret_channel=1", "rtsp://cam/user=admin_password=***")
	check("rtsps://cam:7441/aB3dE5gH7jK9mN1p", "rtsps://cam:7441/***")
	check("rtspsrc location=rtsp://a:s3cret@cam/1 ! decodebin", "rtspsrc location=rtsp://***@cam/1 ! decodebin")
	check(`souphttpsrc location="http://a:s3 cret@cam/?t=1" ! jpegdec`,
		`souphttpsrc location="http://***@cam/?***" ! jpegdec`)
	check(`rtspsrc user-id=a user-pw = "s3 \" cret" ! decodebin`, `rtspsrc user-id=a user-pw = "***" ! decodebin`)
	check(`srtsrc passphrase='s3 cret' ! tsdemux`, `srtsrc passphrase='***' ! tsdemux`)
	check(`souphttpsrc extra-headers="h,X=Bearer s3cret" ! jpegdec`, `souphttpsrc extra-headers="***" ! jpegdec`)
}

func TestChildOutput_MasksSecretsInAnyForm(t *testing.T) {
	log, logged := newRecordingLogger()
	output := newChildOutput("rtsp://admin:s3%23cret@cam/live?token=t0ken", log)
	for _, piece := range []string{
		"cannot open rtsp://admin:s3%2", "3cret@cam/live?token=t0ken\n",
		"password s3#cret was refused\n",
		"GET /live?token=t0ken\n",
		strings.Repeat(".", maxLineBytes-4) + "s3#cret\n",
	} {
		_, err := output.Write([]byte(piece))
		assert.NoError(t, err)
	}
	assert.Contains(t, logged.String(), "cannot open rtsp://***@cam/live?***")
	assert.Contains(t, logged.String(), "password *** was refused")
	assert.NotRegexp(t, "s3|cret|t0ken", logged.String())
}

func FuzzRedact(f *testing.F) {
	f.Add("a@b/c?d")
	f.Add(`" ! pw='\`)
	f.Fuzz(func(t *testing.T, noise string) {
		if strings.Contains(noise, testPassword) {
			t.Skip()
		}
		assert.NotContains(t, newScrubber(noise).Replace(noise), testPassword)
		for _, source := range []string{
			"rtsp://admin:" + noise + testPassword + noise + "@cam/live",
			"http://cam/video?" + noise + testPassword,
			"rtspsrc location=rtsp://admin:" + url.QueryEscape(noise) + testPassword + "@cam ! " + noise,
			"rtspsrc user-pw=" + testPassword + " " + noise,
		} {
			assert.NotContains(t, redactSource(source), testPassword)
		}
	})
}
