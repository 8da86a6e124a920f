// Package pid is the fallback: conventional control of any plant, tuned from its description alone.
//
// Each zone gets the controller that an engineer would give it. A plain tank has a PID loop with feed-forward.
// Pumps that are either off or running are staged, as by a station's PLC. Tanks that gravity drains or
// couples have a multivariable PI regulator, which decouples them. Paced movers are held at their setpoints.
//
// It starts every run, and follows whoever else is in charge so that it can take over without a bump.
package pid
