package camera

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fakeDriver prints ioctl replies built from the kernel's own structures. Each line has the request, the
// number of input words, and all the words.
const fakeDriver = `#include <stdio.h>
#include <sys/ioctl.h>
#include <linux/videodev2.h>
#define PRINT_REPLY(request, input_count, type, ...) { struct type s = {__VA_ARGS__}; \
	printf("%lu %d", (unsigned long)request, input_count); \
	for (int i = 0; i < sizeof s / 4; i++) printf(" %u", ((unsigned *)&s)[i]); puts(""); }
#define FORMAT(...) PRINT_REPLY(VIDIOC_ENUM_FMT, 2, v4l2_fmtdesc, .type = V4L2_BUF_TYPE_VIDEO_CAPTURE, __VA_ARGS__)
#define SIZE(...) PRINT_REPLY(VIDIOC_ENUM_FRAMESIZES, 2, v4l2_frmsizeenum, __VA_ARGS__)
#define RATE(...) PRINT_REPLY(VIDIOC_ENUM_FRAMEINTERVALS, 4, v4l2_frmivalenum, __VA_ARGS__)
int main(void) {
	FORMAT(.index = 0, .pixelformat = V4L2_PIX_FMT_MJPEG)
	FORMAT(.index = 1, .pixelformat = V4L2_PIX_FMT_YUYV)
	SIZE(0, V4L2_PIX_FMT_MJPEG, V4L2_FRMSIZE_TYPE_DISCRETE, .discrete = {640, 480})
	SIZE(1, V4L2_PIX_FMT_MJPEG, V4L2_FRMSIZE_TYPE_DISCRETE, .discrete = {1920, 1080})
	RATE(0, V4L2_PIX_FMT_MJPEG, 1920, 1080, V4L2_FRMIVAL_TYPE_DISCRETE, .discrete = {1, 30})
	RATE(1, V4L2_PIX_FMT_MJPEG, 1920, 1080, V4L2_FRMIVAL_TYPE_DISCRETE, .discrete = {1, 15})
	SIZE(0, V4L2_PIX_FMT_YUYV, V4L2_FRMSIZE_TYPE_STEPWISE, .stepwise = {32, 2592, 16, 32, 1944, 2})
	RATE(0, V4L2_PIX_FMT_YUYV, 1280, 720, V4L2_FRMIVAL_TYPE_CONTINUOUS, .stepwise = {{2, 15}, {1, 1}, {1, 1}})
}`

func TestListModes_ParsesKernelStructures(t *testing.T) {
	directory := t.TempDir()
	driver := filepath.Join(directory, "driver")
	source := writeFile(t, directory, "driver.c", []byte(fakeDriver))
	output, err := exec.Command("gcc", "-o", driver, source).CombinedOutput()
	require.NoError(t, err, string(output))
	output, err = exec.Command(driver).Output()
	require.NoError(t, err)

	ioctl := enumerator(func(request uintptr, words []uint32) bool {
		for line := range strings.Lines(string(output)) {
			var numbers []uint32
			for field := range strings.FieldsSeq(line) {
				n, err := strconv.ParseUint(field, 10, 32)
				require.NoError(t, err)
				numbers = append(numbers, uint32(n))
			}
			inputCount := numbers[1]
			reply := numbers[2:]
			if uintptr(numbers[0]) == request && assert.ObjectsAreEqual(reply[:inputCount], words[:inputCount]) {
				require.Len(t, words, len(reply))
				return copy(words, reply) > 0
			}
		}
		return false
	})
	expected := []Mode{
		{Format: "MJPG", Width: 640, Height: 480},
		{Format: "MJPG", Width: 1920, Height: 1080, FPS: 30},
		{Format: "YUYV", Width: 2592, Height: 1944},
		{Format: "YUYV", Width: 1280, Height: 720, FPS: 7.5},
	}
	assert.Equal(t, expected, ioctl.listModes(Config{}.RequestedMode()))
	assert.Equal(t, expected[:3], ioctl.listModes(Mode{Width: 1281, Height: 720}), "not a multiple of the step")

	modes, err := ListModes(Config{Source: os.DevNull})
	require.NoError(t, err)
	assert.Empty(t, modes, "a device that is not a camera")
}
