"""Prints the reference plant's campaigns 100 to 119, one JSON list of scans a line. Arguments: CIRCUIT DENSITY."""

import dataclasses
import json
import sys

import baseline
import cip


def converted(value: float, span: float) -> float:
    """A signal after a 12-bit converter."""
    return round(min(max(value / span, 0.0), 1.0) * 4095) / 4095 * span


def campaign(name: str, density: float, seed: int) -> list[dict[str, list[float]]]:
    circuit = dataclasses.replace(cip.CIRCUITS[name], density=density)
    plant = cip.Plant(circuit, cip.stress_campaign(seed), seed, upsets_from=120)
    control = baseline.PID(circuit, baseline.TUNINGS[name])
    scans = []
    for _ in range(720):
        level, *drives = plant.measure()
        readings = [converted(level, cip.CAPACITY)]
        for speed, power in zip(drives[:2], drives[2:]):
            readings += [converted(speed, 1.0), converted(power, cip.POWER_SPAN)]
        commands = list(control(readings[0]))
        scans.append({"readings": readings, "commands": commands, "flows": list(plant.flow)})
        plant.step(*(converted(command, 1.0) for command in commands))
    return scans


if __name__ == "__main__":
    for number in range(100, 120):
        print(json.dumps(campaign(sys.argv[1], float(sys.argv[2]), number)))
