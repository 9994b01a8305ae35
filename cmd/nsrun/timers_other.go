//go:build !linux

package main

func slowMonitor() {}
