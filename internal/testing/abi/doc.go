// Package abi holds only a test: that structs and constants shared by Go and CUDA agree.
//
// They are paired by name, in internal/device/kernel and in each folder of internal/stages, between
// the Go package and the C++ namespace that are named after the folder:
//
//   - Structs of the same name must have the same size, and the same fields at the same offsets
//     with the same sizes. Go's MaxLevel is C++'s max_level; padding may be Go's _.
//   - An integer constant or enumerator kName must equal Go's Name or name. Those of enum
//     kernel::Code must all be in package pages.
//   - Each kernel's job must have a counterpart, which may be unexported.
package abi
