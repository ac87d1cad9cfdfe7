package camera

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"boardwatch/internal/textfile"
)

const (
	defaultSource              = "/dev/video0"
	defaultWidth               = 1280
	defaultHeight              = 720
	defaultFormat              = "MJPG"
	defaultOpenTimeoutSeconds  = 20
	defaultStallTimeoutSeconds = 10
)

// The upper limits of the numeric keys.
const (
	maxFPS                = 1000
	maxExposureMS         = 10_000
	maxWhiteBalanceKelvin = 20_000
	maxTimeoutSeconds     = 3600
	maxControlValue       = 65535
)

const fourCCLength = 4

var streamSchemes = []string{"rtsp", "rtsps", "http", "https"}

// Config is the [camera] table. Its zero value selects the first USB camera.
type Config struct {
	Source string `toml:"source"`
	// SourceFile names a file that contains a source with a password. LoadSource reads and clears it.
	SourceFile string `toml:"source_file"`
	// TLSFingerprint is the SHA-256 fingerprint of the only certificate to accept from an https or rtsps camera. If
	// it is empty, the certificate must be valid for the host and issued by an authority that the system trusts.
	TLSFingerprint string `toml:"tls_fingerprint"`

	Width  int    `toml:"width"`
	Height int    `toml:"height"`
	FPS    int    `toml:"fps"`
	Format string `toml:"format"` // a V4L2 FOURCC

	// A lock fixes the value that the camera's automatic control chose.
	LockFocus        bool `toml:"lock_focus"`
	LockExposure     bool `toml:"lock_exposure"`
	LockWhiteBalance bool `toml:"lock_white_balance"`

	// A value implies its lock. Focus and Gain are in the camera's own units,
	// in which zero is a valid value.
	Focus              *int    `toml:"focus"`
	ExposureMS         float64 `toml:"exposure_ms"`
	Gain               *int    `toml:"gain"`
	WhiteBalanceKelvin int     `toml:"white_balance_kelvin"`

	OpenTimeoutSeconds  float64 `toml:"open_timeout_seconds"`
	StallTimeoutSeconds float64 `toml:"stall_timeout_seconds"`
}

// Validate returns the errors in the settings. The source need not exist, because a camera may be connected later.
func (c Config) Validate() error {
	errs := []error{
		c.validateSource(),
		checkRange("width", c.Width, maxSide),
		checkRange("height", c.Height, maxSide),
		checkRange("fps", c.FPS, maxFPS),
		checkRange("exposure_ms", c.ExposureMS, maxExposureMS),
		checkRange("white_balance_kelvin", c.WhiteBalanceKelvin, maxWhiteBalanceKelvin),
		checkRange("open_timeout_seconds", c.OpenTimeoutSeconds, maxTimeoutSeconds),
		checkRange("stall_timeout_seconds", c.StallTimeoutSeconds, maxTimeoutSeconds),
	}
	if _, err := parseFingerprint(c.TLSFingerprint); err != nil {
		errs = append(errs, err)
	}
	if c.Focus != nil {
		errs = append(errs, checkRange("focus", *c.Focus, maxControlValue))
	}
	if c.Gain != nil {
		errs = append(errs, checkRange("gain", *c.Gain, maxControlValue))
	}
	if (c.Width == 0) != (c.Height == 0) {
		errs = append(errs, errors.New("camera.width and camera.height go together; set both or neither"))
	}
	if c.Format != "" && len(c.Format) != fourCCLength {
		errs = append(errs, fmt.Errorf(
			"camera.format is %q; use a four-character code such as MJPG or YUYV", c.Format))
	}
	return errors.Join(errs...)
}

// LoadSource replaces SourceFile with the source that the file contains.
func (c *Config) LoadSource() error {
	if c.SourceFile == "" {
		return nil
	}
	if c.Source != "" {
		return errors.New("camera.source and camera.source_file are both set; keep one")
	}
	source, err := textfile.ReadSecret(c.SourceFile)
	if err != nil {
		return fmt.Errorf("camera.source_file: %w", err)
	}
	// A password on its own would be treated as the path of a recording, and logged.
	detectedType := detectSourceType(strings.TrimSpace(source))
	if detectedType != sourceStream && detectedType != sourcePipeline {
		return errors.New("camera.source_file must hold a whole URL, " +
			"such as rtsp://user:password@host/path, or a GStreamer pipeline")
	}
	c.Source = source
	c.SourceFile = ""
	return nil
}

