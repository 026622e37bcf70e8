// Package corpus holds the tests that compare utrace's counts with oracles: with callgrind
// on programs from elsewhere, and with our fixtures' own counts under many toolchains.
// A quick part runs with the other tests, and the whole with the build tag corpus.
package corpus
