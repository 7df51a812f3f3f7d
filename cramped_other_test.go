//go:build !linux

package main

func cramped() { panic("cramped needs Linux") }
