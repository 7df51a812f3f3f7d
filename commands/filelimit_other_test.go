//go:build !linux

package commands_test

func sentinelWithFileLimit() { panic("filelimit needs Linux") }
