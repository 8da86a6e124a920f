// Package registry keeps a site's policies, which are files in one folder.
//
//	policy.json            the active policy, under whatever name the site file gives
//	policy-HASH.json       every other, by the start of its SHA-256
//	policy-HASH.cert       a policy's certificate
//	policy.json.history    the activations, one a line
//	training-HASH.*        a training's checkpoint and curves
package registry
