package main

// pkg-config lists all 55 OpenCV libraries, and not every toolchain omits the unused ones by default.

// #cgo LDFLAGS: -Wl,--as-needed
import "C"
