//go:build !linux || !(amd64 || arm64) || nogpu

package emulator

func loadControls() *controls { return nil }
