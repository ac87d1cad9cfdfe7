//go:build matprofile

package daemon

import "gocv.io/x/gocv"

func init() {
	countOpenMats = gocv.MatProfile.Count
}
