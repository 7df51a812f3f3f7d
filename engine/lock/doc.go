// Package lock has no code. Its subpackages hold sentinel.lock, and decide what the lock lets start and be served. Each
// builds on the ones before it:
//
//   - lockfile is the file: what a person approved, read and written.
//   - baseline compares a project and its servers with one lock, and returns findings. It keeps no state, and the gate
//     and the proxy share it, so that they cannot disagree.
//   - checkout says which lock and settings are in force on this machine, when git has brought changes that nobody here
//     has reviewed.
//   - guard acts on those findings for the proxy. It follows the files as they change, and decides which servers start
//     and which of their definitions are served.
package lock