// Redacted returns the source without passwords or tokens, for logs and topics.
func (c Config) Redacted() string {
	return redactSource(c.getSource())
}

// IsRecording reports whether the source is a file or a directory.
func (c Config) IsRecording() bool {
	return detectSourceType(c.getSource()) == sourceRecording
}

// IsSameDevice reports whether two sources are one camera that cannot be opened twice.
func (c Config) IsSameDevice(other Config) bool {
	detectedType := detectSourceType(c.getSource())
	return c.getSource() == other.getSource() && (detectedType == sourceV4L2 || detectedType == sourceCSI)
}

func (c Config) validateSource() error {
	source := c.getSource()
	switch detectSourceType(source) {
	case sourceCSI:
		if !numberPattern.MatchString(strings.TrimPrefix(source, csiPrefix)) {
			return fmt.Errorf("camera.source is %q; give the sensor's number, as in csi:0", c.Redacted())
		}
	case sourceStream:
		// The parser's own error would contain the password.
		parsed, err := url.Parse(source)
		if err != nil || parsed.Hostname() == "" {
			return fmt.Errorf("camera.source %s is not a valid URL; check its host and port, give a file as a plain path, "+
				"and percent-encode special characters in the password (# is %%23, / is %%2F)", c.Redacted())
		}
		if !slices.Contains(streamSchemes, parsed.Scheme) {
			return fmt.Errorf("camera.source has the unsupported scheme %q; use %s or a GStreamer pipeline",
				parsed.Scheme, strings.Join(streamSchemes, ", "))
		}
	}
	return nil
}

func checkRange[T int | float64](key string, value, limit T) error {
	if value >= 0 && value <= limit {
		return nil
	}
	return fmt.Errorf("camera.%s is %v; use a value from 0 to %v, or leave it out", key, value, limit)
}

// listIgnoredKeys returns the keys that are set but do not apply to this type of source. They are not an
// error, so that a recording can replace a configured camera.
func (c Config) listIgnoredKeys() []string {
	detectedType := detectSourceType(c.getSource())
	v4l2 := detectedType == sourceV4L2
	v4l2OrCSI := v4l2 || detectedType == sourceCSI
	var keys []string
	check := func(key string, isSet, applies bool) {
		if isSet && !applies {
			keys = append(keys, key)
		}
	}
	check("tls_fingerprint", c.TLSFingerprint != "", usesTLS(c.getSource()))
	check("width", c.Width != 0, v4l2OrCSI)
	check("height", c.Height != 0, v4l2OrCSI)
	check("fps", c.FPS != 0, v4l2OrCSI)
	check("format", c.Format != "", v4l2)
	check("lock_focus", c.LockFocus, v4l2OrCSI)
	check("lock_exposure", c.LockExposure, v4l2OrCSI)
	check("lock_white_balance", c.LockWhiteBalance, v4l2OrCSI)
	check("focus", c.Focus != nil, v4l2)
	check("exposure_ms", c.ExposureMS != 0, v4l2OrCSI)
	check("gain", c.Gain != nil, v4l2OrCSI)
	check("white_balance_kelvin", c.WhiteBalanceKelvin != 0, v4l2)
	return keys
}

func (c Config) getSource() string {
	return cmp.Or(strings.TrimSpace(c.Source), defaultSource)
}

func (c Config) getSize() (width, height int) {
	return cmp.Or(c.Width, defaultWidth), cmp.Or(c.Height, defaultHeight)
}

// OpenTimeout returns the maximum wait for a live source's first frame.
func (c Config) OpenTimeout() time.Duration {
	return convertSeconds(cmp.Or(c.OpenTimeoutSeconds, defaultOpenTimeoutSeconds))
}

// StallTimeout returns the maximum wait for a frame of a live source that has opened.
func (c Config) StallTimeout() time.Duration {
	return convertSeconds(cmp.Or(c.StallTimeoutSeconds, defaultStallTimeoutSeconds))
}

func convertSeconds(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second))
}
