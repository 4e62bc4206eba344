// Package providertest holds the contracts that every adapter of a kind must keep.
package providertest
