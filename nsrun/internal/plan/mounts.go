package plan

import (
	"cmp"
	"slices"

	"github.com/nsrun/nsrun/mounts"
)

// lowerToMounts is the back end that uses namespaces. It turns the findings and extra
// into mounts in their order, and says which of them must come back when the host
// replaces a file.
func lowerToMounts(found *Findings, extra []Grant, tmpSize int64) (list, locks []mounts.Mount) {
	var table mounts.Table
	for _, g := range found.byPath {
		table.Add(g.Mount())
	}
	for _, g := range extra {
		table.Add(g.Mount())
	}
	list = table.Ordered()
	var above mounts.Table
	for i, m := range list {
		if (m.Kind == mounts.Tmpfs || m.Kind == mounts.Cover) && !m.Owned {
			list[i].Size = tmpSize
		}
		holder := above.Holder(m.Target)
		// What a mount holds follows it directly, and most hold nothing.
		if i+1 < len(list) && mounts.Within(list[i+1].Target, m.Target) {
			above.Add(m)
		}
		protects := !m.Owned && m.Kind != mounts.Writable && m.Kind != mounts.Device && m.Kind != mounts.Proc && m.Kind != mounts.Sysfs
		if protects && holder.ShowsHost() && holder.Kind != mounts.Overlay && !found.transient[m.Target] {
			locks = append(locks, list[i])
		}
	}
	for _, g := range slices.Concat(found.Locks, found.Scratch) {
		locks = append(locks, g.Mount())
	}
	return list, locks
}

// Mount returns the mount that gives g.
func (g Grant) Mount() mounts.Mount {
	kinds := [...]mounts.Kind{
		Read: mounts.ReadOnly, Write: mounts.Writable, Device: mounts.Device, Layered: mounts.Overlay,
		Empty: mounts.Tmpfs, Cover: mounts.Cover, Hide: mounts.Hide, Dir: mounts.Dir, Link: mounts.Symlink, File: mounts.File,
		Processes: mounts.Proc, Terminals: mounts.Devpts, Lock: mounts.Lock, Interfaces: mounts.Sysfs, Scratch: mounts.Scratch,
	}
	m := mounts.Mount{
		Kind: kinds[g.Access], Target: g.Path, Source: g.Source, Layer: g.Layer, Data: g.Data, Mode: g.Mode, Optional: g.Optional,
		Fallback: kinds[g.Fallback], Spare: g.Spare,
		Submounts: g.Submounts, Owned: g.IsOwn(), Flag: string(g.Origin.Flag), Cache: g.Origin.Cache, Reason: g.Origin.Reason(),
	}
	if g.Access <= Layered {
		m.Source = cmp.Or(g.Source, g.Path)
	}
	if g.Access == Interfaces {
		// A container that masks parts of /sys forbids a new one.
		m.Source, m.Fallback = g.Path, mounts.ReadOnly
	}
	return m
}
