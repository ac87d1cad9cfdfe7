package camera

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
)

var numberedDevicePattern = regexp.MustCompile(`/video[0-9]+$`)

// usbPorts is shared by all boards of this process.
var usbPorts = &portRegistry{linkDirectory: "/dev/v4l/by-path"}

// portRegistry binds each numbered device, such as /dev/video0, to the port at which it was first opened. The kernel
// can swap the numbers of cameras that reconnect, which would publish one board's moves under another's id.
type portRegistry struct {
	// linkDirectory contains udev's link from each port to its device.
	linkDirectory string

	mutex sync.Mutex
	// links maps a configured device path to its port's link.
	links map[string]string
}

// resolveDevice returns the path to open for a configured device. If the device's port is empty, the camera may have
// been moved, so the number is used again unless it now belongs to the port of another source.
func (r *portRegistry) resolveDevice(device string) (string, error) {
	if !numberedDevicePattern.MatchString(device) {
		return device, nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if _, err := os.Stat(r.links[device]); err == nil {
		return r.links[device], nil
	}
	for otherDevice, link := range r.links {
		if isSameFile(link, device) {
			return "", fmt.Errorf("the device is now the camera that was opened as %s; "+
				"reconnect this camera to its previous port, or restart boardwatch", otherDevice)
		}
	}
	entries, _ := os.ReadDir(r.linkDirectory) // a container may have no links
	for _, entry := range entries {
		link := filepath.Join(r.linkDirectory, entry.Name())
		if isSameFile(link, device) {
			if r.links == nil {
				r.links = map[string]string{}
			}
			r.links[device] = link
			return link, nil
		}
	}
	return device, nil
}

func isSameFile(firstPath, secondPath string) bool {
	first, firstErr := os.Stat(firstPath)
	second, secondErr := os.Stat(secondPath)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
