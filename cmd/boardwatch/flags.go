package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"boardwatch/calibrate"
	"boardwatch/vision"

	"github.com/alecthomas/kong"
)

//nolint:lll // a struct tag cannot be wrapped
type modelFlags struct {
	Model     string `placeholder:"FILE" help:"An ONNX model that replaces the built-in small (live) model, and the large one too unless --cold-model is given."`
	ColdModel string `placeholder:"FILE" help:"An ONNX model that replaces the built-in large (cold) model, which reads single images."`
	Provider  string `placeholder:"NAME" predictor:"provider" help:"auto (TensorRT, then CUDA, then CPU), or one of tensorrt, cuda and cpu with no fallback."`
}

// Validate checks the flags' values. kong calls it after parsing.
func (f modelFlags) Validate() error { return f.overrideVisionConfig(vision.Config{}).Validate() }

// overrideVisionConfig returns config with the value of each flag that was given.
func (f modelFlags) overrideVisionConfig(config vision.Config) vision.Config {
	config.Model = cmp.Or(f.Model, config.Model)
	config.LargeModel = cmp.Or(f.ColdModel, config.LargeModel)
	config.Provider = cmp.Or(f.Provider, config.Provider)
	return config
}

// getVisionSettings returns the flags as a configuration, and a directory in the user's cache for TensorRT's engines,
// which take minutes to build. cacheDir is empty if the user has no cache directory.
func (f modelFlags) getVisionSettings() (config vision.Config, cacheDir string) {
	if userCacheDir, err := os.UserCacheDir(); err == nil {
		cacheDir = filepath.Join(userCacheDir, "boardwatch")
	}
	return f.overrideVisionConfig(vision.Config{}), cacheDir
}

//nolint:lll // a struct tag cannot be wrapped
type cornersFlag struct {
	Corners *calibrate.Corners `type:"corners" placeholder:"X,Y,X,Y,X,Y,X,Y" help:"The playing area's outer corners in pixels, at a1, h1, h8 and a8. Left out, the board is searched for."`
}

// decodeCorners parses the eight numbers of --corners from one argument or several. The first may be negative.
func decodeCorners(ctx *kong.DecodeContext, target reflect.Value) error {
	if ctx.Scan.Peek().IsEOL() {
		return errors.New("needs eight numbers")
	}
	text := fmt.Sprint(ctx.Scan.Pop().Value)
	corners := new(calibrate.Corners)
	for corners.UnmarshalText([]byte(text)) != nil {
		nextArgument := fmt.Sprint(ctx.Scan.Peek().Value)
		firstField, _, _ := strings.Cut(nextArgument, ",")
		if _, err := strconv.ParseFloat(firstField, 64); err != nil {
			return corners.UnmarshalText([]byte(text))
		}
		text += " " + nextArgument
		ctx.Scan.Pop()
	}
	target.Set(reflect.ValueOf(corners))
	return nil
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func printResult(result fmt.Stringer, asJSON bool) error {
	if asJSON {
		return printJSON(result)
	}
	_, err := fmt.Print(result)
	return err
}
