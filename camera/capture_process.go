package camera

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// libraryEnvironment configures the capture process's libraries. The parent's own variables
// take precedence.
var libraryEnvironment = []string{
	// Lost UDP packets corrupt the image, and probing the frame rate would make a slow camera
	// exceed the open timeout.
	"OPENCV_FFMPEG_CAPTURE_OPTIONS=rtsp_transport;tcp|allowed_media_types;video|fpsprobesize;0",
	// AV_LOG_WARNING, the level at which FFmpeg prints an HTTP status.
	"OPENCV_FFMPEG_LOGLEVEL=24",
	// With an idle processor, Go's scheduler would poll throughout each wait for a frame.
	"GOMAXPROCS=1",
	// Limits the size of an image whose header Go cannot parse.
	fmt.Sprint("OPENCV_IO_MAX_IMAGE_PIXELS=", maxPixels),
	// OpenCV hides most errors in a pipeline, then waits for the incomplete pipeline to start.
	"GST_DEBUG=GST_PIPELINE:1",
	"GST_DEBUG_NO_COLOR=1",
}

// captureProcess is the parent's handle to a running capture process.
type captureProcess struct {
	command  *exec.Cmd
	cancel   context.CancelFunc
	requests io.Writer
	messages *os.File
	pixels   *sharedMemory
}

func startCaptureProcess(config Config, output io.Writer) (*captureProcess, error) {
	if os.Getenv(childEnvironmentKey) != "" {
		return nil, errors.New("a capture process cannot start another; call camera.ServeIfChild first in main")
	}
	encodedConfig, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	messages, childMessages, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childMessages.Close()
	pixels, err := newSharedMemory()
	if err != nil {
		messages.Close()
		return nil, err
	}

	ctx, cancel := context.WithCancel(context.Background())
	// This path is the running binary even after an upgrade has replaced it.
	command := exec.CommandContext(ctx, "/proc/self/exe")
	command.Args = []string{"boardwatch-capture"}
	command.Env = slices.Concat(libraryEnvironment, os.Environ(), []string{childEnvironmentKey + "=1"})
	command.Stdout, command.Stderr = output, output
	command.ExtraFiles = []*os.File{childMessages, pixels.file}
	// Ctrl-C should reach only the parent, which then closes the source.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.WaitDelay = 2 * releaseTimeout
	requests, err := command.StdinPipe()
	if err == nil {
		command.Cancel = requests.Close
		err = command.Start()
	}
	if err != nil {
		cancel()
		messages.Close()
		pixels.close()
		return nil, fmt.Errorf("%w; check the limits on memory and processes, and that /proc is mounted", err)
	}
	// A write fails only if the process has exited, which also ends its messages.
	_, _ = requests.Write(encodedConfig)
	return &captureProcess{
		command:  command,
		cancel:   cancel,
		requests: requests,
		messages: messages,
		pixels:   pixels,
	}, nil
}

func (p *captureProcess) requestFrame(filter ChangeFilter) {
	_ = writeRequest(p.requests, filter) // a failure also ends the messages
}

// stop asks the process to exit, kills it after a timeout, and returns its exit status.
func (p *captureProcess) stop() string {
	p.cancel()
	p.messages.Close()
	_ = p.command.Wait() // ProcessState has the details
	return p.command.ProcessState.String()
}
