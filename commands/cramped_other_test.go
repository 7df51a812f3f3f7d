//go:build !linux

package commands_test

func cramped() { panic("cramped needs Linux") }
