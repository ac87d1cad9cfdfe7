package camera

import (
	"fmt"
	"regexp"
)

// undiagnosedError is a capture failure to which diagnoseFailure must still add a cause and a next step.
type undiagnosedError string

func (e undiagnosedError) Error() string {
	return string(e)
}

type knownCause struct {
	pattern  *regexp.Regexp
	nextStep string
}

func newKnownCause(pattern, nextStep string) knownCause {
	return knownCause{pattern: regexp.MustCompile(pattern), nextStep: nextStep}
}

// knownCauses match the errors of FFmpeg, GStreamer and the TLS relay. The first match is used.
var knownCauses = []knownCause{
	newKnownCause(`(?i)connection refused`, "check the port, and that streaming is enabled in the camera"),
	newKnownCause(`(?i)unauthorized|forbidden`, "check the user name and password in camera.source"),
	newKnownCause(`(?i)(error|failed:) 404`, "check the stream's path in the camera's manual"),
	newKnownCause(`(?i)failed to resolve|no such host`, "check the host name, or use the camera's IP address"),
	newKnownCause(`(?i)no route to host|network is unreachable`, "check the camera's address, power and network"),
	newKnownCause(`'tls' on blacklist`,
		"the camera refers to an https or rtsps URL; put that URL in camera.source, so that it can be verified"),
	newKnownCause(`^TLS connection failed: .*tls: `, "check that the port uses TLS, version 1.2 or later"),
	newKnownCause(`exceeds specified max pixel count`,
		fmt.Sprintf("configure the camera for at most %d megapixels", maxMegapixels)),
	newKnownCause(`no element "nv(arguscamerasrc|vidconv)"`,
		"csi: needs a Raspberry Pi, or a Jetson with the nvidia-l4t-gstreamer package; otherwise give a GStreamer pipeline"),
	newKnownCause(`no element "libcamerasrc"`, "install the gstreamer1.0-libcamera package"),
	newKnownCause(`no element "`, "check the element's name with gst-inspect-1.0, and install the plugin that has it"),
	newKnownCause(`(?i)no cameras available|invalid camera device`,
		"check the sensor's number, and reseat the ribbon cable with the power off"),
	newKnownCause(`(?i)nvargus-daemon|failed to create (CameraProvider|CaptureSession)`,
		"stop other users of the camera, restart nvargus-daemon.service, and leave PrivateTmp off"),
}

var errorLinePattern = regexp.MustCompile(`(?i)error|fail|could not|unable|invalid`)

// defaultNextSteps apply when no known cause matches.
var defaultNextSteps = map[sourceType]string{
	sourceV4L2: "check the camera's cable and power, and look at `dmesg`",
	sourceCSI:  "check that the sensor has this size and rate, and on a Jetson restart nvargus-daemon.service",
	sourcePipeline: "try the pipeline with gst-launch-1.0, " +
		"and leave its sink out or end it in video/x-raw,format=BGR ! appsink",
	sourceStream: "check the camera's power and network, " +
		"and with ffprobe that the URL is a video stream and not a page or a snapshot",
}

// diagnoseFailure returns the failure's text with the cause that the capture process printed, and a next step.
func diagnoseFailure(source sourceType, failure undiagnosedError, output *childOutput) string {
	for _, cause := range knownCauses {
		if line, found := output.findLine(cause.pattern); found {
			return fmt.Sprintf("%s (%s); %s", failure, line, cause.nextStep)
		}
	}
	if line, found := output.findLine(errorLinePattern); found {
		return fmt.Sprintf("%s (%s); %s", failure, line, defaultNextSteps[source])
	}
	return fmt.Sprintf("%s; %s", failure, defaultNextSteps[source])
}
