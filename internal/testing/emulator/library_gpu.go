//go:build linux && (amd64 || arm64) && !nogpu

package emulator

import "github.com/ebitengine/purego"

func loadControls() *controls {
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil
	}
	if _, err := purego.Dlsym(library, "emulator_live"); err != nil {
		return nil // a real driver
	}
	var c controls
	purego.RegisterLibFunc(&c.live, library, "emulator_live")
	purego.RegisterLibFunc(&c.calls, library, "emulator_calls")
	purego.RegisterLibFunc(&c.faults, library, "emulator_faults")
	purego.RegisterLibFunc(&c.failCall, library, "emulator_fail_call")
	purego.RegisterLibFunc(&c.limitMemory, library, "emulator_limit_memory")
	purego.RegisterLibFunc(&c.loseContext, library, "emulator_lose_context")
	purego.RegisterLibFunc(&c.restoreContext, library, "emulator_restore_context")
	purego.RegisterLibFunc(&c.setVersions, library, "emulator_set_versions")
	return &c
}
